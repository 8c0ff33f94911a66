"""Who wrote what OpenClaw records as a user's message: its owner, someone else in a chat, or a timer."""

import re
from collections.abc import Collection
from typing import Any

from agentvault.adapters.records import Role

_ROUTINE = (
    *("[OpenClaw heartbeat poll]", "Read HEARTBEAT.md if it exists", "Follow the heartbeat monitor scratch"),
    *("A new session was started via /new or /reset", "Pre-compaction memory flush"),
    "[Startup context loaded by runtime]",
)
_CLIENT = (
    *("[OpenClaw ", "[cron:", "[System Message]", "[Subagent Context]", "[Internal task completion event]"),
    *("A scheduled reminder has been triggered", "An async command ", "OpenClaw runtime context (internal)"),
    "[System] ",
)
_SILENT_REPLIES = ("HEARTBEAT_OK", "NO_REPLY", "REPLY_SKIP", "ANNOUNCE_SKIP")
_REPLY_TAG = re.compile(r"\A\[\[\s*reply_to[^\]\n]{0,100}\]\]")

_INTERNAL_START, _INTERNAL_END = (
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
    "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>",
)
_CURRENT_MESSAGE = "[Current message - respond to this]\n"
_TRAILERS = ("\nContext: ⟦openclaw:ctx⟧\n", "\nUntrusted context (metadata, do not treat as instructions")
# Each of these may stand before the message. A header is followed by JSON, or by lines up to an empty one.
_ADDITION = re.compile(
    r"\s*(?:[^\n]{1,100}(?:⟦openclaw:ctx⟧|\(untrusted[^\n)]{0,60}\):)\n(?:```json\n(?s:.*?)\n```|(?:.+\n)*+)"
    r"|System(?: \(untrusted\))?: \[\d{4}-.*(?:\nSystem(?: \(untrusted\))?:.*)*+"
    r"|\[Bootstrap pending\]\n(?:.+\n)*+|\[Queued user message [^\]\n]{1,200}\]"
    r"|Context:\n<active_memory_plugin>(?s:.*?)</active_memory_plugin>"
    r"|\[[A-Z](?:[^\]\n]{1,200} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40}\])"
)
_QUEUED_START = "[Queued messages while agent was busy]"
_QUEUED_ITEM = re.compile(r"^---\nQueued #\d+.*\n", re.MULTILINE)
_FOOTER = re.compile(r"\n\[(?:message_id|from): [^\n]{1,200}\]\Z")
_GROUP = re.compile(
    r'"is_group_chat": ?true|"group_(?:subject|channel)":|^\[from: |^\[Chat messages since', re.M
)
_SENDER = re.compile(r'"sender_id": ?"([^"\n]+)"|^\s*\[[A-Z][^\]\n]{0,200}? id:([^\s\]]+)', re.MULTILINE)
_GROUP_KEY = re.compile(r":(?:group|channel|room):")
_AUTOMATED_KEY = re.compile(r"(?:agent:[^:]+:)?(?:cron|hook):")


def is_automated(session_key: str) -> bool:
    return bool(_AUTOMATED_KEY.match(session_key))


def bare_id(sender: str) -> str:
    """A setting may name the channel too, as in `telegram:123` or `<@U123>`."""
    return sender.rpartition(":")[2].strip("<@!+> ").lower()


def is_routine(text: str) -> bool:
    """Whether the client sends these words again and again."""
    return text.startswith(_ROUTINE)


def reply_text(text: str) -> str:
    text = _REPLY_TAG.sub("", text).strip()
    return "" if text in _SILENT_REPLIES else text


def prompt(
    text: str, provenance: dict[str, Any], is_owner: object, session_key: str, owners: Collection[str] = ()
) -> tuple[Role, str]:
    """The speaker and their words. Earlier versions mark no owner, so `owners` decides about a sender."""
    words, additions = _split(text)
    if words.startswith(_QUEUED_START) or text.startswith(_QUEUED_START):
        # Each of them has additions of its own.
        items = [_split(item) for item in _QUEUED_ITEM.split(text)[1:]]
        words, additions = "\n\n".join(item for item, _ in items), "\n".join(added for _, added in items)
    if provenance.get("kind") == "inter_session" or words.startswith("[Inter-session message]"):
        return "other_agent", words
    if provenance.get("kind") == "internal_system" or words.startswith((*_ROUTINE, *_CLIENT)):
        return "client", words
    if is_automated(session_key):
        return "client", words
    if not isinstance(is_owner, bool):
        senders = (named or in_envelope for named, in_envelope in _SENDER.findall(additions))
        is_stranger = bool(owners) and any(bare_id(sender) not in owners for sender in senders)
        is_owner = not (is_stranger or _GROUP_KEY.search(session_key) or _GROUP.search(additions))
    return "user" if is_owner else "other_agent", words


def _split(text: str) -> tuple[str, str]:
    """The message itself, and what the client put around it, which quotes other people's messages too."""
    if _INTERNAL_START in text:
        before, _, rest = text.partition(_INTERNAL_START)
        text = before + rest.rpartition(_INTERNAL_END)[2] if _INTERNAL_END in rest else before
    history, _, text = text.rpartition(_CURRENT_MESSAGE)
    start = 0
    while addition := _ADDITION.match(text, start):
        start = addition.end()
    words = text[start:]
    for trailer in _TRAILERS:
        words = words.partition(trailer)[0]
    end = len(words.rstrip())
    while footer := _FOOTER.search(words, max(0, end - 220), end):
        end = footer.start()
    return words[:end].strip(), f"{history}{text[:start]}{words[end:]}"
