import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentvault import Memory, VaultError
from tests.making import found, git, repository, run
from tests.plans.conftest import Project


def test_init_writes_the_scaffold_once(project):
    files = project.files()
    assert len([path for path in files if path.startswith(".agent-vault/")]) == 34
    assert "Flask" in project.text("ARCH-0001")
    assert "Symbols: 2" in project.text("Code_Graph")
    assert json.loads(files[".agent-vault/08_Automation/code-graph/index.json"])["version"] == 2
    assert [path for path, data in files.items() if str(project.root).encode() in data] == []
    assert project.faults() == []

    assert project.memory.init(project=project.root).changed == []
    assert project.files() == files
    status = subprocess.check_output(
        ["git", "status", "--porcelain", "-uall"], cwd=project.root, encoding="utf-8"
    )
    assert not re.search(r"\.state|index\.json", status)


def test_init_adds_to_agents_md_and_keeps_the_rest(home):
    root = repository(home / "shop")
    (root / "AGENTS.md").write_bytes(b"# Ours\r\nBe kind.")
    Memory(cwd=root).plan.init()
    text = (root / "AGENTS.md").read_bytes()
    assert text.startswith(b"# Ours\r\nBe kind.\r\n\r\n<!-- agent-vault:start -->\r\n")
    assert text.endswith(b"<!-- agent-vault:end -->\r\n")


def test_the_strict_doctor_passes_after_every_create(project):
    ids = []
    for kind, title, options in [
        ("bug", "Found before any plan", {}),
        ("decision", "Made before any plan", {}),
        ("phase", "設計", {}),
        ("step", "--dry-run | [x]", {"phase_number": "1", "step_number": "3"}),
        ("step", "Next", {"phase": "phase-001"}),
        ("session", None, {"related_step": "[[STEP-01-03]]", "agent": "Claude Code"}),
        ("bug", "C++: crash", {"step": "STEP-01-04", "severity": "sev-1", "category": "ux"}),
        ("decision", "Retry", {"bug": "BUG-0002", "supersedes": ["DEC-0001"]}),
        ("phase", "First", {"insert_before": "PHASE-01"}),
    ]:
        ids.append(project.plan.create(kind, title, **options).id)
        assert (kind, project.faults()) == (kind, [])
    assert [each for each in ids if "SESSION" not in each] == [
        *("BUG-0001", "DEC-0001", "PHASE-01", "STEP-01-03", "STEP-01-04", "BUG-0002", "DEC-0002", "PHASE-01")
    ]
    assert project.memory.read("PHASE-02").path == "02_Phases/Phase_02_設計/Phase.md"
    assert project.fields("DEC-0001")["status"] == "superseded"
    assert [each.text for each in project.memory.decisions().decisions] == ["Retry", "Made before any plan"]
    assert project.memory.doctor().ok


def test_every_note_has_an_inbound_link_by_its_whole_path(planned):
    """Other programs that share the vault count only those."""
    planned.plan.create("session", related_step="STEP-01-01")
    planned.plan.create("bug", "Crash", step="STEP-01-01")
    planned.plan.create("decision", "Retry", phase="1")
    planned.memory.capture(title="Carts expire", type="insight", share=True)
    notes = {
        path.relative_to(planned.vault).as_posix()[:-3]: path.read_text(encoding="utf-8")
        for path in planned.vault.rglob("*.md")
    }
    linked = {
        target
        for name, text in notes.items()
        for target in re.findall(r"\[\[([^|#\]]+)", text)
        if target != name
    }
    assert [name for name in notes if name not in linked and not name.startswith("07_")] == []


def test_content_goes_to_its_sections_and_links_go_both_ways(planned):
    session = planned.plan.create("session", related_step="STEP-01-01")
    body = f"It hangs in {planned.root}/src/cart.py.\n\n## workaround\n\nRestart.\n\n## Logs\n\nNone."
    bug = planned.plan.create("bug", "Hang", session=session.id, body=body)

    sections = [
        planned.plan.extract(bug.id, heading=name).content for name in ("Summary", "Workaround", "Logs")
    ]
    assert sections == [
        "## Summary\n\nIt hangs in src/cart.py.",
        "## Workaround\n\nRestart.",
        "## Logs\n\nNone.",
    ]
    for other in (session.id, "STEP-01-01", "PHASE-01"):
        assert planned.fields(other)["related_bugs"] == ["[[03_Bugs/BUG-0001_hang|BUG-0001 Hang]]"]
    assert "src/db.py" in planned.plan.extract("STEP-01-01", heading="Execution Brief").content
    assert found(planned.memory, "hangs")[0] == f"project:{bug.path}"


def test_a_template_may_be_edited(project):
    template = project.vault / "07_Templates" / "Bug_Template.md"
    text = (
        template.read_text(encoding="utf-8")
        .replace("owner: ''", "owner: triage\nteam: web")
        .replace("## Workaround\n", "## Impact\n\nWho?\n")
    )
    template.write_bytes(text.replace("\n", "\r\n").encode())
    bug = project.plan.create("bug", "Crash")
    assert (project.fields(bug.id)["owner"], project.fields(bug.id)["team"]) == ("triage", "web")
    assert [part in project.text(bug.id) for part in ("## Impact\n\nWho?", "## Workaround")] == [True, True]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("step", {"phase_number": "1", "step_number": "1"}, "STEP-01-01 is taken"),
        ("step", {"phase_number": "9"}, "no note 'PHASE-9'"),
        ("step", {}, "needs its phase"),
        ("step", {"phase_number": "1", "depends_on": ["PHASE-02"]}, "wait for itself"),
        ("bug", {"severity": "high"}, "sev-1"),
        ("bug", {"step": "PHASE-01"}, "not a step"),
        ("phase", {"severity": "sev-1"}, "takes no `severity`"),
        ("phase", {"insert_before": "1", "phase_number": "5"}, "decides the number"),
        ("decision", {"body": "<!-- AGENT-END:x -->"}, "marker"),
        ("decision", {"body": "password=x8Kq2mZp9Lw4Rt7v"}, "secret"),
    ],
)
def test_a_bad_create_says_why_and_writes_nothing(kind, options, message, planned):
    before = planned.files()
    with pytest.raises(VaultError, match=message):
        planned.plan.create(kind, "Title", **options)
    assert planned.files() == before


def test_processes_that_create_at_once_get_distinct_ids_and_lose_no_link(planned, in_turn):
    commands = [["create-bug", f"Bug {n}", "--step", "STEP-01-01"] for n in range(6)] + [
        ["create-session", "STEP-01-01"]
    ] * 3
    with ThreadPoolExecutor(len(commands)) as pool:
        runs = pool.map(lambda each: run("--json", "plan", *each, cwd=planned.root), commands)
        ids = {json.loads(done.stdout)["id"] for done in runs}
    step = planned.fields("STEP-01-01")
    assert (len(ids), len(step["related_bugs"]), len(step["related_sessions"]), planned.faults()) == (
        9,
        6,
        3,
        [],
    )


def test_share_moves_a_personal_note_into_the_project(planned):
    memory = planned.memory
    private = memory.capture(title="My scratch")
    insight = memory.capture(
        title="Carts expire", type="insight", body=f"See {planned.root}/src/cart.py", links=[private.ref]
    )
    decision = memory.capture(title="Use cents", type="decision", body="Floats round badly.")

    shared = memory.share(insight.ref)

    assert (shared.id, shared.ref, shared.unlinked) == (
        insight.id,
        "project:06_Shared_Knowledge/insight/carts-expire.md",
        [private.ref],
    )
    assert [part in planned.text(shared.ref) for part in ("See src/cart.py", "repository", "[[")] == [
        True,
        False,
        False,
    ]
    assert memory.share(decision.ref).path == "04_Decisions/DEC-0001_use-cents.md"
    assert planned.fields(decision.id)["status"] == "accepted"
    assert (
        memory.capture(title="Retry twice", type="decision", share=True).path
        == "04_Decisions/DEC-0002_retry-twice.md"
    )
    assert (found(memory, "carts expire", type="insight"), planned.faults()) == ([shared.ref], [])


def test_a_cloned_vault_is_searchable_at_once_and_trusted_only_when_the_user_says(planned, home):
    git(planned.root, "add", "-A")
    git(planned.root, "commit", "-m", "Plan")
    git(home, "clone", planned.root, "clone")
    git(planned.root, "worktree", "add", "-b", "x", home / "tree")
    clone = Project(home / "clone")

    assert "Step_01_database" in found(clone.memory, "store carts")[0]
    assert [each.plan.config().trusted for each in (planned, Project(home / "tree"), clone)] == [
        True,
        True,
        False,
    ]
    assert (
        clone.plan.init().trusted,
        clone.memory.trust().trusted,
        clone.memory.trust(remove=True).trusted,
    ) == (False, True, False)


def test_long_titles_leave_room_for_the_repository_in_a_path_on_windows(project):
    title = "Move every remaining service of the checkout to the new message queue, " * 3
    project.plan.create("phase", title=title)
    project.plan.create("step", title=title, phase="PHASE-01")
    project.plan.create("session", related_step="STEP-01-01", agent=title[:100])
    project.plan.create("bug", title=title)
    assert max(map(len, project.files())) <= 259 - 100
    assert project.faults() == []
