"""The conversation that every source is given, and the form of a source's case.

A file in `cases/` has a list `CASES`, with a `Case` for each format that its client has had.
"""

import json
import uuid
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import apsw

from agentvault.core.untrusted import wrap

OUR_WORDS = "Recalled about the kumquat"
_START = 1_773_576_000

# What a format may be unable to record.
Feature = Literal["commands", "edits", "failures", "project", "times", "mcp"]


@dataclass(frozen=True)
class Step:
    """A message, or a tool's call together with its result. An `mcp` step calls our `vault_search`."""

    kind: Literal["prompt", "reply", "command", "edit", "mcp"]
    text: str = ""  # The words, the shell command, or the query of the search.
    output: str = ""
    failed: bool = False  # The command ended with status 1.
    path: str = ""  # The edited file, which is absolute.
    old: str = ""
    new: str = ""
    hook: str = ""  # What our hook added to a prompt. Write it where the client does, if it has hooks.
    id: str = ""  # A UUID that no other step of any chat has.
    seconds: int = 0

    @property
    def millis(self):
        return self.seconds * 1000

    @property
    def iso(self):
        return datetime.fromtimestamp(self.seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


@dataclass(frozen=True)
class Chat:
    id: str  # A UUID.
    cwd: str  # A folder that exists.
    steps: tuple[Step, ...]  # The first is a prompt.

    def until(self, count):
        return replace(self, steps=self.steps[:count])


@dataclass(frozen=True)
class Case:
    """`write(home, chat)` stores the chat as the client would, and returns the file that has its turns.

    It is called again as the chat grows, and must leave other chats alone. For an export, the returned file
    is what the user would name. `lacks` gives the reason for each thing that the format cannot record. Steps
    of a kind that it lacks are not passed to `write`.
    """

    source: str
    write: Callable[[Path, Chat], Path]
    format: str = ""  # Tells a source's cases apart.
    lacks: Mapping[Feature, str] = field(default_factory=dict)

    def __str__(self):
        return f"{self.source} {self.format}".strip()


def _exchange(cwd, tail):
    ours = wrap(OUR_WORDS)
    return [
        Step("prompt", f"Why does the café's total round wrongly{tail}? 合計 🙂", hook=ours),
        Step("reply", f"I will run the tests{tail}."),
        Step("command", f"pytest -q{tail}", "AssertionError: 10.01 != 10.0", failed=True),
        Step("mcp", f"rounding{tail}", ours),
        Step("edit", output="Edited.", path=str(cwd / "cart.py"), old="round(x)", new=f"round(x, 2){tail}"),
        Step("command", f"pytest -q{tail}", "3 passed"),
        Step("reply", f"The total now keeps two decimals{tail}.\n\nAll the tests pass."),
        Step("prompt", "yes"),
        Step("reply", f"Shall I commit it{tail}?"),
        Step("prompt", "yes"),  # The same words again are another turn.
        Step("reply", f"It is committed{tail}."),
    ]


def chat_for(case, home, name="shop", exchanges=1):
    """Chats of different names have the same words and times, in different folders."""
    cwd = home / "work" / name
    cwd.mkdir(parents=True, exist_ok=True)
    kinds = {"command": "commands", "edit": "edits", "mcp": "mcp"}
    steps = [
        step
        for number in range(exchanges)
        for step in _exchange(cwd, f" {number}" if number else "")
        if kinds.get(step.kind) not in case.lacks
    ]
    numbered = (
        replace(step, id=_uuid(case, name, number), seconds=_START + 10 * number)
        for number, step in enumerate(steps)
    )
    return Chat(_uuid(case, name), str(cwd), tuple(numbered))


def _uuid(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, " ".join(map(str, parts))))


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_lines(path, rows):
    return write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


def write_json(path, value):
    return write_text(path, json.dumps(value, ensure_ascii=False, indent=2))


def write_rows(path, schema, rows):
    """Each row is a table's name and its values, and replaces the row with its key. JSON is encoded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    is_new = not path.exists()
    with closing(apsw.Connection(str(path))) as database:
        database.pragma("synchronous", "off")
        with database:
            if is_new:
                database.execute(schema)
            for table, *values in rows:
                encoded = [json.dumps(each) if isinstance(each, dict | list) else each for each in values]
                database.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", encoded)
    return path
