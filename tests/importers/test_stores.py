"""claude-mem's own code wrote its database here. The other stores follow their tools' source."""

import gzip
import json
import lzma
from pathlib import Path

import apsw
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentvault import Memory
from agentvault.core.errors import InvalidInput
from agentvault.importers import parts
from agentvault.notes.new_note import new_text
from agentvault.notes.note import Note
from agentvault.notes.vaults import Vault
from tests.making import configure, data_folder, everything_stored, repository
from tests.tasks.team import Agent

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
STORES = Path(__file__).parent / "stores"


@pytest.fixture
def shop(home, monkeypatch):
    configure('[search]\nmodel = ""')
    monkeypatch.chdir(folder := repository(home / "shop", "git@example.invalid:team/shop.git"))
    return folder


def imported(path):
    [report] = Memory().import_(path).stores
    return report


def best(query):
    return Memory().search(query).matches[0]


def claude_mem(home):
    (home / ".claude-mem").mkdir()
    file = home / ".claude-mem" / "claude-mem.db"
    file.write_bytes(lzma.decompress((STORES / "claude-mem-13.25.3.db.xz").read_bytes()))
    return file


def test_claude_mems_observations_are_labelled_as_a_models_words(home, shop):
    configure('[history]\nexclude_projects = ["~/work/clinic"]')
    file = claude_mem(home)
    before = file.read_bytes()
    report = imported(file.parent)
    assert report.added == {"decision": 1, "insight": 3, "event": 2}
    assert sorted(report.left_out.values()) == [1, 1]
    assert report.left_out["of an excluded project"] == 1
    match = best("stripe webhook")
    assert (match.project, match.date[:7]) == ("shop", "2026-03")
    assert match.origin == "written by claude-mem's model"
    assert not Memory().search("supplier patients").matches
    assert not [each for each in Memory().briefing().points if "Redis" in each.label]
    assert imported(file).unchanged == 6
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], before)


def issue(id, title, **fields):
    return {"id": id, "title": title, "priority": 2, "created_at": "2026-01-05T10:00:00.5-08:00"} | fields


def save(shop, *issues, extra=""):
    (shop / ".beads").mkdir(exist_ok=True)
    lines = "".join(json.dumps(each) + "\r\n" for each in issues)
    (shop / ".beads" / "issues.jsonl").write_bytes(f"\ufeff{lines}{extra}".encode())


def needs(*pairs):
    return [{"depends_on_id": id, "type": type} for id, type in pairs]


def test_issues_become_todos_and_follow_their_source_around_my_edits(shop):
    schema = issue("s-1", "Schema", priority=0, description=f"Use {KEY}", acceptance_criteria="- [x] Agreed")
    api = issue("s-2", "API", dependencies=needs(("s-1", "blocks"), ("s-9", "blocks")))
    docs, old = issue("s-3", "Docs"), issue("s-4", "Old", status="closed")
    others = [
        issue("s-5", "Ping", issue_type="message"),
        {"_type": "memory", "key": "k", "value": "Use pnpm"},
    ]
    save(shop, schema, api, docs, old, *others, extra="<<<<<<< HEAD\n")
    report = imported(shop)
    assert report.added == {"task": 4, "insight": 1}
    assert (len(report.left_out), report.left_out["damaged"]) == (3, 1)
    assert "line 7" in report.notices[0]
    memory = Memory()
    [first, second] = memory.todo.ready().todos
    assert (first.label, first.priority, second.label) == ("Schema", "high", "Docs")
    assert memory.read("s-1").metadata["created"] == "2026-01-05T18:00:00+00:00"
    assert KEY.encode() not in everything_stored()

    memory.todo.done(first.id)
    note = memory.read("s-2")
    memory.update(note.ref, revision=note.revision, append="Mine")
    Agent("ann", shop)("delete_entity", id=second.id)
    changes = [schema | {"description": "Newer"}, api | {"description": "Theirs", "priority": 4}]
    save(shop, *changes, docs, old | {"status": "open"})
    report = imported(".beads/issues.jsonl")
    assert (report.added, report.updated, report.conflicts) == ({}, 3, {note.ref: ["body"]})
    assert report.left_out["deleted here, or moved to another vault"] == 1
    assert (memory.read("s-1").metadata["status"], "Newer" in memory.read("s-1").body) == ("done", True)
    assert ("Mine" in memory.read("s-2").body, memory.read("s-2").metadata["priority"]) == (True, "low")

    save(shop, *changes, *others)
    assert (imported(shop).retired, memory.read("s-4").metadata["status"]) == (1, "cancelled")
    save(shop, *changes, *others, old | {"status": "open"})
    assert (imported(shop).updated, memory.read("s-4").metadata["status"]) == (1, "open")


@pytest.mark.stress
def test_beads_database_is_read_and_dolt_is_explained(home, shop):
    (shop / ".beads").mkdir()
    db = apsw.Connection(str(shop / ".beads" / "beads.db"))
    db.execute("""CREATE TABLE issues (id, title, status, priority, updated_at);
    CREATE TABLE dependencies (issue_id, depends_on_id, type);
    CREATE TABLE labels (issue_id, label);
    INSERT INTO issues VALUES ('s-1', 'Newer', 'open', 1, '2026-02-01 10:00:00.1 +0100 CET m=+0.1'),
        ('s-2', 'API', 'open', 2, NULL), ('s-3', 'Gone', 'tombstone', 2, NULL);
    INSERT INTO dependencies VALUES ('s-2', 's-1', 'blocks'), ('s-1', 's-2', 'blocks');
    INSERT INTO labels VALUES ('s-1', 'back end')""")
    db.close()
    save(shop, issue("s-1", "Older", updated_at="2026-01-01T00:00:00Z"))
    assert imported(".beads").left_out == {"links that would form a cycle": 1, "deleted in beads": 1}
    note = Memory().read("s-1")
    assert (note.title, note.tags, note.metadata["updated"][:13]) == ("Newer", ["back-end"], "2026-02-01T09")
    save(other := repository(home / "blog"), issue("s-1", "Another project's"))
    assert imported(other).added == {"task": 1}
    (home / "x" / ".beads" / "dolt").mkdir(parents=True)
    with pytest.raises(InvalidInput, match="bd export"):
        imported(home / "x")


def test_engrams_database_export_and_chunks_are_one_store(home, shop):
    session = {"id": "a", "project": "shop", "directory": str(shop)}
    common = {"session_id": "a", "project": "shop", "scope": "project", "created_at": "2026-02-01 10:00:00"}
    rows = [
        common | {"id": 1, "type": "architecture", "title": "Sessions in cookies", "content": "Simple."},
        common | {"id": 2, "type": "decision", "title": "Sessions in Redis", "content": "Revocable."},
        common | {"id": 3, "type": "preference", "title": "Tabs", "content": "Always.", "scope": "personal"},
    ]
    (home / "old.json").write_text(json.dumps({"sessions": [session], "observations": rows}), "utf-8")
    assert imported(home / "old.json").added == {"decision": 2, "insight": 1}
    rows = [row | {"sync_id": f"obs-{row['id']}"} for row in rows]
    db = apsw.Connection(str(home / "engram.db"))
    db.execute(f"""CREATE TABLE sessions (id, project, directory);
    CREATE TABLE observations ({", ".join(rows[0])});
    CREATE TABLE memory_relations (source_id, target_id, relation, judgment_status);
    INSERT INTO memory_relations VALUES ('obs-2', 'obs-1', 'supersedes', 'judged')""")
    db.execute("INSERT INTO sessions VALUES (?, ?, ?)", list(session.values()))
    db.executemany(
        "INSERT INTO observations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", [[*r.values()] for r in rows]
    )
    db.close()
    assert imported(home / "engram.db").added == {}
    assert (best("cookies").title, best("cookies").project, best("tabs").project) == (
        "Sessions in Redis",
        "shop",
        None,
    )
    (shop / ".engram" / "chunks").mkdir(parents=True)
    chunk = {"sessions": [session], "observations": [rows[2] | {"content": "Never."}]}
    (shop / ".engram" / "chunks" / "a.jsonl.gz").write_bytes(gzip.compress(json.dumps(chunk).encode()))
    (shop / ".engram" / "chunks" / "b.jsonl.gz").write_bytes(b"cut")
    report = imported(".engram")
    assert (report.added, report.updated, report.left_out) == ({}, 1, {"damaged": 1})


def test_basic_memory_keeps_links_and_cannot_make_rules(home, shop):
    folder = home / "basic-memory"
    folder.mkdir()
    (folder / "a.md").write_text(
        "---\ntitle: Coffee\npermalink: main/coffee\n---\n- pairs_with [[Tea]]\n", "utf-8"
    )
    (folder / "b.md").write_text("---\ntitle: Tea\ntype: learned-rule\nreviewed: yes\n---\nSteep.\n", "utf-8")
    (folder / "c.md").write_bytes(b"\xff\xfe")
    (home / ".basic-memory").mkdir()
    (home / ".basic-memory" / "config.json").write_text('{"projects": {"main": "~/basic-memory"}}', "utf-8")
    report = imported("~/.basic-memory")
    assert (report.added, report.left_out) == ({"note": 2}, {"damaged": 1})
    tea = Memory().read("Tea")
    assert (tea.backlinks, "reviewed" in tea.metadata) == ([Memory().read("Coffee").ref], False)
    (folder / "a.md").rename(folder / "moved.md")
    assert imported(folder).added == imported(folder / "moved.md").added == {}
    namesake = home / "work" / "basic-memory"
    namesake.mkdir(parents=True)
    (namesake / "a.md").write_text("---\npermalink: main/coffee\n---\nAnother.\n", "utf-8")
    assert (imported(namesake).added, imported(namesake).unchanged) == ({"note": 1}, 1)


@pytest.mark.stress
def test_init_with_yes_names_stores_and_imports_none(home, shop):
    claude_mem(home)
    save(shop, issue("s-1", "Schema"))
    (shop / "CLAUDE.md").write_text("Be brief.", "utf-8")
    result = Memory().init(yes=True)
    assert ([each.tool for each in result.not_imported], result.client_files) == (["claude-mem", "beads"], 1)
    assert not list(data_folder().glob("notes/*/*/*-*.md"))


VALUES = st.dictionaries(
    st.sampled_from(["status", "my key"]), st.sampled_from(["a", "b: c", "12", ["a", "b"]])
)


@settings(max_examples=30)
@given(VALUES, VALUES, VALUES)
def test_a_part_follows_the_source_unless_it_was_edited_here(base, mine, theirs):
    body = {parts.BODY: "Text\n"}
    text = new_text({"id": "1", **mine, parts.PARTS: parts.checksums(base | body)}, "Text\n")
    vault = Vault(Path(), "personal")
    after = Note.of(vault, "a.md", parts.merged(Note.of(vault, "a.md", text), theirs | body, {})[0])
    for key in ("status", "my key"):
        assert after.fields.get(key) == (theirs if mine.get(key) == base.get(key) else mine).get(key)


def test_a_backlog_does_not_crowd_decisions_out_of_the_briefing(shop):
    rows = [{"id": f"bd-{n}", "title": f"Fix part {n}", "description": "Words. " * 20} for n in range(25)]
    rows += [{"id": f"d-{n}", "title": f"Use {n}", "issue_type": "decision"} for n in range(6)]
    # As PowerShell 5 saves what a command prints.
    (shop / "all.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-16", newline="\r\n")
    assert imported("all.jsonl").added == {"task": 25, "decision": 6}
    assert list(Memory().briefing().left_out) == ["todo"]
