"""What `install` adds to Gemini CLI."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agentvault.core.machine import Machine
from agentvault.install.approvals import GeminiTrust
from agentvault.install.clients.base import (
    Client,
    Hook,
    Setup,
    escaped_reply,
    hook_groups,
    hooks,
    server,
    setting_in,
    skills,
    text_in,
    unless_brought,
)
from agentvault.install.entries import MARK, SERVER, Entry, ListItem, OwnFile
from agentvault.install.workflows import workflows

_NAME = "gemini"
EXTENSION_SERVER = "agent-vault"  # Gemini CLI would start both of two servers with one name.
HOOKS = (
    # What is said at the start goes in front of the prompt, where it stops a command from expanding.
    Hook("SessionStart", "reset"),
    Hook("BeforeAgent", "prompt"),
    # `BeforeTool` cannot say anything.
    Hook("AfterTool", "tool"),
    Hook("AfterAgent", "save"),
)


def _folder(machine: Machine) -> Path:
    return machine.path("GEMINI_CLI_HOME", machine.home) / ".gemini"


def _policy(setup: Setup) -> str:
    """With the lowest priority, so that any rule of the user's comes first.

    Gemini CLI warns at each start about a rule for a tool that the server does not list there.
    """
    tools = json.dumps([tool for tool in setup.approved if tool in setup.served_everywhere], indent=2)
    return f'# {MARK}\n[[rule]]\nmcpName = "{SERVER}"\ntoolName = {tools}\ndecision = "allow"\npriority = 0\n'


def _settings(setup: Setup) -> Path:
    return (setup.project / ".gemini" if setup.project else _folder(setup.machine)) / "settings.json"


def _manifest(machine: Machine) -> Path:
    return _folder(machine) / "extensions" / SERVER / "gemini-extension.json"


def _has_extension(machine: Machine) -> bool:
    """A linked extension has only a record of its source."""
    record = _manifest(machine).with_name(".gemini-extension-install.json")
    return record.exists() or setting_in(_manifest(machine), "mcpServers") is not None


def _workflows(setup: Setup) -> Iterator[OwnFile]:
    """Gemini CLI renames both of two commands with one name, so either we or our extension bring them.

    It also refuses a second extension of one name. An empty one therefore stands in for this installation.
    """
    folder = _settings(setup).parent
    files = [
        OwnFile(folder / "commands" / "vault" / f"{each.name}.toml", "workflows", each.as_toml())
        for each in workflows().values()
    ]
    files += skills(folder / "skills", with_workflows=False)
    if not setup.project:
        stand_in = {"name": SERVER, "version": "0.0.0", "description": MARK}
        files.append(OwnFile(_manifest(setup.machine), "workflows", json.dumps(stand_in, indent=2) + "\n"))
    return unless_brought(_has_extension(setup.machine), files)


def _entries(setup: Setup) -> Iterator[Entry]:
    settings = _settings(setup)
    folder = settings.parent
    trust = ("mcpServers", SERVER, "trust")
    yield server(setup, settings)
    yield GeminiTrust(settings, "permission", trust, setup.approved, setup.earlier_rules.get(str(settings)))
    excluded = setting_in(settings, "mcp", "excluded")
    if _has_extension(setup.machine) or (isinstance(excluded, list) and EXTENSION_SERVER in excluded):
        yield ListItem(settings, "server", ("mcp", "excluded"), EXTENSION_SERVER)
    policy = folder / "policies" / f"{SERVER}.toml"
    # Gemini CLI reads no policies from a project. `trust: false` is the user's wish to be asked.
    if not setup.project and (policy.exists() or setting_in(settings, *trust) is not False):
        yield OwnFile(policy, "permission", _policy(setup))
    yield hooks(settings, _NAME, hook_groups(HOOKS, setup.hook_command(_NAME), 5000))
    yield from _workflows(setup)


def _failure(event: Mapping[str, Any]) -> str:
    output = text_in(event, "tool_response", "llmContent")
    if text_in(event, "tool_name") not in ("run_shell_command", ""):  # A file may have such a line too.
        return ""
    return output if re.search(r"^Exit Code: [1-9]", output, re.M) else ""


def _compactions(transcript: Path) -> int:
    """`PreCompress` fires before every call of the model. A real one leaves this reply in the transcript."""
    return transcript.read_bytes().count(b'"text":"Got it. Thanks for the additional context!"')


CLIENT = Client(
    name=_NAME,
    title="Gemini CLI",
    programs=("gemini",),
    folder=_folder,
    hooks=HOOKS,
    entries=_entries,
    reply=escaped_reply,
    plan_command="/vault:plan",
    failure=_failure,
    briefs_at_prompts=True,
    compactions=_compactions,
    hooks_file=_settings,
)
