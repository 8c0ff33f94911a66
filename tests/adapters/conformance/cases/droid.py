from tests.adapters.conformance.script import Case, write_json, write_lines


def _messages_of(step):
    if step.hook:
        context = [{"type": "text", "text": f"<system-reminder>\n{step.hook}\n</system-reminder>"}]
        yield {"role": "user", "content": context, "visibility": "llm_only"}
    if step.kind in ("prompt", "reply"):
        role = "user" if step.kind == "prompt" else "assistant"
        yield {"role": role, "content": [{"type": "text", "text": step.text}]}
        return
    name, arguments = {
        "command": ("Execute", {"command": step.text}),
        "edit": ("Edit", {"file_path": step.path, "old_str": step.old, "new_str": step.new}),
        "mcp": ("agentvault___vault_search", {"query": step.text}),
    }[step.kind]
    yield {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c", "name": name, "input": arguments}],
    }
    result = {"type": "tool_result", "tool_use_id": "c", "is_error": step.failed, "content": step.output}
    yield {"role": "user", "content": [result]}


def write(home, chat):
    rows = [{"type": "session_start", "id": chat.id, "title": "Totals", "version": 2, "cwd": chat.cwd}]
    for step in chat.steps:
        for number, message in enumerate(_messages_of(step)):
            rows.append(
                {"type": "message", "id": f"{step.id}-{number}", "timestamp": step.iso, "message": message}
            )
    folder = home / ".factory" / "sessions" / "-work"
    write_json(folder / f"{chat.id}.settings.json", {"model": "m", "tokenUsage": {"inputTokens": len(rows)}})
    return write_lines(folder / f"{chat.id}.jsonl", rows)


CASES = [Case("droid", write)]
