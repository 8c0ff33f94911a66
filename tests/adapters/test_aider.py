"""The files in `data/aider` were written by Aider 0.86.2."""

import os
import re
import subprocess
from datetime import datetime
from pathlib import Path
from random import Random

import pytest

from agentvault import Memory
from agentvault.adapters.records import Edit, Message
from agentvault.adapters.sources.aider.adapter import AiderAdapter
from agentvault.adapters.sources.aider.edits import other_edits, split_reply
from agentvault.core.machine import Machine
from agentvault.recall.handoff.progress import Progress
from tests.adapters.collected import Collected
from tests.adapters.conformance.script import write_text
from tests.making import repository

DATA = Path(__file__).parents[1] / "data" / "aider"
REAL = (DATA / "chat-history.txt").read_text("utf-8")
NAME = ".aider.chat.history.md"
PROSE = "#### The cause\n\n> The total adds one.\n\n\nThe total no longer adds one."
BLOCK = "<<<<<<< SEARCH\na = 1\n=======\na = 2\n>>>>>>> REPLACE"


@pytest.fixture
def shop(home):
    return home / "shop"


def read(folder, text=None):
    if text is not None:
        write_text(folder / NAME, text)
    adapter = AiderAdapter()
    adapter.roots(Machine(folder.parent, dict(os.environ)))
    return Collected(adapter).read(folder)


def launch(*entries, second=0, mode="diff"):
    heading = f"\n# aider chat started at 2026-03-15 12:00:{second:02}\n\n"
    return heading + note(f"Model: big with {mode} edit format") + "".join(entries)


def note(text):
    return f"> {text}  \n"


def prompt(text):
    return "\n" + "".join(f"#### {line}  \n" for line in text.split("\n"))


def reply(text, tokens="10 sent, 2 received."):
    return f"\n{text}\n\n" + note(f"Tokens: {tokens}")


def said(got):
    return [each for session in got.sessions for each in got.said(session)]


def test_each_launch_is_a_session_whose_replies_may_look_like_prompts(shop):
    write_text(shop / ".aider.input.history", (DATA / "input-history.txt").read_text("utf-8"))
    got = read(shop, REAL)
    first, second = got.sessions
    assert got.sessions[first].cwd == str(shop)
    assert got.said(first)[:2] == [
        ("user", "Fix the cart total.\n\nKeep the signature."),
        ("assistant", PROSE),
    ]
    assert [text for role, text in said(got) if role == "user"][2:] == [
        "Why was it wrong?",
        "Write the notes.",
    ]
    typed = datetime.fromisoformat("2026-12-31 08:56:07.304692")
    assert got.of(first, Message)[0].time == typed.timestamp()
    notes = Edit(str(shop / "NOTES.md"), "", "# Notes\n\n#### Totals\n> Totals are exact.")
    assert got.calls(second)[0].edits == (notes,)


def test_edits_commits_and_commands(shop):
    got = read(shop, REAL)
    first = next(iter(got.sessions))
    calls = [(call.tool, call.command, call.by_user) for call in got.calls(first)]
    edit = ("edit", "", False)
    assert calls[1:] == [
        edit,
        ("commit", "git commit", False),
        ("run", "ls missing-folder", True),
        *[edit] * 4,
    ]
    assert [failed for _, failed in got.results(first)] == [False, False, True, True, True, True]
    assert "<<<<<<< SEARCH" in got.said(first)[-1][1]  # With `/ask`, a block is advice.


@pytest.mark.parametrize("words", ["Here are the changes:\n\n", ""])
def test_a_turn_that_ends_with_its_edits_is_finished(shop, words):
    notes = note("Applied edit to a.py") + note("Commit 1234abc fix: a")
    got = read(shop, launch(prompt("Raise the limit."), reply(f"{words}a.py\n```\n{BLOCK}\n```"), notes))
    progress = Progress(str(shop), "aider")
    progress.read(*(records.values() for records in got.records.values()))
    assert progress.work.closing
    assert (progress.commits.made, progress.files_changed()) == (["1234abc fix: a"], ["a.py"])


def test_what_aider_logs_as_a_prompt_is_not_the_persons(shop):
    plan = "Change a.\nThen stop."
    text = launch(
        *(note("Editor model: small with editor-diff edit format"), prompt("Raise it."), reply(plan)),
        *(
            prompt(plan),
            reply(f"a.py\n```\n{BLOCK}\n```", "2.5k sent, 1.0k cache hit, 9 received. Cost: $0.02 message"),
        ),
        prompt("Create new file? (Y)es/(N)o/(A)ll/(S)kip all/(D)on't ask again [Yes]: a"),
        *(
            note("Applied edit to a.py"),
            prompt("/model other"),
            prompt("# Fix any errors below, if possible."),
        ),
        mode="architect",
    )
    got = read(shop, text)
    assert [role for role, _ in said(got)] == ["user", "assistant", "client"]
    assert got.results(*got.sessions) == [("Applied edit to a.py", False)]
    usage = [each for batch in got.adapter.read(*got.adapter.discover(shop), None) for each in batch.usage]
    assert [(each.model, each.input, each.cache_read, each.cost) for each in usage] == [
        ("big", 10, 0, None),
        ("small", 1500, 1000, 0.02),
    ]


def test_a_file_whose_lines_were_trimmed_reads_the_same(shop):
    fenced = reply("See:\n\n> A quote.\n\n```\n#### Not a prompt\n> Not a note\n```")
    text = launch(prompt("One.\n\nTwo."), fenced, prompt("Three."), reply("Done."))
    assert said(read(shop, re.sub(" +\n", "\n", text))) == said(read(shop, text))


def test_a_file_without_its_last_newline_reads_the_same(shop):
    assert read(shop, REAL.removesuffix("\n")).records == read(shop, REAL).records


def test_any_markdown_in_a_reply_stays_the_agents(shop):
    lines = ["#### Heading", "> Quote", "> Break  ", "```", "", "Words", "# Title", "x\n#### Break  "]
    random = Random(1)
    replies = ["\n".join(["Start", *random.choices(lines, k=8), "End"]) for _ in range(60)]
    replies += ["#### Break  \nEnd", "> Break  \nEnd"]
    got = read(shop, launch(*(prompt("Go.") + reply(text) for text in replies)))
    assert said(got) == [each for text in replies for each in (("user", "Go."), ("assistant", text))]


@pytest.mark.parametrize("form", ["**a.py**\n```py\n{}\n```", "```py\na.py\n{}\n```", "a.py\n{}"])
def test_a_block_names_its_file_in_several_ways(form):
    assert split_reply(f"Done.\n\n{form.format(BLOCK)}") == ("Done.", [Edit("a.py", "a = 1", "a = 2")])


def test_a_unified_diff_is_an_edit():
    diff = "```diff\n--- a.py\n+++ a.py\n@@ ... @@\n-a = 1\n+a = 2\n```"
    assert other_edits(diff) == {"a.py": [Edit("a.py", "a = 1", "a = 2")]}


def test_launches_in_one_second_differ_and_a_moved_folder_keeps_them(shop):
    text = launch(prompt("Go.")) * 2
    names = list(read(shop, text).sessions)
    assert len(names) == 2
    assert list(read(shop.parent / "renamed", text).sessions) == names
    assert not set(
        read(shop.parent / "other", launch(note("Git repo: 9 files"), prompt("Go."))).sessions
    ) & set(names)


def test_a_renamed_folder_stores_nothing_again_and_brings_nothing_back(shop, memory):
    edit = reply(f"a.py\n{BLOCK}") + note("Applied edit to a.py")
    write_text(shop / NAME, launch(prompt("Keep."), edit) + launch(prompt("Drop."), edit, second=1))
    memory.ingest(path=shop)
    refs = {session.title: session.ref for session in memory.sessions().sessions}
    memory.forget(session=refs["Drop."], yes=True)
    before = memory.read(refs["Keep."])
    memory.ingest(path=shop.rename(shop.with_name("store")))
    assert [session.title for session in memory.sessions().sessions] == ["Keep."]
    assert memory.read(refs["Keep."]) == before


@pytest.mark.parametrize(("author", "expected"), [("me", ["Committed.", "Mine."]), ("stranger", ["Mine."])])
def test_launches_that_another_person_committed_are_not_read(shop, author, expected):
    committed = launch(prompt("Committed."))
    write_text(shop / NAME, committed)
    commit = ["commit", "-qm", "History", f"--author=A <{author}@example.com>"]
    for command in (["init", "-q"], ["config", "user.email", "me@example.com"], ["add", "-f", NAME], commit):
        subprocess.run(["git", "-c", "user.name=Me", *command], cwd=shop, check=True, capture_output=True)
    assert [text for _, text in said(read(shop, committed + launch(prompt("Mine."), second=1)))] == expected


def test_a_file_that_was_read_by_path_is_not_called_unread(home):
    file = repository(home / "cart") / ".aider.chat.history.md"
    file.write_text("# aider chat started at 2026-03-15 10:00:00\n\n#### Feed the heron\n\nDone.\n", "utf-8")
    memory = Memory(cwd=file.parent)
    memory.ingest(path=file)
    assert memory.search("heron").complete
    with file.open("a", encoding="utf-8") as opened:
        opened.write("\n#### And the stork\n")
    assert not memory.search("heron").complete
