"""Which recorded edit made each line.

Blame gives a line's commit, and so its file and the time by which it was written. The rest goes by the text
of edits, which no rebase or squash changes.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from agentvault.history.borrowed import is_borrowed
from agentvault.history.extract.code_lines import normalize, normalized_lines
from agentvault.recall.why.attribution import Attribution, Level, at_most_likely, from_neighbour, is_trivial
from agentvault.recall.why.changes import Change
from agentvault.recall.why.commit_outputs import CommitOutput
from agentvault.recall.why.evidence import Evidence
from agentvault.recall.why.paths import Relation
from agentvault.recall.why.target import CLOCK_SLACK, Line, Target

_NEIGHBOURS = 3  # On each side.
_LONG = 20
_SIMILAR = 0.75
_MOST_SIMILAR = 10
_MOST_CHANGES = 200  # Of one file, the newest, for the comparisons that no table can answer.


@dataclass(frozen=True)
class _LineInContext:
    """A line among its neighbours, all normalized."""

    line: Line
    text: str
    before: str
    after: str
    neighbours: set[str]
    previous: set[str]  # The lines of its file before its commit.


class Tracer:
    def __init__(self, target: Target, evidence: Evidence) -> None:
        self._target = target
        self._evidence = evidence
        self._versions = {name: set(normalized_lines(text)) for name, text in target.versions.items()}
        self._adding: defaultdict[str, list[Change]] = defaultdict(list)
        self._removing: defaultdict[str, list[Change]] = defaultdict(list)
        for change in evidence.changes:
            if change.how != "script":
                for text in change.added:
                    self._adding[text].append(change)
            for text in change.removed:
                self._removing[text].append(change)
        self._files: dict[str, list[Change]] = {}

    def attributions(self) -> dict[Line, Attribution | None]:
        """For each line that was asked about. A blank one counts only if there is nothing else."""
        found: dict[Line, Attribution | None] = {}
        for run in self._target.runs:
            contexts = list(self._contexts(run))
            commits = {line.commit for line in run if line.asked}
            direct = {
                each.line: self._attribute(each)
                for each in contexts
                if each.line.commit in commits and not is_trivial(each.line.text)
            }
            previous = {each.line: each.previous for each in contexts}
            for number, line in enumerate(run):
                if not line.asked:
                    continue
                found[line] = direct.get(line)
                is_common = line not in direct or normalize(line.text) in previous[line]
                if found[line] is None and is_common:
                    found[line] = from_neighbour(run, number, direct)
        return {line: attribution for line, attribution in found.items() if line.text.strip()} or found

    def _contexts(self, run: list[Line]) -> Iterator[_LineInContext]:
        lines = [line for line in run if normalize(line.text)]
        texts = [normalize(line.text) for line in lines]
        nontrivial = ["" if is_trivial(line.text) else text for line, text in zip(lines, texts, strict=True)]
        for at, line in enumerate(lines):
            yield _LineInContext(
                line,
                texts[at],
                before=texts[at - 1] if at else "",
                after=texts[at + 1] if at + 1 < len(texts) else "",
                neighbours=set(nontrivial[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]) - {"", texts[at]},
                previous=self._versions.get(line.previous, set()),
            )

    def _printed(self, change: Change, line: Line) -> CommitOutput | None:
        """Where the change's session printed the line's commit. A subject counts only after the change."""
        if line.commit is None:
            return None
        printed = self._evidence.outputs.get(line.commit, {}).get(change.document)
        if printed is None or printed.by_hash:
            return printed
        is_before_change = printed.document == change.document and printed.position < change.position
        return None if is_before_change else printed

    def _could_make(self, change: Change, line: Line) -> bool:
        if line.commit is None and is_borrowed(change.document):
            return False  # A teammate's edit comes here only by a commit.
        printed = self._printed(change, line)
        is_proven = printed and printed.by_hash and change.file.is_file(line.path)
        if not is_proven and change.file.relation < (Relation.UNKNOWN if printed else Relation.SAME_NAME):
            return False
        if printed and printed.by_hash and printed.document == change.document:
            return change.position < printed.position  # Whatever the clocks say.
        return not line.commit or change.time <= line.commit.committed + CLOCK_SLACK

    def _is_in_file(self, change: Change, line: Line) -> bool:
        return change.file.is_file(line.path) or change.file.is_file(self._target.path or line.path)

    def _of_file(self, line: Line) -> list[Change]:
        """Newest first."""
        if line.path not in self._files:
            changes = reversed(self._evidence.changes)
            self._files[line.path] = [change for change in changes if self._is_in_file(change, line)]
        return [change for change in self._files[line.path] if self._could_make(change, line)][:_MOST_CHANGES]

    def _attribute(self, context: _LineInContext) -> Attribution | None:
        line = context.line
        options = self._options(context)
        if not options:
            return None
        best = max(options, key=lambda option: self._rank(option, line))
        if best.printed:
            return replace(best, level=Level.CERTAIN) if best.is_literal else best
        if best.change.file.relation < Relation.OWN:
            return at_most_likely(best, f"{best.evidence}, in a folder named like this project")
        if any(self._is_rival(option, best, line) for option in options):
            return at_most_likely(best, f"{best.evidence}, as another did")
        return best

    def _options(self, context: _LineInContext) -> list[Attribution]:
        """Changes that have the same text and, if none of those is in the file, changes that come close."""
        line = context.line
        by_text = self._removing if line.removed else self._adding
        changes = [each for each in by_text.get(context.text, []) if self._could_make(each, line)]
        found = [self._exact(change, context) for change in changes]
        is_found_in_file = any(each and self._is_in_file(each.change, line) for each in found)
        if not (line.removed or is_found_in_file):
            found += [self._inexact(change, context) for change in self._of_file(line)]
        return [replace(each, printed=self._printed(each.change, line)) for each in found if each]

    def _rank(self, option: Attribution, line: Line) -> tuple[float, ...]:
        change = option.change
        is_in_time = not line.commit or change.time <= line.commit.authored + CLOCK_SLACK
        return (
            option.level > Level.POSSIBLE,
            self._is_in_file(change, line),
            min(option.fit, 2),
            bool(option.printed),
            option.fit,
            is_in_time,
            change.file.relation,
            change.time,
        )

    def _is_rival(self, option: Attribution, best: Attribution, line: Line) -> bool:
        """Whether another session's change fits the line about as well."""
        return (
            option.change.document != best.change.document
            and self._rank(option, line)[:2] == self._rank(best, line)[:2]
            and option.fit >= min(best.fit, 1)
        )

    def _exact(self, change: Change, context: _LineInContext) -> Attribution | None:
        line = context.line
        shared = context.neighbours & change.shown
        fit = len(shared)
        if not self._is_in_file(change, line):
            return self._in_another_file(change, context, fit)
        if line.removed:
            level = Level.CERTAIN if fit else Level.LIKELY
            return Attribution(change, level, "removed the same text", fit, is_literal=True)
        # If the file had such a line already, this change may have made that one.
        is_old = context.text in context.previous
        if is_old and shared.isdisjoint({context.before, context.after}):
            return None
        if change.how == "write" and line.previous and not change.creates:
            new_neighbours = (context.neighbours & change.added) - context.previous
            if is_old and not new_neighbours:
                return None
            return Attribution(
                change, Level.LIKELY, "wrote the whole file with this text", fit, is_literal=True
            )
        if any(self._undoes(later, change, context) for later in self._removing.get(context.text, ())):
            return Attribution(change, Level.POSSIBLE, "had the same text, which a later edit removed", fit)
        is_backed = fit or change.creates or (change.old and context.previous.issuperset(change.old))
        level = Level.CERTAIN if is_backed else Level.LIKELY
        return Attribution(change, level, "added the same text", fit, is_literal=True)

    def _in_another_file(self, change: Change, context: _LineInContext, fit: int) -> Attribution | None:
        """The file may have been renamed before it was committed, or the lines copied."""
        if context.line.removed or context.text in context.previous:
            return None
        evidence = f"had the same text in {change.file.inner_path}"
        is_gone = not os.path.lexists(self._target.root / change.file.inner_path)
        is_one_long_line = len(change.new) == 1 and len(context.text) >= _LONG
        if is_gone and (fit or is_one_long_line):
            return Attribution(change, Level.LIKELY if fit > 1 else Level.POSSIBLE, evidence, fit)
        if fit > _NEIGHBOURS:
            return Attribution(change, Level.POSSIBLE, evidence, fit)
        return None

    def _undoes(self, later: Change, change: Change, context: _LineInContext) -> bool:
        if later.file != change.file or later.time <= change.time or context.text in later.new:
            return False
        # With other neighbours, it removed another line of the same text.
        is_same = not set(later.old) - {context.text} or not context.neighbours.isdisjoint(later.old)
        return is_same and self._could_make(later, context.line)

    def _inexact(self, change: Change, context: _LineInContext) -> Attribution | None:
        text = context.text
        if text in context.previous or text in change.kept:
            return None
        if change.how == "script":
            if len(text) >= _LONG and text in change.joined:
                return Attribution(
                    change, Level.POSSIBLE, "ran a script that has this text and names the file"
                )
        elif _is_rewrapped(change, context):
            return Attribution(change, Level.LIKELY, "had the same text, wrapped differently", 1)
        elif self._changed_part_of(change, context):
            return Attribution(change, Level.LIKELY, "changed a part of the line", 1)
        return None

    def _changed_part_of(self, change: Change, context: _LineInContext) -> bool:
        """An edit may begin or end inside a line. Undoing it must then give a line that the file had."""
        if not (change.old and change.new):
            return False
        for end in (0, -1):
            old, new = change.old[end], change.new[end]
            # Where the edit gave a whole line, one that only starts like it is somebody else's.
            if old == new or new not in context.text or new in context.previous:
                continue
            undone = context.text.replace(new, old)
            earlier = (each for each in self._adding.get(undone, ()) if each.time <= change.time)
            if undone in context.previous or any(each.file == change.file for each in earlier):
                return True
        return False

    def similar(self, lines: list[Line]) -> dict[Line, Attribution]:
        """For lines that no session made as they are now, the edits that made something close."""
        current = {normalize(line.text) for line in self._target.lines}
        candidates = [line for line in lines if not (line.removed or is_trivial(line.text))]
        found = {}
        for line in candidates[:_MOST_SIMILAR]:
            text = normalize(line.text)[:300]
            made_by = {}
            for change in reversed(self._of_file(line)):
                if change.how != "script":
                    for added in change.added - current:
                        if len(text) / 2 < len(added) < len(text) * 2:
                            made_by[added] = change
            for close in get_close_matches(text, list(made_by)[-2000:], 1, _SIMILAR):
                found[line] = Attribution(
                    made_by[close], Level.POSSIBLE, "made a similar line, since changed"
                )
        return found


def _is_rewrapped(change: Change, context: _LineInContext) -> bool:
    """Whether the change added the line's text with other line breaks."""
    text, joined = context.text, change.joined
    start = joined.find(text)
    if start < 0 or text in "".join(change.old):
        return False
    end = start + len(text)
    opens = start in change.line_boundaries or (context.before and joined.endswith(context.before, 0, start))
    closes = end in change.line_boundaries or (context.after and joined.startswith(context.after, end))
    return bool(opens and closes) and text not in "".join(each for each in change.new if each in change.kept)
