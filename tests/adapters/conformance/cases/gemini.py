from tests.adapters.conformance.script import Case, write_json, write_lines, write_text


def _tool_of(step):
    if step.kind == "command":
        status = "\nExit Code: 1" if step.failed else ""
        output = f"Output: {step.output}{status}\nProcess Group PGID: 7"
        return "run_shell_command", {"command": step.text}, output
    if step.kind == "edit":
        return (
            "replace",
            {"file_path": step.path, "old_string": step.old, "new_string": step.new},
            step.output,
        )
    return "mcp_agentvault_vault_search", {"query": step.text}, step.output


def _message(step):
    row = {"id": step.id, "timestamp": step.iso}
    if step.kind == "prompt":
        hook = [{"text": f"<hook_context>{step.hook}</hook_context>"}] if step.hook else []
        return row | {"type": "user", "content": [{"text": step.text}, *hook]}
    row |= {"type": "gemini", "model": "gemini"}
    if step.kind == "reply":
        return row | {"content": step.text}
    name, arguments, output = _tool_of(step)
    result = [{"functionResponse": {"id": step.id, "name": name, "response": {"output": output}}}]
    call = {"id": step.id, "name": name, "args": arguments, "result": result, "status": "success"}
    return row | {"content": "", "toolCalls": [call]}


def _start(home, chat):
    store = home / ".gemini" / "tmp" / chat.id[:8]
    write_text(store / ".project_root", chat.cwd)
    return store / "chats" / f"session-{chat.id[:8]}", {"sessionId": chat.id, "startTime": chat.steps[0].iso}


def write_log(home, chat):
    path, header = _start(home, chat)
    return write_lines(path.with_suffix(".jsonl"), [header, *map(_message, chat.steps)])


def write_document(home, chat):
    path, header = _start(home, chat)
    return write_json(path.with_suffix(".json"), header | {"messages": list(map(_message, chat.steps))})


CASES = [Case("gemini", write_log, "lines"), Case("gemini", write_document, "document")]
