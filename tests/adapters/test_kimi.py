import json

import pytest

from agentvault.adapters.sources.kimi.adapter import KimiAdapter
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.recordings import DATA, SUMMARY, assert_fixed_the_cart, laid_out, own_words, tokens
from tests.adapters.transcripts import read, write
from tests.samples import unpack_outside

ADAPTER = KimiAdapter()
# By Kimi Code 2.1.0 and Kimi CLI 1.51.0, with their own prompts left out and the sessions' IDs shortened.
WRITTEN = DATA / "kimi"
MAIN, FORK, OLDER, IMPORTED = "session_36f46f5c", "session_5c4085f3", "cc34226a", "ses_cc34226a"


@pytest.fixture(scope="module")
def got():
    return Collected(ADAPTER).read(WRITTEN)


def wire(folder, *rows):
    timed = [row | {"time": 1_780_000_000_000 + number} for number, row in enumerate(rows)]
    return write(folder / "wd/s/agents/main/wire.jsonl", *timed)


def message(text, **origin):
    content = [{"type": "text", "text": each} for each in text.split("|")]
    return {
        "type": "context.append_message",
        "message": {"role": "user", "content": content, "origin": origin},
    }


def tool(name, output, failed=False):
    for event in ({"type": "tool.call", "name": name}, {"type": "tool.result"}):
        event |= {"toolCallId": "c", "result": {"output": output, "isError": failed}}
        yield {"type": "context.append_loop_event", "event": event}


def test_variables_move_both_histories(home):
    machine = Machine(home, {"KIMI_CODE_HOME": "~/new", "KIMI_SHARE_DIR": "~/old"})
    assert ADAPTER.roots(machine) == [home / "new/sessions", home / "old/sessions"]


@pytest.mark.parametrize("session", [MAIN, OLDER, IMPORTED])
def test_a_real_session_with_its_subagent(got, session):
    assert_fixed_the_cart(got, session)
    (subagent,) = (
        each for each in got.sessions.values() if each.parent == session and each.kind == "subagent"
    )
    assert ("assistant", "Nothing else calls total().") in got.said(subagent.id)


def test_an_undo_a_command_a_compaction_and_a_fork(got):
    assert got.abandoned(MAIN) == ["Use floats.", "Floats would round wrongly."]
    assert [call.command for call in got.calls(MAIN) if call.by_user] == ["ls src"]
    assert got.said(MAIN)[-1] == SUMMARY
    assert (got.sessions[FORK].kind, got.sessions[FORK].parent, own_words(got, FORK, MAIN)) == (
        "fork",
        MAIN,
        [],
    )
    assert (tokens(ADAPTER, WRITTEN / "current"), tokens(ADAPTER, WRITTEN / "older")) == (12 * 120, 9 * 120)


def test_an_imported_session_adds_only_what_its_original_lacks(tmp_path):
    folder = laid_out("kimi", tmp_path) / "current/sessions/wd_shop" / IMPORTED
    about = json.loads((folder / "state.json").read_bytes())
    about["custom"]["kimi_cli_source_path"] = str(next(tmp_path.glob(f"older/sessions/*/{OLDER}")))
    write(folder / "state.json", about)
    with (folder / "agents/main/wire.jsonl").open("a", encoding="utf-8") as file:
        file.write(json.dumps(message("Go on.", kind="user") | {"time": 1_800_000_000_000}) + "\n")
    reading = read(ADAPTER, folder)
    assert (reading.said, reading.session.parent) == ([("user", "Go on.")], OLDER)


def test_who_spoke(tmp_path):
    file = wire(
        tmp_path,
        message(
            "The skill's text",
            kind="skill_activation",
            trigger="user-slash",
            skillName="ship",
            skillArgs="it",
        ),
        message("The skill's text|Then tag it.", kind="user", skillActivations=[{"skillName": "tag"}]),
        message("The skill's text", kind="skill_activation", trigger="model-tool"),
        message("Check the build.", kind="cron_job"),
        *tool("AskUserQuestion", '{"answers": {"Which type?": "Cents"}}'),
        *tool(
            "Bash",
            'Tool "Bash" was not run because the user rejected the approval request. Reason: No.',
            True,
        ),
        *tool("ExitPlanMode", "Exited plan mode.\n\n## Approved Plan:\n# Count"),
        *tool("Bash", '{"answers": {"Which?": "Printed"}}'),
    )
    assert read(ADAPTER, file).said == [
        *(("user", "/ship it"), ("user", "Then tag it."), ("client", "Check the build.")),
        *(("user", "Cents"), ("user", "No."), ("assistant", "# Count")),
    ]


def test_another_persons_real_session(tmp_path):
    sample = unpack_outside("more-samples", tmp_path) / "agent-sessions/kimi/assistant_tools.jsonl"
    file = wire(tmp_path)
    file.write_bytes(sample.read_bytes())
    got = Collected(ADAPTER).read(file)
    assert (got.problems, got.unknown) == ([], {"s": 0})
    assert sum(role == "user" for role, _ in got.said("s")) == 8
    assert sum(failed for _, failed in got.results("s")) == 1
    assert len(got.calls("s")) == len(got.results("s"))
