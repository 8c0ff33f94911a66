"""What a session was doing, from its transcript, for another agent to carry on."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agentvault.adapters.records import Call, Message, Record, Result
from agentvault.core.untrusted import defused, one_line, printable
from agentvault.history.corrections import find_corrections
from agentvault.history.failures import errors_of
from agentvault.history.fixes import does_work, is_no_narrower
from agentvault.history.passages import error_lines
from agentvault.notes.neighbourhood import shares

_SHORT_PROMPT = 10  # Words.
_RECENT_READS = 8
_SHORTEST_PIECE = 60
_TODO_TOOLS = ("todowrite", "updateplan", "writetodos")
_ITEM_TEXTS = ("content", "step", "subject", "description")
_COMMIT = re.compile(r"^\[[^\]\n]* ([0-9a-f]{7,40})\] (.+)", re.M)
_NAMED_FILE = re.compile(r"(?<![\w/.*:-])(?:\.?/)?(?:[\w.@-]+/)*+[\w-]+\.[a-z]{1,5}(?![\w/*(.-])")
_READER = re.compile(r"(?:^|&& |; )(?:sed(?! -i)|cat|nl|head|tail) [^|;&>]*")
_ASSENT = re.compile(
    r"(?:hi|hey|hello|yes|yeah|yep|ok|okay|sure|go ahead|do it|continue|proceed|thanks|sounds good|lgtm)\b",
    re.I,
)


def _is_telling(prompt: str) -> bool:
    words = len(prompt.split())
    is_bare = words == 1 and prompt.isascii()
    return not (is_bare or (_ASSENT.match(prompt) and words < _SHORT_PROMPT))


def _still_open(items: Iterable[dict[str, Any]]) -> list[str]:
    return [
        f"{next(filter(None, map(item.get, _ITEM_TEXTS)), '')} ({item.get('status')})"
        for item in items
        if item.get("status") not in ("completed", "cancelled", "deleted")
    ]


@dataclass
class Progress:
    """Where a session stands after the records that it has taken."""

    cwd: str
    prompts: list[str] = field(default_factory=list)
    corrections: list[str] = field(default_factory=list)
    proposal: str = ""  # What the agent had said when the user last wrote, which "yes" refers to.
    summary: str = ""
    last_reply: str = ""
    last_step: str = ""
    edited: dict[str, None] = field(default_factory=dict)
    read: deque[str] = field(default_factory=lambda: deque(maxlen=_RECENT_READS * 3))
    commits: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    failure: list[str] = field(default_factory=list)  # The command, then its errors.
    has_passed_since: bool = False
    _tasks: dict[str, dict[str, Any]] = field(default_factory=dict)
    _calls: dict[str, Call] = field(default_factory=dict)

    def _short(self, path: str) -> str:
        return (
            path[len(self.cwd) + 1 :]
            if self.cwd and path.startswith((f"{self.cwd}/", f"{self.cwd}\\"))
            else path
        )

    def take(self, records: Iterable[Record]) -> "Progress":
        for record in records:
            if isinstance(record, Message):
                self._said(record)
            elif isinstance(record, Call):
                self._called(record)
            elif call := self._calls.pop(record.call, None):
                self._answered(call, record)
        for call in self._calls.values():  # It may have been carried out just before the end.
            self.note_edits(edit.path for edit in call.edits)
        return self

    def note_edits(self, paths: Iterable[str]) -> None:
        for path in map(self._short, paths):
            self.edited.pop(path, None)
            self.edited[path] = None

    def _said(self, message: Message) -> None:
        if message.role == "summary":
            self.summary = message.text
        elif message.role == "assistant":
            self.last_reply, self.last_step = message.text, ""
        else:
            self.corrections += find_corrections(message.text) if self.prompts else ()
            self.prompts.append(message.text)
            self.proposal, self.last_reply, self.last_step = self.last_reply or self.proposal, "", ""

    def _called(self, call: Call) -> None:
        self._calls[call.key] = call
        if call.command or call.files:
            self.last_step = call.command or f"{call.tool} {', '.join(map(self._short, call.files))}"
        shown = (name for part in _READER.findall(call.command[:2000]) for name in _NAMED_FILE.findall(part))
        self.read += map(self._short, (*(() if call.edits else call.files), *shown))
        if call.tool.lower().replace("_", "") in _TODO_TOOLS:
            with suppress(ValueError, AttributeError, TypeError):
                given = json.loads(call.arguments)
                self.left = _still_open(given.get("todos") or given.get("plan") or ())

    def _answered(self, call: Call, result: Result) -> None:
        if not result.failed:
            self.note_edits(edit.path for edit in call.edits)
        if not call.command:
            self._track(call, result)
            return
        self.commits += [
            f"{commit} {subject}"
            for commit, subject in _COMMIT.findall(result.text)
            if "commit" in call.command
        ]
        errors = list(errors_of(call.command, result.text, result.failed).values())
        if does_work(call.command) and (errors or result.failed):
            self.failure = [call.command, *(errors or error_lines(result.text, failed=True))[:4]]
            self.has_passed_since = False
        elif self.failure and is_no_narrower(self.failure[0], call.command):
            self.has_passed_since = True

    def _track(self, call: Call, result: Result) -> None:
        """Claude Code also keeps its list a task at a time. A new one's number is in the result."""
        if call.tool in ("TaskCreate", "TaskUpdate") and not result.failed:
            with suppress(ValueError, AttributeError, IndexError):
                given = json.loads(call.arguments)
                number = str(given.get("taskId") or re.findall(r"#(\d+)", result.text)[0])
                self._tasks[number] = self._tasks.get(number, {"status": "pending"}) | given
                self.left = _still_open(self._tasks.values())

    def sections(self) -> dict[str, list[str]]:
        telling = [number for number, prompt in enumerate(self.prompts) if _is_telling(prompt)]
        first, last = (telling[0], len(self.prompts) - 1) if telling else (0, len(self.prompts) - 1)
        between = (self.prompts[number] for number in reversed(telling) if number not in (first, last))
        latest = self.prompts[last:] if last != first else []
        if latest and len(latest[0].split()) < _SHORT_PROMPT and self.proposal:
            latest.append(f"In answer to: …{' '.join(self.proposal.split())[-400:]}")
        read = [path for path in dict.fromkeys(reversed(self.read)) if path not in self.edited]
        failure = [one_line(line, 200) for line in self.failure]
        return {
            "goal": self.prompts[first : first + 1],
            "latest_request": latest,
            "corrections": list(dict.fromkeys(reversed(self.corrections))),
            "instructions": [
                one_line(prompt, 240) for prompt in between if prompt.strip() not in self.corrections
            ],
            "files_changed": list(reversed(self.edited)),
            "files_read": read[:_RECENT_READS],
            "commits": list(reversed(self.commits)),
            "last_failure": [f"{failure[0]} (it has passed since)"] if self.has_passed_since else failure,
            "left": self.left,
            "last_words": [
                *filter(None, [self.last_reply, self.last_step and f"Then: {one_line(self.last_step, 200)}"])
            ],
            "summary": [self.summary] * bool(self.summary),
        }


def _cut(items: list[bytes], room: int) -> Iterator[str]:
    for number, item in enumerate(items):
        if len(item) + 3 > room:
            if room >= _SHORTEST_PIECE or not number:
                yield item[: max(0, room - 6)].decode(errors="ignore").rstrip() + "…"
            return
        room -= len(item) + 3
        yield item.decode()


def fit(
    sections: Mapping[str, list[str]], weights: Mapping[str, float], room: int
) -> tuple[dict[str, list[str]], dict[str, int]]:
    """Each section's first items within so many bytes, and how many of each were left out."""
    data = {
        name: [defused(printable(one_line(item, room))).encode(errors="replace") for item in items]
        for name, items in sections.items()
    }
    room -= sum(len(name) + 16 for name, items in data.items() if items)
    sizes = shares(
        [sum(len(item) + 3 for item in items) for items in data.values()],
        [weights.get(name, 1) for name in data],
        max(0, room),
    )
    kept = {name: list(_cut(items, size)) for (name, items), size in zip(data.items(), sizes, strict=True)}
    return kept, {
        name: len(data[name]) - len(items) for name, items in kept.items() if len(items) < len(data[name])
    }
