"""Turns a task's messages into records.

Messages have no IDs. The client takes the last one out and sends it again when a task is resumed, and Cline
drops their times when it migrates a task. So a key is made of the task, the content and what it follows.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentvault.adapters import spoken
from agentvault.adapters.batches import UNRECOGNISED, Item, Keys, Mark
from agentvault.adapters.formats.json_document import Json
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, content_text, embedded_json
from agentvault.adapters.records import Call, Message, Result, Role, SessionInfo
from agentvault.adapters.sources.cline.task_tools import split_reply, task_call, without_interruption
from agentvault.adapters.sources.cline.task_words import split_words

# Tools through which the model only speaks, with the parameter that has its words.
_SPEAKING: dict[str, tuple[str, Role]] = {
    "attempt_completion": ("result", "assistant"),
    "plan_mode_respond": ("response", "assistant"),
    "plan_mode_response": ("response", "assistant"),
    "act_mode_respond": ("response", "assistant"),
    "summarize_task": ("context", "summary"),
    "condense": ("context", "summary"),
}
_BLOCKS = (
    *("text", "tool_use", "tool_result", "image", "file", "document"),
    *("thinking", "redacted_thinking", "reasoning", "thoughtSignature"),
)
_ASK = "ask_followup_question"
_HEADING = re.compile(r"\[([a-z]\w*)\b.*?\] Result:\s?", re.DOTALL)
_NO_OUTPUT = ("(tool did not return anything)", "[migration] Tool result missing")
_DENIED = ("The user denied this operation", '{"status":"denied"')
_FAILED = re.compile(
    r'The tool execution failed|\{"status":"error"|Command (?:failed with exit code|terminated by signal)'
    r"|Command executed in [^\n]*(?:was not successful|terminated by signal)|The command was terminated"
    r"|Access to [^\n]* is blocked by|Unable to apply (?:all )?diff|<error_details>"
    r"|Error (?:reading|executing|applying|writing|processing)|Error:\n"
    r"|Changes were rejected by the user|Changes to [^\n]* were not approved|The command was cancelled"
    r"|File does not exist at path|[^\n]*\n\n<error_details>"
)
_COMMAND_STATUS = re.compile(r"\ACommand executed[^\n]*\nOutput:\n")
# After an edit, the client sends the whole file and the same advice every time.
_AFTER_EDIT = re.compile(
    r"\n\n(?:Here is the full, updated content of the file|This is likely because the SEARCH)"
)
_TOOL_ERROR = "The tool execution failed with the following error:\n<error>\n"
# The sections of the context with which the model starts a new task for the person.
_HANDOVER = ("Current Work", "Key Technical Concepts", "Pending Tasks and Next Steps")
_MODEL = re.compile(r"^<model>([^<\n]+)</model>$", re.MULTILINE)


@dataclass
class _Use:
    """A tool's use in the last reply, and what has come back for it."""

    tool: str
    id: str
    call: Call | None  # None if the model only spoke.
    outputs: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    has_result: bool = False
    is_error: bool = False


def blocks_of(message: Json) -> list[Json]:
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_dicts(content)


def unknown_blocks(blocks: list[Json]) -> list[Mark]:
    return [Mark.UNKNOWN for block in blocks if block.get("type") not in _BLOCKS]


class TaskTurns:
    """With `is_dated`, a record follows the time of the last reply, so its key outlasts earlier messages."""

    def __init__(self, session: SessionInfo, *, is_dated: bool) -> None:
        self.models: list[tuple[float, str]] = []
        self._session = session
        self._is_dated = is_dated
        self._prompts = self._replies = Keys(session.id)
        self._replied: object = None
        self._uses: list[_Use] = []
        self._time: float | None = None
        self._has_prompt = self._has_completed = False
        self._known = self._unknown = 0

    def take(self, message: Json, time: float | None) -> Iterator[Item]:
        self._time = time
        role, blocks = message.get("role"), blocks_of(message)
        if message.get("type") == "reasoning" or message.get("isTruncationMarker"):
            return
        if role not in ("user", "assistant") or "content" not in message:
            self._unknown += 1
            yield Mark.UNKNOWN
            return
        self._known += 1
        yield from unknown_blocks(blocks)
        if message.get("isSummary"):
            texts = [as_text(block.get("text")) for block in blocks if block.get("type") == "text"]
            # The blocks after the summary repeat files and commands for the model.
            yield from self._say("summary", next(filter(None, texts), ""))
        elif role == "assistant":
            yield from self._reply(message, blocks)
        else:
            yield from self._request(blocks)

    def shown_completion(self, time: float, text: str) -> Iterator[Item]:
        """Cline shows its result before it saves the reply, which is lost if the client exits first."""
        if not self._has_completed:
            self._time = time
            yield from self._say("assistant", text)
        self._has_completed = False

    def problems(self) -> list[str]:
        return [UNRECOGNISED] if self._unknown and not self._known else []

    def _say(self, role: Role, text: str) -> Iterator[Message]:
        if text := text.strip():
            yield Message(key=self._replies.next(role, text), time=self._time, role=role, text=text)

    def _reply(self, message: Json, blocks: list[Json]) -> Iterator[Item]:
        if self._is_dated and message.get("ts") != self._replied:
            self._replied = message.get("ts")
            self._prompts = self._replies = Keys(self._session.id, self._time)
        self._uses = []
        is_native = any(block.get("type") == "tool_use" for block in blocks)
        for block in blocks:
            if block.get("type") == "tool_use":
                name, given = as_text(block.get("name")), as_dict(block.get("input"))
                yield from self._use(name, given, as_text(block.get("id")))
            elif block.get("type") == "text":
                text = as_text(block.get("text"))
                for piece in [without_interruption(text)] if is_native else split_reply(text):
                    yield from self._say("assistant", piece) if isinstance(piece, str) else self._use(*piece)

    def _use(self, tool: str, given: Json, name: str = "") -> Iterator[Item]:
        call = None
        if tool in _SPEAKING:
            parameter, role = _SPEAKING[tool]
            self._has_completed |= tool == "attempt_completion"
            yield from self._say(role, as_text(given.get(parameter)))
        else:
            call = task_call(self._replies.next(tool, given), self._time, tool, given, self._session.cwd)
            yield call
        self._uses.append(_Use(tool, name, call))

    def _request(self, blocks: list[Json]) -> Iterator[Item]:
        typed = self._sort(blocks)
        for use in self._uses:
            if use.has_result and use.call:
                result = self._result(use, use.call)
                yield result
                if result.text.startswith(_DENIED) and (use.words or typed):
                    reason = (use.words or typed).pop(0)  # Cline sends the reason in a block of its own.
                    yield spoken.refusal(result, spoken.describe(use.call), reason)
                elif use.tool == _ASK and use.words:
                    question = as_text(as_dict(embedded_json(use.call.arguments)).get("question"))
                    yield spoken.answer(result, question, use.words.pop(0))
        for words in [*(words for use in self._uses for words in use.words), *typed]:
            yield self._prompt(words)
        self._uses = [use for use in self._uses if not use.has_result]

    def _sort(self, blocks: list[Json]) -> list[str]:
        """Give each result to its use, and return what the person typed apart from those."""
        typed = []
        headed: _Use | None = None  # Earlier versions put a result in the block after its heading.
        by_id = {use.id: use for use in self._uses if use.id}
        for block in blocks:
            text = as_text(block.get("text"))
            if block.get("type") == "tool_result":
                if use := by_id.get(as_text(block.get("tool_use_id"))):
                    use.is_error |= block.get("is_error") is True
                    for part in _result_texts(block.get("content")):
                        heading = _HEADING.match(part)
                        is_its_own = heading and heading[1] in (use.tool, "use_mcp_tool")
                        _add_result(use, part[heading.end() :] if heading and is_its_own else part)
            elif text.startswith("<environment_details>"):
                headed = None
                if self._time and (model := _MODEL.search(text)):
                    self.models.append((self._time, model[1]))
            elif headed and text:
                _add_result(headed, text)
                headed = None
            elif heading := _HEADING.match(text):
                use = self._named(heading[1])
                _add_result(use, text[heading.end() :])
                headed = None if text[heading.end() :] else use
            elif words := split_words(text, may_be_bare=True)[0]:
                typed.append(words)
        return typed

    def _named(self, tool: str) -> _Use:
        """A result whose call is unknown still needs a use, or it could pass for the person's words."""
        named = [use for use in self._uses if use.tool == tool]
        if not named:
            waiting = [use for use in self._uses if not use.has_result and tool == "use_mcp_tool"]
            named = waiting or [_Use(tool, "", None)]
            if not waiting:
                self._uses += named
        return next((use for use in named if not use.has_result), named[-1])

    def _result(self, use: _Use, call: Call) -> Result:
        failed = use.is_error or any(_FAILED.match(text) or text.startswith(_DENIED) for text in use.outputs)
        text = _COMMAND_STATUS.sub("", "\n".join(use.outputs))
        if text.startswith(_TOOL_ERROR):
            text = text.removeprefix(_TOOL_ERROR).removesuffix("\n</error>")
        if call.edits:
            text = _AFTER_EDIT.split(text, maxsplit=1)[0]
        return Result(key=f"{call.key}:result", time=self._time, call=call.key, text=text, failed=failed)

    def _prompt(self, words: str) -> Message:
        key = self._prompts.next("user", words)
        if not self._is_dated:
            self._replies = Keys(key)
        # A parent writes only the first prompt of its subtask, and the person any others.
        is_reply = self._has_prompt and self._session.kind == "subagent"
        is_handover = not self._has_prompt and all(section in words for section in _HANDOVER)
        role: Role = "summary" if is_handover else "user"
        self._has_prompt = True
        return Message(key=key, time=self._time, role=role, text=words, kind="answer" if is_reply else "")


def _result_texts(content: object) -> list[str]:
    if isinstance(content, str) and content.startswith('[{"type":'):  # As a migration leaves it.
        content = embedded_json(content) or content
    if isinstance(content, str):
        return [content]
    return [text for block in as_dicts(content) if (text := content_text([block]))] or [""]


def _add_result(use: _Use, text: str) -> None:
    use.has_result = True
    words, rest = split_words(text, may_be_bare=use.tool == _ASK or use.tool in _SPEAKING)
    if words:
        use.words.append(words)
    if rest and not rest.startswith((*_NO_OUTPUT, "<hook_context")):
        use.outputs.append(rest)
