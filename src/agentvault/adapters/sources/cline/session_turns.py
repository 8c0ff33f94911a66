"""Turns the messages of Cline's current sessions into records. A fork keeps its messages' IDs."""

import re
from collections.abc import Iterable, Iterator

from agentvault.adapters import spoken
from agentvault.adapters.batches import UNRECOGNISED, Item, Keys, Mark
from agentvault.adapters.formats.json_document import Json
from agentvault.adapters.formats.values import as_dict, as_text, as_time, content_text, embedded_json
from agentvault.adapters.injected import Blocks
from agentvault.adapters.records import Call, Message, Role, SessionInfo
from agentvault.adapters.sources.cline.session_tools import session_calls, session_results
from agentvault.adapters.sources.cline.task_turns import blocks_of, unknown_blocks
from agentvault.adapters.usage import make_usage

_ADDED = Blocks(
    *("hook_context", "mode_notice", "environment_details", "file_content", "folder_content", "url_content"),
    *("workspace_diagnostics", "terminal_output", "git_working_state", "git_commit"),
)
_INPUT = re.compile(r"\s*<user_input\b[^>\n]*>")
_COMMAND = re.compile(r'<user_command slash="([^"\n]+)">')
_CLIENT_PROMPTS = (
    *("[SYSTEM]", "[TASK RESUMPTION]", "The user approved switching to act mode."),
    "System-delivered teammate async run updates",
)
_NOTICES = {
    *("auto_compaction", "compaction_budget_emergency", "completion_reminder", "loop_detection_notice"),
    *("manual_compaction", "mistake_stop_notice", "recovery_notice"),
}
_NO_ANSWER = "The user did not answer"
_PART = re.compile(r"_part_\d+\Z")  # A message that mixes results and text is split on resuming.


class SessionTurns:
    def __init__(self, session: SessionInfo, *, is_scheduled: bool) -> None:
        self._is_scheduled = is_scheduled  # A timer or an event sent the next prompt.
        self._session = session
        self._time = session.created
        self._calls: dict[str, list[Call]] = {}  # By the model's ID, until they have results.
        self._without_id = Keys(session.id)
        self._name = ""
        self._keys = self._without_id

    def items(self, rows: Iterable[Json | str]) -> Iterator[Item]:
        known = unknown = 0
        for row in rows:
            if isinstance(row, str):
                yield row
            elif row.get("role") in ("user", "assistant", "tool") and "content" in row:
                known += 1
                yield from self._message(row)
            else:
                unknown += 1
                yield Mark.UNKNOWN
        if unknown and not known:
            yield UNRECOGNISED

    def _message(self, row: Json) -> Iterator[Item]:
        self._time = as_time(row.get("ts")) or self._time
        name, metadata = _PART.sub("", as_text(row.get("id"))), as_dict(row.get("metadata"))
        if name != self._name:
            self._name, self._keys = name, Keys(name) if name else self._without_id
        kind, blocks = as_text(metadata.get("kind")), blocks_of(row)
        yield from unknown_blocks(blocks)
        if "compaction" in kind:
            yield Mark.GAP  # Earlier versions delete what they have summarised.
        if kind == "compaction_summary":
            yield from self._say("summary", as_text(metadata.get("summary")) or content_text(blocks))
        elif row["role"] == "assistant":
            yield from self._reply(blocks, "client" if metadata.get("displayOnly") else "assistant")
            yield from self._usage(row)
        else:
            for block in blocks:
                if block.get("type") == "tool_result":
                    yield from self._results(block)
            texts = [_typed(as_text(block.get("text"))) for block in blocks if block.get("type") == "text"]
            text = "\n\n".join(filter(None, texts))
            # A prompt that was kept through a compaction is shown as the system's, but is still the person's.
            is_notice = kind in _NOTICES or (kind != "compaction" and "displayRole" in metadata)
            is_sent = is_notice or self._is_scheduled or text.startswith(_CLIENT_PROMPTS)
            yield from self._say("client" if is_sent else "user", text)
            if text and not is_notice:
                self._is_scheduled = False

    def _say(self, role: Role, text: str) -> Iterator[Message]:
        if text.strip():
            yield Message(key=self._keys.next("text"), time=self._time, role=role, text=text.strip())

    def _reply(self, blocks: list[Json], role: Role) -> Iterator[Item]:
        for block in blocks:
            tool, given = as_text(block.get("name")), block.get("input")
            if block.get("type") == "text":
                yield from self._say(role, as_text(block.get("text")))
            elif tool == "submit_and_exit":
                yield from self._say(role, as_text(as_dict(given).get("summary")))
            elif block.get("type") == "tool_use":
                calls = session_calls(self._keys.next("tool"), self._time, tool, given, self._session.cwd)
                self._calls[as_text(block.get("id"))] = calls
                yield from calls

    def _results(self, block: Json) -> Iterator[Item]:
        calls = self._calls.pop(as_text(block.get("tool_use_id")), [])
        for call, result in zip(calls, session_results(calls, block, self._time), strict=True):
            yield result
            # With no terminal to ask in, Cline itself picks the first option.
            is_answer = call.tool == "ask_question" and not self._session.scripted and not result.failed
            if is_answer and result.text.strip() and not result.text.startswith(_NO_ANSWER):
                question = as_text(as_dict(embedded_json(call.arguments)).get("question"))
                yield spoken.answer(result, question, result.text.strip())

    def _usage(self, row: Json) -> Iterable[Item]:
        metrics = as_dict(row.get("metrics"))
        return make_usage(
            self._keys.next("usage"),
            self._time,
            as_dict(row.get("modelInfo")).get("id"),
            input=metrics.get("inputTokens"),
            output=metrics.get("outputTokens"),
            cache_read=metrics.get("cacheReadTokens"),
            cache_write=metrics.get("cacheWriteTokens"),
            cost=metrics.get("cost"),
            input_has_cache=True,
        )


def _typed(text: str) -> str:
    text = _ADDED.strip(text)
    if opening := _INPUT.match(text):
        inside, closing, after = text[opening.end() :].rpartition("</user_input>")
        text = _ADDED.strip(inside if closing else after)
    pieces = _COMMAND.split(text)
    commands = zip(pieces[1::2], pieces[2::2], strict=True)
    return (
        pieces[0] + "".join(f"/{name}{rest.partition('</user_command>')[2]}" for name, rest in commands)
    ).strip()
