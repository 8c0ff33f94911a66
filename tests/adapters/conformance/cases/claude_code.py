from tests.adapters.conformance.script import Case, write_lines


def tool_of(step):
    if step.kind == "command":
        return "Bash", {"command": step.text}
    if step.kind == "edit":
        return "Edit", {"file_path": step.path, "old_string": step.old, "new_string": step.new}
    return "mcp__agentvault__vault_search", {"query": step.text}


def _rows_of(step):
    def said(role, content):
        return {"type": role, "message": {"role": role, "content": content}}

    if step.kind == "prompt":
        yield said("user", step.text)
        if step.hook:
            yield {
                "type": "attachment",
                "attachment": {"type": "hook_additional_context", "content": [step.hook]},
            }
    elif step.kind == "reply":
        yield said("assistant", [{"type": "text", "text": step.text}])
    else:
        name, arguments = tool_of(step)
        yield said("assistant", [{"type": "tool_use", "id": step.id, "name": name, "input": arguments}])
        result = {"type": "tool_result", "tool_use_id": step.id, "content": step.output}
        yield said("user", [result | {"is_error": step.failed}])


def rows(chat):
    parent = None
    for step in chat.steps:
        for number, row in enumerate(_rows_of(step)):
            place = {"uuid": f"{step.id}-{number}", "parentUuid": parent, "timestamp": step.iso}
            parent = place["uuid"]
            yield row | place | {"sessionId": chat.id, "cwd": chat.cwd}


def write(home, chat):
    return write_lines(home / ".claude" / "projects" / "-work" / f"{chat.id}.jsonl", rows(chat))


CASES = [Case("claude-code", write)]
