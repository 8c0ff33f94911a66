import json
from pathlib import Path

from agentvault.core.app_folders import application_data
from agentvault.core.machine import Machine
from tests.adapters.conformance.script import Case, write_json, write_rows

_SCHEMA = (
    "CREATE TABLE cursorDiskKV (key PRIMARY KEY, value); CREATE TABLE ItemTable (key PRIMARY KEY, value)"
)


def _bubble(step):
    bubble = {"bubbleId": step.id, "type": 1 if step.kind == "prompt" else 2, "createdAt": step.iso}
    if step.kind in ("prompt", "reply"):
        return bubble | {"text": step.text}
    name, arguments = {
        "command": ("run_terminal_command_v2", {"command": step.text}),
        "edit": ("search_replace", {"file_path": step.path, "old_string": step.old, "new_string": step.new}),
        "mcp": ("mcp_agentvault_vault_search", {"query": step.text}),
    }[step.kind]
    result = json.dumps({"output": step.output, "exitCode": int(step.failed)})
    tool = {"name": name, "toolCallId": step.id, "status": "completed", "rawArgs": json.dumps(arguments)}
    return bubble | {"toolFormerData": tool | {"result": result}}


def write(home, chat):
    user = application_data(Machine(home)) / "Cursor" / "User"
    workspace = user / "workspaceStorage" / chat.id[:8]
    write_json(workspace / "workspace.json", {"folder": Path(chat.cwd).as_uri()})
    listing = {"allComposers": [{"composerId": chat.id}]}
    write_rows(workspace / "state.vscdb", _SCHEMA, [("ItemTable", "composer.composerData", listing)])
    composer = {
        "createdAt": chat.steps[0].millis,
        "lastUpdatedAt": chat.steps[-1].millis,
        "fullConversationHeadersOnly": [{"bubbleId": step.id} for step in chat.steps],
    }
    rows = [("cursorDiskKV", f"bubbleId:{chat.id}:{step.id}", _bubble(step)) for step in chat.steps]
    rows.append(("cursorDiskKV", f"composerData:{chat.id}", composer))
    return write_rows(user / "globalStorage" / "state.vscdb", _SCHEMA, rows)


CASES = [Case("cursor", write)]
