"""An ID names one note for good, whatever is deleted or copied."""

import shutil

import pytest

from agentvault import VaultError
from tests.making import data_folder, git
from tests.plans.conftest import Project

LAST = {"phase": "PHASE-02", "step": "STEP-01-03", "bug": "BUG-0001", "decision": "DEC-0001"}
NEXT = {"phase": "PHASE-03", "step": "STEP-01-04", "bug": "BUG-0002", "decision": "DEC-0002"}


def create(project, type, title="New", **options):
    if type == "step":
        options["phase_number"] = "1"
    return project.fields(project.plan.create(type, title, **options).path)[f"{type}_id"]


def delete_by_hand(project, name):
    file = project.vault / project.memory.read(name).path
    shutil.rmtree(file.parent if file.name == "Phase.md" else file.with_suffix(""), ignore_errors=True)
    file.unlink(missing_ok=True)


def commit(project):
    git(project.root, "add", "-A")
    git(project.root, "commit", "-m", "Change the plan")


@pytest.mark.parametrize("type", ["step", "bug"])
def test_the_number_of_a_deleted_note_is_refused_and_passed_over(planned, type):
    name = create(planned, type)
    planned.memory.delete(name, revision=planned.memory.read(name).revision)

    with pytest.raises(VaultError, match="was deleted"):
        create(planned, type, **{"step_number" if type == "step" else "bug_id": name})
    assert create(planned, type) > name


@pytest.mark.parametrize("evidence", ["history", "files"])
def test_a_fresh_clone_knows_the_numbers_that_were_deleted_by_hand(planned, tmp_path, evidence):
    create(planned, "bug")
    create(planned, "decision")
    commit(planned)
    for name in LAST.values():
        delete_by_hand(planned, name)
    planned.plan.validate(fix=True)
    if evidence == "history":
        shutil.rmtree(planned.vault / ".retired")
        for page in (planned.vault / "00_Home").glob("*_Index.md"):
            assert "BUG-0001" not in page.read_text("utf-8")
    commit(planned)
    depth = ["--depth=1"] if evidence == "files" else []
    git(tmp_path, "clone", *depth, f"file://{planned.root.as_posix()}", "clone")

    clone = Project(tmp_path / "clone")

    assert {type: create(clone, type) for type in LAST} == NEXT


def test_inserting_a_phase_passes_over_a_deleted_one_and_counts_its_steps_from_one(planned):
    delete_by_hand(planned, create(planned, "phase"))

    planned.plan.create("phase", "Groundwork", insert_before="1")

    assert planned.fields("Rollout")["phase_id"] == "PHASE-04"
    assert create(planned, "step") == "STEP-01-01"


def test_a_mention_takes_no_number(planned):
    planned.edit("PHASE-01", "basics working.", "basics working, before BUG-4711 and [[03_Bugs/BUG-0007_x]].")

    assert create(planned, "bug") == "BUG-0001"


@pytest.mark.parametrize("mark", [" (Ann's conflicted copy 2026-03-01)", " 2", "-Anns-MacBook"])
def test_a_conflicted_copy_of_a_step_is_reported_and_is_no_part_of_the_plan(planned, mark):
    path = planned.memory.read("STEP-01-02").path
    copy = path.replace(".md", f"{mark}.md")
    data = (planned.vault / path).read_bytes()
    (planned.vault / copy).write_bytes(data)

    planned.plan.validate(fix=True)
    planned.set("STEP-01-02", status="done")

    assert planned.faults() == [("SYNC_CONFLICT", copy)]
    assert (planned.vault / copy).read_bytes() == data
    assert (planned.fields(path)["step_id"], planned.fields(path)["status"]) == ("STEP-01-02", "done")


@pytest.mark.parametrize("name", ["BUG-0001_new copy.md", "BUG-0001_another.md"])
def test_of_a_note_and_its_copy_the_copy_gets_the_new_ids(planned, name):
    path = planned.plan.create("bug", "New").path
    before = planned.fields(path)
    shutil.copy(planned.vault / path, planned.vault / "03_Bugs" / name)

    planned.plan.validate(fix=True)

    assert (planned.fields(path)["bug_id"], planned.fields(path)["id"]) == ("BUG-0001", before["id"])
    assert planned.fields("BUG-0002")["id"] != before["id"]


def test_sharing_a_note_whose_id_is_taken_loses_nothing(project):
    text = "---\nid: 217f7bab-ebb9\n---\n# Tiles\n"
    (project.vault / "06_Shared_Knowledge" / "tiles.md").write_text(text + "Theirs.", "utf-8")
    mine = data_folder() / "notes" / "mine.md"
    mine.parent.mkdir(parents=True, exist_ok=True)
    mine.write_text(text + "Mine.", "utf-8")

    with pytest.raises(VaultError, match="same `id`"):
        project.memory.share("mine.md")
    assert mine.exists()
