"""The files were written by Copilot CLI 1.0.102, and have lost its system prompt and telemetry."""

import shutil
from pathlib import Path

import pytest

from agentvault.adapters.records import Edit
from agentvault.adapters.sources.copilot.adapter import CopilotAdapter
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.conformance.reading import touched
from tests.adapters.conformance.script import write_lines

DATA = Path(__file__).parents[1] / "data" / "copilot"
STATE = DATA / "session-state"
CART = "88ad4370-f6de-4194-8700-496132932d7b"
SUBAGENT = "5ea43fc1-364d-4c0c-be85-0c9e42f917a0"
ROUNDING = "1c369c6a-80c9-495d-a7a5-b371121f6846"
FORK = "b8c06d0e-8cf7-4761-bb61-ce7acbbae95f"
ADAPTER = CopilotAdapter()


@pytest.fixture(scope="module")
def real():
    return Collected(ADAPTER).read(STATE)


def event(kind, **data):
    return {"type": kind, "data": data}


def usage_in(root):
    batches = (batch for source in ADAPTER.discover(root) for batch in ADAPTER.read(source, None))
    return list({each.key: each for batch in batches for each in batch.usage}.values())


def test_a_variable_moves_the_folder(home):
    assert ADAPTER.roots(Machine(home, {"COPILOT_HOME": "~/cop"})) == [home / "cop" / "session-state"]


def test_edits_commands_and_a_compaction(real):
    session = real.sessions[CART]
    assert (real.problems, set(real.unknown.values())) == ([], {0})
    assert (session.cwd, session.remote) == ("/home/dev/work/shop", "https://github.com/example/shop")
    assert (session.branches, session.title) == (("main",), "")
    assert real.said(CART) == [
        ("user", "Fix the cart total."),
        ("assistant", "I will read the cart."),
        ("assistant", "The total no longer adds one."),
        ("summary", "OK"),
    ]
    assert [edit for call in real.calls(CART) for edit in call.edits] == [
        Edit("/home/dev/work/shop/src/cart.py", "sum(prices) + 1", "sum(prices)"),
        Edit("/home/dev/work/shop/NOTES.md", "", "Totals are exact.\n"),
    ]
    assert real.results(CART)[3:5] == [
        ("ls: cannot access 'missing-folder': No such file or directory", True),
        ("checked", False),
    ]


def test_a_subagent_is_a_session_of_its_own(real):
    assert (real.sessions[SUBAGENT].kind, real.sessions[SUBAGENT].parent) == ("subagent", CART)
    assert real.said(SUBAGENT) == [
        ("other_agent", "List the callers of total."),
        ("assistant", "Nothing calls total."),
    ]


def test_a_fork_names_its_parent_and_repeats_its_keys(real):
    assert (real.sessions[FORK].kind, real.sessions[FORK].parent) == ("fork", ROUNDING)
    assert (real.sessions[ROUNDING].kind, real.sessions[ROUNDING].title) == ("main", "Rounding: the rule")
    own = [record.text for key, record in real.records[FORK].items() if key not in real.records[ROUNDING]]
    assert own == ["Try integers.", "Prices are now cents."]


def test_answers_and_refusals_are_the_persons_also_when_they_come_later(tmp_path):
    lines = (STATE / ROUNDING / "events.jsonl").read_bytes().splitlines(keepends=True)
    got = Collected(ADAPTER)
    for count in range(len(lines) + 1):
        (tmp_path / "events.jsonl").write_bytes(b"".join(lines[:count]))
        got.read(tmp_path)
    assert got.parts(ROUNDING) == [
        ("user", "answer", "Which rounding should totals use?", "Half even, as the bank does"),
        ("user", "refusal", "bash: rm -rf build", "Never delete the build folder."),
    ]


@pytest.mark.parametrize("is_seen_cut", [False, True])
def test_what_a_rewind_cut_from_the_file_is_abandoned(tmp_path, is_seen_cut):
    log, after = tmp_path / "events.jsonl", (STATE / ROUNDING / "events.jsonl").read_bytes()
    shutil.copyfile(DATA / "before-rewind.jsonl", log)
    got = Collected(ADAPTER).read(tmp_path)
    if is_seen_cut:
        log.write_bytes(after[: after.rindex(b"\n", 0, after.index(b"Use decimals.")) + 1])
        got.read(touched(log))
    log.write_bytes(after)
    assert got.read(touched(log)).abandoned(ROUNDING) == ["Use floats.", "Prices are now floats."]


def test_only_a_typed_prompt_is_the_persons(tmp_path):
    rows = [
        event("user.message", content="Typed.\n\n<system_reminder>\nAdded.\n</system_reminder>"),
        event("user.message", content="A skill's text.", source="skill-pdf"),
        event("user.message", content="Go on.", isAutopilotContinuation=True),
        event("user.message", content="Nightly check.", source="schedule-1"),
        event("user.message", content="From a peer.", source="agent-7"),
        event("tool.user_requested", toolCallId="a", toolName="local_shell", arguments={"command": "ls"}),
    ]
    got = Collected(ADAPTER).read(write_lines(tmp_path / "s.jsonl", rows))
    assert got.said("s") == [
        ("user", "Typed."),
        ("client", "Nightly check."),
        ("other_agent", "From a peer."),
    ]
    assert [(call.command, call.by_user) for call in got.calls("s")] == [("ls", True)]


def test_a_hooks_text_does_not_hide_the_exit_code(tmp_path):
    hook = 'Tool "bash" succeeded. Additional guidance from postToolUse hooks:\nA cue.'
    content = f"boom\n<shellId: 3 completed with exit code 1>\n\n{hook}"
    rows = [event("tool.execution_complete", toolCallId="a", success=True, result={"content": content})]
    assert Collected(ADAPTER).read(write_lines(tmp_path / "s.jsonl", rows)).results("s") == [("boom", True)]


def test_each_model_call_counts_once():
    """Ten calls with the subagent's and the compaction, four before the fork and one after it."""
    assert [(each.input, each.output, each.cost) for each in usage_in(STATE)] == [(100, 20, None)] * 15


def test_the_totals_of_a_resumed_session_count_once(tmp_path):
    def leave(sent, cached):
        usage = {"inputTokens": sent, "cacheReadTokens": cached, "outputTokens": sent // 10}
        return event("session.shutdown", modelMetrics={"gpt": {"usage": usage}})

    rows = [event("user.message", content="Hi"), leave(100, 0), event("session.resume"), leave(300, 80)]
    counts = [
        (each.input, each.cache_read, each.output)
        for each in usage_in(write_lines(tmp_path / "s.jsonl", rows))
    ]
    assert counts == [(100, 0, 10), (120, 80, 20)]


def test_logs_that_were_joined_stay_apart(real, tmp_path):
    got, joined = Collected(ADAPTER), tmp_path / "events.jsonl"
    joined.write_bytes(b"".join((STATE / name / "events.jsonl").read_bytes() for name in (CART, ROUNDING)))
    got.read(joined)
    assert got.records == {name: real.records[name] for name in (CART, SUBAGENT, ROUNDING)}
    assert usage_in(joined) == usage_in(STATE / CART) + usage_in(STATE / ROUNDING)


@pytest.mark.parametrize(
    "sign",
    [
        event(
            "session.info",
            infoType="folder_trust",
            message="Folder /srv/shop has been added to trusted folders.",
        ),
        event(
            "tool.execution_start", toolName="create", arguments={"path": "/srv/shop/a.py", "file_text": "a"}
        ),
    ],
)
def test_an_early_log_without_a_folder_still_has_a_project(tmp_path, sign):
    write_lines(
        tmp_path / "s.jsonl",
        [event("session.start", sessionId="s"), event("user.message", content="Go."), sign],
    )
    assert Collected(ADAPTER).read(tmp_path).sessions["s"].cwd == "/srv/shop"
