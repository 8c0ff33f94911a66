"""The arguments that `resume` prints bring a session back. The rig has no terminal, so it adds a prompt."""

import json

import pytest

from tests.real_clients.clients import CLIENTS, say
from tests.real_clients.harness import PROJECT, Machine, needs_clients

pytestmark = needs_clients

FIRST, ANSWER = "Which bird is on the logo?", "It is a purple heron."


def started(tmp_path, client):
    machine = Machine(tmp_path)
    machine.run(client, FIRST, say(ANSWER))
    machine.vault("ingest")
    return machine


# Cline opens a session only in a terminal.
@pytest.mark.parametrize("name", [name for name in CLIENTS if name != "cline"])
def test_the_client_opens_its_own_session(tmp_path, name):
    client = CLIENTS[name]
    machine = started(tmp_path, client)
    plan = json.loads(machine.vault("resume", "--print", "--json"))
    assert (plan["handoff"], plan["cwd"], plan["command"][0]) == (False, PROJECT, client.program)
    options = [word for word in plan["command"][1:] if word != "session"]  # Goose's `run` takes its place.
    [request] = machine.run(client, "And its colour again?", say("Purple."), options=options).requests
    assert ANSWER in request


@pytest.mark.parametrize("name", ["codex", "gemini", "opencode-1", "pi"])
def test_another_client_gets_the_handoff_and_its_words_are_not_stored_as_the_persons(tmp_path, name):
    client = CLIENTS[name]
    machine = started(tmp_path, CLIENTS["claude-code"])
    plan = json.loads(machine.vault("resume", "--in", client.source, "--print", "--json"))
    [request] = machine.run(client, plan["command"][-1], say("Taking over the logo."), when=FIRST).requests
    assert ANSWER in request
    stored = machine.history(client, "Taking over the logo")
    assert "/vault:handoff" in stored
    assert FIRST not in stored
