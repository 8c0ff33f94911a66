"""The Claude Code plugin and the Gemini CLI extension, installed from a copy of the repository's files."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.real_clients.clients import CLIENTS, say, use
from tests.real_clients.harness import Machine, needs_clients

pytestmark = needs_clients

ROOT = Path(__file__).parents[2]
CLAUDE, GEMINI = CLIENTS["claude-code"], CLIENTS["gemini"]
CONSTRAINT = "Never deploy the shop on a Friday"
NOTE = "The tariff for Norway is kept in the zebra spreadsheet."
PLAN_TEXT = "Cut the work into as few phases as it needs"
INSTRUCTIONS = "past sessions of every coding agent, and notes. Call"
ORDERS = ("plugin", "plugin, install", "install, plugin")


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    for name in (".claude-plugin", "plugins"):
        shutil.copytree(ROOT / name, machine.home / "clone" / name)
    return machine


def add_plugin(machine, client):
    if client is GEMINI:
        path = "/home/dev/clone/plugins/gemini"
        return machine.command(GEMINI, "extensions", "install", path, "--consent", check=False)
    machine.command(CLAUDE, "plugin", "marketplace", "add", "/home/dev/clone")
    return machine.command(CLAUDE, "plugin", "install", "vault@agentvault")


def set_up(machine, client, order):
    """Gives the outcome of adding the plugin."""
    machine.vault("ingest", "--source", client.source)
    machine.vault("capture", "--type", "constraint", "--title", CONSTRAINT)
    machine.vault("capture", "--type", "reference", "--title", "Tariff table", "--body", NOTE)
    for step in order.split(", "):
        if step == "plugin":
            added = add_plugin(machine, client)
        else:
            machine.vault("install", "--client", client.source, "--yes")
    return added


def check_all_came_once(machine, client, run):
    last = run.requests[-1]
    assert [last.count(text) for text in (CONSTRAINT, PLAN_TEXT, INSTRUCTIONS)] == [1, 1, 1]
    assert NOTE in last
    stored = machine.history(client, "It needs two phases")
    assert "/vault:plan add gift wrapping" in stored
    assert [text for text in (CONSTRAINT, PLAN_TEXT, NOTE) if text in stored] == []


@pytest.mark.parametrize("order", ORDERS)
def test_claude_code_gets_everything_once(machine, order):
    set_up(machine, CLAUDE, order)
    server = "mcp__plugin_vault_agentvault" if order == "plugin" else "mcp__agentvault"
    tool = f"{server}__vault_search"
    steps = [*use("ToolSearch", {"query": f"select:{tool}"}), *use(tool, {"query": "tariff Norway"})]
    run = machine.run(
        CLAUDE,
        "/vault:plan add gift wrapping",
        [*steps, *say("It needs two phases.")],
        options=("--allowedTools", tool, "--verbose", "--output-format", "stream-json"),
        when="add gift wrapping",
        env=machine.program_on_path(),
    )
    check_all_came_once(machine, CLAUDE, run)
    start = next(row for row in map(json.loads, run.stdout.splitlines()) if row.get("subtype") == "init")
    assert set(re.findall(r"mcp__\w+vault_search", run.requests[-1])) == {tool}
    assert start["slash_commands"].count("vault:plan") == 1
    assert [run.requests[0].count(name) for name in ("- vault:plan", "vault-memory:")] == [
        1,
        order != "plugin",
    ]
    assert {each["status"] for each in start["mcp_servers"]} <= {"connected", "pending"}


@pytest.mark.parametrize("order", ORDERS)
def test_gemini_gets_everything_once(machine, order):
    added = set_up(machine, GEMINI, order)
    assert ("already installed" in added.stdout + added.stderr) == (order == "install, plugin")
    steps = [*GEMINI.tool("vault_search", query="tariff Norway"), *say("It needs two phases.")]
    prompt, request = "/vault:plan add gift wrapping", "add gift wrapping"
    env = machine.program_on_path()
    run = machine.run(GEMINI, prompt, steps, options=GEMINI.approval, when=request, env=env)
    check_all_came_once(machine, GEMINI, run)
    assert [run.requests[0].count(name) for name in ("<name>vault-memory", "vault_search\n")] == [1, 1]
    assert not re.search(r"(?i)conflict|mcp", run.stderr)


@pytest.mark.parametrize("client", [CLAUDE, GEMINI], ids=["claude-code", "gemini"])
def test_the_client_works_without_the_program(machine, client):
    assert add_plugin(machine, client).returncode == 0
    steps = [*client.shell("echo exit-$((40 + 2))"), *say("All done.")]
    run = machine.run(client, "Do the sum.", steps, options=client.approval)
    assert "exit-42" in run.requests[-1]
    assert "All done." in run.stdout
    assert "agentvault: " not in run.requests[-1]
    assert "hook" not in run.stderr.lower()


def test_claude_code_finds_the_files_valid(machine):
    for path in ("/home/dev/clone", "/home/dev/clone/plugins/claude-code"):
        assert machine.command(CLAUDE, "plugin", "validate", path).stdout.endswith("Validation passed\n")
