import random

import pytest

from agentvault import Memory
from agentvault.core.errors import InvalidInput
from agentvault.notes.note import Note
from agentvault.notes.vaults import personal_vault, team_vault
from agentvault.postgres.projects import TeamProject
from agentvault.remote.team.notes import incoming, todos
from agentvault.remote.team.notes.outgoing import Audience, Outgoing
from agentvault.remote.team.notes.own import OwnNote
from agentvault.remote.team.store.notes import Version

KEYS = ["title", "type", "Type", "author", "AUTHOR ", "id", "tags", "depends_on", "status", "1", "null", "x"]
VALUES = [
    *("task", "../..", ".git", "CON", "''", "[a, [b]]", "{author: eve}", "&a [x]", "*a", "|\n  one\n  two"),
    *(r'"\0"', r'"\ud800"', r'"a\n---\nauthor: eve"', "x" * 300, "[[a]]", "2026-01-01", ".nan", "1e999"),
    "a.sync-conflict-20260301-101500",
]


def test_whatever_arrives_is_refused_or_becomes_a_labelled_note_in_its_authors_folder(home):
    rng, ctx = random.Random(7), Memory(cwd=home)._ctx
    vault, audience = team_vault(home), Audience(ctx, [], TeamProject(id=1, name="shop"))
    accepted = 0
    for _ in range(300):
        lines = [f"{key}: {rng.choice(VALUES)}\n" for key in rng.sample(KEYS, 3)]
        text = f"---\n{''.join(lines)}---\n# Hello\n"
        version = Version("the-id", "ann", rng.random() < 0.5, False, "ann", "", len(text), text)
        try:
            copy = incoming.as_copy(
                vault, incoming.checked(vault, version).text, version, {"project": "shop"}
            )
            Outgoing(copy, version.id, audience)
        except InvalidInput:
            continue
        accepted += 1
        assert vault.file(copy.path).parent.parent == vault.root / "ann"
        assert [copy.fields[name] for name in ("author", "id", "project")] == ["ann", "the-id", "shop"]
        assert "\0" not in copy.text
    assert accepted > 100


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_teammates_tick_reaches_a_step_that_was_sent_without_its_link(home, mark, line_end):
    ctx = Memory(cwd=home)._ctx
    text = "---\nid: one\ntype: task # mine\nStatus: open\n---\n# Ship\n\n- [ ] ask [[zebra]]\n- [ ] go\n"
    text = mark + text.replace("\n", line_end)
    audience = Audience(ctx, [OwnNote("two", "inbox/zebra.md")], TeamProject(id=1, name="shop"))
    sent = Outgoing(Note.of(personal_vault(ctx, ctx.config()), "ship.md", text), "one", audience).text
    assert "- [ ] ask (not shared)\n" in sent

    merged = todos.for_the_file(sent, text, sent.replace("[ ] ask", "[x] ask").replace("open", "done"))

    assert merged == text.replace("[ ] ask", "[x] ask").replace("open", "done")
