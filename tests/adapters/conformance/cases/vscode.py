import json
from pathlib import Path

from agentvault.core.app_folders import vscode_user_folders
from agentvault.core.machine import Machine
from tests.adapters.conformance.script import Case, write_json, write_lines


def _tool_of(step):
    """The panel's name for the tool, the model's, and the input."""
    if step.kind == "command":
        return "run_in_terminal", "run_in_terminal", {"command": step.text}
    if step.kind == "edit":
        arguments = {"filePath": step.path, "oldString": step.old, "newString": step.new}
        return "copilot_replaceString", "replace_string_in_file", arguments
    return "mcp_agentvault_vault_search", "mcp_agentvault_vault_search", {"query": step.text}


def _parts_of(step):
    if step.kind == "reply":
        yield {"value": step.text}
        return
    part = {"kind": "toolInvocationSerialized", "toolId": _tool_of(step)[0], "toolCallId": step.id}
    if step.kind == "command":
        part["toolSpecificData"] = {
            "kind": "terminal",
            "commandLine": {"original": step.text},
            "terminalCommandState": {"exitCode": int(step.failed)},
            "terminalCommandOutput": {"text": step.output},
        }
    yield part
    if step.kind == "edit":
        uri = {"scheme": "file", "path": Path(step.path).as_uri().removeprefix("file://")}
        yield {"kind": "textEditGroup", "uri": uri, "edits": [[{"text": step.new}]]}


def _result_of(steps):
    rounds, outputs = [], {}
    for step in steps:
        if step.kind != "reply":
            _, name, arguments = _tool_of(step)
            call = {"id": f"{step.id}__vscode-1", "name": name, "arguments": json.dumps(arguments)}
            rounds.append({"response": "", "toolCalls": [call]})
            outputs[call["id"]] = {"content": [{"value": step.output}]}
    return {"metadata": {"toolCallRounds": rounds, "toolCallResults": outputs}}


def _request_of(prompt):
    return {
        "requestId": prompt.id,
        "timestamp": prompt.millis,
        "message": {"text": prompt.text},
        "response": [],
    }


def _exchanges(chat):
    exchanges = []
    for step in chat.steps:
        if step.kind == "prompt":
            exchanges.append((step, []))
        else:
            exchanges[-1][1].append(step)
    return exchanges


def _place(home, chat, suffix):
    storage = vscode_user_folders(Machine(home))[0] / "workspaceStorage" / chat.id
    write_json(storage / "workspace.json", {"folder": Path(chat.cwd).as_uri()})
    return storage / "chatSessions" / f"{chat.id}{suffix}"


def _header(chat):
    return {"version": 3, "sessionId": chat.id, "creationDate": chat.steps[0].millis - 5000}


def write_log(home, chat):
    """A response's rounds are added only when it ends."""
    rows, exchanges = [{"kind": 0, "v": _header(chat) | {"requests": []}}], _exchanges(chat)
    for number, (prompt, steps) in enumerate(exchanges):
        rows.append({"kind": 2, "k": ["requests"], "v": [_request_of(prompt)]})
        rows += [
            {"kind": 2, "k": ["requests", number, "response"], "v": [*_parts_of(step)]} for step in steps
        ]
        if number + 1 < len(exchanges):
            rows.append({"kind": 1, "k": ["requests", number, "result"], "v": _result_of(steps)})
    return write_lines(_place(home, chat, ".jsonl"), rows)


def write_snapshot(home, chat):
    requests = [
        _request_of(prompt)
        | {"response": [part for step in steps for part in _parts_of(step)], "result": _result_of(steps)}
        for prompt, steps in _exchanges(chat)
    ]
    return write_json(_place(home, chat, ".json"), _header(chat) | {"requests": requests})


CASES = [Case("vscode", write_log, "log"), Case("vscode", write_snapshot, "snapshot")]
