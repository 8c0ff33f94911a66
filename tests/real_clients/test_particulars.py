"""What only some clients do: read another's files, share a server between projects, or migrate settings."""

import json

import pytest

from tests.real_clients.clients import CLIENTS, say
from tests.real_clients.harness import Machine, needs_clients

pytestmark = needs_clients

CONSTRAINT = "Never deploy the shop on a Friday"


def with_constraint(folder):
    machine = Machine(folder)
    machine.vault("capture", "--type", "constraint", "--title", CONSTRAINT)
    return machine


@pytest.mark.parametrize("others", [(), ("claude-code", "vscode")], ids=["alone", "with-others"])
def test_copilot_gets_a_projects_installation_once(tmp_path, others):
    machine, copilot = with_constraint(tmp_path), CLIENTS["copilot"]
    machine.vault("install", "--cwd", "--yes", "--client", ",".join(["copilot", *others]))
    (machine.home / ".copilot").mkdir(exist_ok=True)
    trust = json.dumps({"trustedFolders": ["/home/dev/work/shop"]})
    (machine.home / ".copilot/config.json").write_text(trust, "utf-8")
    [request] = machine.run(copilot, "Say hello.", say("Hello.")).requests
    texts = (CONSTRAINT, "\nagentvault-vault_search\n", "<name>vault-memory<", "<name>vault-plan<")
    assert [request.count(text) for text in texts] == [1, 1, 1, 1]


@pytest.mark.parametrize("name", ["copilot", "qwen"])
def test_a_resumed_session_holds_the_briefing_once(tmp_path, name):
    machine, client = with_constraint(tmp_path), CLIENTS[name]
    machine.vault("install", "--yes", "--client", name)
    machine.run(client, "Say hello.", say("Hello there."))
    [request] = machine.run(client, "Say goodbye.", say("Goodbye."), options=["--continue"]).requests
    assert ("Hello there." in request, request.count(CONSTRAINT)) == (True, 1)


def test_clines_calls_are_for_its_own_project_wherever_the_server_started(tmp_path):
    machine, cline = with_constraint(tmp_path), CLIENTS["cline"]
    machine.vault("install", "--yes", "--client", "cline")
    path = machine.home / ".cline/data/settings/cline_mcp_settings.json"
    settings = json.loads(path.read_text("utf-8"))
    (machine.home / "other").mkdir()
    settings["mcpServers"]["agentvault"]["cwd"] = "/home/dev/other"  # As if the hub had started there.
    path.write_text(json.dumps(settings), "utf-8")
    last = machine.run(cline, "Look it up.", [*cline.tool("vault_get_context"), *say("Done.")]).requests[-1]
    assert last.count("The memory of shop") == 2


def test_kilo_does_not_take_our_settings_for_an_upgrade(tmp_path):
    machine = Machine(tmp_path)
    machine.vault("install", "--yes", "--client", "kilo")
    machine.run(CLIENTS["kilo"], "Say hello.", say("Hello."))
    assert not any(
        '"bash"' in path.read_text("utf-8") for path in machine.home.glob(".config/kilo/kilo.json*")
    )
