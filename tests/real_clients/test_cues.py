import re

import pytest

from tests.real_clients.clients import CLIENTS, WITH_CUES, say
from tests.real_clients.harness import Machine, needs_clients

pytestmark = needs_clients

CHECK = "sh check.sh"
SCRIPT = (
    '[ -e ledger_ready ] || { echo "Error: port $$ needs ledger_ready, which is missing" >&2; exit 1; }\n'
)
RULE = "Amounts in src/cart.py stay in whole cents"


@pytest.mark.parametrize("name", WITH_CUES)
def test_a_fix_made_in_claude_code_and_a_rule_come_as_cues(name, tmp_path):
    client, claude = CLIENTS[name], CLIENTS["claude-code"]
    machine = Machine(tmp_path).set_up(*dict.fromkeys([claude, client]))
    (machine.project / "check.sh").write_bytes(SCRIPT.encode())
    fixing = [
        *claude.shell(CHECK),
        *claude.shell("touch ledger_ready"),
        *claude.shell(CHECK),
        *say("It passes."),
    ]
    machine.run(claude, "Make the check pass.", fixing)
    (machine.project / "ledger_ready").unlink()
    machine.vault("capture", "--type", "decision", "--title", RULE)
    edit = client.edit("src/cart.py", "    return sum(prices) + 1", "    return sum(prices)")
    steps = [*client.shell(CHECK), *client.shell(CHECK), *edit, *say("Done.")]
    last = machine.run(client, "Fix the cart total.", steps, options=client.approval).requests[-1]
    assert (last.count("Ran: touch ledger_ready"), last.count("Notes on cart.py")) == (1, 1)
    assert "fixed before" not in machine.history(client, "Fix the cart total")


SETTLING = [
    ("Make the webhook handler retry.", "The webhook handler now retries ten times."),
    (
        "No, never that many. A webhook gets three retries.",
        "Understood. A webhook handler retries three times.",
    ),
]


@pytest.mark.parametrize("name", WITH_CUES)
def test_what_claude_code_settled_reaches_the_model_with_its_ref(name, tmp_path):
    client, claude = CLIENTS[name], CLIENTS["claude-code"]
    machine = Machine(tmp_path).set_up(*dict.fromkeys([claude, client]))
    for (prompt, reply), options in zip(SETTLING, ([], ["--continue"]), strict=True):
        machine.run(claude, prompt, say(reply), options=options)
    machine.vault("sync")
    last = machine.run(client, "Add a refund webhook handler that retries.", say("Done.")).requests[-1]
    [cue] = re.findall(
        r"An earlier conversation settled this \(\w{10}#\d+ \| claude-code.{0,300}", last, re.S
    )
    assert all(text in cue for text in SETTLING[1])
