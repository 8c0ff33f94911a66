import json

import pytest

from agentvault.adapters.records import Result
from agentvault.adapters.sources.antigravity.adapter import AntigravityAdapter
from tests.adapters.collected import Collected
from tests.adapters.conformance.script import write_json, write_lines

NOON, SECONDS = "2026-03-15T12:00:00Z", 1_773_576_000


@pytest.fixture
def store(home):
    return home / ".gemini" / "antigravity-cli"


def step(number, kind, content="", source="MODEL", **fields):
    return {
        "step_index": number,
        "source": source,
        "type": kind,
        "created_at": NOON,
        "content": content,
        **fields,
    }


def prompt(text, before="", after=""):
    return step(0, "USER_INPUT", f"{before}<USER_REQUEST>\n{text}\n</USER_REQUEST>\n{after}", "USER_EXPLICIT")


def calls(number, *requests):
    encoded = [
        {"name": name, "args": {k: json.dumps(v) for k, v in given.items()}} for name, given in requests
    ]
    return step(number, "PLANNER_RESPONSE", tool_calls=encoded)


def save(store, *steps, name="a", file="transcript.jsonl"):
    write_lines(store / "brain" / name / ".system_generated" / "logs" / file, steps)


def read(store):
    return Collected(AntigravityAdapter()).read(store / "brain")


@pytest.mark.parametrize(
    ("row", "folder"),
    [
        ({"conversationId": "a", "display": "Later."}, "/srv/shop"),
        ({"display": "Go.", "timestamp": SECONDS * 1000 - 800}, "/srv/shop"),
        ({"display": "Go.", "timestamp": (SECONDS - 3600) * 1000}, ""),
    ],
)
def test_the_log_of_prompts_names_the_project(store, row, folder):
    write_lines(store / "history.jsonl", [row | {"workspace": "/srv/shop"}])
    save(store, prompt("Go."))
    assert read(store).sessions["a"].cwd == folder


def test_other_evidence_of_the_project(store, home):
    (home / "shop" / ".git").mkdir(parents=True)
    file = home / "shop" / "src" / "a.py"
    write_json(store / "cache" / "last_conversations.json", {"/srv/last": "last"})
    save(store, prompt("Go."), name="last")
    save(store, prompt("Go.", after=f"Active Document: {file} (LANGUAGE_PYTHON)"), name="open")
    save(store, prompt("Go."), calls(1, ("view_file", {"AbsolutePath": str(file)})), name="read")
    save(store, prompt("Go."), calls(1, ("run_command", {"Cwd": str(store / "scratch")})), name="none")
    found = {name: session.cwd for name, session in read(store).sessions.items()}
    assert found == {"last": "/srv/last", "open": str(home / "shop"), "read": str(home / "shop"), "none": ""}


def test_a_subagents_brief_is_not_the_persons(store):
    listed = json.dumps({"conversationId": "child", "workspaceUris": ["file:///srv/shop"]}, indent=2)
    report = (
        "<SYSTEM_MESSAGE>\n[Message] timestamp=t sender=child priority=HIGH content=Three.\n</SYSTEM_MESSAGE>"
    )
    spawned = step(2, "INVOKE_SUBAGENT", f"Created the following subagents:\n{listed}")
    save(
        store, prompt("Count."), calls(1, ("invoke_subagent", {})), spawned, step(3, "SYSTEM_MESSAGE", report)
    )
    save(store, prompt("Count the files."), name="child")
    got = read(store)
    child = got.sessions["child"]
    assert (child.kind, child.parent, child.cwd, got.sessions["a"].cwd) == (
        "subagent",
        "a",
        "/srv/shop",
        "/srv/shop",
    )
    assert got.said("child") == [("other_agent", "Count the files.")]
    assert got.said("a") == [("user", "Count."), ("other_agent", "Three.")]


def test_results_find_their_calls_in_any_order_and_after_running_in_the_background(store):
    ended = 'Task id "a/task-2" finished with result:'
    ended += "\n\n\tThe command failed with exit code: 1\n\tOutput:\n\tboom"
    save(
        store,
        prompt("Go."),
        step(3, "GENERIC", "Command exited with code 0.\n\nCommand output:\nquick"),
        calls(1, ("run_command", {"CommandLine": "slow"}), ("run_command", {"CommandLine": "fast"})),
        step(4, "SYSTEM_MESSAGE", f"[Message] timestamp=t sender=a/task-2 priority=HIGH content={ended}"),
    )
    got = read(store)
    commands = {call.key: call.command for call in got.calls("a")}
    results = [(commands[each.call], each.text, each.failed) for each in got.of("a", Result)]
    assert results == [("fast", "quick", False), ("slow", "boom", True)]


def test_a_plan_its_comments_and_answers(store):
    plan = {"TargetFile": str(store / "brain" / "a" / "implementation_plan.md"), "CodeContent": "Use floats."}
    review = 'Comments on artifact URI: file:///p.md\n\nSelection:\n>Use floats.\n\nComment: "No, "cents""\n'
    save(
        store,
        calls(1, ("write_to_file", plan), ("ask_question", {"questions": [{"question": "Round how?"}]})),
        step(3, "GENERIC", f"Created At: {NOON}\nA1: (Recommended) Half even"),
        prompt("", before=f"{review}\nThe user has approved this document.\n\n") | {"step_index": 4},
    )
    got = read(store)
    assert got.parts("a") == [
        ("assistant", "plan", "", "Use floats."),
        ("user", "answer", "Round how?", "Half even"),
        ("user", "answer", "Use floats.", 'No, "cents"'),
    ]
    assert not got.calls("a")[0].edits


def test_the_first_checkpoint_is_only_a_title(store):
    first = step(3, "CHECKPOINT", "{{ CHECKPOINT 0 }}\n# USER Objective:\nRounding\n\nInvented.", "SYSTEM")
    save(store, prompt("Go."), first, step(90, "CHECKPOINT", "{{ CHECKPOINT 1 }}\n# So far\nDone.", "SYSTEM"))
    got = read(store)
    assert (got.sessions["a"].title, got.said("a")[1:]) == ("Rounding", [("summary", "# So far\nDone.")])


def test_the_full_transcript_is_preferred(store):
    save(store, prompt("Cut <truncated 9 bytes>"))
    save(store, prompt("Whole."), file="transcript_full.jsonl")
    assert read(store).said("a") == [("user", "Whole.")]


def test_calls_show_a_folder_that_is_not_on_this_machine(store):
    save(store, prompt("Go."), calls(1, ("list_dir", {"DirectoryPath": "/srv/shop"})), name="listed")
    edit = ("write_to_file", {"TargetFile": "/srv/shop/web/a.py", "CodeContent": "a"})
    save(store, prompt("Go."), calls(1, edit), name="edited")
    save(store, prompt("Go."), calls(1, edit, ("run_command", {"Cwd": "/srv/shop"})), name="ran")
    found = {name: session.cwd for name, session in read(store).sessions.items()}
    assert found == {"listed": "/srv/shop", "edited": "/srv/shop/web", "ran": "/srv/shop"}


def test_copies_in_one_folder_are_sessions_of_their_own(tmp_path):
    for name in "ab":
        write_lines(tmp_path / f"{name}.jsonl", [prompt("Go.")])
    assert list(
        Collected(AntigravityAdapter()).read(tmp_path / "a.jsonl", tmp_path / "b.jsonl").sessions
    ) == ["a", "b"]
