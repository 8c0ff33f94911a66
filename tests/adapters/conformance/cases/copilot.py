from tests.adapters.conformance.script import Case, write_lines


def _tool_of(step):
    if step.kind == "command":
        ending = f"<shellId: 0 completed with exit code {int(step.failed)}>"
        return "bash", {"command": step.text}, f"{step.output}\n{ending}"
    if step.kind == "edit":
        return "edit", {"path": step.path, "old_str": step.old, "new_str": step.new}, step.output
    return "agentvault-vault_search", {"query": step.text}, step.output


def _events_of(step):
    if step.kind == "prompt":
        sent = f"{step.text}\n\n<system_reminder>\n{step.hook}\n</system_reminder>"
        yield "user.message", {"content": step.text, "transformedContent": sent}
    elif step.kind == "reply":
        yield "assistant.message", {"content": step.text, "toolRequests": []}
    else:
        name, arguments, output = _tool_of(step)
        yield "tool.execution_start", {"toolCallId": "call_0", "toolName": name, "arguments": arguments}
        yield (
            "tool.execution_complete",
            {"toolCallId": "call_0", "success": True, "result": {"content": output}},
        )


def rows(chat):
    start = {"sessionId": chat.id, "context": {"cwd": chat.cwd}}
    yield {"type": "session.start", "data": start, "id": chat.id, "timestamp": chat.steps[0].iso}
    for step in chat.steps:
        for number, (kind, data) in enumerate(_events_of(step)):
            yield {"type": kind, "data": data, "id": f"{step.id}-{number}", "timestamp": step.iso}


def write(home, chat):
    return write_lines(home / ".copilot" / "session-state" / chat.id / "events.jsonl", rows(chat))


def write_flat(home, chat):
    return write_lines(home / ".copilot" / "session-state" / f"{chat.id}.jsonl", rows(chat))


CASES = [Case("copilot", write), Case("copilot", write_flat, "flat")]
