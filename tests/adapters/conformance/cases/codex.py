import json

from tests.adapters.conformance.script import Case, write_lines


def _call_of(step):
    if step.kind == "edit":
        patch = f"*** Begin Patch\n*** Update File: {step.path}\n@@\n-{step.old}\n+{step.new}\n*** End Patch"
        return {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
    if step.kind == "command":
        name, arguments = "exec_command", {"cmd": step.text}
    else:
        name, arguments = "mcp__agentvault__vault_search", {"query": step.text}
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}


def _rows_of(step):
    if step.kind == "prompt":
        yield "event_msg", {"type": "task_started", "turn_id": step.id}
        if step.hook:
            content = [{"type": "input_text", "text": step.hook}]
            yield "response_item", {"type": "message", "role": "developer", "content": content}
        yield "event_msg", {"type": "user_message", "message": step.text}
    elif step.kind == "reply":
        yield "event_msg", {"type": "agent_message", "message": step.text}
    else:
        call = _call_of(step) | {"call_id": step.id}
        yield "response_item", call
        output = step.output
        if step.kind == "command":
            output = f"Exit code: {int(step.failed)}\nWall time: 0.1 seconds\nOutput:\n{output}"
        yield "response_item", {"type": f"{call['type']}_output", "call_id": step.id, "output": output}


def write(home, chat):
    header = {"id": chat.id, "cwd": chat.cwd, "timestamp": chat.steps[0].iso, "source": "cli"}
    rows = [{"timestamp": chat.steps[0].iso, "type": "session_meta", "payload": header}]
    for step in chat.steps:
        rows += [
            {"timestamp": step.iso, "type": kind, "payload": payload} for kind, payload in _rows_of(step)
        ]
    return write_lines(home / f".codex/sessions/2026/03/15/rollout-2026-03-15T12-00-00-{chat.id}.jsonl", rows)


CASES = [Case("codex", write)]
