import json
import os
import shutil
import stat
import zipfile

import pytest

from agentvault import VaultError
from agentvault.adapters.sources.claude_code import ClaudeCodeAdapter
from agentvault.core.untrusted import wrap
from agentvault.history.ingest import readahead
from tests.making import Chat, data_folder, everything_stored, found, run, run_json, said


def test_history_outlives_its_source_files(memory):
    chats = [Chat(f"s{n}").user(f"the walrus number {n}") for n in range(8)]
    memory.ingest()
    for chat in chats[:6]:
        chat.path.unlink()

    assert memory.reindex().total_sessions == 8
    assert sorted(found(memory, "walrus", limit=20)) == [chat.id for chat in chats]


def test_a_half_written_line_waits_for_its_end(memory):
    chat = Chat("s").user("first question")
    memory.ingest()
    last = chat.user("ok").line("user", "about zeppelins")
    chat.write(last[:40])
    assert (memory.ingest().turns, memory.status().problems) == (1, [])
    chat.write(last[40:])

    assert memory.ingest().turns == 1
    assert said(memory, "s") == ["first question", "ok", "about zeppelins"]
    assert found(memory, "zeppelins") == ["s"]


def test_only_what_grew_is_read(memory):
    chat = Chat("s").user("first").assistant("aaaa").user("long" * 500)
    memory.ingest()
    with chat.path.open("r+b") as file:
        file.seek(chat.path.read_bytes().index(b"aaaa"))
        file.write(b"bbbb")
    chat.user("next")

    memory.sync()

    assert said(memory, "s") == ["first", "aaaa", "long" * 500, "next"]


def test_growing_turn_by_turn_gives_the_index_that_one_read_gives(memory):
    chat = Chat("s")
    for n in range(12):
        chat.user(f"question {n} on gears").tool("Bash", {"command": f"make gear{n}"}, "ok")
        memory.ingest()
        chat.assistant(f"Answer {n}. " + "Gears mesh well. " * 40 * (n % 4))
        memory.ingest()
    grown = (
        memory.status().pending_vectors,
        memory.read("s", max_chars=99_999).turns,
        memory.search("gear7").matches[0].ref,
    )

    memory.reindex()

    assert (
        memory.status().pending_vectors,
        memory.read("s", max_chars=99_999).turns,
        memory.search("gear7").matches[0].ref,
    ) == grown


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (1, 0, 2)])
def test_forks_are_linked_and_each_turn_is_found_once_in_any_order(order, memory, tmp_path):
    parent = Chat("parent").user("the original heron").assistant("a reply")
    chats = [parent, parent.fork("one").user("an egret"), parent.fork("two", "2026-04-02").user("an ibis")]
    for chat in chats:
        chat.path.rename(tmp_path / chat.path.name)
    for number in order:
        (tmp_path / chats[number].path.name).rename(chats[number].path)
        memory.ingest()

    assert found(memory, "heron") == ["parent"]
    assert said(memory, "one") == ["an egret"]
    links = {each.session: (each.kind, each.parent) for each in memory.sessions().sessions}
    assert links == {"parent": ("main", None), "one": ("fork", "parent"), "two": ("fork", "parent")}


def test_a_fork_keeps_the_turns_of_a_parent_that_is_gone(memory):
    parent = Chat("parent").user("the original heron")
    parent.fork("child").user("an egret")
    parent.path.unlink()
    memory.ingest()
    assert said(memory, "child") == ["the original heron", "an egret"]


def test_a_subagent_has_its_own_id(memory):
    Chat("parent").user("delegate").subagent("a1").user("count the pelicans").assistant("Nine.")
    memory.ingest()
    [match] = memory.search("pelicans").matches
    assert (match.session, memory.read(match.ref).session.session) == ("parent", "a1")
    assert memory.read("a1").session.parent == "parent"


def test_bad_files_and_lines_cost_nothing_else_and_are_named(memory):
    Chat("good").user("a lighthouse").write(b"{not json\n").user("a harbour")
    future = Chat("future").write((json.dumps({"type": "turn/v9", "words": "x" * 900}) + "\n").encode() * 80)
    broken = memory._ctx.machine.home / ".codex" / "sessions" / "rollout-broken.jsonl.zst"
    broken.parent.mkdir(parents=True)
    broken.write_bytes(b"not zstd")

    result = memory.ingest()

    assert said(memory, "good") == ["a lighthouse", "a harbour"]
    assert len(result.problems) == 3
    text = run("status").stdout
    for part in ("line 2: skipped", f"{future.path}: lines", "no conversation recognised", str(broken)):
        assert part in text
    broken.unlink()
    assert memory.status().total_problems == 2


def test_our_own_briefings_and_replies_are_not_indexed(memory):
    fact = "error: the deploy key rotates on quokka days"
    Chat("original").user(fact)
    for n in range(20):
        chat = Chat(f"echo{n}").user(f"{wrap(fact)}\nhello {n}")
        chat.tool("mcp__agentvault__vault_search", {"query": "quokka"}, wrap(fact))
        chat.tool("Bash", {"command": "cd x && agentvault search quokka --json"}, fact, failed=True)
        chat.tool("exec", {"code": "recall()"}, json.dumps({"text": wrap(fact)})[:-25])
    memory.ingest()

    assert found(memory, "quokka", limit=50) == ["original"]
    assert everything_stored(data_folder() / "history").count(b"rotates on") == 1


def test_tool_output_keeps_its_ends_and_only_error_lines_are_searchable(memory):
    chat = Chat("s").user("build it")
    chat.tool("Bash", {"command": "make walnut"}, "opening peanut\n" + "filler line\n" * 3000 + "closing")
    chat.tool(
        "Bash", {"command": "make test"}, "noise cashew\nKeyError: 'almond'\n" + "y\n" * 20_000, failed=True
    )
    chat.tool("Edit", {"file_path": "src/nuts.py", "old_string": "a = 1", "new_string": "hazel = 2"})
    chat.tool("Bash", {"command": "git commit -am x"}, "[main 1a2b3c4] Add nuts\n 1 file changed")
    memory.ingest()

    reading = memory.read("s", full=True, max_chars=99_999)
    success, failure = [turn.text for turn in reading.turns if turn.role == "result"][:2]
    assert (success[:14], success[-7:]) == ("opening peanut", "closing")
    assert (4096 < len(success) < 4200, 16384 < len(failure) < 16500) == (True, True)
    words = ("walnut", "peanut", "cashew", "almond", "hazel", "nuts.py")
    assert [word for word in words if found(memory, word)] == ["walnut", "almond", "hazel", "nuts.py"]
    session = reading.session
    assert (session.commits, session.edited, session.tool_failures) == (
        ["1a2b3c4 Add nuts"],
        ["/work/shop/src/nuts.py"],
        1,
    )


def test_secrets_reach_no_file_and_no_output(memory, tmp_path):
    marks = ["Zq8vN2xLr4Tb7Kd1" + tail for tail in ("Wm5a", "Hy6b", "Pc3c", "Gf9d", "Js0e")]
    key = "\n".join(
        [
            "-----BEGIN RSA " + "PRIVATE KEY-----",
            *[marks[3] * 3 + "AbCd"] * 90,
            "-----END RSA PRIVATE KEY-----",
        ]
    )
    chat = Chat("s").user(f"We decided to use postgres://app:{marks[1]}@db/shop because it is there.")
    chat.assistant(json.dumps(json.dumps({"api_key": marks[0]})))
    chat.tool("Bash", {"command": f"deploy --password {marks[2]}"}, key)
    chat.tool("Write", {"file_path": ".env", "content": "sk-" + f"proj-{marks[4] * 3}"})
    chat.tool("Bash", {"command": "grep --color"}, f"\x1b[01;31m\x1b[KDB_PASSWORD\x1b[m\x1b[K={marks[0]}")
    chat.user("max_tokens=4096 at 9fceb02d0ae598e95dc970b74767f19372d61af8, and bearer tokens")
    memory.ingest()
    memory.export(tmp_path / "data" / "out.json")
    memory.export(tmp_path / "data" / "out.md")

    seen = (
        everything_stored().decode(errors="replace")
        + run("read", "s", "--full").stdout
        + run("decisions").stdout
    )
    assert [mark for mark in marks if mark.lower() in seen.lower()] == []
    for ordinary in ("max_tokens=4096", "9fceb02d0ae598e95dc970b74767f19372d61af8", "bearer tokens"):
        assert ordinary in memory.search(ordinary).matches[0].excerpt


def test_a_newer_adapter_reads_again_what_still_exists(memory, monkeypatch):
    kept, gone = Chat("kept").user("one").user("misread").user("three"), Chat("gone").user("old reading")
    memory.ingest()
    gone.path.unlink()
    first, _, third = kept.path.read_bytes().splitlines(keepends=True)
    kept.path.write_bytes(first + third.replace(b"three", b"THREE"))
    monkeypatch.setattr(ClaudeCodeAdapter, "version", ClaudeCodeAdapter.version + 1)

    memory.sync()

    assert (said(memory, "kept"), said(memory, "gone")) == (
        ["one", "misread", "three", "THREE"],
        ["old reading"],
    )
    assert found(memory, "misread") == ["kept"]


def test_a_source_that_shrinks_takes_nothing_with_it(memory):
    chat = Chat("s").user("one").user("two")
    memory.ingest()
    chat.path.write_bytes(b"")
    chat.user("three")
    memory.sync()
    assert said(memory, "s") == ["one", "two", "three"]


@pytest.mark.parametrize("python", [None, shutil.which("false")])
def test_reading_ahead_changes_nothing_even_if_its_process_fails(python, memory, monkeypatch):
    monkeypatch.setattr(readahead, "_WORTHWHILE_BYTES", 0)
    if python:
        monkeypatch.setattr("sys.executable", python)
    for n in range(5):
        Chat(f"s{n}").user(f"question {n}").write(b"oops\n").assistant("answer")

    result = memory.ingest()

    assert (result.turns, len(result.problems)) == (10, 5)
    assert said(memory, "s3") == ["question 3", "answer"]


def test_nothing_is_read_without_consent(memory):
    Chat("s").user("a private walrus")

    result = memory.search("walrus")

    assert (result.matches, result.complete, memory.sync().total_sessions) == ([], False, 0)
    assert "agentvault ingest" in result.notices[0]


def test_consent_for_one_client_covers_that_client_alone(memory):
    Chat("s").user("a private walrus")
    memory.ingest(source="codex")
    assert found(memory, "walrus") == []


def test_a_folder_named_by_a_variable_is_followed_without_it(tmp_path):
    chat = Chat("s", path=tmp_path / "moved" / "projects" / "p" / "s.jsonl").user("first")
    run("ingest", env={"CLAUDE_CONFIG_DIR": str(tmp_path / "moved")})
    chat.user("a narwhal")
    assert [match["session"] for match in run_json("search", "narwhal")["matches"]] == ["s"]


def test_a_chatgpt_export_is_read_from_a_path(memory, tmp_path):
    message = {
        "id": "m",
        "author": {"role": "user"},
        "content": {"content_type": "text", "parts": ["sourdough tips"]},
    }
    conversation = {
        "id": "c1",
        "title": "Bread",
        "create_time": 1.77e9,
        "mapping": {"m": {"id": "m", "message": message}},
    }
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as export:
        export.writestr("conversations.json", json.dumps([conversation]))
    Chat("private").user("more sourdough")

    memory.ingest(path=tmp_path / "export.zip")

    [match] = memory.search("sourdough").matches
    assert (match.source, match.title, match.project, match.date[:7]) == ("chatgpt", "Bread", None, "2026-02")


def test_a_path_that_is_no_export_says_what_to_do(memory, home):
    chat = Chat("s", path=home / "s.jsonl").user("hello")
    with pytest.raises(VaultError, match="--source"):
        memory.ingest(path=chat.path)
    assert memory.status().problems == []
    assert memory.ingest(path=chat.path, source="claude-code").turns == 1


def test_a_copy_of_a_clients_folder_is_known_by_its_names(memory, tmp_path):
    projects = tmp_path / "backup" / ".claude" / "projects"
    Chat("s", path=projects / "-shop" / "s.jsonl").user("hello")
    assert memory.ingest(path=projects).sources == {"claude-code": 1}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_everything_is_private_and_inside_our_folder(memory, home):
    for n in range(30):
        (home / f"p{n}").mkdir()
        Chat(f"s{n}", cwd=home / f"p{n}").user("hello")
    before = sorted(home.rglob("*"))

    memory.ingest()
    memory.embed()

    assert sorted(home.rglob("*")) == before
    paths = [data_folder(), *data_folder().rglob("*")]
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths} == {
        (True, 0o700),
        (False, 0o600),
    }


def test_an_outside_adapter_loads_through_an_entry_point(tmp_path, home):
    site = tmp_path / "site"
    (site / "mine-1.dist-info").mkdir(parents=True)
    (site / "mine-1.dist-info" / "METADATA").write_bytes(b"Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (site / "mine-1.dist-info" / "entry_points.txt").write_bytes(
        b"[agentvault.adapters]\nmine = mine:Mine\nbad = nowhere:X\n"
    )
    (site / "mine.py").write_bytes(b"""
from pathlib import Path
from agentvault.adapters.base import AgentSession, BaseAdapter, Exchange

class Mine(BaseAdapter):
    name = "my-tool"
    description = "My AI tool"
    def default_history_path(self): return Path.home() / ".my-tool"
    def detect(self): return self.history_path.exists()
    def discover_sessions(self): return list(self.history_path.glob("*.txt"))
    def parse_session(self, path):
        when = "2026-03-01T10:00:00Z"
        said = [Exchange("human", path.read_text(), when)]
        return AgentSession(path.stem, self.name, "atlas", when, when, "", exchanges=said)
""")
    (home / ".my-tool").mkdir()
    (home / ".my-tool" / "t1.txt").write_bytes(b"about marmots")
    env = {"PYTHONPATH": str(site)}

    assert "nowhere:X was not loaded" in run("ingest", env=env).stderr
    [match] = run_json("search", "marmots", "--source", "my-tool", env=env)["matches"]
    assert (match["session"], match["project"]) == ("t1", "atlas")


def test_a_large_folder_is_skimmed_between_whole_listings(memory, home, monkeypatch):
    monkeypatch.setattr("agentvault.core.listing_cache.FEWEST_FILES", 2)
    old, live = Chat("old").user("first"), Chat("live").user("second")
    for path in (old.path, *old.path.parents[:2]):
        os.utime(path, (1e9, 1e9))
    memory.ingest()
    memory.ingest()  # Only a listing that finds little to read is remembered.
    old.user("resumed zeppelin")
    live.user("ongoing zeppelin")
    assert found(memory, "zeppelin") == ["live"]
    Chat("new").user("fresh zeppelin")
    assert sorted(found(memory, "zeppelin")) == ["live", "new", "old"]


def test_a_skim_sees_a_new_folder_beside_the_last_one(memory, home, monkeypatch):
    monkeypatch.setattr("agentvault.core.listing_cache.FEWEST_FILES", 1)
    month = home / ".claude" / "projects" / "2026" / "03"
    old = Chat("old", path=month / "01" / "old.jsonl").user("first")
    for path in (old.path, *old.path.parents[:4]):
        os.utime(path, (1e9, 1e9))
    memory.ingest()
    memory.ingest()
    Chat("new", path=month / "02" / "new.jsonl").user("zeppelin")
    assert found(memory, "zeppelin") == ["new"]
