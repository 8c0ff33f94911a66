"""Turns OpenCode's messages into records, with the same keys in every generation and in every fork.

A fork gives its copies new IDs and an upgrade merges parts into messages, so no ID can be a key.
What both keep is a message's time in milliseconds, its text and its order.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters.batches import UNRECOGNISED, Item, Keys, Mark, make_key
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time, content_text
from agentvault.adapters.records import Message, Record, Result, SessionInfo, session_kind
from agentvault.adapters.sources.opencode_commands import Commands
from agentvault.adapters.sources.opencode_prompts import attributed_prompt
from agentvault.adapters.sources.opencode_spoken import SpokenParts
from agentvault.adapters.sources.opencode_usage import message_usage
from agentvault.adapters.tools import make_call
from agentvault.adapters.usage import Usage

_DEFAULT_TITLE = re.compile(r"(New|Child) session - \d{4}-\d\d-\d\dT\S+( \(fork #\d+\))?")
_SUBAGENT_PREAMBLE = re.compile(r"\AYou are a subagent (?:spawned|\[).*\n")
_CLEARED = "[Old tool result content cleared]"
_USERS_COMMAND = "The following tool was executed by the user"
_HASH = re.compile("[0-9a-f]{40}")
_OWN_WORKTREE = re.compile(r"[\\/](?:(?:opencode|kilo)[\\/]worktree|\.kilo(?:code)?[\\/]worktrees)[\\/]")
_PARTS = {
    *("text", "reasoning", "tool", "file", "agent", "subtask", "compaction"),
    *("step-start", "step-finish", "snapshot", "patch", "retry"),
}
_BOOKKEEPING = {
    "idle",
    "synthetic",
    "system",
    "skill",
    "agent-switched",
    "model-switched",
    "location-switched",
}

Json = dict[str, Any]


class Turn(Struct, frozen=True):
    id: str
    role: str  # "user", "assistant", "summary", "quiet", "empty", or "" for a kind that is not known.
    time: float | None
    parts: list[Json]
    by_user: bool = False  # Its call is a command that the person ran with `!`.
    scheduled: bool = False  # A timer sent this prompt.
    reply: Json = {}  # The message, if a model wrote it.
    is_migrated: bool = False  # Kilo copied it from one of its older tasks.


def session_info(fields: Json, first_turn: float | None) -> SessionInfo:
    """`fields` are named as the database's columns, with the project's `worktree`."""
    created, title = as_time(fields.get("time_created")), as_text(fields.get("title"))
    spawner, forked = as_text(fields.get("parent_id")), as_text(fields.get("fork_session_id"))
    copied = bool(created and first_turn and first_turn < created)
    project, folder = as_text(fields.get("project_id")), as_text(fields.get("directory"))
    return SessionInfo(
        id=fields["id"],
        kind=session_kind(is_subagent=bool(spawner), is_fork=bool(forked) or copied),
        parent=spawner or forked,
        created=created,
        title="" if _DEFAULT_TITLE.fullmatch(title) else title,
        cwd=folder,
        # The root commit or, in later versions, a hash of the remote's address. Nothing says which.
        commit=project if _HASH.fullmatch(project) else "",
        # Any other folder of the project may be another repository from the same template.
        main_folder=as_text(fields.get("worktree")) if _OWN_WORKTREE.search(folder) else "",
    )


def time_created(message: Json) -> float | None:
    return as_time(as_dict(message.get("time")).get("created"))


def turn_v1(name: str, message: Json, parts: list[Json], previous: Turn | None) -> Turn:
    role, time = as_text(message.get("role")), time_created(message)
    if role == "assistant" and message.get("summary") is True:
        # An upgrade dates a summary by the message that asked for it.
        if previous and any(part.get("type") == "compaction" for part in previous.parts):
            time = previous.time
        return Turn(name, "quiet" if message.get("error") else "summary", time, parts, reply=message)
    if role not in ("user", "assistant"):
        return Turn(name, "", time, parts)
    by_user = previous is not None and any(
        part.get("synthetic") and part.get("text") == _USERS_COMMAND for part in previous.parts
    )
    return Turn(
        name,
        role if parts else "empty",
        time,
        parts,
        by_user=by_user,
        reply=message if role == "assistant" else {},
        is_migrated=as_dict(message.get("model") or message).get("providerID") == "legacy",
    )


def turn_v2(name: str, kind: str, message: Json) -> Turn:
    time = time_created(message)
    if kind == "user" and "text" in message:
        text = _SUBAGENT_PREAMBLE.sub("", as_text(message["text"]))
        scheduled = "schedule" in as_dict(message.get("metadata"))
        return Turn(name, "user", time, [{"type": "text", "text": text}], scheduled=scheduled)
    if kind == "assistant" and "content" in message:
        return Turn(name, "assistant", time, as_dicts(message["content"]), reply=message)
    if kind == "compaction":
        return Turn(name, "summary", time, [{"type": "text", "text": message.get("summary")}], reply=message)
    if kind == "shell":  # A command that the user ran with `!`.
        output = message.get("output")
        state = {
            "status": "running" if message.get("status") == "running" else "completed",
            "input": {"command": message.get("command")},
            "output": as_text(output) or as_dict(output).get("output"),
            "metadata": {"exit": message.get("exit")},
        }
        return Turn(
            name, "assistant", time, [{"type": "tool", "name": "shell", "state": state}], by_user=True
        )
    return Turn(name, "quiet" if kind in _BOOKKEEPING else "", time, [])


def session_items(
    session: SessionInfo, turns: Iterable[Turn | str], revert: Json, commands: Commands
) -> Iterator[Item]:
    """The records of a session's turns. A string among the turns is a problem, and is passed on.

    `revert` names the message, or the part of it, from which the person has undone the session.
    OpenCode keeps those turns until the next prompt, so that they can be redone.
    """
    reader = _Reader(session, commands)
    known = unknown = 0
    is_undone = False
    for turn in turns:
        if isinstance(turn, str):
            yield turn
            continue
        if turn.role in ("user", "assistant"):
            known += 1
        elif turn.role in ("", "empty"):
            unknown += 1
        if not turn.role or any(as_text(part.get("type")) not in _PARTS for part in turn.parts):
            yield Mark.UNKNOWN
        is_boundary = turn.id == revert.get("messageID")
        first_part = as_text(revert.get("partID")) if is_boundary else ""
        for part, record in reader.records(turn):
            if is_undone or (is_boundary and part >= first_part):  # A part's ID sorts by time.
                record = replace(record, abandoned=True)
            yield record
        yield from reader.usage(turn)
        is_undone |= is_boundary
    # One message without parts is just a session that is beginning.
    if unknown > 1 and not known:
        yield f"session {session.id}: {UNRECOGNISED}"


class _Reader:
    def __init__(self, session: SessionInfo, commands: Commands) -> None:
        self._session = session
        self._commands = commands
        self._time = session.created
        self._prompts = Keys()
        self._replies = Keys(session.id)
        self._spoken = SpokenParts()

    def records(self, turn: Turn) -> Iterator[tuple[str, Record]]:
        """Each record, after the ID of the part that it comes from, if that is one part."""
        self._time = time = turn.time or self._time
        if turn.role == "user":
            yield from (("", prompt) for prompt in self._prompt(turn))
        elif turn.role == "summary" and (text := _whole_text(turn)):
            yield "", Message(key=self._replies.next(time, "summary"), time=time, role="summary", text=text)
        elif turn.role == "assistant":
            self._spoken.start_reply()
            for part in turn.parts:
                name = as_text(part.get("id"))
                if text := _text(part):
                    key = self._replies.next(time, "text")
                    yield name, Message(key=key, time=time, role="assistant", text=text)
                elif part.get("type") == "tool":
                    key = self._replies.next(time, "tool")
                    for record in _tool(key, time, part, self._session.cwd, turn.by_user):
                        yield name, record
                        for said in self._spoken.of(record, as_dict(part.get("state"))):
                            yield name, said

    def usage(self, turn: Turn) -> list[Usage]:
        if not turn.reply:
            return []
        return message_usage(self._replies.next(self._time, "usage"), self._time, turn.reply, turn.parts)

    def _prompt(self, turn: Turn) -> Iterator[Record]:
        session, time = self._session, self._time
        # Subagents started together can share a millisecond and a prompt.
        own = session.kind == "subagent" and (time or 0) >= (session.created or 0)
        scope = session.id if own or not turn.time else ""
        if text := _whole_text(turn):
            key = self._prompts.next(scope, time, text)
            self._replies = Keys(key)
            prompt = Message(key=key, time=time, role="client" if turn.scheduled else "user", text=text)
            yield attributed_prompt(prompt, self._commands, session)
        for part in turn.parts:
            # A command that runs in a subagent has no text in this session.
            if part.get("type") == "subtask" and (name := as_text(part.get("command"))):
                expanded = as_text(part.get("prompt"))
                typed = self._commands.typed(expanded, session.cwd) or f"/{name}"
                key = self._prompts.next(scope, time, "command", expanded)
                yield Message(key=key, time=time, role="user", text=typed)


def _text(part: Json) -> str:
    text = as_text(part.get("text"))
    is_message = part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored")
    return text if is_message and text.strip() else ""


def _whole_text(turn: Turn) -> str:
    return "\n\n".join(filter(None, map(_text, turn.parts)))


def _tool(key: str, time: float | None, part: Json, cwd: str, by_user: bool) -> Iterator[Record]:
    state = as_dict(part.get("state"))
    status, metadata = state.get("status"), as_dict(state.get("metadata"))
    if status in ("pending", "streaming"):
        return  # Its input is still arriving.
    name = as_text(part.get("tool")) or as_text(part.get("name"))
    call = make_call(key, time, name, as_dict(state.get("input")), cwd)
    yield replace(call, by_user=True) if by_user else call
    if status == "running":
        return
    for number, inner in enumerate(as_dicts(metadata.get("toolCalls"))):
        inner_key, tool = make_key(key, number), as_text(inner.get("tool"))
        yield make_call(inner_key, time, tool, as_dict(inner.get("input")), cwd, nested=True)
        if inner.get("status") == "error":
            yield Result(key=f"{inner_key}:result", time=time, call=inner_key, failed=True)
    output = as_text(state.get("output")) or content_text(state.get("content"))
    error = as_text(state.get("error")) or as_text(as_dict(state.get("error")).get("message"))
    if output != _CLEARED:  # An upgrade drops old output, which must not replace the stored one.
        failed = status == "error" or bool(metadata.get("exit")) or metadata.get("error") is True
        text = "\n".join(filter(None, (output, error)))
        yield Result(key=f"{key}:result", time=time, call=key, text=text, failed=failed)
