import json
from pathlib import Path

from tests.adapters.conformance.script import Case, write_rows

SCHEMA = """
    CREATE TABLE sessions (id PRIMARY KEY, parent_session_id, title, cost, created_at, updated_at);
    CREATE TABLE messages (id PRIMARY KEY, session_id, role, parts, model, created_at, updated_at);
"""


def _messages(step):
    if step.kind in ("prompt", "reply"):
        yield "user" if step.kind == "prompt" else "assistant", "text", {"text": step.text}
        return
    name, given = {
        "command": ("bash", {"command": step.text}),
        "edit": ("edit", {"file_path": step.path, "old_string": step.old, "new_string": step.new}),
        "mcp": ("mcp_agentvault_vault_search", {"query": step.text}),
    }[step.kind]
    output = f"{step.output}\nExit code 1" if step.failed else step.output
    yield (
        "assistant",
        "tool_call",
        {"id": step.id, "name": name, "input": json.dumps(given), "finished": True},
    )
    yield "tool", "tool_result", {"tool_call_id": step.id, "content": output, "is_error": False}


def write(home, chat):
    started = chat.steps[0].seconds
    rows = [("sessions", chat.id, None, "Totals", 0.0, started, started)]
    for step in chat.steps:
        for role, kind, data in _messages(step):
            parts = [{"type": kind, "data": data}]
            rows.append(
                ("messages", f"{step.id}-{role}", chat.id, role, parts, "", step.seconds, step.seconds)
            )
    return write_rows(Path(chat.cwd) / ".crush/crush.db", SCHEMA, rows)


CASES = [Case("crush", write)]
