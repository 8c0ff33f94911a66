"""Crush, which keeps a SQLite database in each project, and a list of those projects."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.batches import UNRECOGNISED, Item, Keys, Mark, session_batches
from agentvault.adapters.formats.sqlite import Database, database_sources
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time, embedded_json
from agentvault.adapters.formats.watermark import Entry, Watermark
from agentvault.adapters.records import Call, Message, Result, Role, SessionInfo, session_kind
from agentvault.adapters.tools import make_call_as
from agentvault.adapters.usage import make_usage
from agentvault.core.errors import InvalidInput
from agentvault.core.git.process import ask_git
from agentvault.core.machine import Machine

Json = dict[str, Any]

_DEFAULT_TITLE = re.compile(r"(?:New|Untitled|New Agent) Session|Non-interactive: .*", re.DOTALL)
_CLIENT_PROMPTS = (
    "The previous session was interrupted because it got too long",
    "Analyze this codebase and create/update **",
)
_FOLDER = re.compile(r"\n\n<cwd>[^\n]*</cwd>\Z")
_FAILURES = re.compile(r"Exit code -?[1-9]\d*|Command was aborted before completion")
_GIT_SECONDS = 2
_QUIET_PARTS = ("reasoning", "image_url", "binary")


class CrushAdapter(Adapter):
    name = "crush"
    description = "Crush"

    def __init__(self) -> None:
        self._machine: Machine | None = None

    def roots(self, machine: Machine) -> list[Path]:
        self._machine = machine
        return locations.crush(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        if root.is_dir():
            return database_sources(root / "crush.db", root / ".crush" / "crush.db")
        return database_sources(root)

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        path = source.path.absolute()
        listed = locations.crush_projects(self._machine) if self._machine else []
        folders = {folder for folder, database in listed if database == path}
        if not folders and self._is_tracked(path):
            raise InvalidInput(
                f"{path} is tracked by git and is not in Crush's list of projects, so it may be somebody"
                " else's; if it is yours, run Crush in that project once"
            )
        cwd = _project(path, folders)
        with Database(source.path) as database:
            tables = database.tables()
            if tables <= {"goose_db_version", "sqlite_sequence"}:
                return  # Crush has only begun to set it up.
            if not {"sessions", "messages"} <= tables:
                raise InvalidInput(f"{source.path} has no table of Crush sessions; is it Crush's database?")
            entries = list(_entries(database))
            watermark = Watermark.load(cursor, database.inode)
            for name, before, after in watermark.unread(entries, partial(_fingerprint, database)):
                query = (
                    "SELECT parent_session_id, title, created_at, updated_at, cost FROM sessions WHERE id = ?"
                )
                for parent, title, created, updated, cost in database.rows(query, name):
                    session = SessionInfo(
                        id=name,
                        kind=session_kind(is_subagent=bool(parent), is_fork=False),
                        parent=as_text(parent),
                        created=as_time(created),
                        title="" if _DEFAULT_TITLE.fullmatch(as_text(title)) else as_text(title),
                        cwd=cwd,
                    )
                    items = _items(database, session, as_time(updated), cost)
                    yield from session_batches(session, items, before, after, source.size // len(entries))

    def _is_tracked(self, path: Path) -> bool:
        env = self._machine.env if self._machine else {}
        return bool(ask_git(path.parent, env, "ls-files", "--", path.name, seconds=_GIT_SECONDS))


def _project(database: Path, listed: set[str]) -> str:
    """No session names its folder. A database that unrelated projects share belongs to none of them."""
    beside = database.parent.parent
    if database.parent.name == ".crush" and all(Path(folder).is_relative_to(beside) for folder in listed):
        return str(beside)
    return min(listed) if len(listed) == 1 else ""


def _entries(database: Database) -> Iterator[Entry]:
    query = "SELECT session_id, max(CAST(updated_at AS REAL)) FROM messages GROUP BY +session_id"
    latest = dict(database.rows(query))
    query = "SELECT id, CAST(updated_at AS REAL), rowid FROM sessions WHERE id <> ''"
    for name, updated, row in database.rows(query):
        yield Entry(name, max(updated or 0.0, latest.get(name) or 0.0), row)


def _fingerprint(database: Database, session: str) -> int:
    """Times are in whole seconds, and within one a reply can grow or a session get its title and cost."""
    query = (
        "SELECT length(title) + cost * 1e6 + (SELECT total(length(CAST(parts AS BLOB))) FROM messages"
        " WHERE session_id = sessions.id) FROM sessions WHERE id = ?"
    )
    return int(database.value(query, session) or 0)


def _items(database: Database, session: SessionInfo, updated: float | None, cost: object) -> Iterator[Item]:
    columns = {name for (name,) in database.rows("SELECT name FROM pragma_table_info('messages')")}
    summary = "is_summary_message" if "is_summary_message" in columns else "0"
    query = f"SELECT id, role, model, created_at, {summary} FROM messages WHERE session_id = ?"
    turns, last_model = _Turns(session.cwd), ""
    for name, role, model, created, is_summary in database.rows(
        f"{query} ORDER BY created_at, rowid", session.id
    ):
        data = database.value("SELECT CAST(parts AS BLOB) FROM messages WHERE id = ?", name) or b""
        parts = embedded_json(data.decode("utf-8", "replace"))
        if isinstance(parts, list):
            last_model = as_text(model) or last_model
            yield from turns.take(name, "summary" if is_summary else role, as_time(created), as_dicts(parts))
        else:
            yield f"message {name}: skipped, its parts are not a JSON list"
    if turns.unknown and not turns.known:
        yield f"session {session.id}: {UNRECOGNISED}"
    # A parent's cost includes its subagents'. The counts of tokens are those of the last request only.
    if not session.parent:
        yield from make_usage(f"{session.id}/total", updated, last_model, cost=cost, is_total=True)


class _Turns:
    def __init__(self, cwd: str) -> None:
        self.known = self.unknown = 0
        self._cwd = cwd
        self._calls: dict[str, Call] = {}  # By the model's ID, until they have results.

    def take(self, message: str, role: object, time: float | None, parts: list[Json]) -> Iterator[Item]:
        keys = Keys(message)
        for part in parts:
            kind, data = part.get("type"), as_dict(part.get("data"))
            items = self._part(keys.next(kind), time, role, kind, data)
            if items is None:
                self.unknown += 1
                yield Mark.UNKNOWN
            else:
                self.known += len(items)
                yield from items

    def _part(
        self, key: str, time: float | None, role: object, kind: object, data: Json
    ) -> list[Item] | None:
        """None if this kind of part is unknown."""

        def said(speaker: Role, text: object) -> list[Item]:
            words = as_text(text).strip()
            return [Message(key=key, time=time, role=speaker, text=words)] if words else []

        if kind == "text":
            return said(_speaker(role, data), data.get("text"))
        if kind == "tool_call":
            return self._call(key, time, data)
        if kind == "tool_result":
            return self._result(time, data)
        if kind == "shell_command":  # The person ran it with `!`.
            call = Call(key=key, time=time, tool="shell", command=as_text(data.get("command")), by_user=True)
            output, failed = as_text(data.get("output")), bool(data.get("exit_code"))
            return [call, Result(key=f"{key}:result", time=time, call=key, text=output, failed=failed)]
        if kind == "sub_agent_report":
            return said("other_agent", data.get("output"))
        if kind == "finish":
            error = f"{as_text(data.get('message'))}\n{as_text(data.get('details'))}"
            return said("client", error) if data.get("reason") == "error" else []
        return [] if kind in _QUIET_PARTS else None

    def _call(self, key: str, time: float | None, data: Json) -> list[Item]:
        if data.get("finished") is False or not data.get("input"):
            return []  # Its input is still arriving.
        tool, given = as_text(data.get("name")), as_dict(embedded_json(as_text(data.get("input"))))
        call = make_call_as("read" if tool == "view" else tool, key, time, tool, given, self._cwd)
        self._calls[as_text(data.get("id"))] = call
        return [call]

    def _result(self, time: float | None, data: Json) -> list[Item]:
        call = self._calls.pop(as_text(data.get("tool_call_id")), None)
        if call is None:
            return []
        text, failed = as_text(data.get("content")), data.get("is_error") is True
        if call.command:
            text = _FOLDER.sub("", text).strip("\n")
            failed |= bool(_FAILURES.fullmatch(text.rpartition("\n")[2]))
        return [Result(key=f"{call.key}:result", time=time, call=call.key, text=text, failed=failed)]


def _speaker(role: object, text: Json) -> Role:
    if role == "summary":
        return "summary"
    if role == "assistant":
        return "assistant"
    is_typed = (
        role == "user"
        and not text.get("hidden")
        and not as_text(text.get("text")).startswith(_CLIENT_PROMPTS)
    )
    return "user" if is_typed else "client"
