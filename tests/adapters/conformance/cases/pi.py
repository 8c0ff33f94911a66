from tests.adapters.conformance.script import Case, write_lines


def _tool_of(step):
    if step.kind == "command":
        return "bash", {"command": step.text}
    if step.kind == "edit":
        return "edit", {"path": step.path, "edits": [{"oldText": step.old, "newText": step.new}]}
    return "mcp__agentvault__vault_search", {"query": step.text}


def _entries_of(step):
    def message(role, content, **fields):
        return {"type": "message", "message": {"role": role, "content": content, **fields}}

    if step.kind == "prompt":
        yield message("user", [{"type": "text", "text": step.text}])
        if step.hook:
            yield {"type": "custom_message", "customType": "agentvault", "content": step.hook}
    elif step.kind == "reply":
        yield message("assistant", [{"type": "text", "text": step.text}])
    else:
        name, arguments = _tool_of(step)
        yield message(
            "assistant", [{"type": "toolCall", "id": step.id, "name": name, "arguments": arguments}]
        )
        output = [{"type": "text", "text": step.output}]
        yield message("toolResult", output, toolCallId=step.id, toolName=name, isError=step.failed)


def rows(chat):
    yield {"type": "session", "version": 3, "id": chat.id, "timestamp": chat.steps[0].iso, "cwd": chat.cwd}
    parent = None
    for step in chat.steps:
        for number, entry in enumerate(_entries_of(step)):
            name = f"{step.id[:7]}{number}"
            yield entry | {"id": name, "parentId": parent, "timestamp": step.iso}
            parent = name


def write(home, chat):
    return write_lines(home / ".pi/agent/sessions/--work--" / f"2026-03-15_{chat.id}.jsonl", rows(chat))


CASES = [Case("pi", write)]
