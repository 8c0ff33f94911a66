import json

from tests.adapters.conformance.script import Case, write_json


def tool_item(name, tool, given, output, status="done"):
    call = {"id": name, "type": "function", "function": {"name": tool, "arguments": json.dumps(given)}}
    state = {"toolCallId": name, "toolCall": call, "status": status, "output": [output]}
    return {"message": {"role": "assistant", "content": "", "toolCalls": [call]}, "toolCallStates": [state]}


def _item(step):
    if step.kind in ("prompt", "reply"):
        return {"message": {"role": "user" if step.kind == "prompt" else "assistant", "content": step.text}}
    tool, given = {
        "command": ("Bash", {"command": step.text}),
        "edit": ("Edit", {"file_path": step.path, "old_string": step.old, "new_string": step.new}),
        "mcp": ("vault_search", {"query": step.text}),
    }[step.kind]
    return tool_item(step.id, tool, given, {"content": step.output}, "errored" if step.failed else "done")


def write(home, chat):
    session = {"sessionId": chat.id, "workspaceDirectory": chat.cwd, "history": list(map(_item, chat.steps))}
    return write_json(home / ".continue/sessions" / f"{chat.id}.json", session)


CASES = [Case("continue", write, lacks={"times": "Only its list of sessions has a time, when each began."})]
