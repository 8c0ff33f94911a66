import json
import re

import pytest

from tests.real_clients.clients import CLIENTS, WITH_CUES, say
from tests.real_clients.harness import Machine, needs_clients

pytestmark = needs_clients

GENERAL = "Answer in whole sentences."
STATED = "Keep amounts in whole cents."
BY_PROMPT = "Describe each refund in NEWS."
BY_COMMAND = "Leave the ledger file uncommitted."
BY_FILE = "Functions under src have docstrings."
RULES = {
    GENERAL: {},
    STATED: {},
    BY_PROMPT: {"words": ["refund"]},
    BY_COMMAND: {"commands": ["git status"]},
    BY_FILE: {"files": ["src/*.py"]},
}


def learn(machine):
    """Two sessions say each rule, and a reply to the packet quotes both."""
    said = " ".join(RULES)
    for opening in ("First of all.", "Once more."):
        machine.run(CLIENTS["claude-code"], f"{opening} {said}", say("Noted."))
    [batch] = json.loads(machine.vault("learn", "--packet", "--json"))["batches"]
    sessions = [each["ref"] for each in json.loads(machine.vault("sessions", "--json"))["sessions"]]
    rules = [
        {
            "rule": text,
            "scope": "shop",
            "general": not triggers,
            "triggers": triggers,
            "quotes": [{"ref": f"{session}#0", "text": text} for session in sessions],
        }
        for text, triggers in RULES.items()
    ]
    reply = {"agentvault_batch": re.search(r'"agentvault_batch": "(\w+)"', batch)[1], "rules": rules}
    (machine.home / "reply.json").write_text(json.dumps(reply), "utf-8")
    machine.vault("learn", "--answer", "/home/dev/reply.json")


def times_told(request):
    """Only a rule's own line counts, not a quote of the sessions that said it."""
    return [request.count(f"{text}  2 sessions") for text in RULES]


@pytest.mark.parametrize("name", WITH_CUES)
def test_learned_rules_come_in_the_briefing_and_by_trigger(name, tmp_path):
    client, claude = CLIENTS[name], CLIENTS["claude-code"]
    machine = Machine(tmp_path).set_up(*dict.fromkeys([claude, client]))
    learn(machine)
    (machine.project / "AGENTS.md").write_text(f"- {STATED}\n", "utf-8")
    edit = client.edit("src/cart.py", "    return sum(prices) + 1", "    return sum(prices)")
    steps = [*client.shell("git status"), *client.shell("git status"), *edit, *say("Done.")]

    requests = machine.run(client, "Fix the refund total.", steps, options=client.approval).requests

    # Gemini CLI does not read AGENTS.md, and gets the briefing and the first prompt's cues together.
    stated, by_prompt = (1, 1) if name == "gemini" else (0, 2)
    if name == "copilot" and times_told(requests[0])[2] == 1:  # It runs both hooks at the same time.
        by_prompt = 1
    assert times_told(requests[0]) == [1, stated, by_prompt, 1, 1]
    assert times_told(requests[-1]) == [1, stated, by_prompt, 2, 2]
    if len(edit) > 1:  # The client reads a file first, so the model has the cue when it writes the edit.
        assert times_told(requests[-2])[-1] == 2


def test_a_subagent_is_told_the_general_rules(tmp_path):
    claude = CLIENTS["claude-code"]
    machine = Machine(tmp_path).set_up(claude)
    learn(machine)
    steps = [*claude.subagent("Count the files."), *say("Done.")]
    run = machine.run(claude, "Ask for help.", steps, turns={"Count the files.": say("Three.")})
    _, to_subagent, _ = run.requests
    assert ("Count the files." in to_subagent, times_told(to_subagent)[0]) == (True, 1)
