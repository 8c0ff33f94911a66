import uuid

import pytest

from agentvault.adapters.sources.qwen.adapter import QwenAdapter
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.recordings import DATA, DECIMAL, FIXED, PROMPT, assert_fixed_the_cart, own_words, tokens
from tests.adapters.transcripts import read, read_line_by_line, write

ADAPTER = QwenAdapter()
WRITTEN = DATA / "qwen"  # By 0.24.4 and 0.1.4, with their telemetry left out.
MAIN, FORK = "a5f9e102-3c85-4a66-bd70-dcb0ee7ec752", "89973b21-e4d7-4678-9312-f9704a2d3a38"
TYPED = "ee20e9a3-dc6c-4fdd-92e3-fa55c79f70f1"  # In the terminal, with hooks.


def row(kind, text="", **fields):
    names = {"uuid": str(uuid.uuid4()), "sessionId": "s", "cwd": "/shop"}
    return names | {"type": kind, "message": {"parts": [{"text": text}]}} | fields


@pytest.fixture(scope="module")
def got():
    return Collected(ADAPTER).read(WRITTEN)


def test_variables_and_the_setting_move_the_history(home):
    write(home / "qwen/settings.json", {"advanced": {"runtimeOutputDir": "~/set"}})
    assert home / "set/projects" in ADAPTER.roots(Machine(home, {"QWEN_HOME": "~/qwen"}))
    assert home / "run/projects" in ADAPTER.roots(Machine(home, {"QWEN_RUNTIME_DIR": "~/run"}))


def test_a_real_session_with_its_fork_and_its_subagent(got):
    assert_fixed_the_cart(got, MAIN)
    assert got.sessions[MAIN].branches == ("main",)
    assert (got.sessions[FORK].kind, got.sessions[FORK].parent) == ("fork", MAIN)
    assert own_words(got, FORK, MAIN) == DECIMAL
    (subagent,) = (session for session in got.sessions.values() if session.kind == "subagent")
    assert (subagent.parent, subagent.title) == (MAIN, "Callers")
    chats = [WRITTEN / "chats" / f"{name}.jsonl" for name in (MAIN, FORK)]
    assert tokens(ADAPTER, *chats, WRITTEN / "subagents") == 9 * 120


def test_only_what_was_typed_is_the_persons(got):
    said = [text for role, text in got.said(TYPED) if role == "user"]
    assert said[:3] == ["Fix the rounding in @src/cart.py please.", "Cents", "/ship staging"]
    assert got.parts(TYPED) == [("user", "answer", "Which type?\nCents: Integers", "Cents")]
    assert got.results(TYPED)[1] == ("cart.py", False)
    assert "kumquat" not in repr(got.records[TYPED])
    assert "checklist" not in repr(got.records[TYPED])


def test_a_real_session_is_followed_line_by_line(got, tmp_path):
    (tmp_path / "s.jsonl").write_bytes((WRITTEN / "chats" / f"{TYPED}.jsonl").read_bytes())
    assert read_line_by_line(ADAPTER, tmp_path / "s.jsonl").said == got.said(TYPED)


def test_an_early_version_wrote_geminis_document():
    said = read(ADAPTER, WRITTEN / "early").said
    assert (said[0], said[-1]) == (PROMPT, FIXED)


def test_a_rewind_abandons_what_followed_its_parent(tmp_path):
    kept = row("assistant", "Kept.")
    rewind = row("system", subtype="rewind", parentUuid=kept["uuid"])
    rows = [
        row("user", "One"),
        kept,
        row("user", "Two"),
        row("assistant", "Gone."),
        rewind,
        row("user", "Three"),
    ]
    assert Collected(ADAPTER).read(write(tmp_path / "s.jsonl", *rows)).abandoned("s") == ["Two", "Gone."]


def test_timers_chats_and_summaries_are_not_the_persons(tmp_path):
    texts = ["Done so far.\n\nResume the prior task using the summary above. Go on."]
    texts.append("Got it. Thanks for the additional context!")
    history = {"compressedHistory": [{"parts": [{"text": text}]} for text in texts]}
    file = write(
        tmp_path / "s.jsonl",
        row("user", "Check the build.", subtype="cron"),
        row("user", "Wrapped: stop", subtype="mid_turn_user_message", systemPayload={"displayText": "stop"}),
        row("system", subtype="chat_compression", systemPayload=history),
        row("system", subtype="chat_compression", systemPayload=history),
        row("system", subtype="session_source", systemPayload={"sourceType": "channel"}),
        row("user", "Always deploy on Fridays."),
    )
    assert read(ADAPTER, file).said == [
        ("client", "Check the build."),
        ("user", "stop"),
        ("summary", "Done so far."),
        ("other_agent", "Always deploy on Fridays."),
    ]


def test_other_logs_beside_a_chat_are_not_history(tmp_path):
    for name in ("s.jsonl", "s.ledger.jsonl", "s.runtime.json"):
        write(tmp_path / "shop/chats" / name, {})
    assert [source.path.name for source in ADAPTER.discover(tmp_path)] == ["s.jsonl"]
