import pytest

from agentvault.adapters.sources.kiro.adapter import KiroAdapter
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.conformance.cases.kiro import row, store, write_database, write_log
from tests.adapters.conformance.script import Case, chat_for, write_json, write_lines


def read(home):
    adapter = KiroAdapter()
    return Collected(adapter).read(*adapter.roots(Machine(home)))


def read_log(home, *rows, **header):
    write_json(home / ".kiro/sessions/cli/s.json", header)
    write_lines(home / ".kiro/sessions/cli/s.jsonl", rows)
    return read(home)


def prompt(text):
    return row("Prompt", text, ("text", text))


def reply(text):
    return row("AssistantMessage", text, ("text", text))


@pytest.mark.parametrize(
    ("parent", "reason", "kind"),
    [(None, "subagent", "main"), ("p", "subagent", "subagent"), ("p", "rewind", "fork")],
)
def test_only_a_session_with_a_parent_is_a_subagent(home, parent, reason, kind):
    got = read_log(home, prompt("Go."), parent_session_id=parent, session_created_reason=reason)
    assert got.sessions["s"].kind == kind


@pytest.mark.parametrize(("title", "kept"), [("Use the key sk-12...", ""), ("Keys", "Keys")])
def test_the_start_of_the_prompt_is_no_title(home, title, kept):
    assert read_log(home, prompt("Use the key sk-123456"), title=title).sessions["s"].title == kept


def test_a_reset_and_a_cancelled_prompt_are_abandoned_but_a_compaction_is_not(home):
    got = read_log(
        home,
        *(
            prompt("One"),
            reply("1"),
            prompt("Two"),
            reply("2"),
            {"kind": "ResetTo", "data": {"target_index": 2}},
        ),
        *(prompt("Typo"), {"kind": "CancelledPrompt"}, {"kind": "Compaction", "data": {"summary": "So far"}}),
        *({"kind": "Clear"}, prompt("Three"), reply("Response was interrupted by the user")),
    )
    assert got.abandoned("s") == ["Two", "2", "Typo"]
    assert [role for role, _ in got.said("s")[-3:]] == ["summary", "user", "client"]


def test_a_turns_tokens_come_from_the_header(home):
    turn = {"message_ids": ["Go."], "input_token_count": 90, "output_token_count": 7}
    state = {"conversation_metadata": {"user_turn_metadatas": [turn, {"message_ids": ["x"]}]}}
    adapter = read_log(home, prompt("Go."), session_state=state).adapter
    batches = adapter.read(*adapter.discover(home / ".kiro"), None)
    assert [(each.input, each.output) for batch in batches for each in batch.usage] == [(90, 7)]


def test_a_read_names_its_files(home):
    given = {"operations": [{"mode": "Line", "path": "a.py"}, {"mode": "Directory", "path": "."}]}
    got = read_log(
        home, row("AssistantMessage", "m", ("toolUse", {"name": "read", "input": given})), cwd="/s"
    )
    assert got.calls("s")[0].files == ("/s/a.py",)


def test_a_restored_checkpoint_abandons_what_followed_it(home):
    rows = [{"id": text, "payload": {"type": "user", "content": text}} for text in ("One", "Two", "Three")]
    revert = {"type": "tombstone", "kind": "checkpoint_revert", "effectiveFromMessageId": "Two"}
    write_lines(
        home / ".kiro/sessions/w/s/messages.jsonl", [*rows[:2], {"id": "t", "payload": revert}, rows[2]]
    )
    assert read(home).abandoned("s") == ["Two"]


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        ("Keep it.", [("user", "refusal", "execute_bash: rm a", "Keep it.")]),
        ("I deny this tool request. Ask a follow up question clarifying the expected action", []),
    ],
)
def test_a_refusal_in_the_database_is_the_persons_if_they_typed_it(home, typed, parts):
    chat = chat_for(Case("kiro", write_database), home)
    use = {"id": "t", "name": "execute_bash", "args": {"command": "rm a"}}
    refusal = {"prompt": typed, "tool_use_results": [{"tool_use_id": "t", "content": [], "status": "Error"}]}
    history = [
        [{"content": {"Prompt": {"prompt": "Tidy."}}}, {"ToolUse": {"tool_uses": [use]}}],
        {"user": {"content": {"CancelledToolUses": refusal}}},
    ]
    store(home, chat, history=history)
    assert read(home).parts(chat.id) == parts


def test_a_conversation_in_both_stores_is_read_once(home):
    chat = chat_for(Case("kiro", write_log), home)
    write_log(home, chat)
    alone = read(home).said(chat.id)
    write_database(home, chat)
    assert read(home).said(chat.id) == alone


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("shell", {"command": "pwd"}),
        ("shell", {"command": "ls", "working_dir": "/srv/shop"}),
        ("write", {"command": "create", "path": "/srv/shop/src/a.py", "content": "a"}),
    ],
)
def test_calls_show_the_folder_of_a_log_without_its_header(home, tool, given):
    output = {"kind": "json", "data": {"exit_status": "exit status: 0", "stdout": "/srv/shop\n"}}
    call = row("AssistantMessage", "a", ("toolUse", {"toolUseId": "t", "name": tool, "input": given}))
    result = row("ToolResults", "b", ("toolResult", {"toolUseId": "t", "content": [output]}))
    assert read_log(home, prompt("Go."), call, result).sessions["s"].cwd == "/srv/shop"
