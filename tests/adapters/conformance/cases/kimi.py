import hashlib
import json
from pathlib import Path

from tests.adapters.conformance.script import Case, write_json, write_lines


def _rows_of(step):
    def event(**fields):
        return {"type": "context.append_loop_event", "event": fields}

    if step.kind == "prompt":
        for kind, text in (("user", step.text), ("hook_result", step.hook)):
            message = {"role": "user", "content": [{"type": "text", "text": text}], "origin": {"kind": kind}}
            yield {"type": "context.append_message", "message": message}
    elif step.kind == "reply":
        yield event(type="content.part", uuid=step.id, part={"type": "text", "text": step.text})
    else:
        name, arguments = {
            "command": ("Bash", {"command": step.text}),
            "edit": ("Edit", {"path": step.path, "old_string": step.old, "new_string": step.new}),
            "mcp": ("mcp__agentvault__vault_search", {"query": step.text}),
        }[step.kind]
        yield event(type="tool.call", uuid="Bash_0", toolCallId="Bash_0", name=name, args=arguments)
        result = {"output": step.output, "isError": step.failed}
        yield event(type="tool.result", toolCallId="Bash_0", result=result)


def write(home, chat):
    folder = home / ".kimi-code/sessions" / f"wd_{Path(chat.cwd).name}" / f"session_{chat.id}"
    write_json(folder / "state.json", {"cwd": chat.cwd, "createdAt": chat.steps[0].millis})
    rows = [row | {"time": step.millis} for step in chat.steps for row in _rows_of(step)]
    return write_lines(folder / "agents/main/wire.jsonl", [{"type": "metadata"}, *rows])


def _older_function(step):
    name, arguments = {
        "command": ("Shell", {"command": step.text}),
        "edit": ("StrReplaceFile", {"path": step.path, "edit": {"old": step.old, "new": step.new}}),
        "mcp": ("vault_search", {"query": step.text}),
    }[step.kind]
    return {"name": name, "arguments": json.dumps(arguments)}


def _older_events(step):
    if step.kind == "prompt":
        yield "TurnBegin", {"user_input": step.text}
    elif step.kind == "reply":
        yield "ContentPart", {"type": "text", "text": step.text}
    else:
        function = _older_function(step)
        yield "ToolCall", {"id": "Shell:0", "function": function | {"arguments": function["arguments"][:9]}}
        yield "StatusUpdate", {}
        yield "ToolCallPart", {"arguments_part": function["arguments"][9:]}
        value = {"is_error": step.failed, "output": step.output, "message": ""}
        yield "ToolResult", {"tool_call_id": "Shell:0", "return_value": value}


def _bucket(home, chat):
    folders = [{"path": str(folder)} for folder in (home / "work").iterdir()]
    write_json(home / ".kimi/kimi.json", {"work_dirs": folders})
    return home / ".kimi/sessions" / hashlib.md5(chat.cwd.encode()).hexdigest()


def write_older(home, chat):
    rows = [
        {"timestamp": step.seconds + 0.5, "message": {"type": kind, "payload": payload}}
        for step in chat.steps
        for kind, payload in _older_events(step)
    ]
    return write_lines(_bucket(home, chat) / chat.id / "wire.jsonl", [{"type": "metadata"}, *rows])


def _context_rows(step):
    yield {"role": "_checkpoint"}
    if step.kind in ("prompt", "reply"):
        yield {"role": "user" if step.kind == "prompt" else "assistant", "content": step.text}
    else:
        yield {"role": "assistant", "tool_calls": [{"id": "Shell:0", "function": _older_function(step)}]}
        error = "<system>ERROR: Command failed with exit code: 1.</system>" if step.failed else ""
        yield {"role": "tool", "tool_call_id": "Shell:0", "content": error + step.output}


def write_context(home, chat):
    rows = [row for step in chat.steps for row in _context_rows(step)]
    return write_lines(_bucket(home, chat) / f"{chat.id}.jsonl", rows)


CASES = [
    Case("kimi", write),
    Case("kimi", write_older, "older"),
    Case("kimi", write_context, "context", {"times": "A context has none."}),
]
