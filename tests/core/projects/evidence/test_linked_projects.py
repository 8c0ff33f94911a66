"""What sessions show of their folders joins the parts of one project, and nothing else."""

import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from agentvault import Memory
from agentvault.core.errors import InvalidInput
from agentvault.core.projects.automatic import Identity
from agentvault.core.projects.evidence.clues import Clue, Grouping
from agentvault.core.projects.evidence.rules import link_places
from agentvault.core.projects.identity import identity_of
from agentvault.core.projects.paths import folder_key
from agentvault.core.projects.places import Place
from agentvault.core.projects.suggestions import likely_merges
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.workspace.workspace import open_workspace
from tests.making import (
    Chat,
    configure,
    data_folder,
    everything_stored,
    found,
    git,
    remove_tree,
    repository,
    run_json,
)
from tests.tasks.team import Agent

SHOP = "git@example.invalid:team/shop.git"
STORE = "git@example.invalid:team/store.git"


@pytest.fixture(autouse=True)
def keywords_only(home):
    configure('[search]\nmodel = ""')


def remote(url, name="origin"):
    return "git remote -v", f"{name}\t{url} (fetch)\n{name}\t{url} (push)"


def push(url, notice=""):
    return "git push -u origin tax", f"{notice}To {url}\n * [new branch]      tax -> tax"


def commit(hash):
    return "git add -A && git commit -m 'Round once'", f"[main {hash}] Round once\n 1 file changed"


def log(*hashes):
    return "git log --oneline -5", "\n".join(f"{hash} Some change" for hash in hashes)


def behind(prefix, step):
    return f"{prefix}{step[0]}", step[1]


def session(name, cwd, *steps, day=1, **fields):
    chat = Chat(name, cwd=cwd, day=f"2026-03-{day:02}", **fields).user(f"about tax in {name}")
    for command, output in steps:
        chat.tool("Bash", {"command": command}, output)
    return chat


def write(history):
    for day, (cwd, *steps) in enumerate(history, 1):
        session(f"s{day}", cwd, *steps, day=day)


def projects():
    Memory().ingest()
    return Memory().status().projects


def sessions_of(project, cwd=None):
    return sorted(each.session for each in Memory(cwd=cwd).sessions(project=project).sessions)


def head(folder):
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=folder, text=True).strip()


MOVED = f"remote: This repository moved. Please use the new location:  \nremote:   {STORE}  \n"
WORKTREES = "/ann/shop      aaaa111 [main]\n/tmp/review    bbbb222 (detached HEAD)"
ONE = {
    "teammates": (
        "shop",
        [("/ann/shop", remote(SHOP)), ("/bob/work", push("https://example.invalid/team/shop"))],
    ),
    "moved remote": (
        "store",
        [("/ann/a", remote(STORE)), ("/bob/b", push(SHOP, MOVED)), ("/cy/c", remote(SHOP))],
    ),
    "changed remote": (
        "store",
        [("/ann/a", remote(SHOP)), ("/bob/shop", remote(SHOP), (f"git remote set-url origin {STORE}", ""))],
    ),
    "fork": (
        "shop",
        [
            ("/ann/a", remote(SHOP)),
            ("/bob/b", remote("git@example.invalid:bob/shop"), remote(SHOP, "upstream")),
        ],
    ),
    "mirror": (
        "shop",
        [
            ("/ann/a", remote(SHOP), log("aaaa111")),
            ("/bob/b", remote("work-alias:team/shop"), log("aaaa111")),
        ],
    ),
    "renamed folder": ("store", [("/ann/shop", commit("aaaa111")), ("/ann/store", log("aaaa111"))]),
    "clone with a commit": (
        "shop",
        [("/ann/shop", commit("aaaa111")), ("/bob/shop", log("aaaa111")), ("/ann/shop",)],
    ),
    "commits both ways": (
        "store",
        [
            ("/ann/a", remote(SHOP), commit("aaaa111")),
            ("/bob/b", remote(STORE), log("aaaa111"), commit("bbbb222")),
            ("/ann/a", log("bbbb222")),
            ("/bob/b", remote(STORE)),
        ],
    ),
    "listed worktree": ("shop", [("/ann/shop", ("git worktree list", WORKTREES)), ("/tmp/review",)]),
    "added worktree": (
        "shop",
        [("/ann/shop", ("git worktree add -b tax ../tax main", "")), ("/ann/tax/web",)],
    ),
    "worktree beside it": (
        "shop",
        [("/ann/shop",), ("/ann/shop.worktrees/tax",), ("/ann/shop-worktrees/vat",)],
    ),
    "managed worktrees": (
        "shop",
        [
            ("/home/ann/shop",),
            ("/home/ann/.codex/worktrees/1f2e/shop",),
            ("/home/ann/conductor/workspaces/shop/oslo",),
        ],
    ),
    "subfolder": ("shop", [("/ann/shop",), ("/ann/shop/web/src", commit("aaaa111"))]),
    "spellings": (
        "shop",
        [("C:\\Work\\shop",), ("c:/work/shop",), ("/mnt/c/Work/shop",), ("/c/Work/shop/",)],
    ),
}


@pytest.mark.parametrize("case", ONE)
def test_one_repository_is_one_project(case):
    name, history = ONE[case]
    write(history)
    assert projects() == {name: len(history)}


STARTER = "git@example.invalid:team/base.git"
SEVERAL = {
    "one name": [("/ann/app", commit("aaaa111")), ("/bob/app", commit("bbbb222"))],
    "one template and one name": [
        ("/ann/app", log("aaaa111", "cccc333")),
        ("/bob/app", log("aaaa111", "cccc333")),
    ],
    "a template that a session made": [
        ("/ann/base", commit("aaaa111")),
        ("/ann/shop", log("aaaa111"), commit("bbbb222")),
        ("/ann/blog", log("aaaa111"), commit("cccc333")),
    ],
    "a copy of a project that goes on": [
        ("/ann/shop", commit("aaaa111")),
        ("/ann/blog", log("aaaa111")),
        ("/ann/shop",),
    ],
    "a copy with its own remote": [
        ("/ann/app", remote(SHOP), commit("aaaa111")),
        ("/bob/app", remote(STORE), log("aaaa111")),
    ],
    "clones of a template": [
        ("/ann/shop", remote(STARTER), (f"git remote set-url origin {SHOP}", "")),
        ("/ann/store", remote(STARTER), (f"git remote set-url origin {STORE}", "")),
        ("/ann/base", remote(STARTER)),
    ],
    "a template as upstream": [
        ("/ann/shop", remote(SHOP), remote(STARTER, "upstream")),
        ("/ann/store", remote(STORE), remote(STARTER, "upstream")),
    ],
    "cd": [("/ann/shop", remote(SHOP)), ("/ann/blog", behind("cd ../shop && ", remote(SHOP)))],
    "-C": [("/ann/shop", remote(SHOP)), ("/ann/blog", ("git -C /ann/shop remote -v", remote(SHOP)[1]))],
    "an earlier cd": [("/ann/shop", remote(SHOP)), ("/ann/blog", ("cd ../shop", ""), remote(SHOP))],
    "an unknown folder": [("/ann/shop", remote(SHOP)), ("/ann/blog", behind("cd $DIR; ", remote(SHOP)))],
    "another machine": [
        ("/ann/shop", remote(SHOP)),
        ("/ann/blog", ("ssh box git remote -v", remote(SHOP)[1])),
    ],
    "reading": [("/ann/shop", remote(SHOP)), ("/ann/blog", ("cat notes.txt", push(SHOP)[1]))],
    "a submodule's fetch": [
        ("/ann/shop", remote(SHOP)),
        ("/ann/blog", remote("git@example.invalid:bob/shop"), ("git submodule update", push(SHOP)[1])),
    ],
    "a fetched branch": [
        ("/ann/shop", commit("aaaa111")),
        ("/ann/blog", ("git log --oneline shop/main", "aaaa111 Round once")),
    ],
    "a nested repository": [("/ann/shop",), ("/ann/shop/vendor/store", remote(STORE))],
    "a home in git": [("/home/ann",), ("/home/ann/shop",), ("/home/ann/blog",)],
    "a reused worktree path": [
        ("/ann/shop", ("git worktree add /tmp/review", "")),
        ("/ann/blog", ("git worktree add /tmp/review", "")),
        ("/tmp/review",),
    ],
    "two repositories of a worktree's name": [
        ("/home/ann/a/app",),
        ("/home/ann/b/app",),
        ("/home/ann/.cursor/worktrees/app/xyz",),
    ],
    "letter case on Linux": [("/ann/Shop",), ("/ann/shop",)],
}


@pytest.mark.parametrize("case", SEVERAL)
def test_different_repositories_stay_apart(case):
    write(SEVERAL[case])
    assert len(projects()) == len({cwd for cwd, *_ in SEVERAL[case]})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("\\\\wsl$\\Ubuntu\\home\\ann\\shop", "/home/ann/shop"),
        ("\\\\wsl.localhost\\Debian\\home\\ann\\shop", "/home/ann/shop/"),
        ("\\\\?\\D:\\Shop\\", "/cygdrive/d/shop"),
    ],
)
def test_other_spellings_of_a_folder(first, second):
    assert folder_key(first) == folder_key(second)


def test_the_order_of_reading_and_a_new_index_change_nothing(home):
    history = list(enumerate(SEVERAL["a template that a session made"][:2] + ONE["teammates"][1][:1], 1))
    answers = []
    for order in (history, history[::-1]):
        for day, (cwd, *steps) in order:
            session(f"s{day}", cwd, *steps, day=day)
            answer = projects()
        shutil.rmtree(home / ".claude")
        shutil.rmtree(data_folder() / "index")
        answers += answer, projects()
        shutil.rmtree(data_folder())
        configure('[search]\nmodel = ""')
    assert all(answer == answers[0] for answer in answers)


def test_output_that_is_read_after_its_command_counts():
    session("ann", "/ann/shop", remote(SHOP))
    chat = session("bob", "/bob/work")
    call = {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "git remote -v"}}
    chat.write(chat.line("assistant", [call]))
    assert len(projects()) == 2
    chat.write(chat.line("user", [{"type": "tool_result", "tool_use_id": "c", "content": remote(SHOP)[1]}]))
    assert projects() == {"shop": 2}


def test_forgetting_a_session_forgets_what_it_showed(home):
    write(ONE["moved remote"][1])
    assert projects() == {"store": 3}
    shutil.rmtree(home / ".claude")
    Memory().forget(session="s2", yes=True)
    assert projects() == {"shop": 1, "store": 1}
    assert b"/bob/b" not in everything_stored()


def test_a_fresh_clone_has_the_history_and_notes_of_the_old_remote_but_no_trust(home):
    old = repository(home / "shop", SHOP)
    Agent("ann", old).add("Never round twice", "constraint")
    Memory(cwd=old).plan.init()
    Memory(cwd=old).trust()
    write(ONE["moved remote"][1])
    assert projects() == {"store": 3}
    clone = repository(home / "new", STORE)
    shutil.copytree(old / ".agent-vault", clone / ".agent-vault")
    assert sessions_of(".", clone) == ["s1", "s2", "s3"]
    shutil.rmtree(data_folder() / "index")
    agent = Agent("bob", clone)
    agent("get_context")
    assert "Never round twice" in agent.saw
    assert not Memory(cwd=clone).plan.config().trusted


def test_a_fork_on_disk_joins_its_upstream(home):
    session("upstream", repository(home / "shop", SHOP))
    fork = repository(home / "mine", "git@example.invalid:bob/shop.git")
    assert projects() == {"shop": 1}
    git(fork, "remote", "add", "upstream", SHOP)
    assert sessions_of(".", fork) == ["upstream"]


@pytest.mark.parametrize(
    ("name", "upstream", "has_later_commit", "is_joined"),
    [
        ("shop", "", False, False),
        ("shop", "", True, True),
        ("shop", STORE, True, False),
        ("mine", SHOP, True, False),
    ],
)
def test_a_fork_is_suggested_until_it_has_what_no_template_explains(
    home, name, upstream, has_later_commit, is_joined
):
    shop, fork = repository(home / "shop", SHOP), home / "forks" / name
    git(home, "clone", shop, fork)
    git(fork, "remote", "set-url", "origin", f"git@example.invalid:bob/{name}.git")
    if upstream:
        git(fork, "remote", "add", "upstream", upstream)
    if has_later_commit:
        tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat(timespec="seconds")
        git(shop, "commit", "--allow-empty", "-m", "Later", env={"GIT_COMMITTER_DATE": tomorrow})
        git(fork, "pull", shop, "main")
    session("original", shop)
    session("fork", fork)
    assert len(projects()) == (1 if is_joined else 2)
    assert len(run_json("project", "list")["suggestions"]) == (0 if is_joined else 1)


def test_a_deleted_worktree_stays_in_its_project_after_git_prunes_it(home):
    shop = repository(home / "shop")
    git(shop, "worktree", "add", "--detach", home / "far" / "away")
    remove_tree(home / "far")
    session("away", home / "far" / "away")
    session("main", shop)
    assert projects() == {"shop": 2}
    git(shop, "worktree", "prune")
    shutil.rmtree(data_folder() / "index")
    assert projects() == {"shop": 2}


def test_a_clone_that_has_a_sessions_commit_gets_that_session(home):
    clone = repository(home / "shop", SHOP)
    git(clone, "commit", "--allow-empty", "-m", "Round once")
    session("old", "/old/laptop/shop", commit(head(clone)))
    git(clone, "commit", "--allow-empty", "-m", "Later")
    Memory(cwd=clone).ingest()
    assert sessions_of(".", clone) == ["old"]


def test_a_template_on_disk_and_its_copy_stay_apart(home):
    base = repository(home / "base")
    session("base", base, commit(head(base)))
    session("shop", shutil.copytree(base, home / "shop"), log(head(base)), day=2)
    assert projects() == {"base": 1, "shop": 1}


def test_a_session_in_a_submodule_is_found_from_the_repository_that_holds_it(home):
    library = repository(home / "library")
    for name in ("shop", "blog"):
        git(repository(home / name), "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
        session(name, home / name)
    session("inner", home / "shop" / "lib")
    assert projects() == {"shop": 1, "blog": 1, "library": 1}
    assert (sessions_of("shop"), sessions_of("blog")) == (["inner", "shop"], ["blog"])


LIBRARY = "https://example.invalid/team/library.git"


def add_submodule(holder, home):
    """The library is fetched from a folder that then goes, as if it were a host."""
    source = repository(home / "host")
    redirect = f"url.{source}.insteadOf={LIBRARY}"
    git(holder, "-c", "protocol.file.allow=always", "-c", redirect, "submodule", "add", LIBRARY, "lib")
    source.rename(home / f"gone-{holder.name}")
    return holder / "lib"


@pytest.fixture
def submodule(home):
    session("outer", repository(home / "shop", SHOP))
    projects()
    return add_submodule(home / "shop", home)


def test_a_submodule_is_one_project_with_the_only_repository_that_holds_it(submodule):
    assert sessions_of(".", cwd=submodule) == ["outer"]
    session("inner", submodule, day=2)
    assert projects() == {"shop": 2}
    assert Memory(cwd=submodule.parent).briefing().sessions == 2
    assert sorted(found(Memory(), "tax", project="shop")) == ["inner", "outer"]


@pytest.mark.parametrize("use", ["another holder", "a checkout", "another machine"])
def test_a_submodule_that_is_also_used_elsewhere_is_a_project_of_its_own(submodule, home, use):
    session("inner", submodule, day=2)
    assert projects() == {"shop": 2}
    if use == "another holder":
        add_submodule(repository(home / "blog"), home)
        session("other", home / "blog")
    elif use == "a checkout":
        session("other", repository(home / "library", LIBRARY))
    else:
        session("other", "/bob/library", remote(LIBRARY))
    assert projects()["shop"] == 1
    assert sessions_of("shop") == ["inner", "outer"]
    assert "outer" not in sessions_of(".", cwd=submodule)
    assert Memory(cwd=submodule.parent).briefing().sessions == 2


@pytest.mark.parametrize("name", ["library", "./shop/lib"])
def test_excluding_or_forgetting_a_submodule_spares_its_holder(submodule, home, name):
    session("inner", submodule)
    projects()
    memory = Memory(cwd=home)
    memory.exclude(project=name)
    session("inner later", submodule), session("outer later", submodule.parent)
    assert sessions_of("shop") == ["inner", "outer", "outer later"]
    memory.forget(project=name, yes=True)
    assert sessions_of("shop") == ["outer", "outer later"]


def readme(name):
    return [
        f"{name} rounds the tax once for each invoice.",
        f"Install it with `pip install {name}`, then run it.",
        f"Report {name} faults to the billing team, please.",
    ]


def write_readme(chat, cwd, lines):
    return chat.tool("Write", {"file_path": f"{cwd}/README.md", "content": "\n".join(lines)})


def read_readme(chat, cwd, lines):
    numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))
    return chat.tool("Read", {"file_path": f"{cwd}/README.md"}, numbered)


def test_lines_that_a_session_wrote_in_a_readme_join_the_folders_of_that_name():
    lines = readme("tax-kit")
    write_readme(session("a", "/ann/tax-kit", remote(SHOP)), "/ann/tax-kit", lines)
    read_readme(session("b", "/bob/taxkit", day=2), "/bob/taxkit", lines)
    session("c", "/cy/taxkit", ("grep -rn tax", "\n".join(f"README.md:7:{line}" for line in lines)), day=2)
    session("d", "/di/taxkit", ("sed -n '1,80p' README.md", "\n".join(lines)), day=2)
    assert projects() == {"shop": 4}


@pytest.mark.parametrize(
    "case",
    ["common name", "other name", "two lines", "template", "both wrote", "visit", "cd", "remotes", "heirs"],
)
def test_a_readme_joins_nothing_that_it_could_share_by_another_way(case):
    name = "backend" if case == "common name" else "taxkit"
    lines, ann, bob = readme(name), f"/ann/{name}", "/bob/vatkit" if case == "other name" else f"/bob/{name}"
    first = session("a", ann, *([remote(SHOP)] if case in ("remotes", "heirs") else []))
    if case == "template":
        read_readme(first, ann, lines)
    write_readme(first, ann, lines[:2] if case == "two lines" else lines)
    second = session("b", bob, *([remote(STORE)] if case == "remotes" else []), day=2)
    if case == "both wrote":
        write_readme(second, bob, lines)
    if case == "cd":
        second.tool(
            "Bash", {"command": f"cd {ann} && grep -r tax"}, "README.md:" + "\nREADME.md:".join(lines)
        )
    else:
        read_readme(second, ann if case == "visit" else bob, lines)
    if case == "heirs":
        read_readme(session("c", "/cy/taxkit", remote(STORE), day=3), "/cy/taxkit", lines)
    assert set(projects().values()) == {1}


def test_a_subagent_in_a_worktree_joins_its_parent():
    parent = session("parent", "/ann/shop")
    path = parent.subagent("a1").path
    Chat("parent", path=path, cwd="/tmp/worktree-a1", agentId="a1", isSidechain=True).user("check the tax")
    assert list(projects()) == ["shop"]


@pytest.fixture(params=["on disk", "gone"])
def two(request, home):
    shop, blog = home / "shop", home / "blog"
    if request.param == "on disk":
        repository(shop), repository(blog)
    session("in-blog", blog)
    return shop, blog


@pytest.mark.parametrize("work", ["edit", "commit", "folder"])
def test_a_session_is_found_from_each_repository_that_it_worked_in(two, work):
    shop, blog = two
    session("reader", shop, (f"cd {blog} && git log --oneline && cat README", ""))
    chat = session("both", shop, day=2)
    if work == "edit":
        chat.tool("Write", {"file_path": f"{blog}/posts/tax.md", "content": "Round once"})
    elif work == "commit":
        chat.tool("Bash", {"command": "git -C ../blog commit -m x"}, commit("aaaa111")[1])
    else:
        chat._fields["cwd"] = str(blog)
        chat.tool("Bash", {"command": "ls"})
    assert projects() == {"shop": 2, "blog": 1}
    assert (sessions_of("blog"), sessions_of("shop")) == (["both", "in-blog"], ["both", "reader"])
    assert sorted(found(Memory(), "tax", project="blog")) == ["both", "in-blog"]


def test_a_repository_that_was_only_visited_has_a_briefing_and_a_handoff(home):
    blog = repository(home / "blog")
    yesterday = (datetime.now(UTC) - timedelta(days=1)).date().isoformat()
    chat = Chat("both", cwd=repository(home / "shop"), day=yesterday).user("about tax in both")
    chat.assistant("We decided to use PostgreSQL for the shop's orders.")
    chat.tool("Write", {"file_path": f"{blog}/tax.md", "content": "Round once"})
    Memory().ingest()
    briefing = Memory(cwd=blog).briefing()
    assert [point.section for point in briefing.points] == ["work"]
    assert "decision" in [point.section for point in Memory(cwd=home / "shop").briefing().points]
    assert "about tax in both" in repr(briefing.points)
    assert "about tax in both" in repr(Memory(cwd=blog).handoff())


def test_forgetting_a_project_leaves_the_sessions_that_began_elsewhere(two):
    shop, blog = two
    session("both", shop).tool("Write", {"file_path": f"{blog}/tax.md", "content": "Round once"})
    Memory().ingest()
    assert Memory().forget(project="blog", yes=True).forgotten == 1
    assert sessions_of("shop") == ["both"]


def test_forgetting_a_project_first_names_its_folders():
    write(ONE["teammates"][1])
    Memory().ingest()
    with pytest.raises(InvalidInput, match=r"2 sessions \(begun in /ann/shop, /bob/work\)"):
        Memory().forget(project="shop")


def test_an_exclusion_holds_in_every_part_of_the_project():
    write(ONE["teammates"][1])
    projects()
    entries = "exclude_projects = ['team/shop', 'C:\\Work\\Blog', '/ann/wiki']"
    config = data_folder() / "config.toml"
    config.write_text(config.read_text("utf-8").replace("[history]", f"[history]\n{entries}"), "utf-8")
    for number, cwd in enumerate(["/bob/work", "/mnt/c/Work/Blog", "/ann/wiki.worktrees/x"]):
        Chat(f"later{number}", cwd=cwd).user("about zeppelins")
    Chat("new", cwd="/cy/new").user("about zeppelins").tool(
        "Bash", {"command": "git remote -v"}, remote(SHOP)[1]
    )
    projects()
    assert b"zeppelins" not in everything_stored()


def test_weak_evidence_is_suggested_and_strong_evidence_is_explained(home):
    ctx = Agent("ann", home).ctx
    write([*ONE["teammates"][1], ("/cy/shop",), *SEVERAL["one template and one name"]])
    projects()
    with open_workspace(ctx) as workspace:
        known = Catalogue(workspace.history).projects
    identity = identity_of(ctx)
    merges = likely_merges(identity, set(known.values()))
    assert [(each.first.name, each.second.name) for each in merges] == [
        ("ann/app", "bob/app"),
        ("team/shop", "cy/shop"),
    ]
    assert merges[0].evidence == ["/ann/app and /bob/app both have commit aaaa111."]
    reason = "Sessions in /bob/work show that its remote is example.invalid/team/shop."
    assert reason in identity.reasons(min(merges[1].first.places))


def test_a_search_starts_no_process_and_sees_new_links(home, monkeypatch):
    session("here", repository(home / "shop", SHOP))
    projects()
    session("there", "/bob/work", remote(SHOP), commit("aaaa111"))
    monkeypatch.delattr(subprocess, "Popen")
    assert sorted(found(Memory(), "tax", project="shop")) == ["here", "there"]


def names_with_recorded_remotes(*sessions):
    """Each session is a folder, the remote that its client recorded, and a commit that it made or listed."""
    clues = []
    for time, (root, name, kind, hash) in enumerate(sessions, 1):
        place = Place(root, name and f"example.invalid/team/{name}")
        clues += Clue(place, "session", "", time, time), Clue(place, kind, hash, time, time)
    evidence = link_places(Grouping(Identity([]), clues), [], {})
    known = Identity([], [], evidence).group(clue.place for clue in clues)
    return [known[clue.place].name for clue in clues if clue.kind == "session"]


def test_a_recorded_remote_that_changes_is_a_rename_only_if_the_history_goes_on():
    before = "/ann/work", "shop", "made", "aaaa111"
    assert names_with_recorded_remotes(before, ("/ann/work", "store", "listed", "aaaa111")) == [
        "store",
        "store",
    ]
    assert names_with_recorded_remotes(before, ("/ann/work", "blog", "listed", "bbbb222")) == ["shop", "blog"]


def test_a_templates_recorded_remote_does_not_bridge_its_copies():
    names = names_with_recorded_remotes(
        ("/ann/shop", "base", "made", "aaaa111"),
        ("/ann/blog", "base", "made", "bbbb222"),
        ("/ann/shop", "shop", "listed", "aaaa111"),
        ("/ann/blog", "blog", "listed", "bbbb222"),
        ("/ann/shop", "", "listed", "aaaa111"),
        ("/ann/blog", "", "listed", "bbbb222"),
    )
    assert names[2:] == ["shop", "blog", "shop", "blog"]


def test_why_finds_an_edit_that_a_session_of_another_project_made_on_another_machine(home):
    text = "def tax(total):\n    return round(total * TAX_RATE, 2)\n"
    shop = repository(home / "shop", SHOP)
    (shop / "tax.py").write_text(text, "utf-8")
    git(shop, "add", "tax.py")
    git(shop, "commit", "-m", "Add tax")
    session("own", "/bob/work", remote(SHOP))
    chat = session("visitor", "/bob/blog", remote("git@example.invalid:bob/blog"))
    chat.tool("Write", {"file_path": "/bob/work/tax.py", "content": text})
    Memory().ingest()
    assert "about tax in visitor" in repr(Memory(cwd=shop).why("tax.py:2"))
