"""From a line or a commit to the sessions that made it, in real repositories."""

import os
import subprocess
import sys

import pytest

from agentvault import Memory
from agentvault.core.errors import InvalidInput, NotFound, VaultError
from agentvault.core.untrusted import TAG
from agentvault.history.extract.shell_writes import heredocs
from agentvault.recall.why import blame, diff
from tests.making import Chat, everything_stored, git, repository, run, run_json
from tests.mcp.test_server import talk

RETRY = """def fetch(url):
    for attempt in range(MAX_ATTEMPTS):
        response = session.get(url, timeout=30)
        if response.ok:
            return response
    return None
"""
CACHE = """def cached(key):
    entry = store.lookup(key, fresh_for=60)
    return entry.value
"""
BY_HAND = "import requests\nsession = requests.Session()\n"
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="Needs POSIX file names and scripts")


class Shop:
    """A repository, and sessions that really change it."""

    def __init__(self, root):
        self.root = repository(root, "https://github.com/acme/shop")

    def chat(self, name, day, prompt="Retry failed downloads", cwd=None):
        return Chat(name, cwd=cwd or self.root, day=f"2026-03-{day:02}").user(prompt)

    def put(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode())

    def change(self, path, old, new):
        self.put(path, (self.root / path).read_text("utf-8").replace(old, new))

    def write(self, chat, path, text):
        said = "The file has been updated." if (self.root / path).exists() else "File created successfully"
        self.put(path, text)
        return chat.tool("Write", {"file_path": str(self.root / path), "content": text}, said)

    def edit(self, chat, path, old, new):
        self.change(path, old, new)
        return chat.tool("Edit", {"file_path": str(self.root / path), "old_string": old, "new_string": new})

    def git(self, day, *arguments):
        when = f"2026-03-{day:02}T18:00:00Z"
        git(self.root, *arguments, env={"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when})

    def commit(self, day, subject="Work", by=None):
        self.git(day, "add", "-A")
        self.git(day, "commit", "-m", subject)
        head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=self.root, encoding="utf-8").strip()
        if by:
            by.tool("Bash", {"command": "git commit"}, f"[main {head[:7]}] {subject}\n 1 file changed")
        return head

    @property
    def memory(self):
        return Memory(cwd=self.root)

    def why(self, target):
        self.memory.ingest()
        return self.memory.why(target)

    def makers(self, target):
        return [(each.session, each.confidence) for each in self.why(target).sessions]


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path.resolve() / "shop")


def test_a_line_leads_to_its_edit_request_and_decision(shop):
    chat = shop.chat("retry", 2, "What does this project do?").assistant("It downloads things.")
    chat.user("Downloads fail on flaky networks, please handle that")
    chat.assistant("We decided to use a retry loop instead of a queue because it needs no worker.")
    chat.user("yes, do it").assistant("I am adding a bounded retry loop around the request now.")
    shop.write(chat, "net.py", RETRY)
    head = shop.commit(2, "Retry downloads", by=chat)
    [maker] = shop.why("net.py:3").sessions
    assert (maker.session, maker.confidence, maker.commits[0].hash) == ("retry", "certain", head)
    assert maker.excerpt == maker.request.text == "Downloads fail on flaky networks, please handle that"
    assert "bounded retry loop" in maker.said.text
    assert "instead of a queue" in maker.decisions[0].text
    assert "net.py" in run("read", maker.ref).stdout
    shown = run("why", "net.py:3", cwd=shop.root).stdout
    assert "Asked: Downloads fail" in shown
    assert len(shown) < 700
    assert run_json("why", "net.py", cwd=shop.root)["sessions"][0]["where"] == "1-6"


def test_it_holds_after_a_rename_a_move_and_a_reformat(shop):
    shop.write(shop.chat("retry", 2), "net.py", BY_HAND + RETRY)
    shop.commit(2)
    shop.git(3, "mv", "net.py", "http.py")
    shop.commit(3)
    shop.change("http.py", "    ", "\t")
    shop.commit(4)
    assert shop.makers("http.py:5") == [("retry", "certain")]
    shop.put("lib/fetching.py", RETRY)
    shop.put("http.py", BY_HAND)
    shop.commit(5)
    assert shop.makers("lib/fetching.py:3") == [("retry", "certain")]


def test_it_holds_when_the_file_was_renamed_or_wrapped_before_its_commit(shop):
    shop.write(shop.chat("retry", 2), "draft.py", RETRY)
    (shop.root / "draft.py").rename(shop.root / "net.py")
    shop.write(shop.chat("cache", 2), "cache.py", CACHE)
    shop.change("cache.py", "(key, fresh_for=60)", "(\n        key,\n        fresh_for=60,\n    )")
    shop.commit(2)
    assert shop.makers("net.py:3") == [("retry", "likely")]
    assert shop.makers("cache.py:4") == [("cache", "likely")]


def test_a_copy_belongs_to_who_copied_and_a_move_does_not(shop):
    shop.write(shop.chat("first", 2), "net.py", CACHE + RETRY + BY_HAND)
    shop.commit(2)
    shop.edit(shop.chat("copier", 3), "net.py", BY_HAND, BY_HAND + RETRY.replace("fetch", "upload"))
    shop.commit(3)
    mover = shop.edit(shop.chat("mover", 4), "net.py", CACHE, "")
    shop.edit(mover, "net.py", BY_HAND, BY_HAND + CACHE)
    for _ in ("before the commit", "and after"):
        makers = [shop.makers(f"net.py:{line}")[0][0] for line in (3, 10, 14)]
        assert makers == ["first", "first", "copier"]
        shop.git(4, "commit", "--allow-empty", "-am", "Move")


def test_it_holds_after_a_rebase(shop):
    shop.git(1, "switch", "-c", "topic")
    chat = shop.write(shop.chat("retry", 2), "net.py", RETRY)
    old = shop.commit(2, "Retry failed downloads", by=chat)
    shop.git(3, "switch", "main")
    shop.put("other.txt", "other\n")
    shop.commit(3)
    shop.git(4, "rebase", "main", "topic")
    [maker] = shop.why("net.py:2").sessions
    assert (maker.session, maker.confidence) == ("retry", "certain")
    assert maker.commits[0].hash != old
    assert "its subject" in maker.evidence


def test_a_squash_is_shared_out_among_its_sessions(shop):
    shop.git(1, "switch", "-c", "topic")
    shop.write(shop.chat("retry", 2), "net.py", RETRY)
    shop.commit(2)
    shop.write(shop.chat("cache", 3, "Add a cache"), "net.py", RETRY + "\n" + CACHE)
    shop.commit(3)
    shop.git(4, "switch", "main")
    shop.git(4, "merge", "--squash", "topic")
    head = shop.commit(4, "Networking (#7)")
    assert [each.session for each in shop.why("net.py:3").sessions] == ["retry"]
    assert [each.session for each in shop.why("net.py:9").sessions] == ["cache"]
    assert [(each.session, each.where) for each in shop.why("net.py").sessions] == [
        ("retry", "1-6"),
        ("cache", "8-10"),
    ]
    for target in (head[:8], "HEAD", "main", ":/Networking"):
        assert [(each.session, each.lines) for each in shop.why(target).sessions] == [
            ("retry", 6),
            ("cache", 3),
        ]


def test_sessions_that_did_not_make_a_line_are_not_named(shop, tmp_path):
    path = str(shop.root / "net.py")
    shop.put("net.py", RETRY)
    shop.chat("reader", 2).tool("Read", {"file_path": path}, RETRY)
    shop.chat("failed", 2).tool("Write", {"file_path": path, "content": RETRY}, "Rejected", failed=True)
    kept = "        response = session.get(url, timeout=30)\n"
    shop.edit(shop.chat("keeper", 2), "net.py", kept, kept + "        log(response)\n")
    rewriter = shop.chat("rewriter", 3).tool("Read", {"file_path": path}, f"     3\t{kept}")
    shop.write(rewriter, "net.py", RETRY)
    shop.write(shop.chat("namesake", 2), "docs/net.py", kept)
    for number, other in enumerate(("/work/blog", repository(tmp_path / "b" / "shop", "git@host:x/shop"))):
        arguments = {"file_path": f"{other}/net.py", "content": RETRY}
        shop.chat(f"stranger{number}", 2, cwd=other).tool("Write", arguments)
    shop.commit(4, "Written by a person")
    shop.chat("late", 9).tool("Edit", {"file_path": path, "old_string": "pass", "new_string": RETRY})
    found = shop.why("net.py:3")
    assert found.sessions == found.earlier == []
    assert found.unexplained[0].commit.subject == "Written by a person"
    shown = run("why", "net.py:3", cwd=shop.root).stdout
    assert "No recorded session made this line" in shown
    assert "(Test, 2026-03-0" in shown


def test_a_hand_edit_is_not_the_sessions_but_points_back_to_it(shop):
    chat = shop.write(shop.chat("retry", 2), "net.py", RETRY)
    shop.edit(chat, "net.py", "timeout=30", "timeout=45")
    shop.commit(2)
    assert shop.makers("net.py:3") == [("retry", "likely")]
    shop.change("net.py", "timeout=45", "timeout=450")
    shop.commit(3, "Wait longer", by=shop.chat("clerk", 3, "Commit my work"))
    found = shop.why("net.py:3")
    assert found.sessions == []
    assert found.unexplained[0].committed_by
    assert [(each.session, each.confidence) for each in found.earlier] == [("retry", "possible")]
    assert shop.why("net.py").unexplained_lines == 1
    [clerk] = shop.why("HEAD").sessions
    assert (clerk.session, clerk.lines) == ("clerk", 0)


def test_a_trivial_line_goes_with_its_neighbours(shop):
    shop.write(shop.chat("retry", 2), "net.py", RETRY)
    shop.put("net.py", RETRY + "def close():\n    return None\n")
    shop.commit(2)
    assert shop.makers("net.py:6") == [("retry", "likely")]
    assert shop.makers("net.py:8") == []
    shop.change("net.py", "def close():\n", "def close():\n    pass\n")
    shop.chat("other", 3).tool("Write", {"file_path": str(shop.root / "net.py"), "content": "pass\n"})
    shop.commit(3)
    assert shop.makers("net.py:8") == []


def test_uncommitted_and_untracked_lines_count(shop):
    shop.put("net.py", BY_HAND)
    shop.commit(1)
    shop.edit(shop.chat("retry", 2), "net.py", "Session()\n", "Session()\n" + RETRY)
    shop.write(shop.chat("cache", 3), "cache.py", CACHE)
    [maker] = shop.why("net.py:4-99").sessions
    assert (maker.session, maker.commits, maker.where) == ("retry", [], "4-8")
    assert shop.makers("net.py:2") == []
    assert shop.makers("cache.py:2") == [("cache", "certain")]


def test_a_commit_that_only_removes_lines(shop):
    shop.put("net.py", BY_HAND + RETRY)
    shop.commit(1)
    shop.edit(shop.chat("prune", 2), "net.py", RETRY, "")
    shop.commit(2)
    assert shop.makers("HEAD") == [("prune", "certain")]
    assert shop.makers("HEAD~1") == shop.makers("HEAD~2") == []


def test_edits_from_a_worktree_and_from_another_machine(shop, tmp_path):
    tree = tmp_path / "tree"
    shop.git(1, "worktree", "add", "-b", "topic", tree)
    shop.chat("tree", 2, cwd=tree).tool("Write", {"file_path": str(tree / "lib/net.py"), "content": RETRY})
    arguments = {"file_path": r"C:\code\shop\lib\cache.py", "content": CACHE.replace("\n", "\r\n")}
    shop.chat("laptop", 2, cwd=r"C:\code\shop").tool("Write", arguments)
    shop.put("lib/net.py", RETRY)
    shop.put("lib/cache.py", CACHE)
    shop.commit(3)
    assert shop.makers("lib/net.py:3") == [("tree", "certain")]
    assert shop.makers("lib/cache.py:2") == [("laptop", "likely")]
    assert Memory(cwd=shop.root / "lib").why("net.py#L3").sessions[0].session == "tree"


def test_a_subagents_edit_has_the_users_request(shop):
    chat = shop.chat("lead", 2, "Make the downloads robust").user("Yes, and use a helper for it")
    helper = Chat("lead", path=chat.subagent("a1").path, cwd=shop.root, agentId="a1", isSidechain=True)
    shop.write(helper.user("You are to write net.py"), "net.py", RETRY)
    shop.commit(20)
    [maker] = shop.why("net.py:2").sessions
    assert maker.request.text == "Yes, and use a helper for it"
    assert maker.lead_up.text == "Make the downloads robust"
    assert maker.request.ref[:10] != maker.ref[:10]
    assert (maker.speaker, maker.request.speaker, maker.session) == ("agent", "user", "lead")
    assert maker.ref.startswith(maker.subagent.ref)

    shop.write(helper, "cache.py", CACHE)
    other = Chat("lead", path=chat.subagent("a2").path, cwd=shop.root, day="2026-03-21", agentId="a2")
    shop.edit(other, "cache.py", "    return entry.value", "    return entry.value if entry else None")
    [maker] = shop.why("cache.py").sessions
    assert (maker.lines, len(maker.folded)) == (3, 1)


def test_files_written_through_the_shell(shop):
    command = f"mkdir lib; cd lib && cat > net.py <<'EOF'\n{RETRY}EOF\npytest"
    shop.chat("shell", 2).tool("Bash", {"command": command}, "Exit code 1\n1 failed", failed=True)
    shop.put("lib/net.py", RETRY)
    shop.commit(2)
    assert shop.makers("lib/net.py:3") == [("shell", "certain")]
    assert list(heredocs('cat <<EOF | tee -a "a b"\n\\$x\nEOF\npython <<P\ncat > c <<Q\nP', "/w")) == [
        ("/w/a b", "$x", True)
    ]


def test_notes_that_cite_the_session_or_commit_or_name_the_file(shop):
    shop.write(shop.chat("retry", 2), "net.py", RETRY)
    head, memory = shop.commit(2), shop.memory
    edit = shop.why("net.py:2").sessions[0].ref
    memory.capture(title="Flaky", body="The network is flaky.", sources=[edit])
    memory.capture(title="Reviewed", body="It was reviewed.", sources=[f"commit {head[:9]}"])
    memory.capture(title="No queue", body="`net.py` retries in place.", type="decision")
    memory.capture(title="Lunch", body="Nothing to do with it.")
    titles = [note.title for note in memory.why("net.py:2").notes]
    assert (titles[0], set(titles[1:])) == ("No queue", {"Flaky", "Reviewed"})


def test_an_agent_asks_through_mcp(shop):
    shop.write(shop.chat("retry", 2), "net.py", RETRY)
    shop.memory.ingest()

    async def conversation(client, call):
        reply = await call("vault_why", target="net.py:2")
        assert TAG in reply
        assert "Asked: Retry failed downloads" in reply
        assert "no line 9" in await call("vault_why", failing=True, target="net.py:9")

    talk(conversation, cwd=shop.root)


def test_a_line_with_a_secret_is_traced_but_not_shown(shop):
    token = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYzC1d"
    shop.write(shop.chat("keys", 2), "keys.py", f'GITHUB = "{token}"\n')
    found = shop.why("keys.py:1")
    assert found.sessions[0].session == "keys"
    assert token not in repr(found)
    assert token.encode() not in everything_stored()


def test_a_long_file_says_where_it_stopped(shop, monkeypatch):
    for module in (blame, diff):
        monkeypatch.setattr(module, "MOST_LINES", 3)
    shop.put("net.py", RETRY)
    shop.commit(2)
    for target in ("net.py", "HEAD"):
        found = shop.why(target)
        assert (found.lines, found.complete) == (3, False)


@on_posix
def test_odd_names_stay_names(shop):
    names = ["--help", ":(glob)*", 'a "b"\té.py', "main", "x:1", "new\nline"]
    for number, name in enumerate(names):
        shop.write(shop.chat(f"s{number}", 2), name, f"value_{number} = compute({number})\n")
    shop.commit(2)
    shop.memory.ingest()
    for number, name in enumerate(names):
        assert [each.session for each in shop.memory.why(name).sessions] == [f"s{number}"]
    assert shop.memory.why("HEAD").total_sessions == len(names)


@on_posix
def test_git_runs_no_configured_program_and_writes_nothing(shop, tmp_path):
    shop.put(".gitattributes", "* filter=spy diff=spy\n")
    shop.put("net.py", RETRY)
    shop.commit(2)
    shop.put("net.py", RETRY + CACHE)
    spy = tmp_path / "spy"
    spy.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n", "utf-8")
    spy.chmod(0o755)
    for key in (
        "filter.spy.clean",
        "filter.spy.process",
        "diff.spy.textconv",
        "diff.external",
        "core.fsmonitor",
    ):
        git(shop.root, "config", key, spy)
    git(shop.root, "config", "filter.spy.required", "true")
    git(shop.root, "config", "blame.ignoreRevsFile", "missing")

    def stamps():
        return {path: path.stat().st_mtime_ns for path in (shop.root / ".git").rglob("*")}

    before = stamps()
    assert (shop.why("net.py").lines, shop.why("HEAD").lines) == (9, 7)
    assert not (tmp_path / "ran").exists()
    assert stamps() == before


def test_bad_input_is_explained(shop, tmp_path, monkeypatch):
    shop.put("lib/net.py", RETRY)
    shop.put("logo.png", "\0PNG")
    (tmp_path / "outside.py").touch()
    for target, error, words in [
        ("", InvalidInput, "empty"),
        ("gone.py:3", NotFound, "no file or commit 'gone.py'"),
        ("--output=x", NotFound, "no file or commit"),
        ("HEAD~9", NotFound, "no file or commit"),
        ("HEAD~1..HEAD", NotFound, "no file or commit"),
        ("lib/net.py:7", InvalidInput, "1 to 6"),
        ("lib/net.py:0", InvalidInput, "no line 0"),
        ("lib/net.py:4-2", InvalidInput, "backwards"),
        ("lib", InvalidInput, "not a file"),
        ("logo.png", InvalidInput, "binary"),
        ("../outside.py", InvalidInput, "outside the repository"),
    ]:
        with pytest.raises(error, match=words):
            shop.memory.why(target)
    assert "not in a git repository" in run("why", "outside.py", cwd=tmp_path, code=2).stderr
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    with pytest.raises(VaultError, match="needs git"):
        shop.memory.why("lib/net.py")
