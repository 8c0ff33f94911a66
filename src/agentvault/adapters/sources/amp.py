"""Amp: a JSON document for each thread, which is rewritten at every change.

A fork's copies have no IDs of their own, so keys start from each prompt's words and its millisecond.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters import locations, spoken
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.batches import UNRECOGNISED, Item, Keys, Mark, file_batches, make_key
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.chunks import check_size
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time, content_text, decode_json
from agentvault.adapters.records import Call, Message, Record, Result, SessionInfo, session_kind
from agentvault.adapters.tools import absolute, make_call
from agentvault.adapters.usage import make_usage
from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine

_ENDED = ("done", "error", "rejected-by-user", "cancelled")
_FEEDBACK = "This tool call was rejected by the user with feedback: "
_HANDOFF = "Continuing work from thread T-"

Json = dict[str, Any]


class _Thread(Struct):
    id: str
    messages: list[msgspec.Raw]  # Decoded one at a time.
    created: Any = None
    title: Any = None
    env: Any = None
    relationships: Any = None
    origin: Any = msgspec.field(default=None, name="originThreadID")
    main: Any = msgspec.field(default=None, name="mainThreadID")


_thread = msgspec.json.Decoder(_Thread)
_anything = msgspec.json.Decoder()


class AmpAdapter(Adapter):
    name = "amp"
    description = "Amp"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.amp(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        return find_sources(root, lambda name: name.startswith("T-") and name.endswith(".json"))

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        check_size(source.path)
        data = source.path.read_bytes()
        if not data.strip():
            return
        try:
            thread = decode_json(_thread, data)
        except ValueError:
            raise InvalidInput(
                f"{source.path} is not a whole thread in a known format; it is read again when it changes"
            ) from None
        session = _session(thread, source.path)
        items = list(_Reader(thread, session).items())
        yield from file_batches(session, items, cursor, source.size, deletes=True)


def _session(thread: _Thread, path: Path) -> SessionInfo:
    initial = as_dict(as_dict(thread.env).get("initial"))
    tree = next(iter(as_dicts(initial.get("trees"))), {})
    repository = as_dict(tree.get("repository"))
    ref = as_text(repository.get("ref"))
    return SessionInfo(
        id=thread.id or path.stem,
        kind=session_kind(is_subagent=bool(as_text(thread.main)), is_fork=bool(as_text(thread.origin))),
        parent=as_text(thread.main) or as_text(thread.origin),
        created=as_time(thread.created),
        title=as_text(thread.title),
        cwd=absolute(as_text(tree.get("uri")), ""),
        remote=as_text(repository.get("url")),
        branches=(ref.removeprefix("refs/heads/"),) if ref.startswith("refs/heads/") else (),
        commit=as_text(repository.get("sha")),
        scripted=as_dict(initial.get("platform")).get("client") == "CLI Execute Mode",
    )


class _Reader:
    def __init__(self, thread: _Thread, session: SessionInfo) -> None:
        self._thread, self._session = thread, session
        self._time = session.created
        self._prompts = Keys()
        self._turn = session.id  # The key of the latest prompt.
        self._calls: dict[str, Call] = {}

    def items(self) -> Iterator[Item]:
        unknown = 0
        for number, raw in enumerate(self._thread.messages):
            try:
                message = as_dict(decode_json(_anything, memoryview(raw)))
            except ValueError:
                yield f"message {number + 1}: skipped, not valid JSON"
                continue
            role, blocks = message.get("role"), as_dicts(message.get("content"))
            # A message that takes the place of a deleted one has another `messageId`.
            key = make_key(self._turn, message.get("messageId", number))
            if role == "user":
                yield from self._user(message, blocks)
            elif role == "assistant":
                yield from self._assistant(key, message, blocks)
            elif role == "info":
                yield from self._info(key, blocks)
            else:
                unknown += 1
                yield Mark.UNKNOWN
        if unknown and unknown == len(self._thread.messages):
            yield f"messages 1-{unknown}: {UNRECOGNISED}"

    def _user(self, message: Json, blocks: list[Json]) -> Iterator[Record]:
        for block in blocks:
            if call := self._calls.pop(as_text(block.get("toolUseID")), None):
                yield from self._result(call, as_dict(block.get("run")))
        text = content_text([block for block in blocks if block.get("type") == "text"]).strip()
        if not text:
            return
        sent = as_time(as_dict(message.get("meta")).get("sentAt"))
        self._time = sent or self._time
        self._turn = key = self._prompts.next(sent or self._session.id, text)
        if text.startswith(_HANDOFF):
            context, text = self._split_handoff(text)
            yield Message(key=f"{key}/handoff", time=self._time, role="summary", text=context)
        if text:
            yield Message(key=key, time=self._time, role="user", text=text)

    def _split_handoff(self, text: str) -> tuple[str, str]:
        """A model wrote the draft that opens such a thread, and only the goal at its end is the person's."""
        for link in as_dicts(self._thread.relationships):
            goal = as_text(link.get("comment")).strip()
            if link.get("role") == "child" and goal and goal in text:
                context, _, added = text.rpartition(goal)
                return context.strip(), goal + added
        context, _, goal = text.rpartition("\n\n")
        return (context, goal) if context else (text, "")

    def _assistant(self, key: str, message: Json, blocks: list[Json]) -> Iterator[Item]:
        usage = as_dict(message.get("usage"))
        self._time = time = as_time(usage.get("timestamp")) or self._time
        for index, block in enumerate(blocks):
            if block.get("type") == "text" and (text := as_text(block.get("text")).strip()):
                yield Message(key=f"{key}/{index}", time=time, role="assistant", text=text)
            elif block.get("type") == "tool_use" and "inputPartialJSON" not in block:
                tool, arguments = as_text(block.get("name")), as_dict(block.get("input"))
                call = make_call(f"{key}/{index}", time, tool, arguments, self._session.cwd)
                self._calls[as_text(block.get("id"))] = call
                yield call
        yield from make_usage(
            key,
            time,
            usage.get("model"),
            input=usage.get("inputTokens"),
            output=usage.get("outputTokens"),
            cache_read=usage.get("cacheReadInputTokens"),
            cache_write=usage.get("cacheCreationInputTokens"),
        )

    def _info(self, key: str, blocks: list[Json]) -> Iterator[Record]:
        """Its plain text is an instruction from the client, which is left out."""
        for index, block in enumerate(blocks):
            if block.get("type") == "manual_bash_invocation":
                arguments = as_dict(block.get("args"))
                call = make_call(f"{key}/{index}", self._time, "Bash", arguments, self._session.cwd)
                yield replace(call, by_user=True)
                yield from self._result(call, as_dict(block.get("toolRun")))
            elif text := as_text(as_dict(block.get("summary")).get("summary")).strip():
                yield Message(key=f"{key}/{index}", time=self._time, role="summary", text=text)

    def _result(self, call: Call, run: Json) -> Iterator[Record]:
        status, value = run.get("status"), run.get("result")
        if status not in _ENDED:
            return
        error = as_text(as_dict(run.get("error")).get("message"))
        text = error or _output(value) or as_text(run.get("reason"))
        failed = status != "done" or bool(as_dict(value).get("exitCode"))
        result = Result(key=f"{call.key}:result", time=self._time, call=call.key, text=text, failed=failed)
        yield result
        if error.startswith(_FEEDBACK):
            yield spoken.refusal(result, spoken.describe(call), error.removeprefix(_FEEDBACK))


def _output(value: object) -> str:
    if value is None or isinstance(value, str):
        return as_text(value)
    for name in ("output", "content", "diff"):
        if isinstance(text := as_dict(value).get(name), str):
            return text
    return content_text(value) or msgspec.json.encode(value).decode()
