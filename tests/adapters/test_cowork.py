import pytest

from agentvault.adapters.sources.cowork import CoworkAdapter
from agentvault.core.machine import Machine
from tests.adapters.collected import Collected
from tests.adapters.transcripts import write
from tests.making import Chat, everything_stored


@pytest.fixture
def task(home):
    return CoworkAdapter().roots(Machine(home))[0] / "account" / "org" / "local_1"


@pytest.fixture
def chat(task):
    return Chat("c", cwd="/sessions/vm", path=task / ".claude" / "projects" / "-sessions-vm" / "c.jsonl")


def describe(task, **details):
    write(task.with_suffix(".json"), {"cliSessionId": "c", **details})


def test_paths_in_the_virtual_machine_become_the_users(task, chat):
    describe(task, userSelectedFolders=["C:\\work\\shop", "/work/docs"], title="Totals")
    chat.user("Fix it").tool("mcp__workspace__bash", {"command": "make"})
    for path in ("mnt/shop/src/a.py", "/sessions/vm/mnt/docs/b.md", "/sessions/vm/mnt/outputs/c.md"):
        chat.tool("Write", {"file_path": path, "content": "x"})
    chat.subagent("a1").user("Look around")
    write(task / "audit.jsonl", {"type": "user"})
    write(task / "outputs" / "data.jsonl", {"type": "user"})
    got = Collected(CoworkAdapter()).read(task.parents[2])
    assert len(got.cursors) == 2
    assert [(each.cwd, each.title) for each in (got.sessions["c"], got.sessions["a1"])] == [
        ("C:\\work\\shop", "Totals"),
        ("C:\\work\\shop", ""),
    ]
    assert [call.command or call.edits[0].path for call in got.calls("c")] == [
        *("make", "C:\\work\\shop\\src\\a.py", "/work/docs/b.md", "/sessions/vm/mnt/outputs/c.md"),
    ]


def test_a_new_title_is_read_although_the_transcript_is_unchanged(task, chat):
    describe(task, title="New session")
    got = Collected(CoworkAdapter()).read(chat.user("Fix it").path)
    assert (got.sessions["c"].title, got.sessions["c"].cwd) == ("", "")
    describe(task, title="Rounding of totals")
    assert got.read(chat.path).sessions["c"].title == "Rounding of totals"


def test_a_task_is_not_read_until_its_folder_is_known(memory, home, task, chat):
    (home / "private").mkdir()
    memory.exclude(project=str(home / "private"))
    chat.user("The aardvark merger")
    assert memory.ingest().sessions == 0
    describe(task, userSelectedFolders=[str(home / "private")])
    assert memory.ingest().sessions == 0
    assert b"aardvark" not in everything_stored()


def test_the_list_of_uploads_is_not_the_persons(memory, task, chat):
    describe(task)
    chat.user("<uploaded_files>\n<file><file_path>/a.pdf</file_path></file>\n</uploaded_files>\n\nRead this")
    memory.ingest()
    assert [turn.text for turn in memory.read("c").turns if turn.speaker == "user"] == ["Read this"]
