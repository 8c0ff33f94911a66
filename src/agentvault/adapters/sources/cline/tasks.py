"""A task's folder: the messages that were sent to the model, and beside them what the person was shown."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import Item, Mark
from agentvault.adapters.discovery import find_sources, with_companion
from agentvault.adapters.formats.json_document import Json, document_batches, document_rows
from agentvault.adapters.formats.values import as_text, as_time, content_text, read_object
from agentvault.adapters.records import SessionInfo, session_kind
from agentvault.adapters.sources.cline.task_display import DISPLAYED, Display, read_display
from agentvault.adapters.sources.cline.task_list import ITEM, listed_task
from agentvault.adapters.sources.cline.task_turns import TaskTurns
from agentvault.adapters.tools import absolute
from agentvault.adapters.usage import as_count
from agentvault.core.errors import InvalidInput

MESSAGES = "api_conversation_history.json"
OTHER_FOLDERS = {"checkpoints", "command-output"}
_FOLDER = re.compile(r"^# Current Work(?:ing|space) Directory \((?!Primary: )(.+)\) Files$", re.MULTILINE)


class Dialect(Struct, frozen=True):
    extension: str
    is_roo: bool  # Or a descendant. They date every message, drop old ones, and count cached tokens as input.


CLINE = Dialect("saoudrizwan.claude-dev", is_roo=False)
ROO = Dialect("rooveterinaryinc.roo-cline", is_roo=True)
KILO = Dialect("kilocode.kilo-code", is_roo=True)


def task_files(root: Path) -> Iterator[Source]:
    return map(stamped, find_sources(root, lambda name: name == MESSAGES, OTHER_FOLDERS))


def stamped(source: Source) -> Source:
    return with_companion(with_companion(source, source.path.parent / DISPLAYED), source.path.parent / ITEM)


def read_task(source: Source, cursor: bytes | None, dialect: Dialect) -> Iterator[Batch]:
    task = Task(source.path, dialect)
    yield from document_batches(task.session, task.items, cursor, source.size)


def find_task(name: str, folders: Iterable[Path], dialect: Dialect) -> "Task | None":
    """The original of a task that the client has copied into its newer store."""
    if re.fullmatch(r"[\w-]+", name):
        for folder in folders:
            with suppress(OSError, InvalidInput):  # It is reported as a source of its own.
                if next(document_rows(folder / name / MESSAGES), None):
                    return Task(folder / name / MESSAGES, dialect)
    return None


class Task:
    def __init__(self, path: Path, dialect: Dialect) -> None:
        self._path = path
        self._folder = path.absolute().parent
        self._dialect = dialect
        self._listed = listed_task(self._folder, dialect.extension)

    @cached_property
    def _display(self) -> Display:
        return read_display(self._folder, self._written_back("Ui"), is_roo=self._dialect.is_roo)

    def _written_back(self, kind: str) -> range:
        """The rows that Cline has copied back from a migrated task's session, which is read itself."""
        counts = read_object(self._folder / "sdk_writeback.json")
        first, end = (as_count(counts.get(f"{name}{kind}MessageCount")) for name in ("base", "written"))
        return range(first, end)

    @cached_property
    def session(self) -> SessionInfo:
        name, listed = self._folder.name, self._listed
        rows = document_rows(self._path)
        first: Json = next((row for row in rows if isinstance(row, dict)), {})
        details = content_text(first.get("content")).rpartition("<environment_details>")[2]
        shown = _FOLDER.search(details)
        started = as_time(int(name)) if re.fullmatch("[0-9]{13}", name) else None  # Cline's IDs are times.
        return SessionInfo(
            id=name,
            kind=session_kind(is_subagent=bool(listed.parent), is_fork=False),
            parent=listed.parent,
            created=started or self._display.started or as_time(first.get("ts")),
            cwd=absolute(listed.cwd or (shown[1] if shown else ""), ""),
        )

    def items(self) -> Iterator[Item]:
        display, is_roo = self._display, self._dialect.is_roo
        turns = TaskTurns(self.session, is_dated=is_roo)
        completions = [] if is_roo else display.completions[::-1]
        time, copies = self.session.created, self._written_back("Api")
        for index, row in enumerate(document_rows(self._path)):
            if isinstance(row, str):
                yield row
                continue
            if index in copies:
                continue
            time = as_time(row.get("ts")) or display.request_times.get(index) or time
            if is_roo and index == 1 and display.requests_before(time) > 1:
                yield Mark.GAP  # Earlier versions delete what no longer fits, apart from the first message.
            while completions and as_text(row.get("role")) == "user" and completions[-1][0] < (time or 0):
                yield from turns.shown_completion(*completions.pop())
            yield from turns.take(row, time)
        for completion in reversed(completions):
            yield from turns.shown_completion(*completion)
        yield from turns.problems()
        yield from display.problems
        yield from display.usage(self.session.id, turns.models, self._listed.model)
