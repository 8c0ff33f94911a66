from pathlib import Path

from tests.adapters.conformance.script import Case, write_json


def _messages_of(step, chat):
    if step.kind == "prompt":
        # A prompt is known by its words and its millisecond, since a fork's copy has no ID.
        sent = {"sentAt": step.millis + int(chat.id[:2], 16)}
        yield {"role": "user", "content": [{"type": "text", "text": step.text}], "meta": sent}
    elif step.kind == "reply":
        usage = {"model": "m", "inputTokens": 3, "timestamp": step.iso}
        yield {"role": "assistant", "content": [{"type": "text", "text": step.text}], "usage": usage}
    else:
        name, arguments, result = {
            "command": ("Bash", {"cmd": step.text}, {"output": step.output, "exitCode": int(step.failed)}),
            "edit": (
                "edit_file",
                {"path": step.path, "old_str": step.old, "new_str": step.new},
                {"diff": ""},
            ),
            "mcp": ("mcp__agentvault__vault_search", {"query": step.text}, step.output),
        }[step.kind]
        call = {"type": "tool_use", "complete": True, "id": step.id, "name": name, "input": arguments}
        yield {"role": "assistant", "content": [call]}
        run = {"status": "done", "result": result}
        yield {"role": "user", "content": [{"type": "tool_result", "toolUseID": step.id, "run": run}]}


def write(home, chat):
    messages = [message for step in chat.steps for message in _messages_of(step, chat)]
    thread = {
        "id": f"T-{chat.id}",
        "created": chat.steps[0].millis,
        "messages": [message | {"messageId": number} for number, message in enumerate(messages)],
        "env": {"initial": {"trees": [{"uri": Path(chat.cwd).as_uri()}]}},
    }
    return write_json(home / ".local/share/amp/threads" / f"T-{chat.id}.json", thread)


CASES = [Case("amp", write)]
