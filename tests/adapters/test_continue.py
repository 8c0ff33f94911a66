import pytest

from agentvault.adapters.records import Edit
from agentvault.adapters.sources.continue_dev.adapter import ContinueAdapter
from tests.adapters.collected import Collected
from tests.adapters.conformance.cases.continue_dev import tool_item
from tests.adapters.conformance.script import write_json
from tests.adapters.recordings import laid_out, usage_in
from tests.samples import unpack_outside

PARENT, FORK = "ae04b825-de50-4f98-9e31-fd49262a64d1", "75499e33-1ee5-4430-b78b-6128d0ca5058"


@pytest.fixture
def got():
    return Collected(ContinueAdapter())


def said(role, words, **fields):
    return {"message": {"role": role, "content": words}, **fields}


def write(home, *history, folder="/shop"):
    write_json(home / "s.json", {"sessionId": "s", "workspaceDirectory": folder, "history": history})


def test_a_session_and_its_fork_that_continue_wrote(home, got):
    got.read(laid_out("continue", home))
    parent, fork = got.sessions[PARENT], got.sessions[FORK]
    assert (parent.kind, parent.cwd, parent.title) == ("main", "/home/dev/work/shop", "")
    assert (parent.created, fork.kind, fork.parent) == (1798707223.57, "fork", PARENT)
    assert [role for role, _ in got.said(PARENT)] == ["user", "assistant", "assistant"]
    assert [edit.path[-8:] for call in got.calls(PARENT) for edit in call.edits] == ["/cart.py", "NOTES.md"]
    assert [failed for _, failed in got.results(PARENT)] == [False, False, False, False, True]
    assert got.results(PARENT)[4][0].startswith("Exit code 2\nls: cannot access")
    own = [record.text for key, record in got.records[FORK].items() if key not in got.records[PARENT]]
    assert own == ["Always use Decimal for money.", "Noted: Decimal for money."]
    usage = sorted((each.tokens, each.model) for each in usage_in(got.adapter, home))
    assert usage == [(120, "mock-1"), (720, "mock-1")]


@pytest.mark.stress
def test_another_projects_sample(home, got):
    folder = unpack_outside("more-samples", home) / "git-ai/continue"
    (name,) = got.read(folder).sessions
    assert [role for role, _ in got.said(name)] == ["user", "assistant", "assistant"]
    assert [(len(call.files), len(call.edits)) for call in got.calls(name)] == [(1, 0), (1, 1)]


def test_an_editors_session(home, got):
    line = [{"type": "text", "text": "Fix "}, {"type": "mention", "attrs": {"label": "cart.py"}}]
    typed = {"content": [{"type": "code-block"}, {"type": "paragraph", "content": line}]}
    edit = {"filepath": "cart.py", "old_string": "a", "new_string": "b"}
    failure = {"content": "1 failed", "status": "Command failed with exit code 1"}
    write(
        home,
        said("user", [{"type": "text", "text": "```py\nx = 1\n```\nFix cart.py"}], editorState=typed),
        said("thinking", "Hmm."),
        tool_item("1", "single_find_and_replace", edit, {}, "calling"),
        {"message": {"role": "tool", "content": "Edited.", "toolCallId": "1"}},
        tool_item("2", "builtin_run_terminal_command", {"command": "pytest"}, failure),
        {"message": {"role": "tool", "content": "1 failed", "toolCallId": "2"}},
        said("assistant", "It fails.", conversationSummary="We edited the cart."),
        folder="file:///c%3A/my%20shop",
    )
    assert got.read(home).sessions["s"].cwd == "c:\\my shop"
    assert got.said("s") == [
        ("user", "Fix @cart.py"),
        ("assistant", "It fails."),
        ("summary", "We edited the cart."),
    ]
    assert got.calls("s")[0].edits == (Edit("c:\\my shop\\cart.py", "a", "b"),)
    assert got.results("s") == [("Edited.", False), ("1 failed", True)]


def test_a_rewind_abandons_turns_but_a_compaction_does_not(home, got):
    start = [said("user", "Fix it."), said("assistant", "Done.")]
    write(home, *start, said("user", "Use floats."))
    got.read(home)
    write(home, *start, said("user", "Use Decimal instead."))
    assert got.read(home).abandoned("s") == ["Use floats."]
    write(home, said("assistant", "In short.", conversationSummary="In short."), said("user", "continue"))
    assert got.read(home).abandoned("s") == ["Use floats."]
    assert got.said("s")[-2:] == [("summary", "In short."), ("client", "continue")]


def test_answers_and_shell_commands_are_the_persons(home, got):
    write(
        home,
        tool_item("shell-1767225600000-abcdef", "Bash", {"command": "ls"}, {"content": "a"}),
        tool_item("q", "AskQuestion", {"question": "Half up?"}, {"content": 'User selected option 2: "No"'}),
    )
    assert [call.by_user for call in got.read(home).calls("s")] == [True, False]
    assert got.parts("s") == [("user", "answer", "Half up?", "No")]
