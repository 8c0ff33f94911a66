"""Turns Continue's history into records. It has no times, and on the command line no IDs of messages.

There, a key is made of a message's text and the last call before it, whose random ID a fork keeps.
"""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from agentvault.adapters import spoken
from agentvault.adapters.batches import UNRECOGNISED, Item, Keys, Mark
from agentvault.adapters.formats.json_document import Json
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, content_text, embedded_json
from agentvault.adapters.keys import is_random
from agentvault.adapters.our_tools import with_our_server
from agentvault.adapters.records import Call, Message, Result, Role, SessionInfo
from agentvault.adapters.sources.continue_dev.prompts import typed_prompt
from agentvault.adapters.tools import make_call
from agentvault.adapters.usage import Usage, as_count, make_usage

# The names under which `make_call` knows the same tools and inputs.
_LIKE = {
    "create_new_file": "write",
    "edit_existing_file": "edit",
    "single_find_and_replace": "edit",
    "search_and_replace_in_file": "edit",
    "read_file_range": "read",
}
_FIELDS = {"filepath": "file_path", "changes": "new_string"}
_FAILED = ("errored", "canceled")
_COMMAND_ERROR = re.compile(
    r"\A(?:Error executing tool Bash|Bash command failed): Error \(exit code (\d+)\): "
)
_ANSWER = re.compile(r'User (?:selected option \d+|provided custom answer|answered): "(.*)"', re.DOTALL)


def usage_of(key: str, time: float | None, model: str, usage: Json, *, is_total: bool = False) -> list[Usage]:
    details = as_dict(usage.get("promptTokensDetails"))
    cached = as_count(details.get("cachedTokens")) + as_count(details.get("cacheWriteTokens"))
    return make_usage(
        key,
        time,
        model,
        input=usage.get("promptTokens"),
        output=usage.get("completionTokens"),
        cache_read=details.get("cachedTokens"),
        cache_write=details.get("cacheWriteTokens"),
        cost=usage.get("totalCost"),
        # Continue passes on the provider's count, and only Anthropic's leaves the cached tokens out.
        input_has_cache="claude" not in model.lower() and as_count(usage.get("promptTokens")) >= cached,
        is_total=is_total,
    )


class Turns:
    """`origin` is the session in which the first turns were made."""

    def __init__(self, session: SessionInfo, origin: str, *, counts_usage: bool) -> None:
        self.model = ""
        self._session = session
        self._counts_usage = counts_usage
        self._keys = Keys(origin)
        self._waiting: dict[str, Call] = {}  # Those whose result may follow in a message of its own.
        self._is_compacted = False  # There has been no prompt since the summary.

    def items(self, rows: Iterable[Json | str]) -> Iterator[Item]:
        known = unknown = 0
        for row in rows:
            if isinstance(row, str):
                yield row
                continue
            message = as_dict(row.get("message"))
            role = message.get("role")
            if role not in ("user", "assistant", "tool", "thinking", "system") or "content" not in message:
                unknown += 1
                yield Mark.UNKNOWN
                continue
            known += 1
            yield from self._row(row, message)
        if unknown and not known:
            yield UNRECOGNISED

    def _row(self, row: Json, message: Json) -> Iterator[Item]:
        role, text = message["role"], content_text(message["content"])
        summary = as_text(row.get("conversationSummary"))
        if summary and summary == text:  # The command line has put it in the place of all earlier turns.
            yield Mark.GAP
            self._keys, self._is_compacted = Keys(self._session.id, summary), True
        elif role == "user":
            typed = typed_prompt(text, row.get("editorState"))
            is_nudge = self._is_compacted and typed == "continue"
            self._is_compacted = False
            yield from self._say(message, "client" if is_nudge else "user", typed)
        elif role == "assistant":
            yield from self._reply(row, message, text)
        elif role == "tool" and (call := self._waiting.pop(as_text(message.get("toolCallId")), None)):
            yield Result(key=f"{call.key}:result", call=call.key, text=text)
        if summary:
            yield Message(key=Keys(self._session.id).next(summary), role="summary", text=summary.strip())

    def _say(self, message: Json, role: Role, text: str) -> Iterator[Message]:
        if text := text.strip():
            name = as_text(message.get("id"))
            yield Message(key=name if is_random(name) else self._keys.next(role, text), role=role, text=text)

    def _reply(self, row: Json, message: Json, text: str) -> Iterator[Item]:
        yield from self._say(message, "assistant", text)
        usage = as_dict(message.get("usage"))
        logs = as_dicts(row.get("promptLogs"))
        logged = as_dict(logs[-1].get("completionOptions")).get("model") if logs else None
        self.model = as_text(usage.get("model")) or as_text(logged) or self.model
        if self._counts_usage:
            key = as_text(message.get("id")) or self._keys.next("usage")
            yield from usage_of(f"{self._session.id}/{key}", self._session.created, self.model, usage)
        states = as_dicts(row.get("toolCallStates") or [row.get("toolCallState")])
        for state in states or [{"toolCall": call} for call in as_dicts(message.get("toolCalls"))]:
            if state.get("status") != "generating":
                yield from self._call(state)

    def _call(self, state: Json) -> Iterator[Item]:
        made = as_dict(state.get("toolCall"))
        name, function = as_text(made.get("id")), as_dict(made.get("function"))
        tool = as_text(function.get("name"))
        given = as_dict(embedded_json(as_text(function.get("arguments")))) or as_dict(state.get("parsedArgs"))
        if is_random(name):
            self._keys = Keys(name)
        key, plain = self._keys.next(tool, given), tool.removeprefix("builtin_")
        fields = {_FIELDS.get(field, field): value for field, value in given.items()}
        call = make_call(key, None, _LIKE.get(plain, plain), fields, self._session.cwd)
        yield replace(call, tool=with_our_server(tool, given), by_user=name.startswith("shell-"))
        outputs = as_dicts(state.get("output"))
        failed = state.get("status") in _FAILED
        if not failed and not (outputs and state.get("status") == "done"):
            self._waiting[name] = call
            return
        # In the editor, a command that ends with an error is done, and says so only in its output's status.
        failed |= any(as_text(output.get("status")).startswith("Command failed") for output in outputs)
        text = "\n".join(as_text(output.get("content")) for output in outputs)
        if failed:
            text = _COMMAND_ERROR.sub(r"Exit code \1\n", text)
        result = Result(key=f"{key}:result", call=key, text=text, failed=failed)
        yield result
        if tool == "AskQuestion" and (answer := _ANSWER.fullmatch(text)) and answer[1].strip():
            yield spoken.answer(result, as_text(given.get("question")), answer[1])
