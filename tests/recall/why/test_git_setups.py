"""The user's git settings and the kind of clone change no answer, or else the answer says why."""

import os
import shutil
import subprocess

import pytest

from agentvault import Memory
from agentvault.core.errors import VaultError
from tests.making import Chat, configure, git
from tests.recall.why.test_why import CACHE, RETRY, Shop, on_posix

SETTINGS = """
[color]
ui = always
grep = always
diff = always
status = always
[submodule]
recurse = true
[core]
quotePath = false
abbrev = 20
bigFileThreshold = 1
attributesFile = ~/attributes
[diff]
noprefix = true
mnemonicPrefix = true
external = false
interHunkContext = 9
[grep]
fullName = true
lineNumber = true
patternType = perl
[blame]
ignoreRevsFile = .git-blame-ignore-revs
showEmail = true
[status]
branch = true
short = true
showUntrackedFiles = no
[log]
showSignature = true
[i18n]
logOutputEncoding = UTF-16
"""


@pytest.fixture
def shop(tmp_path):
    configure('[search]\nmodel = ""')
    return Shop(tmp_path.resolve() / "shop")


def two_commits(shop):
    shop.write(shop.chat("retry", 2), "net.py", RETRY)
    shop.commit(2, "Retry downloads")
    shop.change("net.py", "    return None\n", "    raise Unreachable(url)\n")
    chat = shop.write(shop.chat("cache", 3), "cache.py", CACHE)
    return shop.commit(3, "Cache the answers", by=chat)


def clone(shop, *options):
    git(shop.root, "config", "uploadpack.allowFilter", "true")
    git(shop.root.parent, "clone", *options, f"file://{shop.root.as_posix()}", "clone")
    shop.memory.ingest()
    return shop.root.parent / "clone"


@pytest.mark.parametrize(
    "settings",
    ["[color]\nui = always", "[submodule]\nrecurse = true", SETTINGS],
    ids=["color", "recurse", "all"],
)
def test_the_users_settings_change_nothing(settings, shop, home):
    two_commits(shop)
    shop.put("draft.txt", "not committed")
    (home / ".gitconfig").write_text(settings, encoding="utf-8")
    (home / "attributes").write_text("*.py -diff\n", encoding="utf-8")
    assert shop.makers("net.py:3") == [("retry", "certain")]
    assert shop.makers("HEAD") == [("cache", "certain")]
    assert shop.memory.handoff().git[1:] == ["?? draft.txt"]
    note = shop.memory.capture(title="Entries expire", body="`cached()` keeps an entry for a minute.")
    shop.change("cache.py", "60", "5")
    assert [(each.ref, each.stale) for each in shop.memory.stale().notes] == [
        (note.ref, ["cache.py#cached has changed"])
    ]


def test_a_shallow_clone_does_not_give_old_lines_to_its_first_commit(shop):
    two_commits(shop)
    memory = Memory(cwd=clone(shop, "--depth=1"))
    by_hand = memory.why("net.py:6")
    assert by_hand.unexplained[0].committed_by is None
    assert by_hand.unexplained[0].commit.or_earlier
    assert "--unshallow" in by_hand.notices[0]
    assert [each.session for each in memory.why("net.py:3").sessions] == ["retry"]
    commit = memory.why("HEAD")
    assert [each.session for each in commit.sessions] == ["cache"]
    assert not commit.complete


@pytest.mark.parametrize("target", ["net.py:3", "HEAD"])
def test_a_blobless_clone_fetches_nothing_and_says_what_it_lacks(target, shop):
    two_commits(shop)
    folder = clone(shop, "--filter=blob:none")
    before = sorted((folder / ".git" / "objects").rglob("*"))
    with pytest.raises(VaultError, match="partial clone") as refused:
        Memory(cwd=folder).why(target)
    assert sorted((folder / ".git" / "objects").rglob("*")) == before
    git(folder, *str(refused.value).split("`")[-2].split()[1:])
    assert Memory(cwd=folder).why(target).sessions


@pytest.fixture
def foreign(shop, tmp_path, monkeypatch):
    """Git's own switch for tests has it take every repository for another user's."""
    two_commits(shop)
    shop.memory.plan.init()
    shop.put(".agent-vault/login.md", "# Login\n")
    shop.commit(4)
    wrapper = tmp_path / "bin" / "git"
    wrapper.parent.mkdir()
    script = f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec "{shutil.which("git")}" "$@"\n'
    wrapper.write_text(script, encoding="utf-8")
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return shop


@on_posix
def test_a_refusal_to_read_another_users_repository_is_explained(foreign):
    with pytest.raises(VaultError, match=r"belongs to another user.*safe\.directory"):
        foreign.why("net.py:3")
    assert any("safe.directory" in check.finding for check in foreign.memory.doctor().checks)
    assert "safe.directory" in " ".join(foreign.memory.handoff().git)


@on_posix
def test_a_note_that_git_may_track_does_not_become_secret_when_git_refuses(foreign):
    vault = Memory(cwd=foreign.root, vault=foreign.root / ".agent-vault")
    with pytest.raises(VaultError, match=r"safe\.directory"):
        vault.classify("login.md", type="credential", revision=vault.read("login.md").revision)


@on_posix
def test_the_users_grant_of_a_safe_directory_holds_everywhere(foreign):
    foreign.put(".agent-vault/cache.md", "---\ntype: decision\n---\nEntries in `cache.py` last a minute.\n")
    git(foreign.root, "config", "--global", "--add", "safe.directory", foreign.root)
    foreign.commit(5)
    foreign.change("cache.py", "60", "5")
    assert foreign.makers("net.py:3") == [("retry", "certain")]
    assert [each.ref for each in foreign.memory.stale().notes] == ["project:cache.md"]


def test_branches_are_read_from_a_reftable_repository(shop, home):
    if subprocess.run(
        ["git", "init", "--ref-format=reftable", home / "probe"], capture_output=True
    ).returncode:
        pytest.skip("The reftable format needs git 2.45")
    git(home, "config", "--global", "init.defaultRefFormat", "reftable")
    shop = Shop(home / "shop")
    shop.git(1, "switch", "-c", "retries")
    shop.write(shop.chat("retry", 2), "net.py", RETRY)
    shop.git(3, "switch", "-c", "later")
    shop.git(3, "worktree", "add", "-b", "hotfix", home / "hotfix")
    Chat("unlabelled", cwd=shop.root, branch="", day="2026-03-02").user("hello")
    Chat("in-worktree", cwd=home / "hotfix", branch="", day="2026-03-04").user("hello")
    Chat("removed", cwd=home / "gone", branch="retries").user("hello")
    shop.memory.ingest()
    assert {each.session: each.branch for each in shop.memory.sessions(project=".").sessions} == {
        "retry": "main",
        "unlabelled": "retries",
        "in-worktree": "hotfix",
        "removed": "retries",
    }
    assert shop.memory.handoff("retry").git[0] == f"{shop.root} is on later, 1 uncommitted"
