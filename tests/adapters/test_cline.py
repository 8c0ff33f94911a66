import json
import shutil

import pytest

from agentvault.adapters.records import Edit, Message
from agentvault.adapters.sources.cline.adapter import ClineAdapter
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.conformance.cases.cline import text
from tests.adapters.conformance.script import write_json
from tests.adapters.recordings import laid_out, usage_in

SHOP = "/home/dev/work/shop"
SESSION, XML_TASK, NATIVE_TASK = "1798707201339_p5w9p", "1798707437815", "1798707399029"
PROMPT, DONE = "Round the total in cart.py to cents.", "The total is now rounded to cents."
T = 1_798_800_000_000


@pytest.fixture
def got():
    return Collected(ClineAdapter())


def message(name, role, *blocks, **fields):
    return {"id": name, "role": role, "content": list(blocks), "ts": T, **fields}


def prompt(name, words):
    return message(name, "user", text(f'<user_input mode="act">{words}</user_input>'))


def write(home, name, *messages, **metadata):
    folder = home / "sessions" / name
    manifest = {"session_id": name, "cwd": SHOP, "interactive": True, "metadata": metadata}
    write_json(folder / f"{name}.json", manifest)
    write_json(folder / f"{name}.messages.json", {"agent": "lead", "sessionId": name, "messages": messages})


def test_a_session_that_cline_wrote(home, got):
    got.read(laid_out("cline-3", home))
    lead, subagent = sorted(got.sessions.values(), key=lambda session: session.kind)
    assert (lead.id, lead.cwd, lead.branches, lead.title) == (SESSION, SHOP, ("main",), "")
    assert (subagent.kind, subagent.parent, subagent.cwd) == ("subagent", SESSION, SHOP)
    # Cline answered its own question, since the run had no terminal.
    assert got.said(SESSION) == [
        ("user", PROMPT),
        ("assistant", "I will read the cart first."),
        ("assistant", DONE),
    ]
    calls = got.calls(SESSION)
    assert calls[0].files == (f"{SHOP}/cart.py",)
    assert calls[1].edits == (Edit(f"{SHOP}/cart.py", "sum(prices)", "round(sum(prices), 2)"),)
    assert [call.command for call in calls if call.command] == ["echo checked", "ls missing.txt"]
    assert [failed for _, failed in got.results(SESSION)] == [
        False,
        False,
        False,
        True,
        False,
        True,
        False,
        False,
    ]
    assert got.results(SESSION)[4] == ("checked\n", False)
    assert sum(usage.tokens for usage in usage_in(got.adapter, home)) == 9 * 120
    assert (got.problems, any(got.unknown.values())) == ([], False)


def test_a_task_with_native_calls_that_cline_wrote(home, got):
    got.read(laid_out("cline-2/native", home))
    assert got.sessions[NATIVE_TASK].cwd == SHOP
    assert [words for _, words in got.said(NATIVE_TASK)] == [PROMPT, "I will read the cart first.", DONE]
    assert [call.tool for call in got.calls(NATIVE_TASK)] == ["read_file", "apply_patch", "execute_command"]
    assert [failed for _, failed in got.results(NATIVE_TASK)] == [False, False, True]
    assert [(each.model, each.tokens) for each in usage_in(got.adapter, home)] == [("gpt-5", 120)] * 4


def test_a_task_with_xml_calls_that_cline_wrote_and_resumed(home, got):
    got.read(laid_out("cline-2/xml", home))
    first = [
        ("user", "Round the total in @/cart.py to cents."),
        ("assistant", "I will read the cart first."),
        ("assistant", "Nearly done."),
        ("assistant", DONE),  # It was only displayed: the client exited before it saved the reply.
    ]
    assert got.said(XML_TASK) == first
    assert [edit for call in got.calls(XML_TASK) for edit in call.edits] == [
        Edit(f"{SHOP}/cart.py", "    return sum(prices)", "    return round(sum(prices), 2)"),
        Edit(f"{SHOP}/NOTES.md", "", "Totals are rounded.\n"),
        Edit(f"{SHOP}/cart.py", "absent", "x"),
    ]
    assert [failed for _, failed in got.results(XML_TASK)] == [False, False, False, True, True]
    assert got.results(XML_TASK)[1][0] == "The content was successfully saved to cart.py."
    assert got.results(XML_TASK)[3][0].startswith("The SEARCH block:")

    got.read(laid_out("cline-2/xml-resumed", home))
    assert got.latest[0][1].text == "Always use Decimal for money."
    assert got.said(XML_TASK) == [*first, ("user", "Always use Decimal for money."), *first[1:]]
    assert (got.abandoned(XML_TASK), got.problems) == ([], [])


@pytest.mark.parametrize("original", ["kept", "deleted", "damaged"])
def test_a_migrated_task_is_stored_once(home, got, original):
    path = laid_out("cline-2/native", home / "tasks") / NATIVE_TASK / "api_conversation_history.json"
    before = dict(got.read(home).records[NATIVE_TASK])
    copied = [{"role": each["role"], "content": each["content"]} for each in json.loads(path.read_bytes())]
    copied[-1]["metrics"] = {"inputTokens": 400, "outputTokens": 80}  # The whole task's.
    warning = {"role": "user", "content": "Warning: this is a legacy conversation, which means ..."}
    write(home, NATIVE_TASK, *copied, warning, prompt("a", "Now the tax."), migratedFromLegacyTask=True)
    if original == "deleted":
        shutil.rmtree(home / "tasks")
    elif original == "damaged":
        path.write_bytes(b"\0")

    got.read(home / "sessions")
    *kept, added = got.records[NATIVE_TASK].values()
    assert ([record.key for record in kept], added.text) == (list(before), "Now the tax.")
    assert (list(got.sessions), got.abandoned(NATIVE_TASK)) == ([NATIVE_TASK], [])
    if original == "kept":
        assert kept == list(before.values())
        assert sum(usage.tokens for usage in usage_in(got.adapter, home)) == 480


def test_turns_that_are_copied_back_into_a_migrated_task_are_not_read_there(home, got):
    folder = home / "tasks/t"
    write_json(
        folder / "api_conversation_history.json",
        [message("", "user", text("<task>Go</task>")), message("", "assistant", text("Copy."))],
    )
    write_json(folder / "ui_messages.json", [{"ts": T, "say": "completion_result", "text": "Copy."}])
    counts = {"baseApiMessageCount": 1, "writtenApiMessageCount": 2, "writtenUiMessageCount": 1}
    write_json(folder / "sdk_writeback.json", counts)
    assert got.read(home).said("t") == [("user", "Go")]


def test_turns_that_were_imported_from_another_client_are_left_to_it(home, got):
    imported = [message("a", "user", text("From Codex.")), message("b", "assistant", text("Yes."))]
    write(home, "s", *imported, prompt("c", "Go on."), importedFrom={"tool": "codex"})
    assert got.read(home).said("s") == [("user", "Go on.")]


def test_a_fork_shares_its_keys_and_a_rewind_abandons_turns(home, got):
    start = [prompt("a", "Use floats."), message("b", "assistant", text("Done."))]
    write(home, "s", *start, prompt("c", "Use strings."))
    write(home, "f", *start, prompt("d", "Use cents."), fork={"forkedFromSessionId": "s"})
    got.read(home)
    assert (got.sessions["f"].kind, got.sessions["f"].parent) == ("fork", "s")
    assert len(got.records["s"].keys() & got.records["f"].keys()) == 2
    write(home, "s", *start, prompt("e", "No, use Decimal."))
    assert got.read(home).abandoned("s") == ["Use strings."]

    summary = message("g", "user", text("Context summary: x"), metadata={"kind": "compaction_summary"})
    write(home, "s", summary, prompt("e", "No, use Decimal."))
    assert got.read(home).abandoned("s") == ["Use strings."]
    assert got.said("s")[-1] == ("summary", "Context summary: x")


def test_only_the_persons_words_are_theirs(home, got):
    question = {"type": "tool_use", "id": "q", "name": "ask_question", "input": {"question": "Half up?"}}
    write(
        home,
        "s",
        prompt(
            "a", '<mode_notice>Switched.</mode_notice>\n<user_command slash="ship">Steps</user_command> now'
        ),
        message("b", "assistant", question),
        message("c", "user", {"type": "tool_result", "tool_use_id": "q", "content": "Half even"}),
        prompt("d", "System-delivered teammate async run updates:\n- done"),
        message("e", "user", text("Try another way."), metadata={"kind": "loop_detection_notice"}),
        message("f", "assistant", text("Rate limited."), metadata={"displayOnly": True}),
        message("g", "user", {"type": "a_later_kind", "text": "Unknown."}),
    )
    messages = got.read(home).of("s", Message)
    assert [each.text for each in messages if each.role != "client"] == ["/ship now", "Half even"]
    assert got.parts("s") == [("user", "answer", "Half up?", "Half even")]
    assert got.unknown["s"] == 1


def test_a_scheduled_prompt_is_the_clients(home, got):
    write(
        home, "s", prompt("a", "Review."), prompt("b", "Thanks."), sessionHistoryOrigin={"mode": "automation"}
    )
    assert got.read(home).said("s") == [("client", "Review."), ("user", "Thanks.")]


def test_the_variables_move_the_folders(home):
    def roots(**env):
        return ClineAdapter().roots(Machine(home, env, "darwin"))

    extension = home / "Library/Application Support/Code/User/globalStorage/saoudrizwan.claude-dev/tasks"
    assert roots(CLINE_DIR="~/c") == [home / "c/data/sessions", home / "c/data/tasks", extension]
    assert roots(CLINE_DATA_DIR="~/d", CLINE_SESSION_DATA_DIR="~/s")[:2] == [home / "s", home / "d/tasks"]
