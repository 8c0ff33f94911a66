import json
import shutil
from pathlib import Path

from agentvault.adapters.records import Edit
from agentvault.adapters.sources.droid import DroidAdapter
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.transcripts import read, write
from tests.samples import unpack_outside

WRITTEN = Path(__file__).parents[1] / "data" / "droid"  # By Droid 0.225.2, with its own prompts left out.
MAIN = "fa4f6009-b510-4c14-b1df-e036d6d76dc8"
HEADER = {"type": "session_start", "id": "s", "cwd": "/shop"}


def message(name, role, *content, **fields):
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    body = {"role": role, "content": blocks, **fields}
    return {"type": "message", "id": name, "timestamp": "2026-01-01T00:00:00Z", "message": body}


def tokens(reading):
    return {usage.key: usage.tokens for batch in reading.batches for usage in batch.usage}


def test_the_variable_moves_the_history(home):
    machine = Machine(home, {"FACTORY_HOME_OVERRIDE": "~/other"})
    assert DroidAdapter().roots(machine) == [home / "other" / ".factory" / "sessions"]


def test_a_real_session_with_its_subagent_and_its_fork():
    got = Collected(DroidAdapter()).read(WRITTEN)
    kinds = {session.kind: session for session in got.sessions.values()}
    main, fork, subagent = kinds["main"], kinds["fork"], kinds["subagent"]
    assert (main.id, fork.parent, subagent.parent, got.problems) == (MAIN, MAIN, MAIN, [])
    assert (main.title, main.scripted, main.cwd) == ("", True, "/home/dev/work/shop")
    assert got.said(MAIN) == [
        ("user", "The total is off by one. Fix it."),
        ("assistant", "I will look."),
        ("assistant", "The total no longer adds one."),
    ]
    assert [call.command for call in got.calls(MAIN) if call.command] == [
        "cat missing.py",
        "git status --short",
    ]
    assert [failed for _, failed in got.results(MAIN)] == [True, False, False, False, False, False]
    assert [edit for call in got.calls(MAIN) for edit in call.edits] == [
        Edit("/home/dev/work/shop/cart.py", "sum(prices) + 1", "sum(prices)"),
        Edit("/home/dev/work/shop/NOTES.md", "", "Prices are in cents.\n"),
    ]
    assert got.said(subagent.id)[0] == ("other_agent", "List the callers of total.")
    assert subagent.title == "Worker: Check callers"
    own = [record.text for key, record in got.records[fork.id].items() if key not in got.records[MAIN]]
    assert own == ["Try Decimal instead.", "Decimal is slower."]
    assert fork.created > subagent.created > main.created
    assert tokens(read(DroidAdapter(), WRITTEN)) == {MAIN: 840, subagent.id: 120, fork.id: 120}


def test_counts_that_are_written_after_the_last_row_are_read(home):
    folder = shutil.copytree(WRITTEN, home / "sessions")
    before = {source.stamp for source in DroidAdapter().discover(folder)}
    reading = read(DroidAdapter(), folder)
    (folder / f"{MAIN}.settings.json").write_text('{"tokenUsage": {"inputTokens": 900}}', encoding="utf-8")
    assert {source.stamp for source in DroidAdapter().discover(folder)} != before
    assert tokens(reading.catch_up(folder))[MAIN] == 900


def test_a_session_that_continues_a_compacted_one_counts_only_its_own_tokens(home):
    summary = {
        "type": "compaction_state",
        "id": "c",
        "timestamp": "2026-01-01T00:00:00Z",
        "summaryText": "So far",
    }
    write(home / "s.jsonl", HEADER | {"parent": "old"}, summary, message("1", "user", "Go on"))
    write(home / "old.settings.json", {"tokenUsage": {"inputTokens": 700}})
    write(home / "s.settings.json", {"tokenUsage": {"inputTokens": 750}})
    reading = read(DroidAdapter(), home)
    assert (reading.said, tokens(reading)) == ([("summary", "So far"), ("user", "Go on")], {"s": 50})


def test_only_the_persons_words_are_theirs(home):
    shell = {"type": "bash_result", "command": "make", "stdout": "", "stderr": "No rule", "exitCode": 2}
    answers = "1. [question] Which unit?\n[answer] Cents\n\n2. [question] Round?\n[answer] Half up"
    write(
        home / "s.jsonl",
        HEADER,
        message(
            "1",
            "user",
            "<system-reminder>\nBe brief.\n</system-reminder>\n\nFix @a.py",
            "Contents of /a.py (lines 1–2 of 2):\nx",
        ),
        message("2", "user", "Request cancelled by user"),
        message("3", "user", "A notice", visibility="user_only"),
        message("4", "user", "Nightly review", userMessageSource="automation"),
        message("5", "user", json.dumps(shell, separators=(",", ":"))),
        message("6", "assistant", {"type": "tool_use", "id": "q", "name": "AskUser", "input": {}}),
        message("7", "user", {"type": "tool_result", "tool_use_id": "q", "content": answers}),
        message(
            "8",
            "assistant",
            {"type": "tool_use", "id": "p", "name": "ExitSpecMode", "input": {"plan": "Use cents."}},
        ),
    )
    got = Collected(DroidAdapter()).read(home)
    assert got.said("s")[:2] == [("user", "Fix @a.py"), ("client", "Nightly review")]
    assert got.parts("s") == [
        ("user", "answer", "Which unit?", "Cents"),
        ("user", "answer", "Round?", "Half up"),
        ("assistant", "plan", "", "Use cents."),
    ]
    assert (got.calls("s")[0].command, got.calls("s")[0].by_user) == ("make", True)
    assert got.results("s")[0] == ("No rule", True)


def test_a_recording_of_an_older_version(tmp_path):
    reading = read(DroidAdapter(), unpack_outside("more-samples", tmp_path) / "git-ai" / "droid")
    assert [role for role, _ in reading.said] == ["user", "assistant"]
    assert "\n" not in reading.said[0][1]
    assert [len(call.edits) for call in reading.calls if call.edits] == [1]
    assert (list(tokens(reading).values()), reading.problems) == ([50689], [])
