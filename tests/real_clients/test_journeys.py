"""What takes two clients, or only one of them can do."""

import pytest

from tests.real_clients.clients import CLIENTS, say
from tests.real_clients.harness import Machine, needs_clients

pytestmark = needs_clients

CLAUDE, CODEX = CLIENTS["claude-code"], CLIENTS["codex"]
CONSTRAINT = "Never deploy the shop on a Friday"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine")


def constrain(machine, title=CONSTRAINT):
    machine.vault("capture", "--type", "constraint", "--title", title)


def test_a_decision_spoken_in_claude_code_is_in_the_briefing_of_codex(machine):
    machine.set_up(CLAUDE, CODEX)
    decision = "We decided to keep prices in integer cents, because floats lose pennies."
    machine.run(CLAUDE, "How should we store prices?", say(decision))
    run = machine.run(CODEX, "Add a discount.", say("Added."))
    assert "keep prices in integer cents" in run.requests[0]


def test_codex_has_our_tools_in_its_first_request_although_no_daemon_was_running(machine):
    run = machine.set_up().run(CODEX, "Add a discount.", say("Added."))
    assert "mcp__agentvault" in run.requests[0]


def test_doctor_asks_for_the_trust_of_codex_until_it_is_granted(machine):
    machine.set_up()
    assert "trust the hooks" in machine.vault("doctor", check=False)
    machine.trust_codex_hooks()
    assert "trust the hooks" not in machine.vault("doctor")


def test_a_subagent_of_claude_code_is_briefed(machine):
    constrain(machine.set_up())
    steps, task = CLAUDE.subagent("Count the carts.") + say("Done."), {"Count the carts.": say("Three.")}
    run = machine.run(CLAUDE, "Get some help.", steps, turns=task)
    (subagent,) = [request for request in run.requests if "Get some help." not in request]
    assert subagent.count(CONSTRAINT) == 1


def test_claude_code_is_briefed_again_after_compacting(machine):
    constrain(machine.set_up())
    turns = {"Look at the cart.": say("It has one function."), "/compact": [], "Go on.": say("Done.")}
    before, after = machine.talk_to_claude(turns)
    assert "continued from a previous conversation" in after
    assert before.count(CONSTRAINT) == after.count(CONSTRAINT) == 1


def test_an_installation_for_one_project_works_in_claude_code(machine):
    machine.vault("install", "--cwd", "--client", "claude-code", "--yes")
    constrain(machine)
    steps = CLAUDE.tool("vault_capture", title="Coupons are applied before tax") + say("Done.")
    run = machine.run(CLAUDE, "/vault:plan add gift wrapping", steps, when="add gift wrapping")
    assert run.requests[0].count(CONSTRAINT) == 1
    assert "Cut the work into as few phases as it needs" in run.requests[0]
    assert "vault-memory" in run.requests[0]
    assert "before tax" in machine.vault("search", "coupons", "--source", "notes")
    assert not (machine.home / ".claude/settings.json").exists()
