from tests.adapters.conformance.script import Case, write_json


def write(home, chat):
    mapping, parent = {"root": {"parent": None, "message": None}}, "root"
    for step in chat.steps:
        message = {
            "id": step.id,
            "author": {"role": "user" if step.kind == "prompt" else "assistant"},
            "content": {"content_type": "text", "parts": [step.text]},
            "create_time": step.seconds,
        }
        mapping[step.id], parent = {"parent": parent, "message": message}, step.id
    conversation = {"id": chat.id, "create_time": chat.steps[0].seconds, "current_node": parent}
    return write_json(home / chat.id / "conversations.json", [conversation | {"mapping": mapping}])


_LACKS = dict.fromkeys(("commands", "edits", "mcp", "project"), "It does not run on the user's machine.")
CASES = [Case("chatgpt", write, lacks=_LACKS)]
