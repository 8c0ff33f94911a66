import hashlib
import html

from tests.adapters.conformance.script import Case, write_json, write_lines


def _tool_of(step):
    if step.kind == "command":
        report = f"Command: {step.text}\nDirectory: (root)\nOutput: {step.output}\nError: (none)"
        return "run_shell_command", {"command": step.text}, f"{report}\nExit Code: {int(step.failed)}"
    if step.kind == "edit":
        return "edit", {"file_path": step.path, "old_string": step.old, "new_string": step.new}, step.output
    return "mcp__agentvault__vault_search", {"query": step.text}, step.output


def _rows_of(step):
    if step.kind == "prompt":
        hook = (
            f"<qwen:user-prompt-submit-context>\n{html.escape(step.hook)}\n</qwen:user-prompt-submit-context>"
        )
        yield "user", [{"text": step.text}, *([{"text": hook}] if step.hook else [])]
    elif step.kind == "reply":
        yield "assistant", [{"text": "Thinking.", "thought": True}, {"text": step.text}]
    else:
        name, arguments, output = _tool_of(step)
        if step.kind == "mcp":
            name, arguments = "tool_call", {"name": name, "arguments": arguments}
        yield "assistant", [{"functionCall": {"id": "call_0", "name": name, "args": arguments}}]
        response = {"id": "call_0", "name": name, "response": {"output": output}}
        yield "tool_result", [{"functionResponse": response}]


def write(home, chat):
    rows = [
        {"uuid": f"{step.id}{number}", "sessionId": chat.id, "timestamp": step.iso, "cwd": chat.cwd}
        | {"type": kind, "message": {"parts": parts}}
        for step in chat.steps
        for number, (kind, parts) in enumerate(_rows_of(step))
    ]
    return write_lines(home / ".qwen/projects/-work/chats" / f"{chat.id}.jsonl", rows)


def _early_message(step):
    message = {"id": step.id, "timestamp": step.iso, "type": "user" if step.kind == "prompt" else "qwen"}
    if step.kind in ("prompt", "reply"):
        return message | {"content": step.text}
    name, arguments, output = _tool_of(step)
    result = [{"functionResponse": {"response": {"output": output}}}]
    return message | {"content": "", "toolCalls": [{"name": name, "args": arguments, "result": result}]}


def write_early(home, chat):
    project = hashlib.sha256(chat.cwd.encode()).hexdigest()
    document = {"sessionId": chat.id, "projectHash": project, "startTime": chat.steps[0].iso}
    document["messages"] = list(map(_early_message, chat.steps))
    return write_json(home / ".qwen/tmp" / project / "chats" / f"session-{chat.id[:8]}.json", document)


CASES = [Case("qwen", write), Case("qwen", write_early, "early")]
