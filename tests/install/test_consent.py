"""What `install` lets agents do unasked, and what it must not keep or publish."""

import json
import subprocess
import tomllib

import pytest

from agentvault import Memory, VaultError
from agentvault.install.clients.registry import CLIENTS
from agentvault.operations import all_operations
from tests.install.test_install import settings, tree
from tests.making import data_folder, everything_stored, git, repository, system_path

TOOLS = {each.tool for each in all_operations() if each.tool}
HARMLESS = {each.tool for each in all_operations() if each.tool and not each.writes} | {"vault_capture"}
USUAL = {each.tool for each in all_operations() if {"memory", "tasks"} & set(each.toolsets)}
SERVER = {"command": "/old/agentvault", "args": ["serve", "--allow-write"]}
HOOK = {"type": "command", "command": "/old/agentvault hook claude-code"}
FIRST_RELEASE = {
    ".claude/settings.json": json.dumps(
        {"permissions": {"allow": ["Bash(ls)", "mcp__agentvault"]}, "hooks": {"Stop": [{"hooks": [HOOK]}]}}
    ),
    ".codex/config.toml": '[mcp_servers.agentvault]\ncommand = "/old/agentvault"\nargs = ["serve"]\n'
    'default_tools_approval_mode = "approve"\n\n[mcp_servers.agentvault.env]\nA = "b"\n\n[later]\na = 1\n',
    ".gemini/settings.json": json.dumps({"mcpServers": {"agentvault": SERVER | {"trust": True}}}),
    ".config/opencode/opencode.json": json.dumps(
        {"mcp": {"agentvault": {"type": "local", "command": ["/old/agentvault", "serve"]}}}
    ),
}


@pytest.fixture(autouse=True)
def no_clients_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", system_path())


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def toml(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


def approved(home, client):
    """The tools that the client would run without asking."""
    if client == "claude-code":
        rules = settings(home / ".claude/settings.json")["permissions"]["allow"]
        return {tool for tool in TOOLS if {"mcp__agentvault", f"mcp__agentvault__{tool}"} & set(rules)}
    if client == "codex":
        server = toml(home / ".codex/config.toml")["mcp_servers"]["agentvault"]
        default = {"approval_mode": server["default_tools_approval_mode"]}
        return {
            tool for tool in TOOLS if server.get("tools", {}).get(tool, default)["approval_mode"] != "prompt"
        }
    if client == "gemini":
        if settings(home / ".gemini/settings.json")["mcpServers"]["agentvault"].get("trust"):
            return TOOLS
        return set(toml(home / ".gemini/policies/agentvault.toml")["rule"][0]["toolName"])
    rules = settings(home / ".config/opencode/opencode.json").get("permission", {})
    return {tool for tool in TOOLS if rules.get(f"agentvault_{tool}") != "ask"}


@pytest.mark.parametrize("is_upgrade", [False, True])
@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini", "opencode"])
def test_only_tools_that_read_or_add_a_private_note_are_approved(memory, home, client, is_upgrade):
    if is_upgrade:
        write(home, FIRST_RELEASE)
    assert memory.install(clients=[client], yes=True).ok
    assert approved(home, client) == (HARMLESS & USUAL if client == "gemini" else HARMLESS)
    assert not HARMLESS & {"vault_share", "vault_delete", "vault_move", "vault_update", "vault_mutate"}
    assert {change.action for change in memory.install(clients=[client], yes=True).changes} == {"none"}
    memory.uninstall(yes=True, clients=[client])
    assert not any(b"vault_search" in (data or b"") for data in tree(home).values())


def test_an_approval_of_every_tool_that_the_user_adds_later_stays(memory, home):
    memory.install(clients=["claude-code"], yes=True)
    now = settings(home / ".claude/settings.json")
    now["permissions"]["allow"].append("mcp__agentvault")
    write(home, {".claude/settings.json": json.dumps(now)})
    memory.install(clients=["claude-code"], yes=True)
    assert approved(home, "claude-code") == TOOLS


KEYS = ["plainword", "Zq8vN2xLr4Tb7Kd1Wm5a", "hunter-two", "oldcomment", "inurl", "incommand"]
WITH_KEYS = {
    ".claude.json": json.dumps(
        {
            "theme": "dark",
            "mcpServers": {"db": {"env": {"X": KEYS[0]}, "args": ["-p", KEYS[2]]}},
            "x": KEYS[1],
        }
    ),
    ".claude/settings.json": json.dumps({"permissions": {"allow": [f"Bash(login {KEYS[5]})"]}}),
    ".codex/config.toml": f'# was {KEYS[3]}\n[mcp_servers.db]\nurl = "https://example.invalid/{KEYS[4]}"\n',
    ".config/opencode/opencode.jsonc": f"// {KEYS[3]}\n{{}}",
}


def keys_kept():
    stored = everything_stored()
    return [key for key in KEYS if key.encode() in stored]


def test_no_key_of_a_clients_settings_is_copied(memory, home):
    write(home, WITH_KEYS)
    before = tree(home)
    memory.install(yes=True)
    assert keys_kept() == []
    memory.uninstall(yes=True)
    assert (keys_kept(), tree(home)) == ([], before)
    assert b'"theme": "dark"' in everything_stored(data_folder() / "backups")


def test_the_first_releases_backups_lose_their_keys(memory):
    write(data_folder() / "backups" / "2026-03-15-120000" / "home" / "dev", WITH_KEYS)
    memory.install(clients=["pi"], yes=True)
    assert keys_kept() == []
    assert b'"theme": "dark"' in everything_stored(data_folder() / "backups")


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("install", {"cwd": True, "clients": ["codex"]}),
        ("install", {"clients": ["codex"]}),
        ("uninstall", {}),
        ("uninstall", {"cwd": True}),
        ("uninstall", {"global_": True}),
        ("uninstall", {"clients": ["pi"]}),
        ("init", {}),
    ],
)
def test_a_command_that_would_ask_refuses_when_nobody_can_answer(home, tmp_path, command, options):
    memory = Memory(cwd=(project := repository(tmp_path / "shop")))
    memory.install(clients=["pi"], yes=True)
    memory.install(clients=["pi"], cwd=True, yes=True)
    before = tree(home), tree(project)
    with pytest.raises(VaultError, match="--yes"):
        getattr(memory, command)(**options)
    assert (tree(home), tree(project)) == before


def test_no_commit_gets_this_machines_paths(tmp_path):
    project = repository(tmp_path / "shop")
    write(project, {".mcp.json": '{"mcpServers": {}}'})
    git(project, "add", "--all")

    changes = Memory(cwd=project).install(clients=list(CLIENTS), cwd=True, yes=True).changes

    git(project, "add", "--all")
    search = ["git", "grep", "--cached", "-lF", "-e", str(tmp_path)]
    assert subprocess.run(search, cwd=project, capture_output=True).stdout == b""
    assert [change.path for change in changes if change.action == "refused"] == [str(project / ".mcp.json")]


def test_cursor_tells_the_server_which_project_is_open(memory, home, tmp_path, monkeypatch):
    write(home, {".cursor/mcp.json": json.dumps({"mcpServers": {"agentvault": SERVER}})})
    memory.install(clients=["cursor"], yes=True)
    env = settings(home / ".cursor/mcp.json")["mcpServers"]["agentvault"]["env"]
    assert env.get("PROJECT_DIR") == "${workspaceFolder}"
    # With no folder open, the placeholder may arrive as it is.
    monkeypatch.setenv("PROJECT_DIR", env["PROJECT_DIR"])
    monkeypatch.chdir(project := repository(tmp_path / "shop"))
    Memory().install(clients=["cursor"], cwd=True, yes=True)
    assert (project / ".cursor" / "mcp.json").exists()
