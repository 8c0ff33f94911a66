import shutil

import pytest

from agentvault.core.errors import InvalidInput
from tests.adapters.conformance.script import write_text
from tests.adapters.recordings import DATA, laid_out


def test_a_copy_of_a_home_folder_needs_no_source(memory, tmp_path):
    backup = tmp_path / "backup"
    shutil.copytree(DATA / "copilot", backup / ".copilot")
    laid_out("hermes", backup / "AppData/Local/hermes")
    write_text(
        backup / "work/shop/.aider.chat.history.md", (DATA / "aider/chat-history.txt").read_text("utf-8")
    )
    memory.ingest(path=backup / ".copilot")
    assert {session.source for session in memory.sessions().sessions} == {"copilot"}
    memory.ingest(path=backup)
    assert {session.source for session in memory.sessions().sessions} == {"copilot", "hermes", "aider"}


def test_a_folder_without_history_is_not_called_an_export(memory, tmp_path):
    write_text(tmp_path / "papers/a.txt", "Words.")
    with pytest.raises(InvalidInput, match="No history was recognised"):
        memory.ingest(path=tmp_path / "papers")


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("copilot", "copilot/session-state/1c369c6a-80c9-495d-a7a5-b371121f6846/events.jsonl"),
        ("kimi", "kimi/current/sessions/wd_shop/session_36f46f5c/agents/main/wire.jsonl"),
    ],
)
def test_a_single_file_is_known_by_how_it_begins(memory, tmp_path, source, file):
    memory.ingest(path=shutil.copyfile(DATA / file, tmp_path / "saved.jsonl"))
    assert [session.source for session in memory.sessions().sessions] == [source]
