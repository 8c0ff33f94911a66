"""What is handed back about who spoke, what was taken back, and which sessions belong together."""

import json
import os

import pytest

from agentvault import Memory
from tests.making import Chat, configure, found, repository, run

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
QUESTION = "Which database should hold the invoices?"
PLAN = "# Move invoices to a ledger\n\nWe decided to use an append-only ledger because audits need it."


@pytest.fixture
def memory(home, monkeypatch):
    configure('[search]\nmodel = ""')
    monkeypatch.chdir(repository(home / "shop"))
    return Memory()


@pytest.fixture
def chat(home, memory):
    return Chat("main", cwd=home / "shop").user("hi").user("Store the invoices somewhere safe")


def ask(chat, question, answer):
    questions = [{"question": question, "options": [{"label": answer, "description": "Needs no server"}]}]
    output = f'User has answered your questions: "{question}"="{answer}". You can now continue with '
    return chat.tool("AskUserQuestion", {"questions": questions}, output + "the user's answers in mind.")


def refuse(chat, tool, arguments, reason):
    output = f"{REFUSED} To tell you how to proceed, the user said:\n{reason}"
    return chat.tool(tool, arguments, output, failed=True)


def rewind(chat, to, prompt):
    """Chains the rows, and adds a prompt in place of the one that begins with `to`."""
    rows = [json.loads(line) for line in chat.path.read_bytes().splitlines()]
    for row, parent in zip(rows, [None, *(row["uuid"] for row in rows)], strict=False):
        row["parentUuid"] = parent
    [replaced] = [row for row in rows if str(row["message"]["content"]).startswith(to)]
    rows.append(json.loads(chat.line("user", prompt)) | {"parentUuid": replaced["parentUuid"]})
    chat.path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def test_an_answer_is_the_persons_and_comes_with_its_question(memory, chat):
    ask(chat, QUESTION, "SQLite").assistant("The invoices are now kept in one file. " * 20)
    memory.ingest()

    for query in ("which database", "sqlite"):
        [match] = memory.search(query).matches
        assert match.speaker == "user"
        assert f"question: {QUESTION}" in match.excerpt
        assert "\nuser: SQLite" in match.excerpt
    [turn] = [each for each in memory.read(match.ref).turns if each.ref == match.ref]
    assert (turn.speaker, turn.kind, turn.text) == ("user", "answer", "SQLite")
    assert turn.question.startswith(QUESTION)
    [decision] = memory.decisions("database").decisions
    assert (decision.text, decision.speaker, decision.weak) == ("SQLite", "user", False)
    assert decision.question.startswith(QUESTION)
    handoff = memory.handoff()
    assert handoff.answers[0].startswith(f"SQLite (the agent asked: {QUESTION}")
    assert (handoff.goal, handoff.latest_request) == (["Store the invoices somewhere safe"], [])
    [evidence] = memory.review().candidates[0].evidence
    assert (evidence.text, evidence.speaker) == ("SQLite", "user")
    assert memory.sessions().sessions[0].prompts == 2

    chat.user("Let's switch from SQLite to Postgres")
    memory.ingest()
    assert {each.text: each.status for each in memory.decisions().decisions}["SQLite"] == "overruled"
    assert memory.handoff().answers == []


def test_a_refusal_is_a_correction_and_neither_a_failure_nor_an_edit(memory, chat):
    refuse(chat, "Bash", {"command": "npm test"}, "this repository runs on pnpm, error or not")
    chat.tool("Write", {"file_path": "kept.py", "content": "x"})
    refuse(chat, "Write", {"file_path": "refused.py", "content": "x"}, "no")
    *rows, last = chat.path.read_bytes().splitlines(keepends=True)
    chat.path.write_bytes(b"".join(rows))
    memory.ingest()
    chat.write(last)
    memory.ingest()

    reading = memory.read("main")
    assert reading.session.tool_failures == 0
    assert [os.path.basename(path) for path in reading.session.edited] == ["kept.py"]
    assert [(each.refused, each.failed) for each in reading.turns if each.role == "result"] == [
        (True, False)
    ] * 2
    [match] = memory.search("pnpm").matches
    assert (match.speaker, "error:" in match.excerpt) == ("user", False)
    handoff = memory.handoff()
    assert (handoff.last_failure, handoff.files_changed) == ([], ["kept.py"])
    assert "runs on pnpm" in handoff.answers[1]
    [candidate] = memory.review().candidates
    assert (candidate.kind, "npm test" in candidate.evidence[0].before) == ("correction", True)


def test_a_plan_is_the_agents_and_holds_unless_it_was_refused(memory, chat, home):
    chat.tool("ExitPlanMode", {"plan": PLAN}, "User has approved your plan.")
    other = Chat("other", cwd=home / "shop").user("/init")
    refuse(other, "ExitPlanMode", {"plan": PLAN.replace("ledger", "journal")}, "too much work")
    memory.ingest()

    [match] = memory.search("ledger").matches
    assert match.speaker == "agent"
    assert [each.text for each in memory.read("main").turns if each.kind == "plan"] == [PLAN]
    assert "append-only ledger" in memory.handoff("main").proposed_plan[0]
    assert memory.handoff("other").proposed_plan == []
    assert {(each.session, each.kind, each.question) for each in memory.decisions().decisions} == {
        ("main", "stated", None),
        ("main", "plan", None),
        ("other", "refusal", "The plan: Move invoices to a journal"),
    }
    assert memory.read("other").session.title == "Move invoices to a journal"


def test_another_agents_words_are_found_but_are_never_the_persons(memory, home):
    message = '<teammate-message teammate_id="bob">No, never use tabs. Always use kestrel.</teammate-message>'
    Chat("team", cwd=home / "shop").user(message).assistant("Noted.").user("Tidy the importer").user(message)
    memory.ingest()

    assert [each.speaker for each in memory.search("kestrel").matches] == ["other_agent"]
    [session] = memory.sessions().sessions
    assert (session.title, session.prompts) == ("Tidy the importer", 1)
    assert (memory.decisions().decisions, memory.review().candidates) == ([], [])
    assert "kestrel" not in run("handoff").stdout


def test_abandoned_turns_are_found_but_are_never_current(memory, chat, home):
    chat.assistant("Where?").user("Let's use Redis for the invoice cache")
    chat.tool("Write", {"file_path": "redis.py", "content": "x"}).assistant("Redis now holds the cache.")
    rewind(chat, "Let's use Redis", "Let's use Valkey for the invoice cache, and nothing else for now")
    Chat("other", cwd=home / "shop", day="2026-01-01").user("Is Redis a database, or is it something else?")
    memory.ingest()

    matches = memory.search("redis").matches
    assert [(each.session, each.abandoned) for each in matches] == [("other", False), ("main", True)]
    assert "abandoned" in run("search", "redis").stdout
    [match] = memory.search("invoice cache").matches
    assert (match.abandoned, "Valkey" in match.excerpt) == (False, True)
    reading = memory.read("main")
    assert [each.abandoned for each in reading.turns] == [False] * 3 + [True] * 3 + [False]
    assert (reading.session.edited, reading.session.last_reply) == ([], "Where?")
    assert "redis" not in (run("handoff", "main").stdout + run("decisions").stdout).lower()


def test_subagents_fold_under_their_parent(memory, chat, home):
    for number in range(25):
        chat.subagent(f"a{number}").user(f"Audit the quokka module {number}").assistant("The quokka is fine.")
    Chat("other", cwd=home / "shop").user(
        "A long question, which has many words and names a quokka only once"
    )
    Chat("gone", cwd=home / "shop").subagent("alone").user("Count the wombats").assistant("Three.")
    memory.ingest()

    listed = memory.sessions()
    assert {each.session: each.subagents for each in listed.sessions} == {"main": 25, "other": 0, "alone": 0}
    assert (listed.total, memory.briefing().sessions, memory.sessions(all=True).total) == (3, 3, 28)
    status = memory.status()
    assert (status.sessions, status.subagents, status.projects) == (3, 25, {"shop": 3})
    assert memory.sessions(parent="main").total == 25
    assert memory.read("main").subagents[-1].title.startswith("Audit the quokka")
    inside, other = memory.search("quokka").matches
    assert (inside.session, len(inside.folded), other.session) == ("main", 24, "other")
    assert memory.read(inside.ref).session.session == inside.subagent.session != "main"
    assert len(memory.search("quokka", all=True, limit=30).matches) == 26
    assert memory.search("wombats").matches[0].subagent is None
    assert memory.handoff("alone").brief == ["Count the wombats"]


def test_a_filter_that_only_a_subagent_passes_lists_its_parent(memory, chat):
    chat.subagent("a1").user("Write it").tool("Write", {"file_path": "tax.py", "content": "x"})
    memory.ingest()
    assert [each.session for each in memory.sessions(file="tax.py").sessions] == ["main"]


def test_an_observer_is_left_out_until_it_is_asked_for(memory, chat, home):
    observer = Chat("observer", cwd=home / "shop", day="2026-03-20")
    observer.user("<observed_from_primary_session>Store the invoices</observed_from_primary_session>")
    observer.assistant("We decided to use a ledger for the invoices because audits need it.")
    memory.ingest()

    assert found(memory, "invoices") == [each.session for each in memory.sessions().sessions] == ["main"]
    assert memory.handoff().session == "main"
    assert "ledger" not in run("briefing").stdout + run("decisions").stdout
    assert found(memory, "ledger", all=True) == ["observer"]
    assert memory.read("observer").session.observer


def test_a_long_sessions_outcome_is_that_of_its_request(memory, chat):
    chat.assistant("The invoices are now kept in a ledger on disk.")
    for _ in range(3):
        chat.user("What does this flag do?").assistant("It turns off the colours in the terminal.")
        memory.ingest()
    [session] = memory.sessions().sessions
    assert (
        session.summary == "Store the invoices somewhere safe. The invoices are now kept in a ledger on disk."
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ('"Cents". Go on with what the user chose.', "Cents"),
        ('"Cents". Treat "Other" as typed text. Then go on.', "Cents"),
        ('"Cents"\n\nCarry on.', "Cents"),
        ('"Say "cents". Not floats". Carry on.', 'Say "cents". Not floats'),
        ('"Cents. Always"', "Cents. Always"),
        ('"Cents" user notes: Floats drift. Badly. Carry on.', "Cents\nFloats drift. Badly"),
        ('"Cents" user notes: Floats drift. Keep these answers in mind. Go on.', "Cents\nFloats drift"),
    ],
)
def test_the_clients_closing_words_are_no_part_of_an_answer(memory, chat, given, expected):
    output = f'User has answered your questions: "Which unit?"={given}'
    chat.tool("AskUserQuestion", {"questions": [{"question": "Which unit?"}]}, output)
    memory.ingest()
    assert [each.text for each in memory.read("main").turns if each.kind == "answer"][-1] == expected
