"""Remotes that have been failing for long, which the daemon has nobody to tell."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.core.remotes import readable_remotes
from agentvault.core.untrusted import one_line
from agentvault.recall.briefing.build import Candidate, Point
from agentvault.remote.state import read_state

_LABEL = "A remote is not in step. Tell the user to run `agentvault doctor`."


def from_remotes(data: Path) -> Iterator[Candidate]:
    """A fault's own text is left out, since it may name a secret note."""
    remotes, details = readable_remotes(data)
    for remote in remotes:
        state = read_state(data, remote)
        if state.has_lasting_fault:
            trouble = "it cannot be reached" if state.is_away else "exchanges with it have faults"
            details.append(f"{remote.address[-100:]}: {trouble}.")
    if details:
        yield Candidate.of(Point("", "problem", _LABEL, [], one_line(" ".join(details), 240)))
