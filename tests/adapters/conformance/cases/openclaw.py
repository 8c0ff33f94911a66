import json

from agentvault.core.zstd import zstd
from tests.adapters.conformance.cases import pi
from tests.adapters.conformance.script import Case, write_lines, write_rows

_SCHEMA = """
    CREATE TABLE session_windows (session_id PRIMARY KEY, session_key, previous_session_id, updated_at);
    CREATE TABLE transcript_events (
        session_id, seq, event_json, event_zstd, created_at, PRIMARY KEY (session_id, seq)
    );
"""


def _rows(chat):
    """The shell tool is `exec`, and a command that fails is no error of the tool's."""
    for number, row in enumerate(pi.rows(chat)):
        message = row.get("message", {})
        message["timestamp"] = chat.steps[0].millis + number
        if message.get("isError"):
            message.update(isError=False, details={"status": "completed", "exitCode": 1})
        for block in message.get("content", ()):
            if block.get("name") == "bash":
                block["name"] = "exec"
        yield row


def write_file(home, chat):
    return write_lines(home / ".openclaw/agents/main/sessions" / f"{chat.id}.jsonl", _rows(chat))


def write_database(home, chat, key="agent:main:main", previous=None, events=None):
    time = chat.steps[0].millis
    rows = [("session_windows", chat.id, key, previous, time)]
    for number, row in enumerate(events or _rows(chat)):
        stored = (None, zstd.compress(json.dumps(row).encode())) if number % 3 == 2 else (row, None)
        rows.append(("transcript_events", chat.id, number, *stored, time))
    return write_rows(home / ".openclaw/agents/main/agent/openclaw-agent.sqlite", _SCHEMA, rows)


CASES = [Case("openclaw", write_database, "database"), Case("openclaw", write_file, "file")]
