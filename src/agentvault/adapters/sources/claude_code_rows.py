"""What one row of a Claude Code transcript holds, without the text that the client wraps around it."""

import re
from pathlib import Path
from typing import Any

from msgspec import UNSET, Raw, Struct

from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, content_text, embedded_json
from agentvault.adapters.injected import Blocks, between

WARM_UP = "Warmup"
SUMMARY_START = "This session is being continued from a previous conversation"

_REMINDERS = Blocks("system-reminder")
_SUMMARY_END = re.compile(
    r"\n+(?:If you need specific details from before compaction|(?:Please c|C)ontinue the conversation from)"
)
_SAVED_OUTPUT = re.compile(r"Full output saved to: .*[\\/]tool-results[\\/]([\w-]+\.txt)")
_SAVED_OUTPUT_LIMIT = 1 << 20


class Tokens(Struct, gc=False):
    input_tokens: Any = None
    output_tokens: Any = None
    cache_read_input_tokens: Any = None
    cache_creation_input_tokens: Any = None
    output_tokens_details: Any = None


class Body(Struct, gc=False):
    id: Any = None
    content: Any = None
    model: Any = None
    usage: Tokens | str | float | bool | list[Any] | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: Any = None
    prompt: Any = None
    command_mode: Any = None
    is_meta: Any = None
    origin: Any = None
    prompt_source: Any = None


class Row(Struct, rename="camel", gc=False):
    type: Any = None
    uuid: Any = None
    parent_uuid: Any = UNSET
    logical_parent_uuid: Any = None
    subtype: Any = None
    rewound: Any = None
    session_id: Any = None
    agent_id: Any = None
    forked_from: Any = None
    timestamp: Any = None
    cwd: Any = None
    git_branch: Any = None
    message: Body | str | None = None
    attachment: Attachment | str | None = None
    origin: Any = None
    entrypoint: Any = None
    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    is_api_error_message: Any = None
    custom_title: Any = None
    ai_title: Any = None
    summary: Any = None
    leaf_uuid: Any = None
    version: Any = None
    prompt_source: Any = None
    plan_content: Any = None
    tool_use_result: Raw = Raw()  # It repeats the output, so it is decoded only when needed.
    content: Any = None
    operation: Any = None
    agent_name: Any = None
    worktree_session: Any = None
    pr_url: Any = None
    start_time: Any = None
    model_usage: Any = None
    has_unknown_model_cost: Any = None


def blocks_of(row: Row) -> list[dict[str, Any]]:
    content = row.message.content if isinstance(row.message, Body) else None
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_dicts(content)


def details_of(row: Row) -> dict[str, Any]:
    return as_dict(embedded_json(bytes(row.tool_use_result).decode(errors="replace")))


def origin_of(row: Row | Attachment) -> str:
    """Empty where the client does not say."""
    return as_text(as_dict(row.origin).get("kind")) or as_text(row.origin)


def version_of(row: Row) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,6}", as_text(row.version))[:3]))


def is_warm_up(row: Row) -> bool:
    return isinstance(row.message, Body) and content_text(row.message.content) == WARM_UP


def summary(text: str) -> str:
    if text.startswith(SUMMARY_START):
        text = text.partition("\n")[2] or text
    return _SUMMARY_END.split(_REMINDERS.strip(text), maxsplit=1)[0].strip()


def output(text: str, transcript: Path, parent: str) -> str:
    if "<system-reminder>" in text:
        text = _REMINDERS.strip(text)
    if text.startswith("<tool_use_error>"):
        return between(text, "tool_use_error")
    if text.startswith("<persisted-output>"):
        return _saved_output(text, transcript, parent) or between(text, "persisted-output").strip()
    return text


def _saved_output(preview: str, transcript: Path, parent: str) -> str:
    """The whole of a large result. It is looked for beside the transcript, never at the path in the row."""
    saved = _SAVED_OUTPUT.search(preview)
    if not saved:
        return ""
    session = next((up for up in transcript.parents if up.name == parent != ""), transcript.with_suffix(""))
    file = session / "tool-results" / saved[1]
    try:
        return file.read_text("utf-8", "replace") if file.stat().st_size <= _SAVED_OUTPUT_LIMIT else ""
    except OSError:
        return ""
