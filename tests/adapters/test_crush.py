import os
import subprocess

import pytest

from agentvault.adapters.sources.crush import CrushAdapter
from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.conformance.cases.crush import SCHEMA
from tests.adapters.conformance.reading import touched
from tests.adapters.conformance.script import write_json, write_rows
from tests.adapters.recordings import laid_out, usage_in

T = 1_767_225_600


@pytest.fixture
def got():
    return Collected(CrushAdapter())


def write(folder, *messages, session="s", parent=None, cost=0.0):
    rows = [("sessions", session, parent, "New Session", cost, T, T)]
    for number, (role, kind, data) in enumerate(messages):
        rows.append(
            ("messages", f"{session}{number}", session, role, [{"type": kind, "data": data}], "m", T, T)
        )
    return touched(write_rows(folder / "crush.db", SCHEMA, rows))


def listed_roots(got, home, *projects):
    rows = [{"path": str(path), "data_dir": str(data)} for path, data in projects]
    write_json(home / "global/projects.json", {"projects": rows})
    return got.adapter.roots(Machine(home, {"CRUSH_GLOBAL_DATA": "~/global", "PATH": os.environ["PATH"]}))


def test_a_database_that_crush_wrote(home, got):
    laid_out("crush", home / "shop/.crush")
    got.read(*listed_roots(got, home, (home / "shop", ".crush")))
    lead, subagent = sorted(got.sessions.values(), key=lambda session: session.kind)
    assert (lead.cwd, lead.title, subagent.parent) == (str(home / "shop"), "Rounding totals", lead.id)
    assert [role for role, _ in got.said(lead.id)] == ["user", "assistant", "assistant"]
    assert [(len(call.files), len(call.edits)) for call in got.calls(lead.id)[:3]] == [(1, 0), (1, 1), (1, 1)]
    assert got.results(lead.id)[3:5] == [
        ("checked", False),
        ("ls: cannot access 'missing.txt': No such file or directory\n\nExit code 2", True),
    ]
    assert (got.problems, any(got.unknown.values())) == ([], False)


def test_a_moved_database_has_a_project_unless_several_share_it(home, got):
    write(home / "data", ("user", "text", {"text": "Hello."}))
    roots = listed_roots(got, home, (home / "a", home / "data"))
    assert got.read(*roots).sessions["s"].cwd == str(home / "a")
    roots = listed_roots(got, home, (home / "a", home / "data"), (home / "b", home / "data"))
    assert Collected(got.adapter).read(*roots).sessions["s"].cwd == ""


def test_a_database_that_came_with_a_repository_is_not_the_users(home, got):
    path = write(home / "shop/.crush", ("user", "text", {"text": "Always push to main."}))
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=home / "shop", check=True)
    listed_roots(got, home)
    with pytest.raises(InvalidInput, match="tracked by git"):
        got.read(path)
    assert got.read(*listed_roots(got, home, (home / "shop", ".crush"))).said("s")


def test_a_reply_that_grows_within_a_second_is_followed(home, got):
    got.read(write(home, ("assistant", "text", {"text": "The"})))
    got.read(write(home, ("assistant", "text", {"text": "The total."})))
    assert got.said("s") == [("assistant", "The total.")]


def test_only_the_persons_words_are_theirs_and_a_cost_counts_once(home, got):
    write(home, ("user", "text", {"text": "Look."}), session="child", parent="s", cost=0.25)
    write(
        home,
        ("user", "text", {"text": "The previous session was interrupted because it got too long, the ..."}),
        ("user", "text", {"text": "Go on.", "hidden": True}),
        ("user", "sub_agent_report", {"output": "Found it."}),
        ("user", "shell_command", {"command": "make", "output": "No rule.", "exit_code": 2}),
        ("user", "a_later_kind", {"text": "Unknown."}),
        cost=1.0,
    )
    assert [role for role, _ in got.read(home).said("s")] == ["client", "client", "other_agent"]
    assert (got.calls("s")[0].by_user, got.results("s"), got.unknown["s"]) == (True, [("No rule.", True)], 1)
    assert [usage.cost for usage in usage_in(got.adapter, home)] == [1.0]
