"""Turns the bubbles of a chat in the Cursor IDE into records."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from agentvault.adapters.batches import UNRECOGNISED, Item, Mark
from agentvault.adapters.formats.values import as_dict, as_text, as_time, embedded_json
from agentvault.adapters.keys import is_random
from agentvault.adapters.records import Record, SessionInfo
from agentvault.adapters.sources.cursor_chat import Chat, prompt_words
from agentvault.adapters.sources.cursor_edits import with_edits
from agentvault.adapters.usage import Usage, make_usage

_USER, _ASSISTANT = (1, "user"), (2, "ai")
_OUTPUT_FIELDS = ("output", "contents", "result")
_UNFINISHED = ("loading", "pending", "running")

Json = dict[str, Any]
Bubble = Json | Mark | str  # A string is a problem.
Snapshots = Callable[[str], str | None]


def bubble_items(
    session: SessionInfo,
    bubbles: Iterable[Bubble],
    start: float | None,
    snapshots: Snapshots,
    restored: str = "",
) -> Iterator[Item]:
    """`restored` is the bubble whose checkpoint the person went back to. The next prompt replaces it."""
    chat = Chat(session.id, session.cwd, start)
    count = 0
    model = ""
    has_messages = is_undone = False
    for bubble in bubbles:
        if not isinstance(bubble, dict):
            yield bubble
            continue
        count += 1
        if bubble.get("type") not in (*_USER, *_ASSISTANT):
            yield Mark.UNKNOWN
        if restored and bubble.get("bubbleId") == restored:
            is_undone = True
        for record in _records(chat, bubble, snapshots):
            has_messages = True
            yield replace(record, abandoned=True) if is_undone else record
        model = as_text(as_dict(bubble.get("modelInfo")).get("modelName")) or model
        yield from _usage(bubble, f"{session.id}/{count}", chat.time, model)
    if count > 2 and not has_messages:
        yield f"chat {session.id}: {UNRECOGNISED}"


def _usage(bubble: Json, position: str, time: float | None, model: str) -> list[Usage]:
    """Only the last bubble of an answer has any, and in newer versions none does."""
    name, tokens = as_text(bubble.get("bubbleId")), as_dict(bubble.get("tokenCount"))
    key = name if is_random(name) else position
    return make_usage(key, time, model, input=tokens.get("inputTokens"), output=tokens.get("outputTokens"))


def with_orphans(
    session: SessionInfo,
    items: Iterable[Item],
    shown: Iterable[Bubble],
    orphans: list[Json],
    snapshots: Snapshots,
) -> Iterator[Item]:
    """Add the exchanges that an edit of an earlier prompt took off the chat's list.

    Other orphans are copies of shown bubbles, or replies to a prompt that the edit has overwritten.
    """
    if not any(bubble.get("type") in _USER for bubble in orphans):
        yield from items
        return
    known = {
        prompt_words(_text(each)) for each in shown if isinstance(each, dict) and each.get("type") in _USER
    }
    chat = Chat(session.id, session.cwd, session.created)
    abandoned: list[Item] = []
    is_new = False
    for bubble in sorted(orphans, key=lambda bubble: _time(bubble) or 0):
        if bubble.get("type") in _USER:
            words = prompt_words(_text(bubble))
            is_new = bool(words) and words not in known
            known.add(words)
        if is_new:
            abandoned += (replace(record, abandoned=True) for record in _records(chat, bubble, snapshots))
    yield from heapq.merge(items, abandoned, key=lambda item: (isinstance(item, Record) and item.time) or 0)


def _time(bubble: Json) -> float | None:
    return as_time(bubble.get("createdAt")) or as_time(
        as_dict(bubble.get("timingInfo")).get("clientRpcSendTime")
    )


def _text(bubble: Json) -> str:
    return as_text(bubble.get("text")) or as_text(bubble.get("rawText"))


def _records(chat: Chat, bubble: Json, snapshots: Snapshots) -> Iterator[Record]:
    chat.time = _time(bubble) or chat.time
    if bubble.get("type") in _USER:
        simulated = bubble.get("isSimulatedMsg") or as_dict(bubble.get("grouping")).get("isSimulatedMsg")
        yield from chat.prompt(_text(bubble), simulated=bool(simulated))
    elif bubble.get("type") in _ASSISTANT:
        if not bubble.get("isThought"):
            yield from chat.reply(_text(bubble))
        yield from _tool(chat, as_dict(bubble.get("toolFormerData")), snapshots)


def _embedded(value: object) -> Any:
    if isinstance(value, str):
        return embedded_json(value) or value
    return value


def _tool(chat: Chat, tool: Json, snapshots: Snapshots) -> Iterator[Record]:
    name, status = as_text(tool.get("name")), tool.get("status")
    if not name:
        return
    call_id = as_text(tool.get("toolCallId")) or "unnamed"
    raw = tool.get("rawArgs")
    given = tool.get("params") if raw in (None, "", "{}") else raw
    result, error = _embedded(tool.get("result")), _embedded(tool.get("error"))
    fields = as_dict(result)
    if name == "edit_file_v2":
        # Either of the two may lack the path or the text.
        given = with_edits(
            as_dict(_embedded(tool.get("params"))) | as_dict(_embedded(raw)), fields, snapshots
        )
    yield from chat.call(name, given, call_id)
    if status in _UNFINISHED:
        return
    extra = as_dict(tool.get("additionalData"))
    failed = bool(
        status in ("error", "cancelled")
        or extra.get("status") == "error"
        or error
        or any(fields.get(field) for field in ("rejected", "exitCode", "exitCodeV2"))
    )
    output = next((fields[field] for field in _OUTPUT_FIELDS if isinstance(fields.get(field), str)), result)
    output = output or as_dict(error).get("modelVisibleErrorMessage") or error
    if output or failed or status == "completed":
        yield from chat.result(output, failed, call_id, extra if extra.get("status") == "submitted" else None)
