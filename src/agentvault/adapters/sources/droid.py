"""Factory's Droid: a file of JSON lines for each session, with its token counts in a file beside it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agentvault.adapters import locations, spoken
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources, with_companion
from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import (
    as_dict,
    as_dicts,
    as_text,
    as_time,
    content_text,
    embedded_json,
    read_object,
)
from agentvault.adapters.injected import Blocks
from agentvault.adapters.keys import is_random, remember
from agentvault.adapters.records import Call, Message, Record, Result, Role, SessionInfo, session_kind
from agentvault.adapters.tools import make_call
from agentvault.adapters.usage import Usage, as_count, make_usage
from agentvault.core.machine import Machine

_BOOKKEEPING = ("todo_state", "agent_turn_outcome", "session_end")
_INJECTED = Blocks("system-reminder", "system-notification")
_NOTICES = ("Request cancelled by user", "Request interrupted by user")
_ATTACHED_FILE = re.compile(r"Contents of .+ \(lines \d+\W\d+ of \d+[^)\n]*\):\n")
_BRIEF_START, _BRIEF_END = "---BEGIN TASK FROM PARENT AGENT---", "---END TASK FROM PARENT AGENT---"
_AUTOMATIC = (
    "automation",
    "readiness-remediation",
    "readiness-evaluation",
    "wiki-generation",
    "wiki-ci-setup",
)
_QUESTION = re.compile(r"^\d+\. \[question\] ", re.MULTILINE)
_UNTITLED = "New Session"
_TIE_BREAK_SECONDS = 0.001  # Puts a fork after the session whose rows it repeats, times included.
_COUNTS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
    "reasoning": "thinkingTokens",
}

Json = dict[str, Any]


class DroidAdapter(Adapter):
    name = "droid"
    description = "Factory Droid"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.droid(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        for source in find_sources(root, lambda name: name.endswith(".jsonl")):
            yield with_companion(source, _settings_file(source.path))

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        return _Session.read(source, cursor)


def _settings_file(transcript: Path) -> Path:
    return transcript.with_name(f"{transcript.stem}.settings.json")


class _State(Struct, omit_defaults=True):
    id: str = ""
    cwd: str = ""
    parent: str = ""
    is_subagent: bool = False
    continues: bool = False  # Compacting the parent began it.
    last_copy: str = ""  # The last message that a fork copied, until it has come.
    created: float | None = None
    begun: bool = False  # It has a message of its own, which settles `created`.
    time: float | None = None
    calls: dict[str, str] = {}  # The keys of unanswered calls, by their IDs.
    question: str = ""  # The ID of the latest call of `AskUser`.


class _Session(Transcript[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(Json)
    title = ""

    def session(self) -> SessionInfo:
        state = self.state
        tags = as_dicts(read_object(_settings_file(self.path)).get("tags"))
        return SessionInfo(
            id=self._id(),
            kind=session_kind(is_subagent=state.is_subagent, is_fork=bool(state.parent)),
            parent=state.parent,
            created=state.created,
            title=self.title,
            cwd=state.cwd,
            scripted=any(tag.get("name") == "exec" for tag in tags),
        )

    def totals(self) -> list[Usage]:
        """A session that continues a compacted one starts from its counts. Subagents have their own."""
        state, settings = self.state, read_object(_settings_file(self.path))
        total, inherited = as_dict(settings.get("tokenUsage")), {}
        if state.continues:
            parent = read_object(self.path.parent / f"{Path(state.parent).name}.settings.json")
            inherited = as_dict(parent.get("tokenUsage"))
        counts: Json = {
            ours: as_count(total.get(theirs)) - as_count(inherited.get(theirs))
            for ours, theirs in _COUNTS.items()
        }
        return make_usage(self._id(), state.time, settings.get("model"), is_total=True, **counts)

    def _id(self) -> str:
        return self.state.id or self.path.stem

    def take(self, row: Json) -> bool:
        state, kind = self.state, row.get("type")
        if kind == "session_start":
            self._start(row)
            return True
        if kind not in ("message", "compaction_state"):
            return kind in _BOOKKEEPING
        state.time = as_time(row.get("timestamp")) or state.time
        name = as_text(row.get("id"))
        if kind == "compaction_state" and state.created is None:
            state.continues = bool(state.parent) and not state.is_subagent and not state.last_copy
        self._notice_beginning(name)
        key = name if is_random(name) else f"{self._id()}/{name or self.line}"
        if kind == "compaction_state":
            self._say(key, "summary", as_text(row.get("summaryText")).strip())
            return True
        return self._message(key, as_dict(row.get("message")))

    def _start(self, header: Json) -> None:
        state, caller = self.state, as_text(header.get("callingSessionId"))
        state.id, state.cwd = as_text(header.get("id")), as_text(header.get("cwd"))
        state.is_subagent = bool(caller)
        state.parent = caller or as_text(header.get("parent"))
        state.last_copy = as_text(header.get("forkedAtMessageId"))
        titles = (as_text(header.get(name)) for name in ("sessionTitle", "title"))
        self.title = next((title for title in titles if title not in ("", _UNTITLED)), "")

    def _notice_beginning(self, name: str) -> None:
        state = self.state
        if state.begun or not state.time:
            return
        state.begun = not state.last_copy
        state.created = state.time if state.begun else state.time + _TIE_BREAK_SECONDS
        if name == state.last_copy:
            state.last_copy = ""

    def _say(self, key: str, role: Role, text: str) -> None:
        if text:
            self.records.append(Message(key=key, time=self.state.time, role=role, text=text))

    def _message(self, key: str, message: Json) -> bool:
        role, content = message.get("role"), message.get("content")
        if role not in ("user", "assistant", "tool"):
            return role == "system"
        # What only the model or only the person sees is context or a notice, which nobody said.
        is_said = message.get("visibility") in (None, "both") and not message.get("hookEventName")
        texts = []
        for index, block in enumerate(as_dicts(content) or [{"type": "text", "text": content}]):
            kind = block.get("type")
            if kind == "tool_use":
                self.records += self._call(f"{key}/{index}", block)
            elif kind == "tool_result":
                self.records += self._result(f"{key}/{index}", block)
            elif kind == "text" and is_said and role == "assistant":
                self._say(f"{key}/{index}", "assistant", as_text(block.get("text")).strip())
            elif kind == "text" and is_said:
                texts.append(as_text(block.get("text")))
        if texts:
            self._prompt(key, _typed(texts), message)
        return content is not None

    def _prompt(self, key: str, text: str, message: Json) -> None:
        state = self.state
        shell = as_dict(embedded_json(text)) if text.startswith('{"type":"bash_result"') else {}
        if command := as_text(shell.get("command")):
            output = "\n".join(filter(None, (as_text(shell.get(name)) for name in ("stdout", "stderr"))))
            failed = bool(shell.get("exitCode"))
            self.records += [
                Call(key=key, time=state.time, tool="shell", command=command, by_user=True),
                Result(key=f"{key}/result", time=state.time, call=key, text=output, failed=failed),
            ]
        elif state.is_subagent:
            brief = text.partition(_BRIEF_START)[2].rpartition(_BRIEF_END)[0].strip()
            self._say(key, "other_agent", brief or text)
        elif message.get("userMessageSource") in _AUTOMATIC or message.get("hiddenFromUserViews"):
            self._say(key, "client", text)
        else:
            if " ".join(text.split()).startswith(" ".join(self.title.removesuffix("...").split())):
                self.title = ""  # Until a session is named, its title is the start of its first prompt.
            self._say(key, "user", text)

    def _call(self, key: str, block: Json) -> Iterator[Record]:
        state, tool, arguments = self.state, as_text(block.get("name")), as_dict(block.get("input"))
        remember(state.calls, as_text(block.get("id")), key)
        if tool == "AskUser":
            state.question = as_text(block.get("id"))
        plan = as_text(arguments.pop("plan", "")).strip() if tool == "ExitSpecMode" else ""
        call = make_call(key, state.time, tool, arguments, state.cwd)
        yield call
        if plan:
            yield spoken.plan(call, plan)

    def _result(self, key: str, block: Json) -> Iterator[Record]:
        state, call_id = self.state, as_text(block.get("tool_use_id"))
        text = _INJECTED.strip(content_text(block.get("content")))
        failed = bool(block.get("is_error", text.startswith("Error: ")))  # Older versions have no flag.
        result = Result(
            key=key, time=state.time, call=state.calls.pop(call_id, key), text=text, failed=failed
        )
        yield result
        if call_id and call_id == state.question and not failed:
            for number, pair in enumerate(_QUESTION.split(text)[1:]):
                question, _, answer = pair.partition("\n[answer] ")
                if answer.strip():
                    yield spoken.answer(result, question, answer.strip(), number)


def _typed(blocks: list[str]) -> str:
    """Older versions put a mentioned file after the prompt, in a block without tags."""
    own = [blocks[0], *(block for block in blocks[1:] if not _ATTACHED_FILE.match(block))]
    texts = (_INJECTED.strip(block).strip() for block in own)
    return "\n".join(text for text in texts if text and text not in _NOTICES)
