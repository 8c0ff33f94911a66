import json
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from agentvault import Memory, VaultError
from agentvault.core.machine import Machine
from agentvault.install.clients.registry import CLIENTS
from agentvault.install.jsonc import JsonDocument
from tests.making import Chat, configure, data_folder, repository, run, run_json, system_path

THEIRS = {
    ".claude.json": '{\n  "numStartups": 3,\n  "mcpServers": {}\n}',
    ".claude/settings.json": """\ufeff{\r
\t// Mine.\r
\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "PreCompact": []},\r
\t"permissions": {\r
\t\t"allow": ["Bash(ls)",], /* for now */\r
\t},\r
}\r
""",
    ".codex/config.toml": '# Mine.\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "other"  # why\n',
    ".config/opencode/opencode.jsonc": '{\n    "mcp": {\n        "other": {} // Mine.\n    }\n}\n',
    ".pi/agent/mcp.json": "{\n}\n",
    ".gemini/settings.json": '{"theme":"dark"}',
    ".cursor/hooks.json": '{"version": 1}',
    ".cursor/mcp.json": "",
    ".copilot/config.json": "{}",
    ".copilot/mcp-config.json": '{"mcpServers": {"other": {"command": "other", "tools": ["*"]}}}',
    ".qwen/settings.json": '{\n  // Mine.\n  "permissions": {"allow": ["mcp__agentvault"]}\n}\n',
    ".cline/data/settings/cline_mcp_settings.json": '{\n  "mcpServers": {}\n}',
    ".config/kilo/kilo.jsonc": '{\n  "model": "x" // Mine.\n}\n',
}
BY_PLATFORM = {
    "vscode": ("mcp.json", '{\n\t"servers": {}, // Mine.\n\t"inputs": []\n}'),
    "goose": (
        "config.yaml",
        "# Mine.\nextensions:\n  developer:\n    enabled: true  # why\nGOOSE_MODE: auto\n",
    ),
    "claude-desktop": ("claude_desktop_config.json", '{"preferences": {}}'),
}


@pytest.fixture(autouse=True)
def no_clients_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", system_path())


@pytest.fixture
def theirs(home):
    for name, text in THEIRS.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())
    (home / ".gemini" / "commands").mkdir()
    for client, (name, text) in BY_PLATFORM.items():
        (folder := CLIENTS[client].folder(Machine.current())).mkdir(parents=True)
        (folder / name).write_bytes(text.encode())
    return tree(home)


def tree(folder):
    paths = folder.rglob("*")
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in paths}


def settings(path):
    return JsonDocument(path.read_text(encoding="utf-8-sig")).value


def test_installing_twice_makes_one_entry_and_uninstalling_leaves_the_original(memory, home, theirs):
    first = memory.install(yes=True)
    assert {change.client for change in first.changes} == set(CLIENTS)
    assert (first.ok, Path(first.backups, *home.parts[1:], ".claude.json").read_bytes()) == (
        True,
        theirs[".claude.json"],
    )
    installed = tree(home)
    assert {change.action for change in memory.install(yes=True).changes} == {"none"}
    assert tree(home) == installed
    assert [len(groups) for groups in settings(home / ".claude/settings.json")["hooks"].values()][:2] == [
        2,
        1,
    ]
    assert all(b"Mine." in installed[name] for name, text in THEIRS.items() if "Mine." in text)
    assert set(tomllib.loads(installed[".codex/config.toml"].decode())["mcp_servers"]) == {
        "other",
        "agentvault",
    }
    memory.capture(title="Mine to keep")
    memory.uninstall(yes=True)
    assert tree(home) == theirs
    assert memory.status().notes == 1


def test_what_was_added_by_hand_outlasts_an_upgrade_and_the_uninstall(memory, home, theirs):
    memory.install(yes=True)
    path, mine = home / ".gemini/settings.json", {"type": "command", "command": "mine"}
    now = settings(path)
    now["hooks"]["AfterAgent"][0]["hooks"].append(mine)
    now["hooks"]["Gone"] = [{"hooks": [{"command": "'/old place/agentvault' hook gemini"}]}]
    now["mcpServers"]["agentvault"] |= {
        "command": "/old",
        "args": ["--vault", "/x", "serve"],
        "trust": False,
    }
    path.write_text(json.dumps(now), encoding="utf-8")
    with (home / ".codex/config.toml").open("a", encoding="utf-8", newline="\r\n") as file:
        file.write("\n# Later.\n[later]\na = 1\n")
    (plan := home / ".claude/commands/vault/plan.md").write_bytes(b"My own plan")
    assert "kept" in {change.action for change in memory.install(yes=True).changes}
    entry = settings(path)["mcpServers"]["agentvault"]
    assert (entry["args"][-3:], entry["trust"]) == (["--vault", "/x", "serve"], False)
    assert os.path.exists(entry["command"])
    assert "Gone" not in settings(path)["hooks"]
    memory.uninstall(yes=True)
    assert settings(path) == {"theme": "dark", "hooks": {"AfterAgent": [{"hooks": [mine]}]}}
    assert plan.read_bytes() == b"My own plan"
    config = (home / ".codex/config.toml").read_text(encoding="utf-8")
    assert config == THEIRS[".codex/config.toml"] + "\n# Later.\n[later]\na = 1\n"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        (".claude/settings.json", b'{"a": 1\n"b": 2}', "line 2"),
        (".claude/settings.json", '{"a": 1}'.encode("utf-16"), "not UTF-8"),
        (".claude/settings.json", b'{"hooks": []}', "`hooks`"),
        (".claude/settings.json", b"[" * 100_000, "nested"),
        (".codex/config.toml", b"model = ", "end of document"),
        (".codex/config.toml", b'mcp_servers = {a = {command = "a"}}', "inline table"),
    ],
    ids=["comma", "utf-16", "type", "deep", "toml", "inline"],
)
def test_a_file_that_cannot_be_edited_is_left_alone_with_a_snippet(home, theirs, name, data, cause):
    (home / name).write_bytes(data)
    done = run("install", "--global", code=1)
    assert (home / name).read_bytes() == data
    assert all(text in done.stdout for text in (f"Left alone: {home / name}", cause, "by hand"))
    assert "agentvault" in settings(home / ".claude.json")["mcpServers"]


@pytest.mark.skipif(os.name == "nt", reason="Links and modes")
def test_links_and_modes_stay(memory, home, tmp_path):
    (real := tmp_path / "dotfiles.json").write_bytes(b'{"a": 1}')
    real.chmod(0o664)
    (link := home / ".claude.json").symlink_to(real)
    memory.install(clients=["claude-code"], yes=True)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, list(settings(real))) == (
        True,
        0o664,
        ["a", "mcpServers"],
    )


def test_a_permission_that_was_taken_away_stays_away_and_a_switch_is_pointed_out(memory, home):
    memory.install(clients=["claude-code"], yes=True)
    path = home / ".claude/settings.json"
    path.write_text(
        json.dumps(settings(path) | {"permissions": {"allow": []}, "disableAllHooks": True}), "utf-8"
    )
    assert "disableAllHooks" in memory.install(yes=True).next_steps[0]
    assert settings(path)["permissions"] == {"allow": []}


def test_nothing_changes_without_consent(home, theirs):
    assert "would update" in run("install", "--dry-run").stdout
    assert "--yes" in run("install", code=2).stderr
    assert "claude-code" in run("install", "--client", "claude", code=2).stderr
    assert tree(home) == theirs


def test_a_project_install_stays_in_the_project(home, theirs, tmp_path):
    (below := repository(tmp_path / "shop") / "src").mkdir()
    before, memory = tree(below.parent), Memory(cwd=below)
    memory.install(cwd=True, yes=True)
    assert {".mcp.json", "opencode.json", ".codex", ".pi", ".gemini", ".cursor"} < tree(below.parent).keys()
    assert tree(home) == theirs
    memory.uninstall(yes=True)
    assert tree(below.parent) == before
    with pytest.raises(VaultError, match="home folder"):
        Memory().install(cwd=True)


def test_variables_move_the_settings(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    (home / "elsewhere").mkdir()
    Memory().install(yes=True)
    assert [path.name for path in home.iterdir()] == ["elsewhere"]
    server = settings(home / "elsewhere" / ".claude.json")["mcpServers"]["agentvault"]
    assert server["env"] == {"AGENTVAULT_HOME": str(data_folder())}


def test_init_installs_and_doctor_tries_it_and_names_each_fix(home, in_turn):
    configure('[search]\nmodel = ""')
    Chat("s").user("Hello there").assistant("Hello")
    assert "try /vault:plan" in run("init", "--yes").stdout
    (home / ".codex").mkdir()
    checks = {check["subject"]: check for check in run_json("doctor")["checks"]}
    assert {name for name, check in checks.items() if check["level"] == "ok"} == {
        *("claude-code history", "index", "model", "server", "claude-code")
    }
    assert checks["codex"]["fix"] == "agentvault install --client codex"
    path = home / ".claude.json"
    path.write_text(
        path.read_text(encoding="utf-8").replace('"command": "', '"command": "/gone'), encoding="utf-8"
    )
    [fault] = [check for check in Memory().doctor().checks if check.level == "fault"]
    assert fault.finding == "Missing or out of date: server."
    run(*shlex.split(fault.fix)[1:])
    assert "/gone" not in path.read_text(encoding="utf-8")


@pytest.mark.skipif(os.name == "nt", reason="A POSIX shell")
def test_installed_commands_work_through_a_shell_from_awkward_folders(tmp_path, in_turn):
    place = tmp_path / 'it\'s $HOME `x` "é東" & more'
    (home := place / "home").mkdir(parents=True)
    (place / "venv").symlink_to(sys.prefix)
    env = os.environ | {"HOME": str(home), "AGENTVAULT_HOME": str(place / "data")}
    python = [str(place / "venv" / "bin" / "python"), "-m", "agentvault"]
    for arguments in ("install --yes --client claude-code,codex", "capture --type constraint --title Tabs"):
        subprocess.run([*python, *arguments.split()], env=env, cwd=home, check=True, capture_output=True)
    [group] = settings(home / ".claude/settings.json")["hooks"]["SessionStart"]
    command = group["hooks"][0]["command"]
    assert shlex.split(command)[0].startswith(str(place))
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(home)}).encode()
    bare = {"HOME": str(home), "AGENTVAULT_NO_DAEMON": "1"}
    assert b"Tabs" in subprocess.run(command, shell=True, input=event, env=bare, capture_output=True).stdout
    subprocess.run([*python, "uninstall", "--yes"], env=env, cwd=home, check=True, capture_output=True)
    assert tree(home) == {}
