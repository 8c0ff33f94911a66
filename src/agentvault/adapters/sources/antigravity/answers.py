"""The person's words outside a request: comments on the agent's plan, and answers to its questions."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from agentvault.adapters import spoken
from agentvault.adapters.formats.values import as_text
from agentvault.adapters.records import Message, Result

_REVIEW = "Comments on artifact URI: "
_NEXT = re.compile(rf"^(?:Selection:\n>|{_REVIEW}.*|The user has .*)", re.MULTILINE)
_ANSWER = re.compile(r"^A(\d{1,2}): (?:\(Recommended\) )?", re.MULTILINE)


def comments_in(preamble: str, key: str, time: float | None) -> Iterator[Message]:
    """Each follows the passage that was selected, which is the agent's."""
    if not preamble.lstrip().startswith(_REVIEW):
        return
    for number, part in enumerate(_NEXT.split(preamble)):
        selection, _, comment = part.partition('\nComment: "')
        if text := comment.strip().removesuffix('"').strip():
            question = selection.strip()
            yield Message(
                key=f"{key}/{number}", time=time, role="user", kind="answer", question=question, text=text
            )


def answers_in(result: Result, questions: Sequence[dict[str, Any]]) -> Iterator[Message]:
    parts = [] if result.failed else _ANSWER.split(result.text)[1:]
    for label, given in zip(parts[::2], parts[1::2], strict=True):
        number, text = int(label) - 1, given.strip()
        if 0 <= number < len(questions) and text and text != "User Skipped":
            yield spoken.answer(result, as_text(questions[number].get("question")), text, number)
