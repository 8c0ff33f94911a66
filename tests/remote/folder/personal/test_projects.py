"""What reaches an agent on the desktop of the work that was left on the laptop."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from agentvault.core.projects.identity import place_at
from tests.making import Chat, git, remove_tree, repository, run
from tests.recall.rules.teaching import context, teach
from tests.remote.decrypting import decrypted

YESTERDAY = datetime.now(UTC).date() - timedelta(1)
REMOTE = "git@example.invalid:team/shop.git"


def work_in(cwd, name="left", *, day=YESTERDAY, separator="/"):
    file = separator.join([str(cwd), "src", "tax.py"])
    edit = {"file_path": file, "old_string": "RATE = 0", "new_string": "RATE = rounded_half_even(19)"}
    Chat(name, cwd=cwd, day=day).user(f"Round the tax in {name}.").tool("Edit", edit)


def shop(folder, remote=None):
    repository(folder, remote)
    (folder / "src").mkdir()
    (folder / "src" / "tax.py").write_bytes(b"RATE = rounded_half_even(19)\n")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Round")
    return folder


def points(memory):
    return [" ".join([each.label, *each.facts]) for each in memory.briefing().points]


@pytest.mark.parametrize("remote", [pytest.param(REMOTE, marks=pytest.mark.stress), None])
def test_a_session_and_its_notes_reach_a_checkout_at_another_path(machines, laptop, desktop, remote):
    there = shop(laptop.home / "code" / "shop", remote)
    here = shutil.copytree(there, desktop.home / "work" / "store", copy_function=shutil.copy)
    with laptop.using(there) as memory:
        work_in(there)
        memory.todo.add("Test the rounding")
        memory.capture(title="No floats", type="constraint", body="Keep cents in `src/tax.py`.")
        teach("Run the linter before a commit.")
    machines.settle()
    remove_tree(there)

    with desktop.using(here) as memory:
        told = "\n".join(points(memory))
        assert all(each in told for each in ("on laptop", "Test the rounding", "No floats", "Run the linter"))
        assert [each.session for each in memory.why("src/tax.py").sessions] == ["left"]
        work_in(here, "older", day=YESTERDAY - timedelta(3))
        handoff = memory.handoff()
        assert (handoff.session, handoff.machine, handoff.files_changed) == ("left", "laptop", ["src/tax.py"])
        assert str(here) in handoff.git[1]
        assert len(memory.sessions(file=str(here / "src" / "tax.py")).sessions) == 2
        assert [each.session for each in memory.sessions(machine="here").sessions] == ["older"]
        assert [each.session for each in memory.sessions(machine="desktop").sessions] == ["older"]
        assert [each.machine for each in memory.search("round tax", machine="Laptop").matches] == ["laptop"]
        assert len(memory.project.list().projects) == 1


@pytest.mark.parametrize(("cwd", "separator"), [(r"C:\Users\ana\shop", "\\"), ("/Users/ana/shop", "/")])
@pytest.mark.stress
def test_paths_of_another_system_map_to_this_checkout(machines, laptop, desktop, cwd, separator):
    there = shop(laptop.home / "shop")
    here = shutil.copytree(there, desktop.home / "store", copy_function=shutil.copy)
    with laptop.using(there) as memory:
        memory.briefing()
        memory.sync()
        place = replace(place_at(context()), root=cwd)
        known = laptop.data / "projects.json"
        known.write_bytes(known.read_bytes().replace(str(there).encode(), cwd.replace("\\", "\\\\").encode()))
        work_in(cwd, separator=separator)
        with pytest.MonkeyPatch.context() as patch:  # As that system would have placed it.
            patch.setattr("agentvault.history.archive.headers.place_of_session", lambda *_: place)
            memory.ingest()
    machines.settle()
    with desktop.using(here) as memory:
        assert memory.handoff().session == "left"
        assert [each.session for each in memory.why("src/tax.py").sessions] == ["left"]
        assert memory.sessions(file=str(here / "src" / "tax.py")).total == 1


@pytest.mark.stress
def test_one_path_with_two_repositories_is_two_projects(machines, laptop, desktop, tmp_path):
    folder = shop(tmp_path / "app")
    with laptop.using(folder) as memory:
        work_in(folder)
        memory.todo.add("Test the rounding")
    laptop.sync()
    folder.rename(tmp_path / "unseen")
    folder.mkdir()
    git(folder, "init", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", "Another start")
    desktop.sync()
    with desktop.using(folder) as memory:
        assert points(memory) == []
        assert "on laptop" in run("sessions").stdout


@pytest.mark.stress
def test_two_projects_from_one_template_stay_apart(machines, laptop, desktop):
    there = shop(laptop.home / "blog", "git@example.invalid:someone/base.git")
    here = shutil.copytree(there, desktop.home / "store", copy_function=shutil.copy)
    with laptop.using(there) as memory:
        memory.briefing()
        for folder in (there, here):
            git(folder, "remote", "remove", "origin")
        memory.todo.add("Write a post")
    machines.settle()
    with desktop.using(here) as memory:
        assert points(memory) == []


@pytest.mark.stress
def test_corrections_verdicts_and_forgetting_reach_the_other_machine(machines, laptop, desktop):
    with laptop.using() as memory:
        work_in(shop(laptop.home / "hushproject", "git@example.invalid:team/hushproject.git"))
        for name in ("one", "two"):
            chat = Chat(name, day=YESTERDAY).user("Format it.").assistant("I used tabs.")
            chat.user("No, never use tabs in this repo.").assistant("I will not.")
        memory.sync()
        memory.project.rename("shop", "boutique")
        [candidate] = memory.review().candidates
        memory.review(dismiss=[candidate.id])
    machines.settle()
    with desktop.using() as memory:
        assert {each.name for each in memory.project.list().projects} == {"boutique", "hushproject"}
        assert memory.review().candidates == []
        memory.forget(project="hushproject", yes=True)
    machines.settle()
    assert b"hushproject" not in decrypted(laptop.folder, laptop.key)


@pytest.mark.stress
def test_copies_of_a_template_that_have_gone_their_own_ways_stay_apart(machines, laptop, desktop):
    there = shop(laptop.home / "blog")
    here = shutil.copytree(there, desktop.home / "store", copy_function=shutil.copy)
    git(there, "commit", "--allow-empty", "-m", "Begin the blog")
    with laptop.using(there) as memory:
        memory.todo.add("Write a post")
    machines.settle()
    with desktop.using(here) as memory:
        assert points(memory) == []


@pytest.mark.stress
def test_a_forgotten_project_leaves_the_list_of_a_retired_machine(laptop, desktop):
    with laptop.using() as memory:
        work_in(shop(laptop.home / "hushproject"))
        memory.sync()
    with desktop.using() as memory:
        memory.sync()
        memory.forget(project="hushproject", yes=True)
    assert b"hushproject" not in decrypted(laptop.folder, laptop.key)
    assert b"hushproject" not in (desktop.data / "other_checkouts.json").read_bytes()


def test_an_excluded_folder_keeps_out_its_project_at_another_path(machines, laptop, desktop):
    there = shop(laptop.home / "shop")
    here = shutil.copytree(there, desktop.home / "store", copy_function=shutil.copy)
    with desktop.using() as memory:
        memory.exclude(project=str(here))
    with laptop.using(there) as memory:
        work_in(there)
        memory.todo.add("Test the rounding")
    machines.settle(alike=False)
    with desktop.using() as memory:
        assert (memory.sessions().total, desktop.files()) == (0, {})
