import json

from tests.adapters.conformance.script import Case, write_json

EXTENSIONS = ".vscode-server/data/User/globalStorage"  # The same on every platform.


def text(words):
    return {"type": "text", "text": words}


def _session_tool(step):
    if step.kind == "mcp":
        return "agentvault__vault_search", {"query": step.text}, json.dumps({"content": [text(step.output)]})
    outcome = {"query": step.text, "result": step.output, "success": not step.failed}
    if step.kind == "command":
        return "run_commands", {"commands": [step.text]}, [outcome]
    return "editor", {"path": step.path, "old_text": step.old, "new_text": step.new}, json.dumps(outcome)


def _session_messages(step):
    if step.kind == "prompt":
        yield "user", text(f'<user_input mode="act">{step.text}</user_input>')
        if step.hook:
            yield "user", text(f'<hook_context source="UserPromptSubmit">\n{step.hook}\n</hook_context>')
    elif step.kind == "reply":
        yield "assistant", text(step.text)
    else:
        name, given, output = _session_tool(step)
        yield "assistant", {"type": "tool_use", "id": step.id, "name": name, "input": given}
        yield "user", {"type": "tool_result", "tool_use_id": step.id, "content": output}


def write_session(home, chat):
    folder = home / ".cline/data/sessions" / chat.id
    write_json(folder / f"{chat.id}.json", {"session_id": chat.id, "cwd": chat.cwd})
    messages = [
        {"id": f"{step.id}-{number}", "role": role, "content": [block], "ts": step.millis}
        for step in chat.steps
        for number, (role, block) in enumerate(_session_messages(step))
    ]
    document = {"agent": "lead", "sessionId": chat.id, "messages": messages}
    return write_json(folder / f"{chat.id}.messages.json", document)


def _task_tool(step):
    if step.kind == "command":
        status = "Command failed with exit code 1." if step.failed else "Command executed."
        return "execute_command", {"command": step.text}, f"{status}\nOutput:\n{step.output}"
    if step.kind == "edit":
        diff = f"------- SEARCH\n{step.old}\n=======\n{step.new}\n+++++++ REPLACE"
        return "replace_in_file", {"path": step.path, "diff": diff}, step.output
    arguments = json.dumps({"query": step.text})
    given = {"server_name": "agentvault", "tool_name": "vault_search", "arguments": arguments}
    return "use_mcp_tool", given, step.output


def xml(tool, **given):
    parameters = "".join(f"<{name}>{value}</{name}>\n" for name, value in given.items())
    return text(f"<{tool}>\n{parameters}</{tool}>")


def _task_messages(step, cwd, is_first, is_native):
    if step.kind == "prompt":
        tag = "task" if is_first else "user_message"
        hook = [text(f'<hook_context source="TaskStart">\n{step.hook}\n</hook_context>')] if step.hook else []
        details = f"<environment_details>\n# Current Working Directory ({cwd}) Files\n</environment_details>"
        yield "user", [text(f"<{tag}>\n{step.text}\n</{tag}>"), *hook, text(details)]
    elif step.kind == "reply":
        yield "assistant", [text(step.text)]
    else:
        name, given, output = _task_tool(step)
        if is_native:
            yield "assistant", [{"type": "tool_use", "id": step.id, "name": name, "input": given}]
            yield "user", [{"type": "tool_result", "tool_use_id": step.id, "content": output}]
        else:
            yield "assistant", [xml(name, **given)]
            yield "user", [text(f"[{name} for 'it'] Result:"), text(output)]


def write_task(tasks, chat, *, is_native):
    messages = [
        {"role": role, "content": blocks, "ts": step.millis}
        for step in chat.steps
        for role, blocks in _task_messages(step, chat.cwd, step is chat.steps[0], is_native)
    ]
    return write_json(tasks / chat.id / "api_conversation_history.json", messages)


def task_case(source, extension, *, is_native):
    def write(home, chat):
        return write_task(home / EXTENSIONS / extension / "tasks", chat, is_native=is_native)

    return Case(source, write, "native task" if is_native else "XML task")


CASES = [
    Case("cline", write_session, "session"),
    task_case("cline", "saoudrizwan.claude-dev", is_native=False),
]
