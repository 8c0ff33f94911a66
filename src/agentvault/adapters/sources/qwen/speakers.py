"""The person's own words in Qwen Code's prompts and tool results, and the summaries among its history."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from agentvault.adapters import spoken
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, embedded_json
from agentvault.adapters.injected import Blocks
from agentvault.adapters.questions import asked, questions_of
from agentvault.adapters.records import Call, Message, Result
from agentvault.adapters.sources.gemini_parts import parts_text, prompt_text
from agentvault.core.untrusted import without_wrapped, wrap

ASK_TOOL = "ask_user_question"

_INJECTED = Blocks("system-reminder", "qwen:user-prompt-submit-context")
_OUR_TAGS = wrap("").split("\n\n")
_ANSWERS = "User has provided the following answers:"
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_RESUME = "\n\nResume the prior task using the summary above."


def without_injected(text: str) -> str:
    """The client escapes what a hook returns, so our own text is not known by its wrapper later."""
    if "&lt;" in text:
        for tag in _OUR_TAGS:
            text = text.replace(html.escape(tag), tag)
        text = without_wrapped(text)
    return _INJECTED.strip(text)


def typed_text(parts: object) -> str:
    return without_injected(prompt_text(parts)).strip()


def summary_in(history: object) -> str:
    """Of the history that replaces a compacted one, the message that the client acknowledges."""
    texts = [parts_text(content.get("parts")) for content in as_dicts(history)]
    summary = next((text for text, reply in pairwise(texts) if reply.startswith(_AFTER_SUMMARY)), "")
    return summary.partition(_RESUME)[0].strip()


def plan_in(call: Call) -> Iterator[Message]:
    if call.tool == "exit_plan_mode":
        plan = as_text(as_dict(embedded_json(call.arguments)).get("plan")).strip()
        if plan:
            yield spoken.plan(call, plan)


def answers(call: Call, result: Result) -> Iterator[Message]:
    """Each answer follows its question's header, and may have several lines."""
    if not result.text.startswith(_ANSWERS):
        return
    numbered = enumerate(questions_of(call), 1)
    by_header = {as_text(each.get("header")) or f"Question {number}": each for number, each in numbered}
    pieces = re.split(rf"(?m)^\*\*({'|'.join(map(re.escape, by_header))})\*\*: ", result.text)[1:]
    for number, (header, given) in enumerate(zip(pieces[::2], pieces[1::2], strict=True)):
        if text := given.strip():
            question = asked(by_header.get(header, {}), [text, *text.split(", ")])
            yield spoken.answer(result, question, text, number)
