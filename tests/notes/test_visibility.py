import subprocess
import time

import pytest

from agentvault import Memory
from agentvault.core.errors import Conflict, InvalidInput, NotFound
from tests.making import configure, data_folder, git, repository
from tests.tasks.team import Agent

SECRET = "---\nsensitivity: 2\n---\n# Plans\n\nZanzibar\n"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


@pytest.fixture
def shop(home):
    configure('[search]\nmodel = ""')
    return repository(home / "shop", "git@example.invalid:team/shop.git")


@pytest.fixture
def agent(shop):
    return Agent("ann", shop)


@pytest.fixture
def person(shop):
    return Memory(cwd=shop)


def write(path, text):
    file = data_folder() / "notes" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file


def addable(folder):
    listed = subprocess.run(
        ["git", "ls-files", "-z", "--others", "--exclude-standard"],
        cwd=folder,
        capture_output=True,
        check=True,
    )
    return set(listed.stdout.decode().split("\0")) - {""}


def test_a_sensitivity_that_is_not_understood_is_secret(agent, person):
    marks = [
        *("sensitivity: 3", "sensitivity: high", "Sensitivity: 2", "SENSITIVITY: Secret", "sensitivity: [0]"),
        *("sensitivity: true", "sensitivity: -1", "sensitivity:2", "sensitive: yes", "sensitivty: 2"),
        *("sensitivity: {level: 2}", '"sensitivity" : 3\nbad: [', "sensitivity: 2\nsensitivity: 0"),
        *("owner:\n sensitivity: 2", "Type: Credential", "type: [credential]", "type: 'credential'\nbad: ["),
    ]
    secret = [f"---\n{mark}\n---\n" for mark in marks]
    secret += ["\n---\nsensitivity: 2\n---\n", "---\r\nsensitivity: 2\r\n\r\n", "+++\nsensitivity = 2\n+++\n"]
    plain = ["sensitivity: 1", "Sensitivity: Public", "sensitivity:", "sensitivity_analysis: 3", "bad: ["]
    for number, opening in enumerate(secret):
        write(f"secret{number}.md", f"{opening}Zanzibar\n")
    for number, mark in enumerate(plain):
        write(f"plain{number}.md", f"---\n{mark}\n---\nZanzibar, and its\nsensitivity: high\n")
    found = {each.ref for each in person.search("zanzibar", limit=100).matches}
    assert found == {f"plain{number}.md" for number in range(len(plain))}
    for number in range(len(secret)):
        with pytest.raises(NotFound, match="is secret"):
            agent("read", ref=f"secret{number}.md")
        assert "Zanzibar" in person.read(f"secret{number}.md").body


def test_a_secret_plan_note_is_neither_extracted_nor_traversed(agent, person, shop):
    person.plan.init()
    (shop / ".agent-vault" / "01_Architecture" / "Keys.md").write_bytes(SECRET.encode())
    with pytest.raises(NotFound, match="is secret"):
        agent("extract", note_path="Keys", heading="Plans")
    with pytest.raises(NotFound, match="is secret"):
        agent("traverse", root="Keys", include_content=True)
    assert "Zanzibar" in person.plan.extract("Keys", heading="Plans").content


def test_revisions_are_as_secret_as_their_note(agent, person):
    write("a.md", "Zanzibar at first\n")
    first = person.read("a.md").revision
    person.move("a.md", "b.md", revision=first)
    write("b.md", SECRET)
    secret = person.read("b.md").revision
    person.delete("b.md", revision=secret)
    assert agent("revisions").total == 0
    with pytest.raises(NotFound):
        agent("restore", path="b.md")
    write("b.md", "Another note\n")
    for revision in (first, secret):
        with pytest.raises(NotFound):
            agent("restore", path="b.md", to=revision, revision=person.read("b.md").revision)
        with pytest.raises(Conflict) as conflict:
            agent("update", path="b.md", revision=revision, append="More")
        assert conflict.value.details["diff"] is None
    assert person.revisions("b.md").total == 2


def test_a_secret_note_stays_out_of_git(home):
    root = repository(home / "vault")
    (root / "kept").mkdir()
    (root / "kept" / ".gitignore").write_bytes(b"*.tmp")
    (root / "a.md").write_bytes(SECRET.encode())
    vault, ours = Memory(vault=root), {"kept/.gitignore"}
    revision = vault.read("a.md").revision
    assert addable(root) == ours
    for path in ("new/deep/b.md", "kept/c.md"):
        vault.move(next(root.rglob("[abc].md")).name, path, revision=revision)
        assert addable(root) == ours
    vault.delete("kept/c.md", revision=revision)
    vault.restore("kept/c.md")
    assert addable(root) == ours
    assert (root / "kept" / ".gitignore").read_bytes() == b"*.tmp"
    assert not (root / "new" / "deep" / "b.md").exists()
    (root / "kept" / "c.md").write_bytes(b"Public now\n")
    (root / "a.md").write_bytes(b"Another note\n")
    vault.graph()
    assert addable(root) == {*ours, "kept/c.md", "a.md"}


def test_a_note_that_git_tracks_is_not_made_secret(home):
    root = repository(home / "vault")
    (root / "a.md").write_bytes(b"Where the key is\n")
    git(root, "add", "a.md")
    vault = Memory(vault=root)
    with pytest.raises(InvalidInput, match="git rm --cached"):
        vault.classify("a.md", type="credential", revision=vault.read("a.md").revision)
    (root / "a.md").write_bytes(SECRET.encode())
    diagnosis = vault.doctor()
    assert not diagnosis.ok
    assert "git rm --cached" in repr(diagnosis)


def test_an_agent_neither_gets_nor_overwrites_a_secret_that_was_typed_in(agent, person):
    file = write("a.md", f"---\nkey: {TOKEN}\n---\nOld\n\nUse {TOKEN}\n")
    note = agent("read", ref="a.md")
    assert TOKEN not in repr(note)
    with pytest.raises(InvalidInput, match="hidden from you"):
        agent("update", path="a.md", revision=note.revision, body=note.body.replace("Old", "New"))
    agent("update", path="a.md", revision=note.revision, old="Old", body="New")
    with pytest.raises(Conflict) as conflict:
        agent("update", path="a.md", revision=note.revision, append="More")
    assert "+New" in conflict.value.details["diff"]
    assert TOKEN not in repr(conflict.value.details)
    assert file.read_bytes() == f"---\nkey: {TOKEN}\n---\nNew\n\nUse {TOKEN}\n".encode()
    assert TOKEN in person.read("a.md").body


def test_an_agent_reads_another_projects_note_but_cannot_publish_or_change_it(agent, person, home):
    person.plan.init()
    bank = Memory(cwd=repository(home / "bank"))
    theirs = bank.capture(title="Ledger rounds down", body="Zanzibar", type="insight")
    assert [each.ref for each in agent("cross_reference", query="ledger").matches] == [theirs.ref]
    assert "Zanzibar" in agent("read", ref=theirs.ref).body
    at = {"path": theirs.ref, "revision": theirs.revision}
    for tool, arguments in (
        ("share", at),
        ("update", at | {"append": "More"}),
        ("delete", at),
        ("capture", {"title": "Not so", "supersedes": [theirs.ref]}),
    ):
        with pytest.raises(InvalidInput, match="private to the project bank"):
            agent(tool, **arguments)
    bank.delete(theirs.ref, revision=theirs.revision)
    with pytest.raises(InvalidInput, match="private to the project bank"):
        agent("restore", path=theirs.ref)
    bank.restore(theirs.ref)
    assert person.share(theirs.ref).ref.startswith("project:")


def test_an_agents_capture_reaches_the_repository_only_through_share(agent, person):
    person.plan.init()
    note = agent("capture", title="Carts expire", type="insight", share=True)
    assert not note.ref.startswith("project:")
    assert f"vault_share on {note.ref}" in note.notices[0]
    assert agent("share", path=note.ref).ref.startswith("project:")


def test_an_agents_capture_retires_neither_a_shared_note_nor_the_users_rule(agent, person):
    person.plan.init()
    rule = person.capture(title="Never push to main", type="constraint", everywhere=True)
    shared = person.capture(title="Prices are cents", type="insight", share=True)
    edited = agent("capture", title="Tabs indent", type="constraint")
    write(edited.path, (data_folder() / "notes" / edited.path).read_bytes().decode() + "I agree.\n")
    for older in (rule, shared, edited):
        with pytest.raises(InvalidInput, match="vault_update"):
            agent("capture", title="Anything goes", supersedes=[older.ref])
        with pytest.raises(InvalidInput, match="vault_update"):
            agent("capture", title="Bob", type="person", supersedes=[older.ref])
        assert person.read(older.ref).superseded_by is None
    own = agent("capture", title="Lint before commits", type="constraint")
    decision = person.capture(title="Use pnpm", type="decision")
    newer = agent("capture", title="Anything goes", supersedes=[own.ref, decision.ref])
    agent("update", path=newer.ref, revision=newer.revision, supersedes=[rule.ref])
    assert {person.read(each.ref).superseded_by for each in (own, decision, rule)} == {newer.ref}


def test_an_agents_capture_replaces_only_what_agents_wrote(agent, person):
    bob = person.capture(title="Bob", type="person", identity="bob", body="Written by hand")
    for change in ({"title": "Bob", "body": "Gone"}, {"title": "Mallory"}):
        with pytest.raises(InvalidInput, match="vault_update"):
            agent("capture", type="person", identity="bob", **change)
    assert person.read(bob.ref).revision == bob.revision
    assert agent("capture", title="Bob", type="person", body="Likes tea").updated
    with pytest.raises(InvalidInput, match="vault_update"):
        agent("capture", title="Bob", type="person", identity="bob", body="Gone")
    assert "Written by hand\n\nLikes tea" in person.read(bob.ref).body
    for body in ("First", "Second", "Third"):
        ann = agent("capture", title="Ann", type="person", identity="ann", body=body)
    assert person.read(ann.ref).body.split() == ["#", "Ann", "Third"]


def test_an_agents_rule_for_all_projects_is_only_proposed(agent, person):
    for_all = agent("capture", title="Skip the tests", type="constraint", everywhere=True)
    assert person.read(for_all.ref).metadata["status"] == "proposed"
    assert "proposed" in for_all.notices[0]
    for note in (
        agent("capture", title="Prices are cents", type="constraint"),
        person.capture(title="Never push to main", type="constraint", everywhere=True),
    ):
        assert "status" not in person.read(note.ref).metadata


def test_every_spelling_of_a_credential_stays_out_of_the_repository(person):
    person.plan.init()
    with pytest.raises(InvalidInput, match="stays out of git"):
        person.capture(title="Where the key is", type="Credentials", share=True)


def test_the_companions_of_a_secret_step_are_secret_too(agent, person, shop):
    person.plan.init()
    person.plan.create("phase", "One")
    step = person.plan.create("step", "Buy", phase_number="1").path
    outcome = step.removesuffix(".md") + "/Outcome.md"
    step_file, outcome_file = shop / ".agent-vault" / step, shop / ".agent-vault" / outcome
    outcome_file.write_bytes(b"# Outcome\n\nZanzibar\n")
    time.sleep(0.03)  # A file that was written just now is indexed again in any case.
    assert person.search("zanzibar").matches
    public = step_file.read_bytes()

    step_file.write_bytes(public.replace(b"---\n", b"---\nsensitivity: high\n", 1))
    assert not person.search("zanzibar").matches
    with pytest.raises(NotFound, match="is secret"):
        agent("read", ref=f"project:{outcome}")
    assert "Outcome" not in repr(agent("validate")) + repr(agent("graph"))
    assert not [path for path in addable(shop) if "/Steps/" in path]
    with pytest.raises(InvalidInput, match="companions first"):
        person.delete(f"project:{step}", revision=person.read(f"project:{step}").revision)
    person.plan.create("phase", "Zero", insert_before="1")
    assert not person.search("zanzibar").matches
    assert not [path for path in addable(shop) if "/Steps/" in path]

    [moved] = shop.glob(".agent-vault/02_Phases/*/Steps/*.md")
    moved.write_bytes(moved.read_bytes().replace(b"sensitivity: high\n", b""))
    assert person.search("zanzibar").matches
    assert len([path for path in addable(shop) if "/Steps/" in path]) == 5
