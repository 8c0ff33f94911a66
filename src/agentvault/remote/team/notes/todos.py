"""Merging the edits of a todo that several people change.

A file is not what the team gets of it, so each side's edits are carried over to the other as a difference.
"""

import re
from typing import Any

from agentvault.notes.markdown.frontmatter import read_frontmatter
from agentvault.notes.properties import key_as_written
from agentvault.notes.statuses import is_finished
from agentvault.notes.yaml.edit import render_frontmatter
from agentvault.remote.merging import DATES, merge_note

_BOX = re.compile(r"^([ \t]*(?:[-*+]|\d{1,9}[.)]) +\[)([ xX])(\][^\r\n]*)", re.M)
_PROGRESS = frozenset(["status", "reopened", *DATES])


def for_the_server(last: str, now: str, latest: str) -> str | None:
    """The server's `latest` with this machine's edits from `last` to `now`, or None if they clash.

    Where both have set a status, a finished one wins, and otherwise the server's.
    """

    def status(*values: Any) -> Any:
        on_server = read_frontmatter(latest).fields.get("status")
        return next(filter(is_finished, (on_server, *values)), on_server)

    return merge_note(last, now, latest, {**DATES, "status": status})


def for_the_file(outgoing: str, file: str, latest: str) -> str | None:
    """The file with all that tells `latest` from the file's `outgoing` text, or None if that clashes."""
    # A step that was sent without its link or path is another line in the file, but has the same place.
    sent = [box[3] for box in _BOX.finditer(outgoing)]
    if len(sent) == len(_BOX.findall(file)) == len(set(sent)):
        ticks = {box[3]: box[2] for box in _BOX.finditer(latest)}
        marks = [ticks.get(step) for step in sent]
        outgoing, file = _with_marks(outgoing, marks), _with_marks(file, marks)
    keys = list(read_frontmatter(file).fields)
    return merge_note(_with_keys(outgoing, keys), file, _with_keys(latest, keys))


def is_reworded(before: str, after: str) -> bool:
    """Whether more than its progress has changed in a todo."""

    def wording(text: str) -> tuple[str, dict[str, Any]]:
        frontmatter = read_frontmatter(text)
        fields = {key: value for key, value in frontmatter.fields.items() if key not in _PROGRESS}
        return _BOX.sub(r"\1\3", text[frontmatter.body_start :]).strip(), fields

    return wording(before) != wording(after)


def _with_keys(text: str, keys: list[str]) -> str:
    """The team gets `status` where the file may have `Status`."""
    frontmatter = read_frontmatter(text)
    fields = {key_as_written(name, keys): value for name, value in frontmatter.fields.items()}
    return render_frontmatter(fields) + text[frontmatter.body_start :]


def _with_marks(text: str, marks: list[str | None]) -> str:
    remaining = iter(marks)
    return _BOX.sub(lambda box: box[1] + (next(remaining) or box[2]) + box[3], text)
