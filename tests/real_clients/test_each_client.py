"""Every client after `agentvault init --yes`. The tests of one client share two runs of it."""

import re

import pytest

from tests.real_clients.clients import CLIENTS, say, use
from tests.real_clients.harness import Machine, needs_clients

pytestmark = needs_clients

CONSTRAINT = "Never deploy the shop on a Friday"
NOTE, NOTE_BODY = "Tariff table", "The tariff for Norway is kept in the zebra spreadsheet."
CAPTURED = "Coupons are applied before tax"
REQUEST, PLANNED = "add gift wrapping", "Gift wrapping needs two phases."
PROMPT, FIXED = "Fix the cart total.", "The cart added a stray unit."
NOTICE = "Keyword search only"
PLAN_TEXT = "Cut the work into as few phases as it needs"


@pytest.fixture(scope="module", params=CLIENTS)
def client(request):
    return CLIENTS[request.param]


@pytest.fixture(scope="module")
def machine(client, tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp(type(client).__name__)).set_up(client)
    machine.vault("capture", "--type", "constraint", "--title", CONSTRAINT)
    machine.vault("capture", "--type", "reference", "--title", NOTE, "--body", NOTE_BODY)
    return machine


@pytest.fixture(scope="module")
def planning(client, machine):
    """A workflow that uses our tools, with no approval but what the installer gave."""
    prompt, options = client.workflow("plan", REQUEST)
    steps = [
        *([] if client.expands_workflows else use("skill", {"skill": "vault-plan"})),
        *client.tool("vault_search", query="tariff Norway"),
        *client.tool("vault_capture", title=CAPTURED, kind="insight"),
        *say(PLANNED),
    ]
    return machine.run(client, prompt, steps, options=options, when=REQUEST)


@pytest.fixture(scope="module")
def fixing(client, machine):
    """A plain prompt, with the client's own tools."""
    steps = [
        *client.shell("echo exit-$((40 + 2)) >&2; exit 3"),
        *client.edit("src/cart.py", "    return sum(prices) + 1", "    return sum(prices)"),
        *say(FIXED),
    ]
    return machine.run(client, PROMPT, steps, options=client.approval)


def test_a_tool_that_reads_answers_the_model(planning):
    assert NOTE_BODY not in planning.requests[0]
    assert NOTE_BODY in planning.requests[-1]


def test_a_tool_that_writes_needs_no_approval(client, machine, planning):
    assert (CAPTURED in machine.vault("search", "coupons", "--source", "notes")) == client.saves_unasked


def test_every_request_holds_the_briefing_once(planning, fixing):
    for run in (planning, fixing):
        assert {request.count(CONSTRAINT) for request in run.requests} == {1}


def test_a_workflow_expands_with_its_argument(client, planning):
    first = planning.requests[0 if client.expands_workflows else 1]
    assert first.count(PLAN_TEXT) == 1
    assert REQUEST in first
    assert "$ARGUMENTS" not in first
    assert "{{args}}" not in first


def test_a_workflow_is_stored_as_its_command_without_what_we_injected(client, machine, planning):
    stored = machine.history(client, PLANNED)
    # `opencode run` puts quotes around what it is given.
    assert re.findall(r"(?m)^#\d+ user: (.*)", stored.replace('"', "")) == [f"{client.command} {REQUEST}"]
    assert [text for text in (CONSTRAINT, PLAN_TEXT, NOTE_BODY) if text in stored] == []


def test_the_notices_in_our_replies_are_not_stored(client, machine, planning):
    assert NOTICE in planning.requests[-1]
    assert NOTICE not in machine.history(client, PLANNED)


def test_a_plain_turn_is_stored_without_the_briefing(client, machine, fixing):
    stored = machine.history(client, FIXED)
    assert PROMPT in stored
    assert CONSTRAINT not in stored


def test_commands_and_edits_still_work(machine, fixing):
    assert "exit-42" in fixing.requests[-1]
    assert "+ 1" not in (machine.project / "src/cart.py").read_text("utf-8")


def test_the_memory_skill_is_listed(fixing):
    assert "vault-memory" in fixing.requests[0]


def test_the_client_has_no_complaint_about_our_files(planning, fixing):
    lines = "\n".join(run.stdout + run.stderr for run in (planning, fixing)).splitlines()
    ours = [line for line in lines if re.search(r"(?i)vault|hook|skill|mcp|plugin|extension", line)]
    trouble = r"(?i)warn|error|fail|invalid|conflict|duplicate|overrid|ignor|skipp|issue|timed out"
    assert [line for line in ours if re.search(trouble, line)] == []
