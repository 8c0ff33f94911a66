"""What is particular to one client's files."""

from pathlib import Path

import pytest

from agentvault.core.machine import Machine
from agentvault.install.clients.base import Setup
from agentvault.install.clients.registry import CLIENTS, is_present
from agentvault.install.entries import Hooks, Value
from agentvault.install.installer import Installer
from agentvault.recall.briefing.build import ADVICE


@pytest.fixture
def change(home, tmp_path):
    """Installs into a client, or uninstalls, without the cost of an operation."""
    installer = Installer(backups=tmp_path / "backups")
    setup = Setup(
        Machine(home, {}, "linux"), ("/bin/agentvault",), None, None, ("vault_search",), ("vault_x",)
    )
    return lambda name, remove=False: installer.run(CLIENTS[name], setup, remove=remove)


@pytest.mark.parametrize(("first", "second"), [("copilot", "vscode"), ("vscode", "copilot")])
def test_copilot_and_vscode_share_one_copy_until_both_are_gone(home, change, first, second):
    change(first)
    assert not is_present(CLIENTS["copilot"], Machine(home))
    assert [each.parts for each in change(second) if each.action != "none"] == [["server"]]
    assert [each.parts for each in change(first, remove=True)] == [["server"]]
    assert (home / ".copilot/hooks/agentvault.json").exists()
    change(second, remove=True)
    assert list(home.iterdir()) == []


def test_our_settings_do_not_make_kilo_allow_every_command(home, change):
    marker, settings = (home / ".config/kilo" / name for name in (".bash-permission-migrated", "kilo.json"))
    change("kilo")
    assert marker.exists()
    change("kilo", remove=True)
    assert list(home.iterdir()) == []
    change("kilo")
    settings.write_text(settings.read_text("utf-8").replace("{", '{"model": "x",', 1), "utf-8")
    change("kilo", remove=True)
    assert marker.exists()


def test_clines_plugin_knows_the_briefing_by_its_words(home, change):
    change("cline")
    assert f'"{ADVICE.partition("; ")[2]}"' in (home / ".cline/plugins/agentvault.js").read_text("utf-8")


def test_a_client_without_project_settings_is_pointed_to_the_global_install(memory, home, tmp_path):
    (project := tmp_path / "shop").mkdir()
    report = type(memory)(cwd=project).install(clients=["goose", "claude-desktop"], cwd=True, yes=True)
    assert (report.changes, list(project.iterdir())) == ([], [])
    assert "Goose, Claude Desktop" in report.next_steps[0]


@pytest.mark.parametrize(
    ("name", "platform", "path"),
    [
        ("vscode", "linux", ".config/Code/User/mcp.json"),
        ("vscode", "darwin", "Library/Application Support/Code/User/mcp.json"),
        ("vscode", "win32", "AppData/Roaming/Code/User/mcp.json"),
        ("goose", "darwin", ".config/goose/config.yaml"),
        ("goose", "win32", "AppData/Roaming/Block/goose/config/config.yaml"),
        ("claude-desktop", "darwin", "Library/Application Support/Claude/claude_desktop_config.json"),
        ("claude-desktop", "win32", "AppData/Roaming/Claude/claude_desktop_config.json"),
    ],
)
def test_the_server_goes_into_the_platforms_file(home, name, platform, path):
    entries = CLIENTS[name].entries(Setup(Machine(home, {}, platform), ("agentvault",), None))
    assert [each.path for each in entries if isinstance(each, Value)] == [home / path]


def test_only_the_editors_and_packages_that_are_there_get_the_server(home):
    store = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"
    for folder in (store, "AppData/Roaming/Code - Insiders/User", "AppData/Roaming/Cursor/User"):
        (home / folder).mkdir(parents=True)
    setup = Setup(Machine(home, {}, "win32"), ("agentvault",), None)
    folders = [
        each.path.parent for name in ("vscode", "claude-desktop") for each in CLIENTS[name].entries(setup)
    ]
    assert folders == [home / "AppData/Roaming/Code - Insiders/User", home / store]


@pytest.mark.parametrize(
    ("name", "start"),
    [("qwen", "& 'C:/A B/agentvault.exe'"), ("vscode", "& 'C:/A B/agentvault.exe'"), ("goose", "'C:/A B/")],
)
def test_on_windows_a_hook_is_quoted_for_the_clients_shell(name, start):
    setup = Setup(Machine(Path("home"), {}, "win32"), ("C:\\A B\\agentvault.exe",), None)
    entries = (*CLIENTS[name].entries(setup), *CLIENTS[name].shared_entries(setup))
    [hooks] = [each for each in entries if isinstance(each, Hooks)]
    handler = hooks.wanted["Stop"].get("hooks", [hooks.wanted["Stop"]])[0]
    assert handler["command"].startswith(start)
    assert hooks.is_ours(handler["command"])
    assert (handler.get("shell") == "powershell") == (name == "qwen")
