"""Goose's messages, which have one shape in its files and in its database.

The migration keeps no message's ID. So a key is made of the message's second and content, within a scope that
tells conversations apart.
"""

import re
from typing import Any

import msgspec
from msgspec import Struct

from agentvault.adapters.batches import make_key
from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time
from agentvault.adapters.injected import Blocks
from agentvault.adapters.keys import remember
from agentvault.adapters.records import Message, Result, Role, SessionInfo
from agentvault.adapters.sources.goose.tools import call_of, is_for, outcome_of
from agentvault.adapters.usage import Usage, make_usage

_INJECTED = Blocks("info-msg", "turn-context", "shell_history")
_AFTER_SUMMARY = ("Your context was compacted", "The previous message contains a summary")
_HOUSEKEEPING = ("/compact", "/summarize", "/clear")
# These are hidden from the model, but so is every reply from before a compaction.
_NOTICES = ("Compaction complete", "Conversation cleared")
_SUBAGENT_LABEL = re.compile(r"\ASubagent ID: \S+\n\n")


class Row(Struct, gc=False):
    """A message, or the first line of a file, which describes the session."""

    role: Any = None
    created: Any = None
    content: Any = None
    metadata: Any = None
    working_dir: Any = None
    description: Any = None
    schedule_id: Any = None
    accumulated_input_tokens: Any = None
    accumulated_output_tokens: Any = None


class State(Struct, omit_defaults=True):
    scope: str = ""  # If not the file's name, which is the session's ID.
    cwd: str = ""
    scheduled: bool = False
    created: float | None = None
    time: float | None = None
    this_second: dict[str, int] = {}  # How often each key has come at that time.
    calls: dict[str, str] = {}  # The keys of unanswered calls, by their IDs.
    hidden_line: int = 0  # Where the last message is, if only the model saw it. It may be a summary.


def total_usage(session: str, time: float | None, model: object, **counts: Any) -> list[Usage]:
    """The tokens for which a session has no single calls."""
    return make_usage(make_key("total", session), time, model, is_total=True, **counts)


class GooseSession(Transcript[State]):
    state_type = State
    decoder = msgspec.json.Decoder(Row)
    header: Row | None = None
    recipe_prompt = ""  # The client sends it as if the person had typed it.

    def session(self) -> SessionInfo:
        state = self.state
        title = as_text(self.header.description) if self.header else ""
        return SessionInfo(
            id=self.path.stem, created=state.created, title=title, cwd=state.cwd, scripted=state.scheduled
        )

    def take(self, row: Row) -> bool:
        state = self.state
        if row.role not in ("user", "assistant"):
            if row.role or (row.working_dir is None and row.description is None):
                return False
            self.header, state.cwd, state.scheduled = row, as_text(row.working_dir), bool(row.schedule_id)
            return True
        time = as_time(row.created) or state.time
        if time != state.time:
            state.time, state.this_second = time, {}
        if self.header and not state.created:
            self._add_total(self.header)
        state.created = state.created or time
        self._message(row)
        return True

    def _add_total(self, header: Row) -> None:
        sent, generated = header.accumulated_input_tokens, header.accumulated_output_tokens
        self.usage += total_usage(self.path.stem, self.state.time, "", input=sent, output=generated)

    def _key(self, *content: object) -> str:
        state = self.state
        key = make_key(state.scope or self.path.stem, state.time, *content)
        state.this_second[key] = state.this_second.get(key, 0) + 1
        return f"{key}/{state.this_second[key]}"

    def _add(self, role: Role, text: str) -> None:
        if text:
            self.records.append(Message(key=self._key(text), time=self.state.time, role=role, text=text))

    def _message(self, row: Row) -> None:
        state, marks, text = self.state, as_dict(row.metadata), _text(row)
        hidden_line, state.hidden_line = state.hidden_line, 0
        if marks.get("userVisible") is False:
            # Besides summaries, these are context, expanded commands and prompts that are sent again.
            if row.role == "user":
                state.hidden_line = self.hold(row)
            elif hidden_line and text.startswith(_AFTER_SUMMARY):
                self._add("summary", _text(self.held(hidden_line) or Row()))
        elif row.role == "assistant":
            if text not in _NOTICES:
                self._add("assistant", text)
        elif text not in _HOUSEKEEPING:
            is_typed = not state.scheduled and text != self.recipe_prompt.strip()
            self._add("user" if is_typed else "client", _SUBAGENT_LABEL.sub("", text))
        for block in as_dicts(row.content):
            self._tool(block)

    def _tool(self, block: dict[str, Any]) -> None:
        state, name = self.state, as_text(block.get("id"))
        if block.get("type") in ("toolRequest", "frontendToolRequest"):
            key = self._key("call", name)
            remember(state.calls, name, key)
            self.records.append(call_of(key, state.time, block, state.cwd))
        elif block.get("type") == "toolResponse":
            call = state.calls.pop(name, "") or self._key("result", name)
            text, failed = outcome_of(block)
            self.records.append(
                Result(key=f"{call}/result", time=state.time, call=call, text=text, failed=failed)
            )


def _text(row: Row) -> str:
    blocks = [each for each in as_dicts(row.content) if each.get("type") == "text" and is_for("user", each)]
    text = "\n".join(as_text(block.get("text")) for block in blocks)
    return (_INJECTED.strip(text) if row.role == "user" else text).strip()
