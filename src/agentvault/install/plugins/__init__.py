"""For clients whose hooks are code. Each plugin sends us events in Claude Code's shape."""

import json
from importlib.resources import files
from pathlib import Path

from agentvault.install.clients.base import FOLDER_ARGUMENT, Hook, Setup
from agentvault.install.entries import MARK, OwnFile
from agentvault.install.workflows import workflows

HOOKS = (
    Hook("SessionStart", "start"),
    Hook("UserPromptSubmit", "prompt"),
    Hook("PreToolUse", "tool"),
    Hook("PostToolUse", "tool"),
    Hook("PostToolUseFailure", "tool"),
    Hook("Stop", "save"),
    Hook("PreCompact", "save"),
)


def plugin(
    setup: Setup, client: str, path: Path, *, source: str = "", with_workflows: bool = True
) -> OwnFile:
    """It registers the workflows too: a file's name cannot hold a colon on every system."""
    commands = {
        f"vault:{each.name}": {"description": each.description, "prompt": each.prompt()}
        for each in workflows().values()
    }
    settings = {
        "command": setup.hook_arguments(client),
        "approved": setup.approved,
        "folder_argument": FOLDER_ARGUMENT,
        "workflows": commands if with_workflows else {},
    }
    names = ("prelude.js", (source or client) + path.suffix)
    code = "\n".join((files(__package__) / name).read_text("utf-8") for name in names)
    return OwnFile(
        path, "hooks", f"// {MARK}\n{code.replace('__SETTINGS__', json.dumps(settings, indent=2))}"
    )
