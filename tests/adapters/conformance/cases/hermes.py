import json

from agentvault.adapters import locations
from agentvault.core.machine import Machine
from tests.adapters.conformance.script import Case, write_json, write_rows

SCHEMA = """
    CREATE TABLE sessions (
        id PRIMARY KEY, source, chat_type, parent_session_id, model_config, started_at, cwd
    );
    CREATE TABLE messages (
        name UNIQUE, session_id, role, content, tool_call_id, tool_calls, timestamp, active, compacted
    );
"""


def _messages(step):
    if step.kind in ("prompt", "reply"):
        yield {"role": "user" if step.kind == "prompt" else "assistant", "content": step.text}
        return
    change = {"mode": "replace", "path": step.path, "old_string": step.old, "new_string": step.new}
    name, arguments, result = {
        "command": (
            "terminal",
            {"command": step.text},
            {"output": step.output, "exit_code": int(step.failed)},
        ),
        "edit": ("patch", change, {"success": True}),
        "mcp": ("mcp_agentvault_vault_search", {"query": step.text}, {"result": step.output}),
    }[step.kind]
    call = {"id": "call_0", "function": {"name": name, "arguments": json.dumps(arguments)}}
    yield {"role": "assistant", "content": "", "tool_calls": [call]}
    yield {"role": "tool", "content": json.dumps(result), "tool_call_id": "call_0"}


def write_database(home, chat):
    rows = [("sessions", chat.id, "cli", None, None, None, chat.steps[0].seconds, chat.cwd)]
    for step in chat.steps:
        for number, message in enumerate(_messages(step)):
            fields = map(message.get, ("role", "content", "tool_call_id", "tool_calls"))
            rows.append(("messages", f"{step.id}{number}", chat.id, *fields, step.seconds, 1, 0))
    return write_rows(locations.hermes(Machine(home))[0], SCHEMA, rows)


def write_snapshot(home, chat):
    messages = [message for step in chat.steps for message in _messages(step)]
    document = {"session_id": chat.id, "platform": "cli", "messages": messages}
    return write_json(locations.hermes(Machine(home))[1] / f"session_{chat.id}.json", document)


CASES = [
    Case("hermes", write_database, "database"),
    Case(
        "hermes", write_snapshot, "snapshot", {"times": "None is recorded.", "project": "None is recorded."}
    ),
]
