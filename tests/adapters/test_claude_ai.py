import json
import zipfile

import pytest

from agentvault.adapters.sources.claude_ai import ClaudeAiAdapter
from tests.adapters.collected import Collected
from tests.adapters.transcripts import write

ROOT = "00000000-0000-4000-8000-000000000000"


def message(number, sender, *content, parent=None, **fields):
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    if parent is not None:
        fields["parent_message_uuid"] = f"m{parent}" if parent else ROOT
    time = f"2026-01-01T00:00:{number:02}.000000Z"
    return {"uuid": f"m{number}", "sender": sender, "content": blocks, "created_at": time, **fields}


def conversation(*messages):
    return {"uuid": "c", "name": "Cents", "chat_messages": messages}


def read(home, *messages):
    return Collected(ClaudeAiAdapter()).read(write(home / "conversations.json", [conversation(*messages)]))


def test_only_what_was_said_is_conversation(home):
    artifact = {"type": "tool_use", "name": "artifacts", "input": {"command": "create", "content": "# Plan"}}
    got = read(
        home,
        message(1, "human", {"type": "injected_prompt_block", "prompt": "Be kind"}, "Why?"),
        message(2, "assistant", {"type": "thinking", "thinking": "Hmm"}, "Because.", text="Hmm Because."),
        message(3, "assistant", artifact, {"type": "tool_result", "content": [{"text": "OK"}]}),
        message(4, "assistant", {"type": "tool_use", "name": "ask_user_input_v0", "input": {}}),
        message(5, "human", "Q: Which unit?\nA: Cents"),
        message(
            6, "assistant", text="Old.\n```\nThis block is not supported on your current device yet.\n```"
        ),
        message(7, "human", "Q: Is this mine?\nA: Yes"),
    )
    assert [text for _, text in got.said("c")] == [
        *("Why?", "Because.", "# Plan", "Cents", "Old.", "Q: Is this mine?\nA: Yes"),
    ]
    assert got.parts("c") == [("assistant", "plan", "", "# Plan"), ("user", "answer", "Which unit?", "Cents")]
    assert (got.results("c"), got.abandoned("c"), got.sessions["c"].title) == ([("OK", False)], [], "Cents")


def test_every_branch_but_the_latest_is_abandoned(home):
    got = read(
        home,
        message(1, "human", "Use floats", parent=0),
        message(2, "assistant", "Floats.", parent=1),
        message(3, "human", "Use cents", parent=0),
        message(4, "assistant", "First try.", parent=3),
        message(5, "assistant", "Second try.", parent=3),
    )
    assert got.abandoned("c") == ["Use floats", "Floats.", "First try."]


def test_a_missing_message_abandons_nothing(home):
    assert (
        read(home, message(1, "human", "A", parent=0), message(3, "human", "B", parent=2)).abandoned("c")
        == []
    )


@pytest.mark.parametrize("name", ["export.zip", "conversations.json", "."])
def test_an_export_is_told_from_chatgpts(memory, home, name):
    file = write(home / "export" / "conversations.json", [conversation(message(1, "human", "Why cents?"))])
    with zipfile.ZipFile(file.with_name("export.zip"), "w") as archive:
        archive.write(file, file.name)
        archive.writestr("users.json", json.dumps([{"uuid": "u"}]))
    assert memory.ingest(path=file.parent / name).sources == {"claude-ai": 1}
