from tests.adapters.conformance.script import Case, write_json


def _blocks(step):
    if step.kind in ("prompt", "reply"):
        return [{"type": "text", "text": step.text}]
    name, arguments = {
        "command": ("bash_tool", {"command": step.text}),
        "edit": ("str_replace", {"path": step.path, "old_str": step.old, "new_str": step.new}),
        "mcp": ("agentvault:vault_search", {"query": step.text}),
    }[step.kind]
    output = [{"type": "text", "text": step.output}]
    return [
        {"type": "tool_use", "id": step.id, "name": name, "input": arguments},
        {"type": "tool_result", "tool_use_id": step.id, "content": output, "is_error": step.failed},
    ]


def write(home, chat):
    messages, parent = [], "00000000-0000-4000-8000-000000000000"
    for step in chat.steps:
        sender = "human" if step.kind == "prompt" else "assistant"
        if not messages or messages[-1]["sender"] != sender:
            message = {"uuid": step.id, "parent_message_uuid": parent, "created_at": step.iso}
            messages.append(message | {"sender": sender, "content": []})
            parent = step.id
        messages[-1]["content"] += _blocks(step)
    conversation = {"uuid": chat.id, "name": "Totals", "created_at": chat.steps[0].iso}
    return write_json(home / chat.id / "conversations.json", [conversation | {"chat_messages": messages}])


CASES = [Case("claude-ai", write, lacks={"project": "It does not run on the user's machine."})]
