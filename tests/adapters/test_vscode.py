"""The shapes are those that VS Code 1.114 writes."""

import json
from random import Random

import pytest

from agentvault.adapters.records import Edit
from agentvault.adapters.sources.vscode.adapter import VsCodeAdapter
from agentvault.adapters.sources.vscode.document import load
from agentvault.adapters.sources.vscode.folders import path_of
from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine
from agentvault.recall.handoff.todo_list import TodoList
from tests.adapters.collected import Collected
from tests.adapters.conformance.script import write_json, write_lines, write_text

ADAPTER = VsCodeAdapter()
START = 1_773_576_000_000


@pytest.fixture
def chats(tmp_path):
    return tmp_path / "workspaceStorage" / "w" / "chatSessions"


def request(text, *parts, calls=(), **fields):
    rounds = [
        {
            "toolCalls": [
                {"id": f"m{n}", "name": name, "arguments": json.dumps(given)}
                for n, (name, given) in enumerate(calls)
            ]
        }
    ]
    result = {"metadata": {"responseId": f"answer to {text}", "toolCallRounds": rounds}}
    return {"requestId": text, "message": {"text": text}, "response": parts, "result": result, **fields}


def shown(tool, name="p", **fields):
    return {"kind": "toolInvocationSerialized", "toolId": tool, "toolCallId": name, **fields}


def save(chats, name, *requests, created=START):
    return write_json(chats / f"{name}.json", {"creationDate": created, "requests": requests})


def read(chats):
    return Collected(ADAPTER).read(chats.parents[1])


def test_variants_and_empty_windows_are_found_and_a_log_replaces_its_snapshot(home):
    user = home / ".config" / "VSCodium" / "User"
    folder = user / "globalStorage" / "emptyWindowChatSessions"
    save(folder, "a", request("Old"))
    write_lines(folder / "a.jsonl", [{"kind": 0, "v": {"requests": [request("New")]}}])
    write_json(user / "workspaceStorage" / "w" / "chatEditingSessions" / "state.json", {})
    got = Collected(ADAPTER).read(*ADAPTER.roots(Machine(home, platform="linux")))
    assert (got.said("a"), got.sessions["a"].cwd, got.problems) == ([("user", "New")], "", [])


def test_a_log_replays_to_the_state_that_was_saved(tmp_path):
    random, state, rows = Random(1), {"requests": []}, [{"kind": 0, "v": {"requests": []}}]
    for number in range(300):
        requests = state["requests"]
        index, kind = random.randrange(len(requests) + 1), random.randrange(4)
        if kind == 0:
            rows.append({"kind": 0, "v": json.loads(json.dumps(state))})
        elif kind == 2 or index == len(requests):
            requests[index:] = [{"n": number}, {"n": -number}]
            rows.append({"kind": 2, "k": ["requests"], "v": [{"n": number}, {"n": -number}], "i": index})
        else:
            requests[index]["n"] = number if kind == 1 else None
            rows.append({"kind": kind, "k": ["requests", index, "n"], "v": number})
    assert load(write_lines(tmp_path / "a.jsonl", rows)) == (state, [])


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///c%3A/Users/Zo%C3%AB/shop", "C:\\Users\\Zoë\\shop"),
        ("file://wsl.localhost/Ubuntu/home/shop", "\\\\wsl.localhost\\Ubuntu\\home\\shop"),
        ("vscode-remote://ssh-remote%2Bbox/srv/my%20shop", "/srv/my shop"),
        ({"scheme": "file", "path": "/srv/shop/"}, "/srv/shop"),
        ("vscode-vfs://github/ann/shop", ""),
    ],
)
def test_a_uri_gives_a_path_on_its_own_machine(uri, path):
    assert path_of(uri) == path


def test_of_several_roots_the_project_is_the_one_that_was_edited(chats, tmp_path):
    listed = '{\n// Both.\n"folders": [{"path": "web"}, /* {"path": "old"}, */ {"path": "api"},],}'
    write_json(
        chats.parent / "workspace.json",
        {"workspace": write_text(tmp_path / "all.code-workspace", listed).as_uri()},
    )
    edit = ("create_file", {"filePath": str(tmp_path / "api" / "a.py"), "content": "a"})
    save(chats, "a", request("Add a.", shown("copilot_createFile"), calls=[edit]))
    save(chats, "b", request("Hello."))
    assert [read(chats).sessions[name].cwd for name in "ab"] == [str(tmp_path / "api"), str(tmp_path / "web")]


def test_a_remote_workspace_file_cannot_be_read_so_a_reply_names_the_folder(chats):
    write_json(
        chats.parent / "workspace.json", {"workspace": "vscode-remote://wsl%2Bu/srv/all.code-workspace"}
    )
    save(
        chats,
        "a",
        request("Hi.", {"value": "Hello.", "baseUri": {"scheme": "vscode-remote", "path": "/srv/web/"}}),
    )
    assert read(chats).sessions["a"].cwd == "/srv/web"


def test_calls_are_paired_by_order_and_the_edited_command_counts(chats):
    terminal = {
        "commandLine": {"original": "rm -rf a", "userEdited": "rm a"},
        "terminalCommandState": {"exitCode": 1},
    }
    changes = [{"filePath": f"/s/{name}", "oldString": "x", "newString": "y"} for name in "ab"]
    calls = [
        ("read_file", {"path": 3}),
        ("run_in_terminal", {"command": "rm -rf a"}),
        ("multi_replace_string_in_file", {"replacements": changes}),
    ]
    parts = [
        shown("run_in_terminal", "p1", toolSpecificData=terminal),
        shown("copilot_readFile", "p2", subAgentInvocationId="s"),
        shown("copilot_multiReplaceString", "p3", isConfirmed={"type": 5}),
    ]
    save(chats, "a", request("Tidy.", *parts, calls=calls))
    got = read(chats)
    command, nested, edit, _ = got.calls("a")
    assert (command.command, nested.nested) == ("rm a", True)
    assert edit.edits == (Edit("/s/a", "x", "y"), Edit("/s/b", "x", "y"))
    assert [failed for _, failed in got.results("a")][:3] == [True, False, True]


def test_speakers(chats):
    carousel = {
        "kind": "questionCarousel",
        "questions": [{"id": "q", "title": "Which database?"}],
        "data": {"q": {"selectedValue": "SQLite"}},
    }
    link = {"kind": "inlineReference", "inlineReference": {"path": "/s/db.py"}}
    save(
        chats,
        "a",
        request("Store it.", {"kind": "thinking", "value": "Hm."}, carousel, {"value": "See "}, link),
        request('Continue: "Continue to iterate?"', confirmation="Continue"),
        request("Alone.", carousel, modeInfo={"permissionLevel": "autopilot"}),
    )
    got = read(chats)
    assert [role for role, _ in got.said("a")] == ["user", "user", "assistant", "client", "user"]
    assert got.said("a")[2] == ("assistant", "See `db.py`")
    assert got.parts("a") == [("user", "answer", "Which database?", "SQLite")]


def test_an_edited_or_undone_request_is_abandoned(chats):
    save(chats, "a", request("One."), request("Use floats."))
    got = read(chats)
    save(
        chats,
        "a",
        request("One."),
        request("Use cents."),
        request("Undone.", shouldBeRemovedOnSend={"requestId": "x"}),
    )
    assert got.read(chats).abandoned("a") == ["Use floats.", "Undone."]


def test_a_fork_shares_its_parents_keys_even_once_that_is_deleted(chats):
    parent = save(chats, "a", request("One.", timestamp=START + 900), request("Two.", timestamp=START + 990))
    later = START + 5000
    copy = request("One.", requestId="new", timestamp=later)
    save(chats, "b", copy, created=later)
    got = read(chats)
    parent.unlink()
    save(chats, "b", copy, request("Three.", timestamp=later + 700), created=later)
    got.read(chats)
    assert (got.sessions["b"].kind, got.sessions["b"].parent) == ("fork", "a")
    assert [record.text for key, record in got.records["b"].items() if key not in got.records["a"]] == [
        "Three."
    ]


def test_the_todo_list_reaches_a_handoff(chats):
    items = [
        {"id": 1, "title": "Test", "status": "completed"},
        {"id": 2, "title": "Ship", "status": "not-started"},
    ]
    save(
        chats,
        "a",
        request("Go.", shown("manage_todo_list"), calls=[("manage_todo_list", {"todoList": items})]),
    )
    todos = TodoList()
    todos.read_call(*read(chats).calls("a"))
    assert todos.open_items() == ["Ship (not-started)"]


def test_a_log_of_another_kind_is_one_problem(chats):
    write_lines(chats / "s.jsonl", [{"type": "user.message"}] * 5)
    (problem,) = read(chats).problems
    assert "no conversation recognised" in problem


def test_a_session_past_the_limit_is_refused(chats, monkeypatch):
    monkeypatch.setattr("agentvault.adapters.sources.vscode.document.SESSION_LIMIT", 10)
    with pytest.raises(InvalidInput, match="is larger than"):
        load(save(chats, "s", request("Go.")))
