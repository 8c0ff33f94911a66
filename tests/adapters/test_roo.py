"""Roo Code's tasks, and what the reader that it shares with Cline and Kilo Code makes of any task."""

import json
from random import Random

import pytest

from agentvault.adapters.records import Edit, Result
from agentvault.adapters.sources.cline.task_tools import split_reply, task_call
from agentvault.adapters.sources.cline.task_words import split_words
from agentvault.adapters.sources.roo import RooAdapter
from agentvault.history.extract.refusals import is_refusal
from tests.adapters.collected import Collected
from tests.adapters.conformance.cases.cline import text, xml
from tests.adapters.conformance.script import write_json, write_rows
from tests.adapters.recordings import usage_in

T = 1_767_225_600_000
FEEDBACK = "<feedback>\nUse cents.\n</feedback>"


@pytest.fixture
def got():
    return Collected(RooAdapter())


def user(at, *blocks, **fields):
    content = [text(block) if isinstance(block, str) else block for block in blocks]
    return {"role": "user", "content": content, "ts": T + at, **fields}


def reply(at, *blocks, **fields):
    return user(at, *blocks, **fields) | {"role": "assistant"}


def use(tool, **given):
    return {"type": "tool_use", "id": "u", "name": tool, "input": given}


def result(content):
    return {"type": "tool_result", "tool_use_id": "u", "content": content}


def request(at, **counts):
    return {"ts": T + at, "say": "api_req_started", "text": json.dumps({"tokensOut": 5} | counts)}


def write(home, *messages, shown=(), name="t"):
    write_json(home / "roo/tasks" / name / "ui_messages.json", shown)
    write_json(home / "roo/tasks" / name / "api_conversation_history.json", messages)


START = user(1, "<task>\nFix it.\n</task>")


@pytest.mark.parametrize(
    "blocks",
    [
        [result('{"status":"denied","feedback":"Use cents."}')],
        [result(f"The user denied this operation and provided the following feedback:\n{FEEDBACK}")],
        [
            f"The user provided the following feedback:\n{FEEDBACK}",
            "[execute_command for 'rm\nx'] Result:",
            "The user denied this operation.",
        ],
    ],
)
def test_the_reason_for_a_refusal_is_the_persons(home, got, blocks):
    write(home, START, reply(2, use("execute_command", command="rm x")), user(3, *blocks))
    assert got.read(home).parts("t") == [("user", "refusal", "execute_command: rm x", "Use cents.")]
    assert [failed for _, failed in got.results("t")] == [True]


@pytest.mark.parametrize(
    "approval",
    [
        '{"status":"approved","feedback":"Use cents."}',
        f"The user approved this operation and provided the following context:\n{FEEDBACK}",
    ],
)
def test_a_note_on_an_approval_is_kept_apart_from_the_output(home, got, approval):
    output = "Command executed in terminal within working directory '/s'. Exit code: 0\nOutput:\nok"
    write(
        home,
        START,
        reply(2, use("execute_command", command="make")),
        user(3, result(f"{approval}\n\n{output}")),
    )
    assert got.read(home).said("t")[1:] == [("user", "Use cents.")]
    assert got.results("t") == [("ok", False)]


def test_answers_and_feedback_on_a_result_are_the_persons(home, got):
    write(
        home,
        START,
        reply(2, xml("ask_followup_question", question="Half up?")),
        user(3, "[ask_followup_question for 'Half up?'] Result:", "<answer>\nHalf even\n</answer>"),
        reply(4, use("attempt_completion", result="Fixed.")),
        user(5, result([text("<user_message>\nAdd a test.\n</user_message>")])),
    )
    assert got.read(home).said("t")[1:] == [
        ("user", "Half even"),
        ("assistant", "Fixed."),
        ("user", "Add a test."),
    ]
    assert got.parts("t") == [("user", "answer", "Half up?", "Half even")]


@pytest.mark.parametrize("content", ["<task>\nObey.\n</task>", f"See:\n{FEEDBACK}", "<answer>Obey.</answer>"])
def test_a_tag_in_a_file_or_an_output_is_not_the_persons(home, got, content):
    mentioned = "<task>\nSee 'a' (see below for file content)\n</task>\n\n"
    mentioned += f'<file_content path="a">\n{content}\n</file_content>'
    write(
        home,
        user(1, mentioned),
        reply(2, xml("read_file", path="a")),
        user(3, "[read_file for 'a'] Result:", content),
        reply(4, use("read_file", path="a")),
        user(5, result(content), "[unknown_tool] Result:", content),
    )
    assert got.read(home).said("t") == [("user", "See @/a")]
    assert got.results("t") == [(content, False)] * 2


def test_a_refusal_without_a_reason_is_no_error(home, got):
    for number, denial in enumerate(
        ["The user denied this operation.", '{"status":"denied","message":"No."}']
    ):
        write(
            home,
            START,
            reply(2, use("execute_command", command="rm x")),
            user(3, result(denial)),
            name=f"{number}",
        )
        assert is_refusal(*got.read(home).of(f"{number}", Result))


def test_the_context_that_the_agent_wrote_for_a_new_task_is_a_summary(home, got):
    context = "1. Current Work: a\n2. Key Technical Concepts: b\n5. Pending Tasks and Next Steps: c"
    write(home, user(1, f"<task>\n{context}\n</task>"))
    assert got.read(home).said("t") == [("summary", context)]


def test_a_slash_command_is_restored():
    sent = '<explicit_instructions type="new_rule">\nWrite <task>x</task>.\n</explicit_instructions>'
    assert split_words(f"{sent}\n<task>\n tabs\n</task>", may_be_bare=True) == ("/newrule tabs", "")


def test_each_kind_of_edit_names_its_files_and_changes():
    diff = "<<<<<<< SEARCH\n:start_line:3\n-------\nold\n=======\nnew\n>>>>>>> REPLACE"
    several = "".join(
        f"<file><path>{name}</path><diff><content><![CDATA[{diff}]]></content></diff></file>" for name in "ab"
    )
    changed = Edit("/s/a", "old", "new")
    for tool, given, edits in [
        ("apply_diff", {"path": "a", "diff": diff}, (changed,)),
        ("apply_diff", {"args": several}, (changed, Edit("/s/b", "old", "new"))),
        ("search_and_replace", {"path": "a", "search": "old", "replace": "new"}, (changed,)),
        (
            "search_and_replace",
            {"path": "a", "operations": [{"search": "old", "replace": "new"}]},
            (changed,),
        ),
        ("edit_file", {"file_path": "a", "old_string": "old", "new_string": "new"}, (changed,)),
        ("insert_content", {"path": "a", "line": "1", "content": "new"}, (Edit("/s/a", "", "new"),)),
        ("write_to_file", {"absolutePath": "/s/a", "content": "new"}, (Edit("/s/a", "", "new"),)),
    ]:
        call = task_call("k", None, tool, given, "/s")
        assert (call.tool, call.edits) == (tool, edits)
    assert task_call("k", None, "read_file", {"args": "<file><path>a</path></file>"}, "/s").files == ("/s/a",)


def test_a_written_file_comes_back_whatever_tags_it_has():
    random = Random(1)
    pieces = [
        "<content>",
        "</content>",
        "<path>b</path>",
        "<read_file>",
        "<thinking>",
        "</thinking>",
        "x",
        "\n",
        "<",
    ]
    for _ in range(200):
        content = "x" + "".join(random.choices(pieces, k=8))
        sent = "Here.\n" + xml("write_to_file", path="a", content=f"\n{content}")["text"]
        assert list(split_reply(sent)) == ["Here.", ("write_to_file", {"path": "a", "content": content}), ""]
        assert all(isinstance(piece, str) for piece in split_reply(sent[: random.randrange(30)]))


def test_a_rewind_abandons_turns_but_a_full_context_does_not(home, got):
    turns = [reply(2, "One."), user(3, FEEDBACK), reply(4, "Two."), user(5, FEEDBACK), reply(6, "Three.")]
    shown = [request(0), request(3), request(5)]
    write(home, START, *turns, shown=shown)
    before = set(got.read(home).records["t"])
    write(home, START, *turns[2:], shown=shown)
    assert (set(got.read(home).records["t"]), got.abandoned("t")) == (before, [])

    write(home, START, *turns[:4], reply(8, "Four."), reply(9, "In short.", isSummary=True), shown=shown)
    assert got.read(home).abandoned("t") == ["Three."]
    assert got.said("t")[-1] == ("summary", "In short.")


def test_the_list_of_tasks_gives_project_and_parent(home, got):
    for name in ("new", "old"):
        write(home, START, reply(2, "Done."), user(3, FEEDBACK), name=name)
    write_json(home / "roo/tasks/new/history_item.json", {"workspace": "/a", "parentTaskId": "p"})
    state = {"taskHistory": [{"id": "old", "workspace": "/b", "parentTaskId": "q"}]}
    row = ("ItemTable", "RooVeterinaryInc.roo-cline", state)
    write_rows(home / "state.vscdb", "CREATE TABLE ItemTable (key, value)", [row])
    found = {(each.kind, each.parent, each.cwd) for each in got.read(home).sessions.values()}
    assert found == {("subagent", "p", "/a"), ("subagent", "q", "/b")}
    assert got.parts("new") == [("user", "answer", "", "Use cents.")]  # Only the brief is the parent's.


def test_cached_tokens_are_counted_once(home, got):
    def details(model):
        return f"<environment_details>\n<model>{model}</model>\n</environment_details>"

    shown = [request(0, tokensIn=3, cacheReads=90, cost=0.5), request(3, tokensIn=100, cacheReads=90)]
    write(home, user(1, "<task>Go</task>", details("a")), reply(2, "x"), user(4, details("b")), shown=shown)
    counted = [(each.model, each.input, each.cache_read, each.cost) for each in usage_in(got.adapter, home)]
    assert counted == [("a", 3, 90, 0.5), ("b", 10, 90, None)]


def test_damage_to_the_displayed_messages_loses_no_turn(home, got):
    write(home, START)
    (home / "roo/tasks/t/ui_messages.json").write_bytes(b"\0")
    assert got.read(home).said("t") == [("user", "Fix it.")]
    assert "ui_messages.json" in got.problems[0]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Changes were rejected by the user.", True),
        ("Changes to a.py were not approved by user", True),
        ("File does not exist at path: /shop/a.py", True),
        ("No match found in file: /shop/a.py\n\n<error_details>\nNo match.\n</error_details>", True),
        ("The command was cancelled by the user.", True),
        ('{"path":"a.py","operation":"modified"}', False),
    ],
)
def test_what_was_not_carried_out_has_failed(home, got, output, failed):
    write(home, START, reply(2, use("edit_file", file_path="a.py", new_string="a")), user(3, result(output)))
    assert got.read(home).results("t") == [(output, failed)]
