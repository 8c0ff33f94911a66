"""The clients' events, in one shape."""

import json
from dataclasses import dataclass
from typing import Any

from agentvault.clients.client import Client, Moment
from agentvault.clients.registry import CLIENTS
from agentvault.core.errors import InvalidInput


@dataclass(frozen=True)
class Event:
    client: Client
    name: str
    moment: Moment
    session: str
    subagent: str
    cwd: str
    transcript: str
    is_resumed: bool  # The context still holds what it was told before.

    def reply(self, text: str) -> str:
        return json.dumps(self.client.reply(self.name, text)) + "\n" if text else ""


def _text(fields: Any, *names: str) -> str:
    values = (fields.get(name) for name in names if isinstance(fields, dict))
    return next((value for value in values if value and isinstance(value, str)), "")


def parse_event(client_name: str, text: str) -> Event | None:
    """None for an event that is nothing to us."""
    if not (client := CLIENTS.get(client_name)):
        raise InvalidInput(f"No client is called {client_name!r}. Use one of: {', '.join(CLIENTS)}.")
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The hook's input is not JSON: {error}.") from None
    name = _text(fields, "hook_event_name")
    hook = next((hook for hook in client.hooks if hook.event == name), None)
    # Cursor runs Claude Code's hooks beside its own.
    if hook is None or ("cursor_version" in fields and client.name != "cursor"):
        return None
    roots = fields.get("workspace_roots")
    return Event(
        client=client,
        name=name,
        moment=hook.moment,
        session=_text(fields, "conversation_id", "session_id"),
        subagent=_text(fields, "agent_id"),
        cwd=_text(fields, "cwd") or (str(roots[0]) if isinstance(roots, list) and roots else ""),
        transcript=_text(fields, "transcript_path"),
        is_resumed=_text(fields, "source") in ("resume", "fork"),
    )
