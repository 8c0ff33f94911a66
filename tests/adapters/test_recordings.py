"""Other people's recordings of Copilot CLI, Copilot Chat, Kiro, Antigravity and Aider."""

import pytest

from agentvault.adapters.records import Call, Message, Result
from agentvault.adapters.registry import load_adapters
from tests.adapters.collected import Collected
from tests.samples import unpack_outside


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return unpack_outside("more-samples", tmp_path_factory.mktemp("samples"))


@pytest.mark.parametrize(
    ("source", "place", "sessions", "prompts", "commands"),
    [
        ("copilot", "home/.copilot", 27, 34, 14),
        ("kiro", "home/.kiro", 14, 22, 16),
        ("antigravity", "home/.gemini", 17, 29, 5),
        ("aider", "home/projects", 10, 15, 1),
        ("vscode", "git-ai/vscode/copilot_session_multiline.jsonl", 1, 2, 0),
        ("vscode", "git-ai/vscode/copilot_session_simple.json", 1, 3, 0),
    ],
)
def test_every_prompt_and_command_is_read(samples, source, place, sessions, prompts, commands):
    got = Collected(load_adapters(pytest.fail)[source]).read(samples / place)
    records = [record for session in got.records.values() for record in session.values()]
    typed = [each for each in records if isinstance(each, Message) and each.role == "user"]
    calls = {each.key: each for each in records if isinstance(each, Call)}
    assert (got.problems, any(got.unknown.values())) == ([], False)
    assert all(each.call in calls for each in records if isinstance(each, Result))
    assert (len(got.sessions), len(typed), sum(bool(each.command) for each in calls.values())) == (
        sessions,
        prompts,
        commands,
    )
