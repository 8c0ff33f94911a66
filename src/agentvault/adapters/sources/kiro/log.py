"""The CLI's log of a session, `<id>.jsonl`, with its folder, title and parent in `<id>.json`.

`/rewind` makes a new session that begins with copies of the messages, under the same IDs.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from agentvault.adapters.folder_guess import guess_after
from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.rewinds import Rewinds, Take, Trail, keys_of
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time, read_object
from agentvault.adapters.keys import is_random, remember
from agentvault.adapters.records import Role, SessionInfo, session_kind
from agentvault.adapters.sources.kiro import turns
from agentvault.adapters.titles import own_title
from agentvault.adapters.usage import Usage, make_usage

_ROLES: dict[str, Role] = {"Prompt": "user", "AssistantMessage": "assistant", "ToolResults": "client"}
_BLOCKS = ("text", "toolUse", "toolResult", "image", "thinking")
_RESET, _CANCEL = "ResetTo", "CancelledPrompt"


class _Row(Struct, gc=False):
    kind: Any = None
    data: Any = None


class _State(Struct, omit_defaults=True):
    time: float | None = None  # Only a prompt has one.
    last_key: str = ""
    first_prompt_line: int = 0
    calls: dict[str, str] = {}  # The keys of unanswered calls, by their IDs.
    folder: str = ""  # What the calls show, for a log without its header.
    pwd_call: str = ""  # The key of the latest call that asked for it.


def _text_of(data: dict[str, Any]) -> str:
    blocks = as_dicts(data.get("content"))
    return "\n".join(as_text(block.get("data")) for block in blocks if block.get("kind") == "text")


class Log(Transcript[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(_Row)

    @cached_property
    def _header(self) -> dict[str, Any]:
        return read_object(self.path.with_suffix(".json"))

    @cached_property
    def _title(self) -> str:
        title = as_text(self._header.get("title"))
        prompt = self.held(self.state.first_prompt_line) if title else None
        return own_title(title, _text_of(as_dict(prompt.data))) if prompt else title

    def session(self) -> SessionInfo:
        header = self._header
        parent = as_text(header.get("parent_session_id"))
        # Sessions without a parent give this reason too.
        is_subagent = bool(parent) and header.get("session_created_reason", "subagent") == "subagent"
        return SessionInfo(
            id=self.path.stem,
            kind=session_kind(is_subagent=is_subagent, is_fork=bool(parent)),
            parent=parent,
            created=as_time(header.get("created_at")),
            title=self._title,
            cwd=as_text(header.get("cwd")) or self.state.folder,
        )

    def totals(self) -> list[Usage]:
        """The header has the tokens of each turn, although most accounts are told only their credits."""
        state = as_dict(self._header.get("session_state"))
        model = as_dict(as_dict(state.get("rts_model_state")).get("model_info")).get("model_id")
        usage: list[Usage] = []
        for turn in as_dicts(as_dict(state.get("conversation_metadata")).get("user_turn_metadatas")):
            ids = turn.get("message_ids")
            if isinstance(ids, list) and ids:
                usage += make_usage(
                    str(ids[0]),
                    as_time(turn.get("end_timestamp")),
                    model,
                    input=turn.get("input_token_count"),
                    output=turn.get("output_token_count"),
                )
        return usage

    def take(self, row: _Row) -> bool:
        state, kind, data = self.state, as_text(row.kind), as_dict(row.data)
        if kind == "Compaction":
            self.records += turns.said(
                f"{state.last_key or self.path.stem}/summary",
                state.time,
                "summary",
                as_text(data.get("summary")),
            )
        if kind not in _ROLES:
            return kind in ("Compaction", "Clear", _RESET, _CANCEL)

        key = as_text(data.get("message_id"))
        state.last_key = key = key if is_random(key) else f"{self.path.stem}/{key or self.line}"
        state.time = as_time(as_dict(data.get("meta")).get("timestamp")) or state.time
        if kind == "Prompt" and not state.first_prompt_line:
            state.first_prompt_line = self.hold(row)
        self.records += turns.said(key, state.time, _ROLES[kind], _text_of(data))
        blocks = as_dicts(data.get("content"))
        for number, block in enumerate(blocks):
            self._tool(f"{key}/{number}", block.get("kind"), as_dict(block.get("data")))
        return all(block.get("kind") in _BLOCKS for block in blocks)

    def _tool(self, key: str, kind: object, fields: dict[str, Any]) -> None:
        state, call_id = self.state, as_text(fields.get("toolUseId"))
        if kind == "toolUse":
            remember(state.calls, call_id, key)
            tool, cwd = as_text(fields.get("name")), as_text(self._header.get("cwd"))
            call = turns.call_of(key, state.time, tool, fields.get("input"), cwd or state.folder)
            self.records.append(call)
            if not cwd:
                state.folder = guess_after(state.folder, call, turns.folders_in(fields.get("input")))
                if call.command.partition("&&")[0].strip() == "pwd":
                    state.pwd_call = key
        elif kind == "toolResult":
            blocks = [
                each.get("data") for each in as_dicts(fields.get("content")) if each.get("kind") != "image"
            ]
            failed = fields.get("status") == "error"
            result = turns.result_of(state.calls.pop(call_id, key), state.time, blocks, failed)
            self.records.append(result)
            if result.call == state.pwd_call and result.text.startswith("/"):
                state.folder = state.folder or result.text.partition("\n")[0]


class LogRewinds(Rewinds):
    """`ResetTo` returns to the state before a row, and `CancelledPrompt` takes back an unanswered prompt."""

    def notice(self, row: Any, trail: Trail) -> bool:
        return row.kind in (_RESET, _CANCEL)

    def flags(self, rows: Iterable[Any], take: Take) -> dict[str, bool]:
        entries: list[tuple[int, list[str], object]] = []  # The row that each continues, its keys and kind.
        for row in rows:
            before, target = len(entries) - 1, as_dict(row.data).get("target_index")
            if row.kind == _RESET and isinstance(target, int):
                before = min(max(target, 0), len(entries)) - 1
            elif row.kind == _CANCEL and entries and entries[-1][2] == "Prompt":
                before = entries[-1][0]
            entries.append((before, keys_of(take(row)), row.kind))
        flags = {key: True for _, keys, _ in entries for key in keys}
        number = len(entries) - 1
        while number >= 0:
            number, keys, _ = entries[number]
            flags.update(dict.fromkeys(keys, False))
        return flags
