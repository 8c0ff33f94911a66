import json
import re
from pathlib import Path

from agentvault.history.ingest.own_calls import our_tool_name
from agentvault.install.bundles import bundle_files
from agentvault.install.entries import MARK

ROOT = Path(__file__).parents[2]


def test_the_plugin_and_the_extension_are_current():
    files = [path for name in (".claude-plugin", "plugins") for path in (ROOT / name).rglob("*")]
    written = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in files if path.is_file()}
    assert written == bundle_files(), (
        "Run `python docs/generate.py`, and delete the files that it no longer writes."
    )
    assert not any(
        MARK in text for text in written.values()
    )  # `uninstall` would take such a file for its own.


def test_the_plugins_tools_are_known_as_ours():
    files = bundle_files()
    plugin = json.loads(files["plugins/claude-code/.claude-plugin/plugin.json"])["name"]
    [server] = json.loads(files["plugins/claude-code/.mcp.json"])["mcpServers"]
    assert our_tool_name(f"mcp__plugin_{plugin}_{server}__vault_search") == "search"
    [server] = json.loads(files["plugins/gemini/gemini-extension.json"])["mcpServers"]
    assert our_tool_name(f"mcp_{server}_vault_search") == "search"


def test_the_extension_and_an_installation_never_both_bring_the_workflows(memory, home):
    folder, extension = home / ".gemini", home / ".gemini/extensions/agentvault"

    def copies():
        return sorted(path.parts[len(folder.parts)] for path in folder.rglob("plan.toml"))

    memory.install(clients=["gemini"], yes=True)
    assert (copies(), (extension / "gemini-extension.json").exists()) == (["commands"], True)
    for name, text in bundle_files().items():
        if match := re.fullmatch("plugins/gemini/(.*)", name):
            (extension / match[1]).parent.mkdir(parents=True, exist_ok=True)
            (extension / match[1]).write_bytes(text.encode())
    theirs = sorted(extension.rglob("*"))
    memory.install(clients=["gemini"], yes=True)
    assert (copies(), (folder / "skills").exists()) == (["extensions"], False)
    memory.uninstall(clients=["gemini"], yes=True)
    assert sorted(extension.rglob("*")) == theirs
