"""Who wrote what Hermes records as a user's message, and what its tools' results hold."""

import json
import re
from typing import Any

from agentvault.adapters.formats.values import as_dict, as_text, embedded_json
from agentvault.adapters.injected import Blocks
from agentvault.adapters.records import Role

_AUTOMATED = ("cron", "webhook", "curator", "kanban", "homeassistant")
_CLIENT = (
    *("[System: ", "[SYSTEM: ", "[IMPORTANT: ", "[ASYNC DELEGATION ", "[Background process "),
    *("[Continuing toward ", "[Your active task list was preserved", "[System note: "),
    *("You've reached the maximum number of tool-calling", "You just executed tool calls but returned"),
    "Review the conversation above and ",
)
_INJECTED = Blocks("memory-context")
_NOTES = re.compile(r"(?:\[(?:System note: |Note: model was just switched|Replying to)(?s:.*?)\]\n\n)*+")
_ATTACHED = ("\n\n--- Context Warnings ---\n", "\n\n--- Attached Context ---\n")
_SKILL = re.compile(r'\[(?:IMPORTANT|SYSTEM): The user has invoked the "([^"\n]{1,200})" skill')
_SKILL_INSTRUCTION = "The user has provided the following instruction alongside the skill invocation: "

SUMMARY_STARTS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_BEFORE_SUMMARY = "[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]"
_AFTER_SUMMARY = re.compile(r"--- END OF CONTEXT SUMMARY[^\n]*---")
_PREAMBLE = re.compile(r"\A\[CONTEXT SUMMARY\]:|\A\[CONTEXT COMPACTION[^\n]*\n")

_STEERING = re.compile(r"\n\n\[OUT-OF-BAND USER MESSAGE[^\]\n]*\]\n((?s:.*?))\n\[/OUT-OF-BAND USER MESSAGE\]")
_UNTRUSTED_START, _UNTRUSTED_END = "<untrusted_tool_result ", "\n</untrusted_tool_result>"
_json = json.JSONDecoder()


def is_automated(platform: str) -> bool:
    return platform in _AUTOMATED


def is_direct(chat_type: str) -> bool:
    return chat_type in ("", "dm")


def speaker_in(platform: str, chat_type: str, *, is_stranger: bool = False) -> Role:
    """Hermes does not record which member of a group is its owner."""
    if is_automated(platform):
        return "client"
    return "user" if is_direct(chat_type) and not is_stranger else "other_agent"


def prompt(text: str, speaker: Role) -> tuple[Role, str]:
    text = _INJECTED.strip(text).strip()
    if notes := _NOTES.match(text):
        text = text[notes.end() :]
    if skill := _SKILL.match(text):
        if " skill bundle," in text.partition("\n")[0]:
            words = text.partition("\n\n[Loaded as part of the ")[0].partition("\nUser instruction: ")[2]
        else:
            words = text.rpartition(_SKILL_INSTRUCTION)[2] if _SKILL_INSTRUCTION in text else ""
        words = words.partition("\n\n[Runtime note:")[0]
        return speaker, f"/{skill[1].lstrip('/')} {words}".strip()
    if text.startswith(_CLIENT):
        return "client", text
    for heading in _ATTACHED:
        text = text.partition(heading)[0]
    return speaker, text.strip()


def split_summary(text: str) -> tuple[str, str]:
    """A compaction's summary, and the text of the message that it was merged into."""
    if not text.startswith(SUMMARY_STARTS):
        return "", text
    prior, _, text = text.rpartition(_BEFORE_SUMMARY)
    summary, *after = _AFTER_SUMMARY.split(text, maxsplit=1)
    return _PREAMBLE.sub("", summary.strip()).strip(), "".join([prior.partition("\n")[2], *after]).strip()


def split_result(content: str) -> tuple[str, dict[str, Any], list[str]]:
    """The tool's own text, its fields if that is JSON, and what the person typed while it ran.

    The person's words count only after the end of the tool's text, which could itself contain their marker.
    """
    if content.startswith(_UNTRUSTED_START):
        inside, _, after = content.rpartition(_UNTRUSTED_END)
        text = inside.partition("\n\n")[2] or content
        return text, _leading_object(text)[0], _STEERING.findall(after) if inside else []
    fields, end = _leading_object(content)
    return (content[:end], fields, _STEERING.findall(content, end)) if end else (content, {}, [])


def _leading_object(text: str) -> tuple[dict[str, Any], int]:
    try:
        value, end = _json.raw_decode(text) if text.startswith("{") else ({}, 0)
    except (ValueError, RecursionError):
        return {}, 0
    return as_dict(embedded_json(text[:end])) if value else {}, end


def outcome(text: str, fields: dict[str, Any]) -> tuple[str, bool]:
    """The output as it was printed, and whether the call failed."""
    error = as_text(fields.get("error"))
    has_status = fields.get("exit_code") and not fields.get("exit_code_meaning")  # As grep's 1 has one.
    failed = bool(error or has_status) or fields.get("success") is False or text.startswith("Error executing")
    printed = [fields[name] for name in ("output", "content", "result") if isinstance(fields.get(name), str)]
    return "\n".join(filter(None, [*printed, error])) if printed or error else text, failed
