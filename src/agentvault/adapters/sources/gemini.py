"""Gemini CLI: a log of changes for each session, or in earlier versions one JSON document.

Removals and patches describe the model's context, not what was said, and are ignored.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time, decode_json, read_object
from agentvault.adapters.injected import Blocks
from agentvault.adapters.keys import digest
from agentvault.adapters.records import Call, Message, Record, Result, SessionInfo
from agentvault.adapters.sources import gemini_speakers
from agentvault.adapters.sources.gemini_log import LOG_NAME, read_log
from agentvault.adapters.sources.gemini_parts import parts_text, prompt_text, response_text, shell_output
from agentvault.adapters.sources.gemini_rewinds import GeminiRewinds, with_remaining
from agentvault.adapters.tools import make_call
from agentvault.adapters.usage import as_count, make_usage
from agentvault.core.machine import Machine

_OTHER_FOLDERS = {"bin", "checkpoints", "tool-outputs", "plans"}
_INJECTED = Blocks("session_context", "hook_context", "loaded_context")
_HOOK_CONTEXT = Blocks("hook_context")
_NOT_TYPED = (
    "This is the Gemini CLI. We are setting up",
    "Here is the user's editor context",
    "System: Please",
)
_LONGEST_FOLDER = 512
_RANDOM_ID_LENGTH = 32
_INSTANT_REPLY_SECONDS = 0.1  # No model answers within this many seconds.


class GeminiAdapter(Adapter):
    name = "gemini"
    description = "Gemini CLI"
    version = 2

    def roots(self, machine: Machine) -> list[Path]:
        return locations.gemini(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        for source in find_sources(root, lambda name: name.endswith((".jsonl", ".json")), _OTHER_FOLDERS):
            path = source.path
            if path.name == LOG_NAME:
                yield replace(source, is_log=True)
            elif path == root or path.name.startswith("session-") or "chats" in path.parts[-3:]:
                yield source

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.is_log:
            store = source.path.parent  # In early versions its name is the hash of the project's folder.
            return read_log(source, cursor, _project_folder(source.path, store.name))
        if source.path.suffix.lower() == ".json":
            return with_remaining(
                partial(GeminiChat.read_document, source, split=document_rows), source.path, cursor
            )
        return GeminiChat.read(source, cursor, GeminiRewinds())

    def correct(self, session: SessionInfo, records: Sequence[Record]) -> tuple[SessionInfo, list[Record]]:
        return gemini_speakers.corrected(session, records)


def document_rows(data: bytes) -> list[msgspec.Raw]:
    header = decode_json(msgspec.json.Decoder(dict[str, msgspec.Raw]), data)
    messages = msgspec.json.decode(header.pop("messages", b"null"), type=list[msgspec.Raw])
    return [msgspec.Raw(msgspec.json.encode(header)), *messages]


class _Row(Struct, rename="camel", gc=False):
    session_id: Any = None
    project_hash: Any = None
    start_time: Any = None
    kind: Any = None
    summary: Any = None
    messages: "list[_Row] | None" = None
    id: Any = None
    timestamp: Any = None
    type: Any = None
    content: Any = None
    display_content: Any = None
    model: Any = None
    tokens: Any = None
    tool_calls: Any = None
    set: "_Row | None" = field(default=None, name="$set")
    patch: msgspec.Raw = field(default=msgspec.Raw(), name="$patch")
    rewind_to: Any = field(default=None, name="$rewindTo")


class _State(Struct, omit_defaults=True):
    id: str = ""
    subagent: bool = False
    created: float | None = None
    time: float | None = None
    project_hash: str = ""
    cwd: str = ""
    observer: bool = False
    replied: float | None = None  # When the last message was written, if it was the agent's.
    typed: str = ""  # A hash of what the person last typed,
    sent: str = ""  # and of what was sent to the model for it.
    prompt_line: int = 0  # Where the last message is, if it was the user's.


class GeminiChat(Transcript[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(_Row)
    reply_types: tuple[str, ...] = ("gemini", "model")
    output_lacks_reasoning = True

    def __init__(self, path: Path, state: _State) -> None:
        super().__init__(path, state)
        self.title = ""
        self.yielded: dict[tuple[str, str], int] = {}

    def session(self) -> SessionInfo:
        state, nested = self.state, self.path.parent.parent.name == "chats"
        return SessionInfo(
            id=state.id or self.path.stem,
            kind="subagent" if state.subagent or nested else "main",
            parent=self.path.parent.name if nested else "",
            created=state.created,
            title=self.title,
            cwd=state.cwd,
            observer=state.observer,
        )

    def drain(self) -> list[Record]:
        """A message is written again at each change. Only its last form goes out, and only if it is new."""
        latest = {_identity(record): record for record in super().drain()}
        changed = [record for key, record in latest.items() if self.yielded.get(key) != hash(record)]
        self.yielded.update((_identity(record), hash(record)) for record in changed)
        return changed

    def take(self, row: _Row) -> bool:
        if row.type is not None:
            return self._message(row)
        state, change = self.state, row.set or row
        if row.session_id and not state.id:
            state.id, state.subagent = as_text(row.session_id), row.kind == "subagent"
            state.time = state.created = as_time(row.start_time)
            state.project_hash = as_text(row.project_hash)
            state.cwd = _project_folder(self.path, state.project_hash)
        self.title = as_text(change.summary) or self.title
        known = [self._message(message) for message in change.messages or ()]
        return bool(row.session_id or row.set or row.patch or row.rewind_to) and all(known)

    def _key(self, row: _Row) -> str:
        name = as_text(row.id)
        if len(name) >= _RANDOM_ID_LENGTH:
            return name
        return f"{self.state.id or self.path.stem}/{name or self.line}"

    def _message(self, row: _Row) -> bool:
        if row.type not in ("user", *self.reply_types) or (row.content is None and row.tool_calls is None):
            return row.type in ("info", "warning", "error")
        state, key = self.state, self._key(row)
        before, own_time = state.time, as_time(row.timestamp)
        state.time = own_time or before
        if row.type == "user":
            state.prompt_line = self.hold(row)
            self._prompt(row, summary=False)
            state.replied = None
            return True

        prompt_line, state.prompt_line = state.prompt_line, 0
        at_once = own_time and before and 0 <= own_time - before < _INSTANT_REPLY_SECONDS
        if prompt_line and at_once and not row.model and isinstance(row.content, list):
            # This reply is canned, and the only sign that the message before it was a summary.
            self._prompt(self.held(prompt_line) or _Row(), summary=True)
            return True
        state.replied = own_time
        self._add_usage(key, row.model, as_dict(row.tokens))
        if text := parts_text(row.content).strip():
            reply = Message(key=key, time=state.time, role="assistant", text=text)
            self.records.append(gemini_speakers.attributed_reply(reply))
        for index, call in enumerate(as_dicts(row.tool_calls)):
            self._call(f"{key}/{as_text(call.get('id')) or index}", call)
        return True

    def _add_usage(self, key: str, model: object, tokens: dict[str, Any]) -> None:
        self.usage += make_usage(
            key,
            self.state.time,
            model,
            input=as_count(tokens.get("input")) + as_count(tokens.get("tool")),
            output=tokens.get("output"),
            cache_read=tokens.get("cached"),
            reasoning=tokens.get("thoughts"),
            input_has_cache=True,
            output_lacks_reasoning=self.output_lacks_reasoning,
        )

    def _prompt(self, row: _Row, summary: bool) -> None:
        state, text = self.state, _prompt_text(row.display_content or row.content)
        if not text or text.startswith(_NOT_TYPED):
            return
        key, time = self._key(row), as_time(row.timestamp) or state.time
        prompt = Message(key=key, time=time, role="user", text=text)
        if summary or text.startswith("<state_snapshot>"):
            self.records.append(replace(prompt, role="summary"))
            return
        sent = _prompt_text(row.content) if row.display_content else text
        if self._is_continuation(text, sent):
            self.records.append(replace(prompt, role="client", text=sent or text))
        elif _has_tool_result(row.content) and not gemini_speakers.is_steering(text):
            self.records.append(replace(prompt, role="client"))
        else:
            if shell := gemini_speakers.shell_command(text):
                self.records.append(
                    Call(key=f"{key}/shell", time=time, tool="shell", command=shell[0], by_user=True)
                )
            state.observer |= state.subagent and gemini_speakers.is_observer_prompt(text)
            self.records.append(gemini_speakers.attributed_prompt(prompt, state.replied))
            if not gemini_speakers.is_steering(text):
                state.typed, state.sent = digest(text), digest(sent)

    def _is_continuation(self, typed: str, sent: str) -> bool:
        """When the client or a hook makes the agent go on, the person's last prompt is displayed for it."""
        if typed == sent:
            return False
        if gemini_speakers.is_continuation(sent):
            return True
        # A command that is typed again may well expand to another text.
        is_repeated = digest(typed) == self.state.typed and not typed.startswith("/")
        return is_repeated and digest(sent) != self.state.sent

    def _call(self, key: str, fields: dict[str, Any]) -> None:
        state, tool = self.state, as_text(fields.get("name"))
        call = make_call(key, state.time, tool, as_dict(fields.get("args")), state.cwd)
        self.records.append(call)
        if not state.cwd:
            state.cwd = _with_hash(_folders_above(call.files), state.project_hash)
        failed = fields.get("status") in ("error", "cancelled")
        if failed or fields.get("result") is not None:
            text, error = _output(fields.get("result"), shell=bool(call.command))
            time = as_time(fields.get("timestamp")) or state.time
            result = Result(key=f"{key}/result", time=time, call=key, text=text, failed=failed or error)
            self.records += [result, *gemini_speakers.spoken_in(call, result)]


def _identity(record: Record) -> tuple[str, str]:
    return record.part_of if isinstance(record, Message) else "", record.key


def _prompt_text(content: object) -> str:
    return _INJECTED.strip(prompt_text(content)).strip()


def _has_tool_result(content: object) -> bool:
    return any("functionResponse" in part for part in as_dicts(content))


def _output(result: object, shell: bool) -> tuple[str, bool]:
    text, failed = response_text(result)
    text = _HOOK_CONTEXT.strip(text)
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    return shell_output(text, failed) if shell else (text, failed)


def _project_folder(chat: Path, project_hash: str) -> str:
    store = next((folder.parent for folder in chat.parents if folder.name == "chats"), chat.parent)
    try:
        return (store / ".project_root").read_text("utf-8-sig", "replace").strip()
    except OSError:
        projects = as_dict(read_object(store.parent.parent / "projects.json").get("projects"))
        named = (folder for folder, name in projects.items() if name == store.name)
        return next(named, "") or _with_hash(projects, project_hash)


def _with_hash(folders: Iterable[str], project_hash: str) -> str:
    """Early versions record only the SHA-256 of the project's folder, which can confirm a guess."""
    return next((f for f in folders if hashlib.sha256(f.encode()).hexdigest() == project_hash), "")


def _folders_above(files: Iterable[str]) -> Iterator[str]:
    for file in files:
        start = file[:_LONGEST_FOLDER]
        yield from map(str, (PurePosixPath if file.startswith("/") else PureWindowsPath)(start).parents)
