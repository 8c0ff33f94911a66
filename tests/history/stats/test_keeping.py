"""Usage lasts as long as its turns do, and no longer."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentvault import Memory
from agentvault.adapters.sources.claude_code import ClaudeCodeAdapter
from agentvault.adapters.usage import make_usage
from agentvault.core.errors import InvalidInput
from agentvault.history.archive import frames
from agentvault.history.archive.frames import SessionFile, session_name
from agentvault.history.ingest.clean import Cleaner
from tests.history.stats.metered import reply, stored_outputs
from tests.making import Chat, configure, data_folder, everything_stored
from tests.remote.folder.laptops import Laptop, decrypted, files_in


@pytest.fixture(autouse=True)
def following():
    configure('[search]\nmodel = ""\n[history]\nsources = ["claude-code"]')


def ingest_without_usage(memory):
    """As a version did that read none."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Cleaner, "usage", lambda self, usage: [])
        memory.ingest()


def test_it_outlives_the_transcript_the_index_and_the_data_folder(memory, tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "_FRAME_CALLS", 2)
    chat = Chat("one").user("Go.")
    for output in range(1, 6):
        reply(chat, output)
    memory.ingest()
    before = memory.stats().days
    chat.path.unlink()
    shutil.rmtree(data_folder() / "index")
    assert memory.stats().days == before
    assert before[0].output == 15

    export = tmp_path / "all.json"
    memory.export(export)
    other = Memory(tmp_path / "other")
    for _ in range(2):
        other.import_(export)
        assert other.stats().days == before

    damaged = json.loads(export.read_bytes())
    damaged["sessions"][0]["usage"][0]["key"] = "no hash"
    export.write_text(json.dumps(damaged), encoding="utf-8")
    with pytest.raises(InvalidInput):
        other.import_(export)


@pytest.mark.parametrize("is_newer", [False, True])
def test_a_stored_session_gains_its_usage_and_keeps_its_refs(is_newer, memory, monkeypatch):
    reply(reply(Chat("one").user("Go."), 10).user("More."), 5)
    ingest_without_usage(memory)
    turns = memory.read("one").turns
    assert memory.stats().total.sessions_without_usage == 1
    if is_newer:
        monkeypatch.setattr(ClaudeCodeAdapter, "version", ClaudeCodeAdapter.version + 1)
    shutil.rmtree(data_folder() / "index")
    memory.ingest()
    assert (memory.stats().total.output, memory.read("one").turns) == (15, turns)


@pytest.mark.parametrize("first", [0, 1])
def test_a_forks_copies_are_the_parents_whichever_is_read_first(first, memory):
    chat = reply(Chat("one").user("Go."), 10)
    fork = reply(chat.fork("two").user("Another way."), 5)
    memory.ingest(source="claude-code", path=(chat, fork)[first].path)
    memory.ingest()
    assert (stored_outputs(data_folder(), "one"), stored_outputs(data_folder(), "two")) == ([10], [5])
    assert memory.stats().total.output == 15


@pytest.mark.parametrize("had_usage", [True, False])
def test_forgotten_calls_return_neither_in_a_fork_nor_when_the_session_goes_on(had_usage, memory):
    chat = reply(Chat("one").user("Go."), 10, model="walrus")
    if had_usage:
        memory.ingest()
    else:
        ingest_without_usage(memory)
    memory.forget(session="one", yes=True)
    reply(chat.fork("two").user("Another way."), 5)
    reply(chat.user("Later."), 2)
    memory.ingest()
    assert memory.stats().total.output == 7
    assert b"walrus" not in everything_stored()


def test_the_calls_of_withheld_turns_are_withheld(memory):
    configure('exclude_projects = ["/work/secret"]')
    chat = reply(Chat("one").user("Go."), 10).tool("Read", {"file_path": "/work/secret/a.py"}, "x")
    reply(chat, 500)
    memory.ingest()
    reply(chat, 600, content=[{"type": "thinking", "thinking": ""}])
    reply(Chat("two", cwd="/work/secret").user("Go on."), 700)
    memory.ingest()
    assert memory.stats().total.output == 10


def test_a_repair_keeps_the_usage_of_the_whole_frames(memory):
    chat = reply(Chat("one").user("Go."), 10)
    memory.ingest()
    reply(chat, 5)
    memory.ingest()
    chat.path.unlink()
    path = SessionFile(data_folder() / "history", session_name("claude-code", "one")).path
    path.write_bytes(path.read_bytes()[:-6])
    memory.reindex()
    assert memory.stats().total.output == 10


def test_it_travels_through_a_folder_even_alone_and_is_forgotten_there(tmp_path):
    ada, bob, box = Laptop(tmp_path, "ada"), Laptop(tmp_path, "bob"), tmp_path / "box"
    chat = reply(ada.chat("one").user("Go."), 1, name="a", model="walrus")
    key = ada.add(box)
    bob.add(box, key)
    ada.sync()
    reply(chat, 10, name="a", model="walrus", content=[{"type": "thinking", "thinking": ""}])
    assert (ada.sync().sent, bob.sync().received) == (1, 1)
    assert stored_outputs(bob.data, "one") == [10]
    files = files_in(box)
    assert (bob.sync().sent, ada.sync().sent, files_in(box)) == (0, 0, files)

    bob.forget("one")
    ada.sync()
    assert b"walrus" not in decrypted(box, key)
    assert (ada.has("walrus"), bob.has("walrus")) == (False, False)


ANYTHING = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=2)


@given(st.tuples(*[ANYTHING] * 6), st.booleans(), st.booleans())
def test_whatever_a_client_wrote_the_counts_are_sound(values, has_cache, lacks_reasoning):
    given = dict(
        zip(("input", "output", "cache_read", "cache_write", "reasoning", "cost"), values, strict=True)
    )
    for usage in make_usage(
        "key", None, values[0], **given, input_has_cache=has_cache, output_lacks_reasoning=lacks_reasoning
    ):
        assert min(usage.input, usage.cache_read, usage.cache_write) >= 0
        assert 0 <= usage.reasoning <= usage.output
        assert usage.cost is None or 0 < usage.cost < float("inf")
