"""Reading a session's edits from the archive, in a form in which they can be compared with lines."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Literal

from agentvault.adapters.records import Call, Result
from agentvault.history.archive.frames import Header
from agentvault.history.extract.code_lines import normalize, normalized_lines
from agentvault.history.extract.shell_writes import heredocs, rewrites_files
from agentvault.history.store import History
from agentvault.recall.why.paths import EditedFile, PathResolver, Relation
from agentvault.recall.why.target import Target

_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|→|[:|] ?)", re.M)
_CREATED = re.compile(r"\bcreated\b|^A ", re.M | re.I)
_RAN = re.compile(r"\bexit(?:ed with)? code\b", re.I)

How = Literal["edit", "write", "script"]


@dataclass(eq=False)
class Change:
    """One recorded edit that succeeded. Its lines are normalized."""

    document: int
    position: int
    time: float
    file: EditedFile
    how: How
    old: list[str]
    new: list[str]
    creates: bool = False
    kept: set[str] = field(default_factory=set)  # What the file is known to have had before a write.

    @cached_property
    def added(self) -> set[str]:
        return set(Counter(self.new) - Counter(self.old)) - self.kept

    @cached_property
    def removed(self) -> set[str]:
        return set(Counter(self.old) - Counter(self.new))

    @cached_property
    def shown(self) -> set[str]:
        return {*self.new, *self.removed}

    @cached_property
    def joined(self) -> str:
        return "".join(self.new)

    @cached_property
    def line_boundaries(self) -> set[int]:
        """The offsets in `joined` at which a line starts or ends."""
        return set(accumulate(map(len, self.new), initial=0))


class ChangeReader:
    """It keeps only the edits that are in the target's files, or that have some of its lines."""

    def __init__(self, history: History, target: Target, resolver: PathResolver) -> None:
        self._history = history
        self._resolver = resolver
        self._paths = sorted({*target.paths, *(line.path for line in target.lines)})
        self._texts = {normalize(line.text) for line in target.lines}
        self.file_names = {posixpath.basename(path) for path in self._paths}

    def is_target_file(self, file: EditedFile) -> bool:
        return posixpath.basename(file.path) in self.file_names and any(map(file.is_file, self._paths))

    def read(self, document: int) -> list[Change]:
        header = self._history.header(document)
        now = self._history.sessions.totals(document).started
        by_call: dict[str, list[Change]] = {}
        calls: dict[str, Call] = {}
        seen: defaultdict[str, set[str]] = defaultdict(
            set
        )  # By file name, the lines that the agent has read.
        for position, record in self._history.records(document):
            now = record.time or now
            if record.abandoned:
                continue
            if isinstance(record, Call):
                calls[record.key] = record
                by_call[record.key] = list(self._changes(document, position, now, record, header))
                for change in by_call[record.key]:
                    if change.how == "write":
                        change.kept = set(seen[posixpath.basename(change.file.path)])
            elif isinstance(record, Result) and record.call in calls:
                call = calls.pop(record.call)
                if record.failed:
                    by_call[call.key] = [
                        each for each in by_call[call.key] if _was_written(each, call, record)
                    ]
                for change in by_call[call.key]:
                    change.creates = bool(_CREATED.search(record.text[:200]))
                if not (call.edits or by_call[call.key] or record.failed):
                    for name in self._names_in(call):
                        seen[name].update(normalized_lines(_LINE_NUMBER.sub("", record.text)))
        return [change for changes in by_call.values() for change in changes]

    def _names_in(self, call: Call) -> Iterator[str]:
        for name in self.file_names:
            if name in call.command or any(path.endswith(name) for path in call.files):
                yield name

    def _changes(
        self, document: int, position: int, now: float, call: Call, header: Header
    ) -> Iterator[Change]:
        edits: list[tuple[str, How, str, str]] = [
            (edit.path, "edit" if edit.old else "write", edit.old, edit.new) for edit in call.edits
        ]
        for path, text, appends in heredocs(call.command, header.info.cwd):
            edits.append((path, "edit" if appends else "write", "", text))
        for path, how, old, new in edits:
            file = self._resolver.of_path(path, header)
            new_lines = normalized_lines(new)
            if self.is_target_file(file) or not self._texts.isdisjoint(new_lines):
                yield Change(document, position, now, file, how, normalized_lines(old), new_lines)
        named = [path for path in self._paths if posixpath.basename(path) in call.command]
        if named and not edits and rewrites_files(call.command):
            script = normalized_lines(
                call.command.replace("\\n", "\n").replace("\\t", "").replace('\\"', '"')
            )
            for path in named:
                file = EditedFile(self._resolver.of_session(header.place), path, path, is_exact=True)
                yield Change(document, position, now, file, "script", [], script)

    def mark_kept_lines(self, changes: list[Change]) -> None:
        """A write of a whole file did not make the lines that earlier changes had left in it."""
        contents: defaultdict[str, set[str]] = defaultdict(set)
        for change in changes:
            if change.how == "script" or change.file.relation < Relation.SAME_NAME:
                continue
            known = contents[next(filter(change.file.is_file, self._paths), change.file.path)]
            if change.how == "write":
                change.kept = set() if change.creates else change.kept | known
                known.clear()
            known -= change.removed
            known.update(change.new)


def _was_written(change: Change, call: Call, result: Result) -> bool:
    """Whether a file was written although its command failed, as when the tests that follow it do."""
    name = re.escape(posixpath.basename(change.file.path))
    refused = re.search(rf"(?:{name}|cd: .*): (?:no such|permission|read-only|is a dir)", result.text, re.I)
    return not call.edits and change.how != "script" and bool(_RAN.search(result.text)) and not refused
