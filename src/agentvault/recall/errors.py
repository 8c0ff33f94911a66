"""An error that was seen before, and what fixed it then."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from agentvault.adapters.records import Edit
from agentvault.core.dates import age
from agentvault.core.untrusted import one_line
from agentvault.history.catalogue import Catalogue, ref
from agentvault.history.failures import are_alike
from agentvault.history.fixes import Fix, find_fix
from agentvault.history.sessions import origin
from agentvault.history.store import History

_MOST_TRIED = 6
_COMMAND_CHARS = 160


@dataclass(frozen=True)
class Precedent:
    key: str
    error: str  # As it was then.
    document: int
    time: float
    fix: Fix


def precedents(
    history: History, errors: Mapping[str, str], session: str = "", since: float = 0
) -> Iterator[Precedent]:
    """The newest first. `session` remembers by itself what it has done `since`."""
    query = """SELECT document, max(position), call, time, line FROM failures JOIN sessions USING (document)
    WHERE key = ? AND NOT (id = ? AND time >= ?) GROUP BY document ORDER BY time DESC LIMIT ?"""
    tries = _MOST_TRIED
    for key, now in errors.items():
        for document, position, call, when, line in history.index.rows(query, key, session, since, tries):
            tries -= 1
            fix = are_alike(line, now) and find_fix(history.records(document, call), position, key)
            if fix and _tells(fix):
                yield Precedent(key, line, document, when, fix)


def _tells(fix: Fix) -> bool:
    """The names of edited files alone help nobody."""
    return bool(fix.instead or fix.commands or fix.said) or any(_change(each, set())[1] for each in fix.edits)


def _change(edit: Edit, words: set[str]) -> tuple[int, str]:
    """The changed lines that have most to do with the error, and how much."""
    old, new = ([line.strip() for line in text.split("\n")[:300]] for text in (edit.old, edit.new))
    shown, total = [], 0
    for sign, lines in (("-", set(old) - set(new)), ("+", set(new) - set(old))):
        code = [line for line in (*old, *new) if line in lines and line and not line.startswith(("//", "#"))]
        scored = [(len(words.intersection(re.findall(r"\w+", line))), line) for line in code]
        if scored:
            score, line = max(scored, key=lambda each: each[0])
            shown.append(f"{sign} {one_line(line, 70)}")
            total += score
    return total, " ".join(shown)


def _retry(failed: str, instead: str) -> str:
    """A long command from just before where it differs."""
    old, new = set(failed.split()), instead.split()
    first = next((at for at, word in enumerate(new) if word not in old), 0)
    start = max(0, first - 3) if len(instead) > _COMMAND_CHARS else 0
    return "… " * bool(start) + one_line(" ".join(new[start:]), _COMMAND_CHARS)


def _difference(failed: str, instead: str) -> str:
    """The one or two words that were added or left out. More than that speak for themselves."""
    old, new = failed.split(), instead.split()
    added, dropped = [word for word in new if word not in old], [word for word in old if word not in new]
    if bool(added) == bool(dropped) or len(added + dropped) > 2:
        return ""
    return f" ({'with' if added else 'without'} {one_line(' '.join(added + dropped), 60)})"


def steps(fix: Fix, error: str) -> list[str]:
    """What was done, most telling first."""
    names = {edit.path: re.split(r"[/\\]", edit.path)[-1] for edit in fix.edits}
    edits = [edit for edit in fix.edits if names[edit.path] in error] or fix.edits
    retry = f"Then this worked{_difference(fix.failed, fix.instead)}: {_retry(fix.failed, fix.instead)}"
    lines = [retry] if fix.instead else []
    if edits:
        words = set(re.findall(r"\w{4,}", error.partition(": ")[2] or error))
        files = list(dict.fromkeys(names[edit.path] for edit in edits))
        _, change = max((_change(edit, words) for edit in edits), key=lambda each: each[0])
        lines.append(f"Edited {', '.join(files[:3])}{' and more' * (len(files) > 3)}: {change}".rstrip(": "))
    if not fix.instead and not any(name in error for name in names.values()):
        lines[:0] = [f"Ran: {one_line(command, 100)}" for command in fix.commands[-1 if edits else -2 :]]
    return lines + [f"Said: {one_line(fix.said, 220)}"] * bool(fix.said)


def label(catalogue: Catalogue, found: Precedent) -> str:
    source = origin(catalogue, found.document)
    facts = (
        ref(source.name, found.fix.position),
        source.project,
        source.source,
        age(found.time, time.time()),
    )
    return " | ".join(one_line(fact, 30) for fact in facts if fact)
