from tests.adapters.conformance.script import Case, write_rows

_SESSION = "(id PRIMARY KEY, parent_id, directory, title, time_created, time_updated)"
_SCHEMA_1 = f"""
    CREATE TABLE session {_SESSION};
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_updated, data);
    CREATE INDEX part_message ON part (message_id);
"""
_SCHEMA_2 = f"""
    CREATE TABLE session_v2 {_SESSION};
    CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, time_created, time_updated, data);
"""


def _part(step):
    if step.kind in ("prompt", "reply"):
        return {"type": "text", "text": step.text}
    name, arguments = {
        "command": ("bash", {"command": step.text}),
        "edit": ("edit", {"filePath": step.path, "oldString": step.old, "newString": step.new}),
        "mcp": ("agentvault_vault_search", {"query": step.text}),
    }[step.kind]
    state = {"status": "completed", "input": arguments, "output": step.output}
    return {"type": "tool", "tool": name, "state": state | {"metadata": {"exit": int(step.failed)}}}


def _created(chat, step):
    """A prompt is known by its words and its millisecond, since a fork's copy gets a new ID."""
    return step.millis + int(chat.id[:2], 16)


def _session(table, chat):
    return table, chat.id, None, chat.cwd, "Totals", _created(chat, chat.steps[0]), chat.steps[0].millis


def write_version_1(path, chat):
    rows = [_session("session", chat)]
    for step in chat.steps:
        time = _created(chat, step)
        message = {"role": "user" if step.kind == "prompt" else "assistant", "time": {"created": time}}
        rows.append(("message", step.id, chat.id, time, time, message))
        rows.append(("part", f"{step.id}-0", step.id, chat.id, time, _part(step)))
        if step.hook:
            hook = {"type": "text", "text": step.hook, "synthetic": True}
            rows.append(("part", f"{step.id}-1", step.id, chat.id, time, hook))
    return write_rows(path, _SCHEMA_1, rows)


def write_version_2(path, chat):
    rows = [_session("session_v2", chat)]
    for number, step in enumerate(chat.steps):
        time = _created(chat, step)
        kind, data = "assistant", {"content": [_part(step)]}
        if step.kind == "prompt":
            kind, data = "user", {"text": step.text}
        data["time"] = {"created": time}
        rows.append(("session_message", step.id, chat.id, kind, number, time, time, data))
    return write_rows(path, _SCHEMA_2, rows)


CASES = [
    Case(
        "opencode", lambda home, chat: write_version_1(home / ".local/share/opencode/opencode.db", chat), "1"
    ),
    Case(
        "opencode", lambda home, chat: write_version_2(home / ".local/share/opencode/opencode.db", chat), "2"
    ),
]
