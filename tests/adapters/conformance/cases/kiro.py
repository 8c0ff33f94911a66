import json
from contextlib import closing

import apsw

from agentvault.adapters import locations
from agentvault.core.machine import Machine
from tests.adapters.conformance.script import Case, write_json, write_lines

_SCHEMA = """CREATE TABLE IF NOT EXISTS conversations_v2 (
    key TEXT, conversation_id TEXT, value TEXT, created_at INTEGER, updated_at INTEGER,
    PRIMARY KEY (key, conversation_id))"""


def _tool_of(step, shell, editor):
    """The tool's name, its input, and its output as a text or as JSON."""
    if step.kind == "command":
        output = {"exit_status": f"exit status: {int(step.failed)}", "stdout": step.output, "stderr": ""}
        return shell, {"command": step.text}, output
    if step.kind == "edit":
        return editor, {"path": step.path, "oldStr": step.old, "newStr": step.new}, step.output
    return "vault_search", {"query": step.text}, step.output


def row(kind, name, *blocks, **data):
    content = [{"kind": block_kind, "data": block} for block_kind, block in blocks]
    return {"version": "v1", "kind": kind, "data": {"message_id": name, "content": content, **data}}


def _log_rows(step):
    if step.kind == "prompt":
        yield row("Prompt", step.id, ("text", step.text), meta={"timestamp": step.seconds})
    elif step.kind == "reply":
        yield row("AssistantMessage", step.id, ("text", step.text))
    else:
        name, arguments, output = _tool_of(step, "shell", "write")
        yield row(
            "AssistantMessage", step.id, ("toolUse", {"toolUseId": "t", "name": name, "input": arguments})
        )
        content = [{"kind": "text" if isinstance(output, str) else "json", "data": output}]
        result = {"toolUseId": "t", "content": content, "status": "success"}
        yield row("ToolResults", f"{step.id}-1", ("toolResult", result))


def write_log(home, chat):
    folder = home / ".kiro" / "sessions" / "cli"
    header = {"session_id": chat.id, "cwd": chat.cwd, "session_created_reason": "subagent"}
    write_json(folder / f"{chat.id}.json", header)
    return write_lines(folder / f"{chat.id}.jsonl", [each for step in chat.steps for each in _log_rows(step)])


def _payloads(step):
    if step.kind == "prompt":
        yield {"type": "user", "content": step.text}
    elif step.kind == "reply":
        yield {"type": "assistant", "operationType": "Reasoning", "content": "Let me think."}
        yield {"type": "assistant", "operationType": "Say", "content": step.text}
    else:
        name, arguments, _ = _tool_of(step, "execute_bash", "str_replace")
        yield {"type": "tool_call", "toolCallId": step.id, "toolName": name, "args": arguments}
        yield {
            "type": "tool_result",
            "toolCallId": step.id,
            "content": step.output,
            "success": not step.failed,
        }


def write_messages(home, chat):
    folder = home / ".kiro" / "sessions" / "d9f5" / f"sess_{chat.id}"
    write_json(folder / "session.json", {"id": folder.name, "workspacePaths": [chat.cwd]})
    rows = [
        {"id": f"{step.id}-{number}", "timestamp": step.iso, "payload": payload}
        for step in chat.steps
        for number, payload in enumerate(_payloads(step))
    ]
    return write_lines(folder / "messages.jsonl", rows)


def _history(chat):
    """An entry pairs what was sent with the reply, which has its words and its call together."""
    history = []
    for step in chat.steps:
        if step.kind == "prompt":
            history.append({"user": {"content": {"Prompt": {"prompt": step.text}}, "timestamp": step.iso}})
            continue
        empty = {"ToolUse": {"message_id": step.id, "content": "", "tool_uses": []}}
        reply = history[-1].setdefault("assistant", empty)["ToolUse"]
        if step.kind == "reply":
            reply["content"] = step.text
            continue
        name, arguments, output = _tool_of(step, "execute_bash", "fs_write")
        reply["tool_uses"].append({"id": step.id, "name": name, "args": arguments})
        content = [{"Text" if isinstance(output, str) else "Json": output}]
        results = [{"tool_use_id": step.id, "content": content, "status": "Success"}]
        history.append({"user": {"content": {"ToolUseResults": {"tool_use_results": results}}}})
    return history


def store(home, chat, **state):
    path = locations.kiro(Machine(home))[1]
    path.parent.mkdir(parents=True, exist_ok=True)
    values = chat.cwd, chat.id, json.dumps({"conversation_id": chat.id, **state}), 0, chat.steps[-1].millis
    with closing(apsw.Connection(str(path))) as database:
        database.pragma("synchronous", "off")
        database.execute(_SCHEMA)
        database.execute("INSERT OR REPLACE INTO conversations_v2 VALUES (?, ?, ?, ?, ?)", values)
    return path


def write_database(home, chat):
    return store(home, chat, history=_history(chat))


CASES = [
    Case("kiro", write_log, "log"),
    Case("kiro", write_messages, "messages"),
    Case("kiro", write_database, "database"),
]
