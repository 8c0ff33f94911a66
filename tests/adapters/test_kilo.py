import shutil

import pytest

from agentvault.adapters.sources.kilo.adapter import KiloAdapter
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.conformance.cases.cline import text
from tests.adapters.conformance.script import write_json, write_rows, write_text
from tests.adapters.recordings import laid_out, usage_in
from tests.adapters.test_roo import FEEDBACK, T, reply, result, use, user

MIGRATED = "ses_migrated_8efd86fb78a56a5145ed7739dc"  # Of the task "t".
SCHEMA = """
    CREATE TABLE session (id, project_id, slug, directory, title, time_created, time_updated);
    CREATE TABLE message (id, session_id, time_created, time_updated, data);
    CREATE TABLE part (id, message_id, session_id, time_updated, data);
"""


@pytest.fixture
def got():
    return Collected(KiloAdapter())


def write_session(home, name, messages, folder="/shop"):
    rows = [("session", name, "a" * 40, "t", folder, "Fix it.", T + 5, T + 5)]
    for at, (role, provider, part) in enumerate(messages, 1):
        data = {"role": role, "time": {"created": T + at}}
        data |= {"model": {"providerID": provider}} if role == "user" else {"providerID": provider}
        rows.append(("message", f"{name}{at}", name, T + at, T + at, data))
        if part:
            rows.append(("part", f"{name}{at}", f"{name}{at}", name, T + at, part))
    write_rows(home / ".local/share/kilo/kilo.db", SCHEMA, rows)


def tool(name, given, output):
    return {"type": "tool", "tool": name, "callID": "u", "state": {"input": given, "output": output}}


def test_a_database_that_kilo_wrote(home, got):
    got.read(laid_out("kilo", home))
    lead, subagent = sorted(got.sessions.values(), key=lambda session: session.kind)
    assert (lead.cwd, subagent.parent) == ("/home/dev/work/shop", lead.id)
    assert [role for role, _ in got.said(lead.id)] == ["user", "assistant", "assistant"]
    assert [call.tool for call in got.calls(lead.id)] == ["read", "edit", "bash", "task"]
    assert [failed for _, failed in got.results(lead.id)] == [False, False, True, False]
    assert sum(usage.tokens for usage in usage_in(got.adapter, home)) == 6 * 120
    assert (got.problems, any(got.unknown.values())) == ([], False)


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_migrated_task_is_stored_once(home, got, is_kept):
    task = home / ".kilocode/cli/global/tasks/t"
    messages = [
        user(1, "<task>\nFix it.\n</task>"),
        reply(2, use("execute_command", command="make")),
        user(3, result("ok")),
        reply(4, use("attempt_completion", result="Fixed.")),
        user(5, result(FEEDBACK)),
    ]
    write_json(task / "api_conversation_history.json", messages)
    roots = got.adapter.roots(Machine(home))
    before = dict(got.read(*roots).records[MIGRATED])
    copied = [
        ("user", "legacy", text("Fix it.")),
        ("assistant", "legacy", None),
        ("user", "legacy", tool("execute_command", {"command": "make"}, "ok")),
        ("assistant", "legacy", text("Fixed.")),
        ("user", "legacy", tool("attempt_completion", {"result": "Fixed."}, FEEDBACK)),
    ]
    write_session(home, MIGRATED, [*copied, ("user", "kilo", text("Now the tax."))])
    write_session(home, "ses_fork", [*copied, ("user", "kilo", text("Now the tip."))])
    if not is_kept:
        shutil.rmtree(task)

    fresh = Collected(got.adapter).read(roots[0])
    *kept, added = fresh.records[MIGRATED].values()
    assert (kept, added.text) == (list(before.values()), "Now the tax.")
    session = fresh.sessions[MIGRATED]
    assert (session.kind, session.title, session.commit, session.cwd) == ("main", "", "", "/shop")
    assert fresh.said("ses_fork") == [("user", "Now the tip.")]


def test_the_prompt_that_hands_over_a_plan_is_the_clients(home, got):
    sent = "Plan file: a.md\nRead this file first and treat it as the source of truth for implementation."
    write_session(home, "s", [("user", "kilo", text(sent))])
    assert got.read(*got.adapter.roots(Machine(home))).said("s") == [("client", sent)]


def test_a_command_in_kilos_folder_is_stored_as_typed(home, got):
    template = "Check the release notes and then tag the version $ARGUMENTS"
    write_text(home / "shop/.kilo/command/tag.md", template)
    write_session(
        home, "s", [("user", "kilo", text(template.replace("$ARGUMENTS", "2.0")))], str(home / "shop")
    )
    assert got.read(*got.adapter.roots(Machine(home))).said("s") == [("user", "/tag 2.0")]
