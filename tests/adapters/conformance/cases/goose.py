from agentvault.adapters import locations
from agentvault.core.machine import Machine
from tests.adapters.conformance.script import Case, write_lines, write_rows

_SCHEMA = """
    CREATE TABLE sessions (id PRIMARY KEY, name, session_type, working_dir, created_at, updated_at);
    CREATE TABLE messages (
        message_id UNIQUE, session_id, role, content_json, created_timestamp, metadata_json
    );
"""


def _request(step):
    if step.kind == "command":
        return {"name": "developer__shell", "arguments": {"command": step.text}}
    if step.kind == "edit":
        change = {"command": "str_replace", "path": step.path, "old_str": step.old, "new_str": step.new}
        return {"name": "developer__text_editor", "arguments": change}
    return {"name": "agentvault__vault_search", "arguments": {"query": step.text}}


def _messages(step):
    if step.kind in ("prompt", "reply"):
        yield "user" if step.kind == "prompt" else "assistant", {"type": "text", "text": step.text}, True
        if step.hook:
            yield "user", {"type": "text", "text": step.hook}, False
    else:
        request = {"status": "success", "value": _request(step)}
        yield "assistant", {"type": "toolRequest", "id": "call_0", "toolCall": request}, True
        value = {"content": [{"type": "text", "text": step.output}], "isError": step.failed}
        result = {"status": "success", "value": value}
        yield "user", {"type": "toolResponse", "id": "call_0", "toolResult": result}, True


def write_database(home, chat, name=None, kind="user"):
    name = name or chat.id
    rows = [("sessions", name, "Totals", kind, chat.cwd, chat.steps[0].iso, chat.steps[-1].iso)]
    rows += [
        ("messages", f"msg_{step.id}_{number}", name, role, [block], step.seconds, {"userVisible": shown})
        for step in chat.steps
        for number, (role, block, shown) in enumerate(_messages(step))
    ]
    return write_rows(locations.goose(Machine(home))[0] / "sessions.db", _SCHEMA, rows)


def write_file(home, chat):
    rows = [
        {"role": role, "created": step.seconds, "content": [block], "metadata": {"userVisible": shown}}
        for step in chat.steps
        for role, block, shown in _messages(step)
    ]
    header = {"working_dir": chat.cwd, "description": "Totals", "message_count": len(rows)}
    return write_lines(locations.goose(Machine(home))[0] / f"{chat.id}.jsonl", [header, *rows])


CASES = [Case("goose", write_database, "database"), Case("goose", write_file, "file")]
