import json

from tests.adapters.conformance.script import Case, write_lines


def _tool_of(step, cwd):
    """The tool's name and input, and the type and text of the step that answers it."""
    if step.kind == "command":
        outcome = "failed with exit code: 1" if step.failed else "completed successfully."
        output = f"\n\t\t\t\tThe command {outcome}\n\t\t\t\tOutput:\n\t\t\t\t{step.output}\n\n"
        return "run_command", {"CommandLine": step.text, "Cwd": cwd}, "RUN_COMMAND", output
    if step.kind == "edit":
        arguments = {"TargetFile": step.path, "TargetContent": step.old, "ReplacementContent": step.new}
        return "replace_file_content", arguments, "CODE_ACTION", step.output
    arguments = {"ServerName": "agentvault", "ToolName": "vault_search", "Arguments": {"query": step.text}}
    return "call_mcp_tool", arguments, "GENERIC", step.output


def _steps_of(step, cwd, encode):
    if step.kind == "prompt":
        metadata = "<ADDITIONAL_METADATA>\nThe current local time is: noon.\n</ADDITIONAL_METADATA>"
        content = f"<USER_REQUEST>\n{step.text}\n</USER_REQUEST>\n{metadata}"
        yield {"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": content}
        yield {"source": "SYSTEM", "type": "EPHEMERAL_MESSAGE", "content": step.hook}
    elif step.kind == "reply":
        yield {"source": "MODEL", "type": "PLANNER_RESPONSE", "content": step.text, "thinking": "Hm."}
    else:
        name, arguments, kind, output = _tool_of(step, cwd)
        call = {"name": name, "args": {field: encode(value) for field, value in arguments.items()}}
        yield {"source": "MODEL", "type": "PLANNER_RESPONSE", "tool_calls": [call]}
        yield {"source": "MODEL", "type": kind, "content": f"Created At: {step.iso}\n{output}"}


def _write(home, chat, name, encode):
    rows = [
        row | {"status": "DONE", "created_at": step.iso}
        for step in chat.steps
        for row in _steps_of(step, chat.cwd, encode)
    ]
    logs = home / ".gemini" / "antigravity-cli" / "brain" / chat.id / ".system_generated" / "logs"
    return write_lines(logs / name, [{"step_index": number, **row} for number, row in enumerate(rows)])


def write_short(home, chat):
    return _write(home, chat, "transcript.jsonl", json.dumps)


def write_full(home, chat):
    return _write(home, chat, "transcript_full.jsonl", lambda value: value)


CASES = [Case("antigravity", write_short, "short"), Case("antigravity", write_full, "full")]
