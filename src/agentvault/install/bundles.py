"""The Claude Code plugin and the Gemini CLI extension: what `install` writes, without a path of any machine.

`python docs/generate.py` writes them into the repository. Beside an installation, their hooks and server
stand down. Each client's file in `clients/` says how its workflows are kept from coming twice.
"""

import json
from collections.abc import Iterator
from importlib.resources import files

from agentvault import __version__
from agentvault.install.clients import claude_code, gemini
from agentvault.install.clients.base import PLUGIN, hook_groups
from agentvault.install.entries import MARK, SERVER
from agentvault.install.workflows import memory_skill, workflows

_DESCRIPTION = "One local memory for all of your coding agents. It needs the agentvault program on the PATH."
_AUTHOR = {"name": "Agent Vault"}
_SERVE = ["serve", "--allow-write"]
_CLAUDE, _GEMINI = "plugins/claude-code", "plugins/gemini"


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def _claude_plugin() -> Iterator[tuple[str, str]]:
    """It has no memory skill, because Claude Code would list that beside the one from `install`."""
    name = claude_code.CLIENT.name + PLUGIN
    plugin = {"name": claude_code.PLUGIN_NAME, "description": _DESCRIPTION}
    listed = [plugin | {"source": f"./{_CLAUDE}"}]
    market = {"name": SERVER, "description": _DESCRIPTION, "owner": _AUTHOR, "plugins": listed}
    yield ".claude-plugin/marketplace.json", _json(market)
    yield (
        f"{_CLAUDE}/.claude-plugin/plugin.json",
        _json({**plugin, "version": __version__, "author": _AUTHOR, "license": "MIT"}),
    )
    server = {"command": SERVER, "args": [*_SERVE, "--client", name]}
    yield f"{_CLAUDE}/.mcp.json", _json({"mcpServers": {SERVER: server}})
    # This succeeds without the program, in bash and in PowerShell.
    groups = hook_groups(claude_code.HOOKS, f"{SERVER} hook {name}; exit 0", 5)
    yield f"{_CLAUDE}/hooks/hooks.json", _json({"hooks": {event: [each] for event, each in groups.items()}})
    for each in workflows().values():
        yield f"{_CLAUDE}/commands/{each.name}.md", each.as_command()


def _gemini_extension() -> Iterator[tuple[str, str]]:
    name = gemini.CLIENT.name + PLUGIN
    servers = {gemini.EXTENSION_SERVER: {"command": SERVER, "args": [*_SERVE, "--client", name]}}
    manifest = {"name": SERVER, "version": __version__, "description": _DESCRIPTION, "mcpServers": servers}
    yield f"{_GEMINI}/gemini-extension.json", _json(manifest)
    command = f'node "${{extensionPath}}/hooks/launcher.mjs" hook {name}'
    groups = hook_groups(gemini.HOOKS, command, 5000)
    yield f"{_GEMINI}/hooks/hooks.json", _json({"hooks": {event: [each] for event, each in groups.items()}})
    launcher = files(__package__) / "plugins" / "launcher.mjs"
    yield f"{_GEMINI}/hooks/launcher.mjs", launcher.read_text("utf-8")
    for each in workflows().values():
        yield f"{_GEMINI}/commands/vault/{each.name}.toml", each.as_toml()
    yield f"{_GEMINI}/skills/vault-memory/SKILL.md", memory_skill()


def bundle_files() -> dict[str, str]:
    """The text of each file, by its path in the repository."""
    notice = "Written by docs/generate.py from src/agentvault/install/workflows."
    return {path: text.replace(MARK, notice) for path, text in (*_claude_plugin(), *_gemini_extension())}
