"""Claude.ai's data export: the ZIP, the folder that it unpacks to, or its `conversations.json`."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from agentvault.adapters import spoken
from agentvault.adapters.batches import Item, Mark
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time, content_text
from agentvault.adapters.injected import Blocks
from agentvault.adapters.records import Message, Record, Result, SessionInfo
from agentvault.adapters.sources.chat_export import ExportAdapter
from agentvault.adapters.tools import make_call

_THINKING = Blocks("antThinking")
# In a message's `text`, this stands for each block that is not text.
_PLACEHOLDER = "```\nThis block is not supported on your current device yet.\n```"
_QUESTION = re.compile(r"^Q: ", re.MULTILINE)
_QUESTION_TOOL = "ask_user_input"  # Its name ends in a version.

Json = dict[str, Any]


class ClaudeAiAdapter(ExportAdapter):
    name = "claude-ai"
    description = "Claude.ai data exports"
    product = "Claude.ai"
    advice = "give the ZIP from Claude's Settings > Privacy > Export data"
    needs = "no ID or no list of messages"

    def session_of(self, conversation: Json) -> SessionInfo | None:
        name = as_text(conversation.get("uuid"))
        if not name or not isinstance(conversation.get("chat_messages"), list):
            return None
        title = as_text(conversation.get("name"))
        return SessionInfo(id=name, created=as_time(conversation.get("created_at")), title=title)

    def items_of(self, session: SessionInfo, conversation: Json) -> Iterator[Item]:
        messages = as_dicts(conversation["chat_messages"])
        left = _left_behind(messages, as_text(conversation.get("current_leaf_message_uuid")))
        time, has_asked = session.created, False
        for number, message in enumerate(messages):
            key = as_text(message.get("uuid")) or f"{session.id}/{number}"
            time = as_time(message.get("created_at")) or time
            blocks = _blocks(message)
            if message.get("sender") == "human":
                records = _prompt(key, time, blocks, has_asked)
            elif message.get("sender") == "assistant":
                records = _reply(key, time, blocks)
            else:
                yield Mark.UNKNOWN
                continue
            has_asked = any(as_text(block.get("name")).startswith(_QUESTION_TOOL) for block in blocks)
            for record in records:
                yield replace(record, abandoned=True) if key in left else record


def _left_behind(messages: list[Json], leaf: str) -> set[str]:
    """The messages that an edit or a retry took off the last branch. Older exports name no parents."""
    parents = {as_text(each.get("uuid")): as_text(each.get("parent_message_uuid")) for each in messages}
    if not parents or not all(parents.values()):
        return set()
    if leaf not in parents:
        latest = max(reversed(messages), key=lambda message: as_time(message.get("created_at")) or 0)
        leaf = as_text(latest.get("uuid"))
    while leaf in parents:
        leaf = parents.pop(leaf)
    # A branch that ends at a missing message, and not at the root, says nothing about earlier ones.
    first_parent = as_text(messages[0].get("parent_message_uuid"))
    return set(parents) if leaf == first_parent else set()


def _blocks(message: Json) -> list[Json]:
    """`text` also has the reasoning, so it is used only by the oldest exports, which have no blocks."""
    text = as_text(message.get("text")).replace(_PLACEHOLDER, "")
    return as_dicts(message.get("content")) or [{"type": "text", "text": text}]


def _prompt(key: str, time: float | None, blocks: list[Json], is_answer: bool) -> Iterator[Record]:
    text = content_text([block for block in blocks if block.get("type") in ("text", "voice_note")]).strip()
    pairs = [pair.partition("\nA: ") for pair in _QUESTION.split(text)[1:]]
    if is_answer and text.startswith("Q: ") and all(answer.strip() for _, _, answer in pairs):
        for number, (question, _, answer) in enumerate(pairs):
            said = Message(key=f"{key}/{number}", time=time, role="user", text=answer.strip())
            yield replace(said, kind="answer", question=question)
    elif text:
        yield Message(key=key, time=time, role="user", text=text)


def _reply(key: str, time: float | None, blocks: list[Json]) -> Iterator[Record]:
    calls: dict[str, str] = {}  # Older exports have no IDs, and a result follows its call.
    for index, block in enumerate(blocks):
        kind, own_key = block.get("type"), f"{key}/{index}"
        if kind in ("text", "voice_note"):
            if text := _THINKING.strip(as_text(block.get("text"))).strip():
                yield Message(key=own_key, time=time, role="assistant", text=text)
        elif kind == "tool_use":
            calls[as_text(block.get("id"))] = own_key
            yield from _call(own_key, time, as_text(block.get("name")), dict(as_dict(block.get("input"))))
        elif kind == "tool_result" and (call := calls.pop(as_text(block.get("tool_use_id")), "")):
            text = content_text(block.get("content"))
            yield Result(key=own_key, time=time, call=call, text=text, failed=bool(block.get("is_error")))


def _call(key: str, time: float | None, tool: str, arguments: Json) -> Iterator[Record]:
    """An artifact is the agent's prose, so it leaves the call and becomes a message."""
    document = as_text(arguments.pop("content", "")).strip() if tool == "artifacts" else ""
    call = make_call(key, time, tool, arguments, "")
    yield call
    if document:
        yield spoken.plan(call, document)
