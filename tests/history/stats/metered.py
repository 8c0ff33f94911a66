"""Transcripts whose replies have usage."""

import json
from datetime import UTC, datetime

from agentvault.history.archive.frames import SessionFile, session_name


def reply(chat, output, *, model="opus", name=None, content=None, **tokens):
    """Rows with the same `name` are the blocks of one streamed reply."""
    row = json.loads(chat.line("assistant", content or [{"type": "text", "text": f"Reply {chat.rows}."}]))
    row["message"] |= {
        "id": f"msg_{name or row['uuid']:0>24}",
        "model": model,
        "usage": {"output_tokens": output, **tokens},
    }
    return chat.write(json.dumps(row).encode() + b"\n")


def wait(chat, seconds):
    chat.rows += seconds
    return chat


def running_cost(chat, dollars, **more):
    row = {
        "type": "cost-state",
        "sessionId": chat.id,
        "startTime": datetime(2026, 3, 15, 11, tzinfo=UTC).timestamp() * 1000,
        "modelUsage": {model: {"costUSD": cost} for model, cost in dollars.items()},
    }
    return chat.write(json.dumps(row | more).encode() + b"\n")


def stored_outputs(data, session):
    file = SessionFile(data / "history", session_name("claude-code", session))
    return sorted(usage.output for usage in file.usage())
