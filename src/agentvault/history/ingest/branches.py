"""Which git branch a turn was made on.

Some clients record it with each turn. For the others it follows from the branch that the session began on,
the checkout's reflog, and the switches that the session itself made.
"""

import os
import re
from pathlib import Path

from agentvault.adapters.records import Call, Record, Result
from agentvault.core.git.checkout import Checkout
from agentvault.core.projects.identity import identity_of, place_of_session
from agentvault.core.projects.paths import is_within
from agentvault.core.projects.places import checkout_of
from agentvault.core.regex import lazy_pattern
from agentvault.history.archive.frames import Header
from agentvault.history.extract.shell_paths import read_command
from agentvault.history.store import History

DETACHED = "HEAD"
_SWITCH = lazy_pattern(
    r"(?:^|[;&|(]\s*)(?:git (checkout|switch)|gh pr checkout)\b([^;&|\n]*)",
    re.M,
)
_SWITCHED = lazy_pattern(
    r"^(?:(?:Switched to (?:a new |and reset )?branch|Already on|Reset branch) '(.+)'|HEAD is now at )", re.M
)
_CD = lazy_pattern(r"\bcd +[\"']?([^\s\"';&|]+)")
_NEW_BRANCH = lazy_pattern(r" -[a-z]*[bBcC] +[\"']?([\w./-]+)")
_WORKING_FOLDER = lazy_pattern(r'"(?:workdir|cwd|dir_path|directory)":"([^"]*)"')


def _checkout_of(history: History, header: Header) -> Checkout | None:
    """Find the checkout in which the session worked, unless that folder is now another repository's."""
    if header.author:
        return None
    ctx, cwd = history.ctx, header.info.cwd
    checkout = checkout_of(cwd, ctx.machine.home)
    if checkout and identity_of(ctx).same(place_of_session(ctx, cwd), header.place):
        return checkout if os.path.isdir(cwd) else None
    owners = identity_of(ctx).owners(header.place)
    if owners and Path(cwd).is_relative_to(header.place.root) and "worktrees" not in cwd:
        moved = Checkout.at(Path(owners[0].last.root))
        if moved and moved.fingerprint() == (owners[0].inode, owners[0].created):
            return moved
    return None


class BranchTracker:
    """Follows a session's records in order. The branch is empty while it is not known."""

    def __init__(self, history: History, header: Header, branch: str | None, time: float) -> None:
        """`branch` and `time` are those of the last record that was followed before, if any was."""
        self._history = history
        self._header = header
        self._time = time
        branches = header.info.branches
        # The first release kept only the list of a session's branches, which does not say when each held.
        self._is_uncertain = len(branches) > 1
        self.branch = branch or ""
        if branch is None and branches and not self._is_uncertain:
            self.branch = branches[0]
        self._moves: list[tuple[int, str]] | None = None
        self._switches: dict[str, re.Match[str]] = {}

    def take(self, record: Record, time: float) -> None:
        if record.branch:
            self.branch = "" if record.branch == DETACHED else record.branch
        else:
            if self._moves is None:
                self._moves = self._read_reflog(time)
            while self._moves and self._moves[-1][0] <= time:
                _, branch = self._moves.pop()
                self.branch = self._history.redactor.text(branch)
            if isinstance(record, Call):
                self.expect(record)
            elif isinstance(record, Result) and record.call in self._switches:
                self._follow_switch(self._switches.pop(record.call), record)
        if time > self._time:
            self._time = time

    def expect(self, call: Call) -> None:
        """Note a command that may switch the branch of the session's own checkout."""
        if self._is_uncertain or ("checkout" not in call.command and "switch" not in call.command):
            return
        switches = list(_SWITCH.finditer(call.command))
        if not switches:
            return
        cwd = self._header.info.cwd
        given = _WORKING_FOLDER.search(call.arguments)
        start = os.path.join(call.cwd or cwd, given[1] if given else "")
        if self._header.author:  # Its folders are on another machine.
            folder = [start, *_CD.findall(call.command[: switches[-1].start()])][-1]
            if is_within(folder, cwd):
                self._switches[call.key] = switches[-1]
            return
        machine = self._history.ctx.machine
        folder = read_command(call.command[: switches[-1].start()], start, cwd, machine).ends_in
        own = checkout_of(cwd, machine.home)
        if own == checkout_of(folder, machine.home) and (own or Path(folder).is_relative_to(cwd)):
            self._switches[call.key] = switches[-1]

    def _follow_switch(self, command: re.Match[str], result: Result) -> None:
        arguments = command[2]
        if said := _SWITCHED.findall(result.text):
            self.branch = said[-1]
        elif " -- " in arguments or re.search(r"^(?:error|fatal): |^Updated \d+ path", result.text, re.M):
            return
        elif created := _NEW_BRANCH.search(arguments):
            self.branch = "" if result.failed else created[1]
        elif command[1] != "checkout" or re.search(r" -q| --quiet|>|\|", arguments):
            self.branch = ""  # It may have switched without printing anything.

    def _read_reflog(self, time: float) -> list[tuple[int, str]]:
        """List the checkout's later switches, each with its time and its branch. The earliest is last."""
        checkout = _checkout_of(self._history, self._header)
        if checkout is None:
            return []
        # The reflog has whole seconds, so a switch counts from the end of its second.
        moves = [(when + 1, branch) for when, branch in checkout.branch_history()[1:]]
        since = self._time or self._header.info.created or time
        return [(when, branch) for when, branch in reversed(moves) if when > since]


def branch_of_edit(history: History, document: int, position: int, own: str | None) -> str | None:
    """`own` is the session's branch at that turn, but it may edit the files of another worktree."""
    home = history.ctx.machine.home
    header = history.header(document)
    cwd = header.info.cwd
    _, record = next(history.records(document, position), (0, None))
    if isinstance(record, Call) and record.edits and not header.author and os.path.isdir(cwd):
        edited = checkout_of(os.path.dirname(record.edits[0].path), home)
        if edited and edited != checkout_of(record.cwd or cwd, home):
            return history.redactor.text(edited.branch_at(record.time or 0)) or None
    return own
