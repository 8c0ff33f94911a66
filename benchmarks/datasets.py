"""The public data sets, each as histories to ingest and questions with the sessions that answer them."""

import json
import lzma
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

BUSIEST_REMOTE = "https://github.com/entireio/git-sync"  # Of the projects in `real-home`.


@dataclass(frozen=True)
class Question:
    text: str
    gold: frozenset[str]
    asked: str | None = None
    group: str = ""


@dataclass(frozen=True)
class Conversation:
    id: str
    date: datetime
    turns: list[tuple[str, str]]


Haystack = tuple[list[Conversation], list[Question]]


def commit_queries(data: Path) -> list[Question]:
    rows = map(json.loads, (data / "commit-queries.jsonl").read_bytes().splitlines())
    return [
        Question(
            row["query"], frozenset(row["sessions"]), group="verbatim" if row["verbatim"] else "reworded"
        )
        for row in rows
    ]


def off_topic_queries() -> list[Question]:
    """Written by a language model, before any of them was searched for."""
    lines = Path(__file__).with_name("off_topic.txt").read_text(encoding="utf-8").splitlines()
    return [Question(line, frozenset()) for line in lines]


def unpack_real_home(data: Path, home: Path) -> None:
    with tarfile.open(data / "real-home.tar.xz") as archive:
        for member in archive:
            if member.isfile():
                archive.extract(
                    member.replace(name=member.name.removeprefix("real-home/")), home, filter="data"
                )


def longmemeval(data: Path) -> Iterator[Haystack]:
    with lzma.open(data / "longmemeval-dev.jsonl.xz") as lines:
        for row in map(json.loads, lines):
            conversations = [
                Conversation(
                    session["id"],
                    datetime.fromisoformat(session["date"]),
                    [(turn["role"], turn["text"]) for turn in session["turns"]],
                )
                for session in row["sessions"]
            ]
            yield (
                conversations,
                [Question(row["question"], frozenset(row["gold"]), row["asked"], row["type"])],
            )


def locomo(data: Path) -> Iterator[Haystack]:
    """Two people talk. The first is stored as the user and the second as the assistant, each by name."""
    for sample in json.loads(lzma.decompress((data / "locomo-dev.json.xz").read_bytes())):
        talk = sample["conversation"]
        conversations = [
            Conversation(
                "D" + key.removeprefix("session_"),
                datetime.strptime(talk[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC),
                [
                    (
                        "user" if turn["speaker"] == talk["speaker_a"] else "assistant",
                        f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip(),
                    )
                    for turn in turns
                ],
            )
            for key, turns in talk.items()
            if re.fullmatch(r"session_\d+", key)
        ]
        asked = max(conversation.date for conversation in conversations).isoformat()
        questions = [
            Question(str(row["question"]), frozenset(gold), asked, str(row["category"]))
            for row in sample["qa"]
            if (gold := re.findall(r"D\d+", " ".join(row["evidence"])))
        ]
        yield conversations, questions


def write_as_claude_code(conversations: list[Conversation], home: Path) -> None:
    """Lay conversations out as Claude Code transcripts, so that they go through the ordinary ingest."""
    folder = home / ".claude" / "projects" / "-chats"
    folder.mkdir(parents=True)
    for conversation in conversations:
        rows = (
            {
                "type": role,
                "uuid": f"{conversation.id}-{number}",
                "sessionId": conversation.id,
                "timestamp": conversation.date.isoformat(),
                "cwd": "/chats",
                "message": {"role": role, "content": [{"type": "text", "text": text}]},
            }
            for number, (role, text) in enumerate(conversation.turns)
        )
        (folder / f"{conversation.id}.jsonl").write_text(
            "".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8"
        )
