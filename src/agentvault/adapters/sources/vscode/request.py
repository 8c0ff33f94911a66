"""Reads one request with its response.

The response is recorded twice. Its parts are what the panel shows, and are saved as they come. When it ends,
the extension adds its rounds, which have each call's exact input and output. The parts give the order and the
keys, so a record only gains details when the rounds arrive.
"""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from agentvault.adapters.batches import Item, Mark
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time
from agentvault.adapters.records import Call, Edit, Message, Record, Role
from agentvault.adapters.sources.vscode import tools
from agentvault.adapters.sources.vscode.folders import path_of
from agentvault.adapters.usage import make_usage

_INVOCATION = "toolInvocationSerialized"
_INNER_EDITOR = "vscode_editFile_internal"  # Another tool calls it, to apply an edit.
_EDIT_GROUPS = ("textEditGroup", "notebookEditGroup")
_EMPTY_FENCE = re.compile(r"^(`{3,20})\w*\n\s*+\1$", re.MULTILINE)  # The panel shows an edit inside one.
_NOBODY_ANSWERED = "The user is not available to respond"

Part = dict[str, Any]


class Request:
    def __init__(self, fields: dict[str, Any], key: str, time: float | None, cwd: str) -> None:
        self._fields, self._key, self._time, self._cwd = fields, key, time, cwd
        self._result = as_dict(fields.get("result"))
        self._metadata = as_dict(self._result.get("metadata"))
        self._rounds = as_dicts(self._metadata.get("toolCallRounds"))
        self._ended = as_time(as_dict(fields.get("modelState")).get("completedAt"))
        response = fields.get("response")
        parts = response if isinstance(response, list) else [response]
        parts = as_dicts([{"value": part} if isinstance(part, str) else part for part in parts])
        self._parts = [part for part in parts if part.get("toolId") != _INNER_EDITOR]

    def items(self) -> Iterator[Item]:
        fields = self._fields
        if "message" not in fields:
            yield Mark.UNKNOWN
        undone = fields.get("shouldBeRemovedOnSend")
        is_undone = bool(fields.get("isHidden") or (undone and not as_dict(undone).get("afterUndoStop")))
        for record in self._records():
            yield replace(record, abandoned=True) if is_undone else record
        counts = as_dict(self._result.get("usage")) or self._metadata
        yield from make_usage(
            self._key,
            self._time,
            as_text(fields.get("modelId")).removeprefix("copilot/"),
            input=counts.get("promptTokens"),
            output=counts.get("completionTokens") or counts.get("outputTokens"),
        )

    def _say(self, name: str, role: Role, text: object) -> Iterator[Message]:
        if text := as_text(text).strip():
            yield Message(key=f"{self._key}/{name}", time=self._time, role=role, text=text)

    def _records(self) -> Iterator[Record]:
        fields, message = self._fields, self._fields.get("message")
        # A click on a button such as Continue is sent as a request.
        is_typed = not (fields.get("confirmation") or fields.get("isSystemInitiated"))
        yield from self._say(
            "prompt", "user" if is_typed else "client", as_dict(message).get("text", message)
        )
        yield from self._response()
        summaries = [each.get("summary") for each in self._rounds]
        summaries.append(as_dict(self._metadata.get("summary")).get("text"))
        for number, summary in enumerate(dict.fromkeys(filter(None, map(as_text, summaries)))):
            yield from self._say(f"summary {number}", "summary", summary)
        yield from self._say("error", "client", as_dict(self._result.get("errorDetails")).get("message"))

    def _response(self) -> Iterator[Record]:
        exact, unshown = self._exact_calls()
        groups = self._edit_groups()
        pieces: list[str] = []
        after = ""  # A text is named after the call before it.
        for number, part in enumerate(self._parts):
            kind = part.get("kind")
            if kind == _INVOCATION:
                yield from self._text(after, pieces)
                after = as_text(part.get("toolCallId")) or str(number)
                yield from self._tool(after, part, exact.get(number), groups.get(number, []))
            elif kind == "questionCarousel":
                yield from self._answers(number, part)
            elif kind in _EDIT_GROUPS:
                if edits := groups.get(number):
                    key, files = f"{self._key}/edit {number}", (edits[0].path,)
                    yield Call(key=key, time=self._time, tool="edit", files=files, edits=tuple(edits))
            else:
                pieces.append(_shown_text(part))
        for number, call in enumerate(unshown):
            yield from self._tool(f"unshown {number}", {}, call, [])
        for closing in self._text(after, pieces):
            is_later = self._time and self._ended and self._ended > self._time
            yield replace(closing, time=self._ended) if is_later else closing

    def _text(self, after: str, pieces: list[str]) -> Iterator[Message]:
        text = _EMPTY_FENCE.sub("", "".join(pieces))
        pieces.clear()
        return self._say(f"after {after}", "assistant", text)

    def _exact_calls(self) -> tuple[dict[int, Part], list[Part]]:
        """The rounds' calls by the number of the part that shows each, and those that no part shows.

        Earlier versions gave the parts IDs of their own, so there the order decides.
        """
        calls = [call for each in self._rounds for call in as_dicts(each.get("toolCalls"))]
        shown = {
            number: part
            for number, part in enumerate(self._parts)
            if part.get("kind") == _INVOCATION and not tools.is_nested(part)
        }
        numbers = {tools.plain_id(part.get("toolCallId")): number for number, part in shown.items()}
        exact: dict[int, Part] = {}
        others: deque[Part] = deque()
        for call in calls:
            if (number := numbers.pop(tools.plain_id(call.get("id")), None)) is None:
                others.append(call)
            else:
                exact[number] = call
        unshown = []
        left = [number for number in shown if number not in exact]
        surplus = len(others) - len(left)  # A call with invalid input has no part.
        for number in left:
            while surplus > 0 and not tools.may_show(shown[number], others[0]):
                unshown.append(others.popleft())
                surplus -= 1
            if others and tools.may_show(shown[number], others[0]):
                exact[number] = others.popleft()
        return exact, [*unshown, *others]

    def _edit_groups(self) -> dict[int, list[Edit]]:
        """The edits that the panel shows, by the number of the call that made them, or else by their own.

        They lack the old text. So until the response ends, and the rounds may bring it, they give only files.
        """
        groups: dict[int, list[Edit]] = {}
        caller = None
        for number, part in enumerate(self._parts):
            if part.get("kind") == _INVOCATION and tools.is_editor(part):
                caller = number
            elif part.get("kind") in _EDIT_GROUPS and (path := path_of(part.get("uri"))):
                batches = part.get("edits") if self._result else None
                texts = [
                    as_text(edit.get("text"))
                    for batch in (batches if isinstance(batches, list) else ())
                    for edit in as_dicts(batch)
                ]
                edit = Edit(path, "", "\n".join(filter(None, texts)))
                groups.setdefault(number if caller is None else caller, []).append(edit)
        return groups

    def _tool(self, name: str, part: Part, exact: Part | None, edits: list[Edit]) -> Iterator[Record]:
        key = f"{self._key}/call {name}"
        yield tools.call_of(key, self._time, part, exact, edits, self._cwd)
        outputs = as_dict(self._metadata.get("toolCallResults"))
        output = outputs.get(as_text(exact.get("id"))) if exact else None
        yield from tools.result_of(key, self._time, part, output)

    def _answers(self, number: int, carousel: Part) -> Iterator[Message]:
        if as_dict(self._fields.get("modeInfo")).get("permissionLevel") == "autopilot":
            return  # VS Code picks the answers itself.
        for index, question in enumerate(as_dicts(carousel.get("questions"))):
            given = as_dict(carousel.get("data")).get(as_text(question.get("id")))
            choice = as_dict(given)
            several = choice.get("selectedValues")
            values = [*(several if isinstance(several, list) else ()), choice.get("selectedValue")]
            text = ", ".join(filter(None, map(as_text, [*values, choice.get("freeformValue"), given])))
            if not text.startswith(_NOBODY_ANSWERED):
                asked = tools.markdown(question.get("message")) or as_text(question.get("title"))
                for answer in self._say(f"answer {number} {index}", "user", text):
                    yield replace(answer, kind="answer", question=asked)


def _shown_text(part: Part) -> str:
    kind = part.get("kind")
    if kind is None:
        return as_text(part.get("value"))
    if kind in ("markdownContent", "markdownVuln"):
        return tools.markdown(part.get("content"))
    if kind != "inlineReference":
        return ""  # Reasoning, progress and buttons.
    target = as_dict(part.get("inlineReference"))
    file = as_text(as_dict(target.get("uri", target)).get("path")).rpartition("/")[2]
    name = as_text(part.get("name") or target.get("name")) or file
    return f"`{name}`" if name else ""
