"""A project keeps its sessions, notes, todos and trust when its folder or its remote changes."""

import os
import shutil

import pytest

from agentvault import Memory
from agentvault.core.birth_time import birth_time
from tests.making import Chat, configure, data_folder, everything_stored, found, git, remove_tree, repository
from tests.tasks.team import Agent

REMOTE = "git@example.invalid:team/shop.git"


@pytest.fixture(autouse=True)
def keywords_only(home):
    configure('[search]\nmodel = ""')


def work_in(folder):
    Chat(folder.name, cwd=folder).user("rounding of tax")
    memory, agent = Memory(cwd=folder), Agent("ann", folder)
    memory.ingest()
    agent.add("Never round twice", "constraint")
    agent.add("Check the tax table")
    agent.ask("Which tax year?")


def remembered(folder):
    memory, agent = Memory(cwd=folder), Agent("bob", folder)
    agent("get_context")
    return {
        "sessions": [each.session for each in memory.sessions(project=".").sessions],
        "constraint": "Never round twice" in agent.saw,
        "todo": "Check the tax table" in agent.saw,
        "question": "Which tax year?" in repr(memory.checkpoint.list()),
    }


ALL = {"sessions": ["shop"], "constraint": True, "todo": True, "question": True}


def set_remote(url):
    return lambda folder: git(folder, "remote", "set-url", "origin", url) or folder


def move(folder):
    (folder.parent / "archive").mkdir()
    return folder.rename(folder.parent / "archive" / "store")


def copy_and_delete(folder):
    copy = shutil.copytree(folder, folder.parent / "disk" / folder.name)
    remove_tree(folder)
    return copy


CHANGES = {
    "renamed remote": (REMOTE, set_remote("git@example.invalid:team/store.git")),
    "other host and name": (REMOTE, set_remote("https://other.invalid/them/store")),
    "removed remote": (REMOTE, lambda folder: git(folder, "remote", "remove", "origin") or folder),
    "moved": (None, move),
    "moved to another disk": (None, copy_and_delete),
    "moved and renamed": (REMOTE, lambda folder: set_remote("git@example.invalid:team/store")(move(folder))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_is_the_same_project_afterwards(change, home):
    remote, make = CHANGES[change]
    work_in(folder := repository(home / "shop", remote))
    folder = make(folder)
    assert remembered(folder) == ALL
    shutil.rmtree(data_folder() / "index")
    Chat("later", cwd=folder, day="2026-04-01").user("more about tax")
    Memory().ingest()
    assert list(Memory().status().projects.values()) == [2]


@pytest.mark.parametrize("upgraded_first", [True, False])
@pytest.mark.parametrize("change", ["renamed remote", "moved"])
def test_what_was_stored_without_checkout_ids_follows_too(change, upgraded_first, home, monkeypatch):
    if os.name == "nt" and change == "moved" and not upgraded_first:
        pytest.skip("On Windows, `stat` does not show when a folder was renamed")
    remote, make = CHANGES[change]
    folder = repository(home / "shop", remote)
    with monkeypatch.context() as first_release:
        first_release.setattr("agentvault.core.projects.identity.known_checkout", lambda ctx, checkout: None)
        for module in ("core.projects.identity", "workspace.upgrade"):
            first_release.setattr(f"agentvault.{module}.needs_migration", lambda ctx: False)
        work_in(folder)
    if upgraded_first:
        Memory().sync()
    assert remembered(make(folder) if remote else folder.rename(home / "store")) == ALL


def test_the_repository_that_takes_over_a_folder_gets_nothing_of_the_one_that_left(home):
    work_in(folder := repository(home / "shop"))
    moved = move(folder)
    Chat("new", cwd=repository(folder), day="2099-01-01").user("tax in another product")
    Memory().ingest()
    assert remembered(folder) == {"sessions": ["new"], "constraint": False, "todo": False, "question": False}
    assert remembered(moved) == ALL


def test_projects_made_from_one_template_stay_apart(home):
    for name in ("shop", "blog"):
        folder = repository(home / name, "https://example.invalid/templates/starter")
        Memory(cwd=folder).todo.list()
        git(folder, "remote", "set-url", "origin", f"https://example.invalid/me/{name}")
    work_in(home / "shop")
    Chat("blog", cwd=home / "blog").user("tax on posts")
    Memory().ingest()
    assert remembered(home / "blog") == {
        "sessions": ["blog"],
        "constraint": False,
        "todo": False,
        "question": False,
    }


def test_a_clone_that_still_has_the_old_remote_stays_in_the_project(home):
    clone = repository(home / "second", REMOTE)
    work_in(folder := repository(home / "shop", REMOTE))
    git(folder, "remote", "set-url", "origin", "git@example.invalid:team/store.git")
    assert remembered(folder) == remembered(clone) == ALL


def test_the_old_name_still_finds_it(home):
    work_in(folder := repository(home / "shop"))
    memory = Memory(cwd=move(folder))
    for name in (".", "shop", "store"):
        assert sorted(found(memory, "rounding", project=name)) == ["constraints/never-round-twice.md", "shop"]
    assert Memory().status().projects == {"store": 1}


def test_trust_follows_a_move_and_does_not_stay_with_the_folder(home):
    folder = repository(home / "shop")
    Memory(cwd=folder).plan.init()
    Memory(cwd=folder).trust()
    moved = move(folder)
    shutil.copytree(moved / ".agent-vault", repository(folder) / ".agent-vault")
    assert [Memory(cwd=each).plan.config().trusted for each in (moved, folder)] == [True, False]


def test_forgetting_a_project_forgets_where_it_was(memory, home):
    Chat("only", cwd=repository(home / "zeppelin-works")).user("hello")
    memory.ingest()
    shutil.rmtree(home / ".claude")
    memory.forget(project="zeppelin-works", yes=True)
    assert b"zeppelin-works" not in everything_stored()


@pytest.fixture
def plain(home):
    (home / "shop").mkdir()
    if birth_time(str(home / "shop")) is None:
        pytest.skip("This file system records no birth times")
    return home / "shop"


def test_a_plain_folder_is_the_same_project_after_a_move_and_after_git_init(plain):
    work_in(plain)
    moved = move(plain)
    assert remembered(moved) == ALL
    assert Memory().status().projects == {"store": 1}
    git(moved, "init")
    assert remembered(moved) == ALL


def test_a_plain_folder_from_before_the_upgrade_follows_too(plain, home):
    work_in(plain)
    (data_folder() / "projects.json").unlink()
    Memory().sync()
    assert remembered(plain.rename(home / "store")) == ALL


def test_a_plain_folder_that_takes_over_a_path_gets_nothing_of_the_one_that_left(plain):
    work_in(plain)
    moved = move(plain)
    plain.mkdir()
    Chat("new", cwd=plain, day="2090-01-01").user("tax in another product")
    Memory().ingest()
    assert remembered(moved) == ALL
    assert remembered(plain) == {"sessions": ["new"], "constraint": False, "todo": False, "question": False}


def test_a_plain_folder_that_is_made_again_stays_the_project_and_a_new_one_is_another(plain, home):
    work_in(plain)
    plain.rmdir()
    (home / "blog").mkdir()  # It may get the same inode.
    plain.mkdir()
    assert Memory(cwd=home / "blog").todo.list() != Memory(cwd=plain).todo.list()
    assert remembered(plain) == ALL


def test_forgetting_a_plain_folder_forgets_all_of_its_paths(plain, memory, home):
    Chat("only", cwd=plain.rename(home / "zeppelin-works")).user("hello")
    memory.ingest()
    shutil.rmtree(home / ".claude")
    Memory(cwd=(home / "zeppelin-works").rename(home / "zeppelin-yard")).forget(project=".", yes=True)
    assert b"zeppelin" not in everything_stored()


def test_an_excluded_plain_folder_stays_excluded_after_a_move(plain, memory):
    Memory(cwd=plain).todo.list()
    configure(f"[history]\nexclude_projects = ['{plain}']")
    Chat("private", cwd=move(plain)).user("about zeppelins")
    memory.ingest()
    assert b"zeppelins" not in everything_stored()
