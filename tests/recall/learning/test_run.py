"""The loop, with a program in the place of a client. `tests/real_clients` runs the real ones."""

import json
import time
from pathlib import Path

import pytest

from agentvault.core.context import Context, Reporter
from agentvault.core.errors import Busy, InvalidInput, NotFound, VaultError
from agentvault.core.machine import Machine
from agentvault.operations.history.sync import sync
from agentvault.operations.recall.learn import learn
from agentvault.operations.setup.init import init
from agentvault.recall.learning import packet
from agentvault.recall.learning.daily import check_daily
from agentvault.recall.learning.progress import changing_progress
from agentvault.recall.learning.run import only_run
from tests.making import Chat, data_folder, write_program
from tests.recall.learning.modelling import PNPM, batches, two_sessions
from tests.recall.learning.test_packet import wordy_sessions
from tests.recall.rules.teaching import states

STAND_IN = r"""
import json, os, re, sys
prompt = sys.stdin.buffer.read().decode()
with open(os.path.expanduser("~/asked.jsonl"), "a+") as log:
    print(json.dumps({"arguments": sys.argv[1:], "prompt": prompt, "cwd": os.getcwd()}), file=log)
    log.seek(0)
    if os.environ.get("FAILS_AT") == str(len(log.readlines())):
        sys.exit("Usage limit reached")
refs = re.findall(r"## Session (\w+)", prompt)
quotes = [{"ref": ref, "text": "use pnpm"} for ref in refs]
print(json.dumps({"rules": [{"rule": "Use pnpm, never npm.", "quotes": quotes}]}))
"""


class Person(Reporter):
    def __init__(self, agrees_to=None):
        self.agrees_to, self.told = agrees_to, []

    def warn(self, message):
        self.told.append(message)

    def confirm(self, question, default=False):
        self.told.append(question)
        return default or bool(self.agrees_to and self.agrees_to in question)

    @property
    def ctx(self):
        return Context(Machine.current(), Path.cwd(), data_folder(), reporter=self)


@pytest.fixture
def asked(programs, home):
    """Puts a `claude` on the PATH, and gives a function that lists what it was asked."""
    write_program(programs / "claude", STAND_IN)
    (home / "asked.jsonl").touch()
    return lambda: list(map(json.loads, (home / "asked.jsonl").read_text("utf-8").splitlines()))


def test_nothing_is_sent_until_the_person_has_been_told_and_agrees(memory, asked):
    two_sessions(memory)
    Chat("c").user("Read @~/.ssh/config first")
    with pytest.raises(InvalidInput, match="agree with --yes"):
        memory.learn()
    learn.call((person := Person()).ctx, {})
    assert asked() == []
    for fact in ("00 tokens", "Claude Code", "3 sessions", "Projects: shop"):
        assert fact in person.told[0]
    with only_run(person.ctx), pytest.raises(Busy):
        memory.learn(yes=True)
    learn.call(Person("Go ahead?").ctx, {})
    [call] = asked()
    assert "--no-session-persistence" in call["arguments"]
    assert call["arguments"][call["arguments"].index("--tools") + 1] == ""
    assert "~/.ssh/config" in call["prompt"]
    assert "@" not in call["prompt"]
    assert states() == {PNPM: "learned"}
    Chat("saved-anyway", cwd=call["cwd"]).user(call["prompt"]).assistant("Here are the rules.")
    assert memory.learn(yes=True).rules == []
    assert (len(asked()), memory.status().sessions) == (1, 3)


def test_a_run_that_fails_carries_on_from_the_batch_at_which_it_stopped(memory, asked, monkeypatch):
    monkeypatch.setattr(packet, "BATCH_TOKENS", 4000)
    monkeypatch.setenv("FAILS_AT", "2")
    wordy_sessions(2, 25)
    memory.ingest()
    with pytest.raises(VaultError, match="Claude Code gave no answer: Usage limit reached"):
        learn.call(Person().ctx, {"yes": True})
    assert states() == {PNPM: "waiting"}
    assert f"(waiting; shop) {PNPM}" in asked()[1]["prompt"]
    learn.call(Person().ctx, {"yes": True})
    assert [call["prompt"].count("Task 1.0:") for call in asked()] == [0, 1, 1]
    assert (states(), batches(memory)) == ({PNPM: "learned"}, [])


def test_without_a_client_whose_tools_can_be_turned_off_it_names_the_other_ways(memory):
    two_sessions(memory)
    with pytest.raises(NotFound, match="--packet and --answer"):
        memory.learn(yes=True)
    with pytest.raises(InvalidInput, match="cannot use 'cursor'"):
        memory.learn(client="cursor", yes=True)


def test_daily_runs_are_off_until_the_person_says_yes_to_that_very_question(memory, asked, monkeypatch):
    two_sessions(memory)
    memory.init(yes=True)
    init.call((person := Person()).ctx, {})
    assert "20,000 tokens a day" in person.told[-1]
    memory.sync()
    assert asked() == []
    init.call(Person("Learn rules").ctx, {})
    monkeypatch.setenv("PATH", "")  # As in a scheduler.
    sync.call(Person().ctx, {})
    assert states() == {PNPM: "learned"}
    assert memory.learn(daily=0).daily_tokens == 0


def test_a_daily_run_keeps_to_its_cap_even_when_it_fails(memory, asked, monkeypatch):
    monkeypatch.setenv("FAILS_AT", "1")
    wordy_sessions(3, 25)
    memory.ingest()
    memory.learn(daily=4000, yes=True)
    ctx = Person().ctx
    for _ in range(2):
        sync.call(ctx, {})
    [call] = asked()
    assert packet.count_tokens(call["prompt"]) <= 4000
    assert "Usage limit reached" in check_daily(ctx)[0].finding
    with changing_progress(ctx.data) as progress:
        progress.last_regular_run = time.time() - 86_400
    sync.call(ctx, {})
    assert (len(asked()), check_daily(ctx)[0].level) == (2, "ok")
