"""The answers, reasons for refusing and plans inside OpenCode's tool calls."""

import re
from collections.abc import Iterator
from typing import Any

from agentvault.adapters import spoken
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, embedded_json
from agentvault.adapters.records import Call, Message, Record, Result

_ANSWERED = "User has answered your questions: "
_AFTER_ANSWERS = "\". You can now continue with the user's answers in mind."
_FEEDBACK = re.compile(
    r"(?:\w*Error: )?The user rejected "
    r"(?:permission to use this specific tool call with the following feedback|fetching \S+): (.+)",
    re.DOTALL,
)
# Version 2 gives these the same type of error as the person's reason.
_NOT_FEEDBACK = ("Permission denied", "This non-interactive run cannot", "The user rejected permission")
_PLAN_FILE = re.compile(r"[\\/]\.?(?:opencode|kilo)[\\/]plans?[\\/][^\\/]+\.md\Z")
_PLAN_APPROVED = "User approved switching to build agent"

Json = dict[str, Any]


class SpokenParts:
    """Follows one session's records in order."""

    def __init__(self) -> None:
        self._calls: dict[str, Call] = {}  # Those that have no result yet.
        self._plan = ""  # The plan file's text.
        self._plan_given = ""
        self._last_reason = ""

    def start_reply(self) -> None:
        self._last_reason = ""

    def of(self, record: Record, state: Json | None = None) -> Iterator[Message]:
        """`state` is OpenCode's own account of the call, which a stored record lacks."""
        if isinstance(record, Message) and not record.part_of:
            self.start_reply()
        elif isinstance(record, Call):
            self._calls[record.key] = record
            yield from self._plans(record)
        elif isinstance(record, Result) and (call := self._calls.pop(record.call, None)):
            if record.failed:
                yield from self._refusals(call, record, as_dict(as_dict(state).get("error")))
            elif call.tool == "question":
                yield from _answers(call, record, as_dict(as_dict(state).get("metadata")))
            elif call.tool == "plan_exit" and record.text.startswith(_PLAN_APPROVED):
                yield spoken.answer(record, "Start implementing the plan?", "Yes")
            else:
                self._edit_plan(call)

    def _plans(self, call: Call) -> Iterator[Message]:
        """A plan is given when its file is written, and once more for approval if it was edited since."""
        written = [edit.new for edit in call.edits if not edit.old and _PLAN_FILE.search(edit.path)]
        if written:
            self._plan = written[0]
        if (written or call.tool == "plan_exit") and self._plan != self._plan_given:
            self._plan_given = self._plan
            if self._plan.strip():
                yield spoken.plan(call, self._plan)

    def _edit_plan(self, call: Call) -> None:
        for edit in call.edits:
            if edit.old and _PLAN_FILE.search(edit.path):
                count = -1 if '"replaceAll":true' in call.arguments else 1
                self._plan = self._plan.replace(edit.old, edit.new, count)

    def _refusals(self, call: Call, result: Result, error: Json) -> Iterator[Message]:
        message, reason = as_text(error.get("message")), ""
        if feedback := _FEEDBACK.match(result.text):
            reason = feedback[1].strip()
        elif error.get("type") == "permission.rejected" and not message.startswith(_NOT_FEEDBACK):
            reason = message.strip()
        # One reason turns down every call that is waiting.
        if reason and reason != self._last_reason:
            self._last_reason = reason
            yield spoken.refusal(result, spoken.describe(call), reason)


def _answers(call: Call, result: Result, metadata: Json) -> Iterator[Message]:
    questions = as_dicts(as_dict(embedded_json(call.arguments)).get("questions"))
    given = metadata.get("answers")
    if isinstance(given, list):
        texts = [", ".join(map(as_text, each)) if isinstance(each, list) else "" for each in given]
    else:
        texts = _quoted_answers(result.text, [as_text(each.get("question")) for each in questions])
    for number, (question, text) in enumerate(zip(questions, texts, strict=False)):
        if text.strip():
            lines = [as_text(question.get("question"))]
            for option in as_dicts(question.get("options")):
                label, description = as_text(option.get("label")), as_text(option.get("description"))
                if description and f", {label}, " in f", {text}, ":
                    lines.append(f"{label}: {description}")
            yield spoken.answer(result, "\n".join(lines), text, number)


def _quoted_answers(output: str, questions: list[str]) -> list[str]:
    """Reads `"question"="answer", "question"="answer"`, in which nothing is escaped."""
    opening = f'{_ANSWERED}"{questions[0]}"="' if questions else ""
    if not opening or not output.startswith(opening):
        return []
    rest, answers = output[len(opening) :], []
    for following in (*(f'", "{question}"="' for question in questions[1:]), _AFTER_ANSWERS):
        answer, found, rest = rest.partition(following)
        if not found:
            break
        answers.append("" if answer == "Unanswered" else answer)
    return answers
