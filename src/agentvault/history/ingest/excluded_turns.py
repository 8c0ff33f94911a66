"""Picks the turns that touch an excluded folder, in a session that began outside it."""

import math
import re

from msgspec import Struct

from agentvault.adapters.records import Call, Message, Record, Result
from agentvault.core.machine import Machine
from agentvault.history.archive.frames import Header
from agentvault.history.ingest.excluded_calls import CallChecker, Paths

# These start each command in the folder that they record. Any other client is taken to keep one shell.
_RECORDS_ITS_FOLDER = frozenset({"claude-code", "codex", "gemini", "opencode", "pi"})
_DELEGATES = re.compile(r"task|agent|^wait$", re.I)


class Progress(Struct, omit_defaults=True):
    """What one batch of a session leaves for the next."""

    first_key: str = ""  # When this record comes again, the session is being read from its start.
    withheld: set[str] = set()
    hidden_branches: set[str] = set()
    has_looked: bool = False  # The agent has been in an excluded folder, and has not turned to other work.
    may_move_on: bool = False  # The user has written since it was last there.
    recorded: str = ""  # The last working folder that the client recorded.
    shell: str = ""  # Where a `cd` has led since.
    delegations: dict[str, float] = {}  # When each unanswered call to a subagent was made.
    searched: dict[str, list[str]] = {}  # For each unanswered call that may go elsewhere, `Reach.folders`.


class TurnFilter:
    """A call that reaches into an excluded folder is withheld with its result.

    What the agent says and writes afterwards may repeat what it saw, so that is withheld too, until the
    session turns to other work. It has done so when, after a further prompt, the agent reads or runs
    something that is not excluded, or when that prompt is the first since the session left the folder.
    """

    def __init__(
        self,
        header: Header,
        progress: Progress,
        machine: Machine,
        excluded: Paths,
        subagents_looked: float,
    ) -> None:
        """`subagents_looked` is when one of its subagents was last in an excluded folder."""
        self._header = header
        self._progress = progress
        self._excluded = excluded
        self._checker = CallChecker(excluded, machine)
        self._subagents_looked = subagents_looked
        self._keeps_shell = header.source not in _RECORDS_ITS_FOLDER

    @property
    def _cwd(self) -> str:
        return self._progress.shell or self._progress.recorded or self._header.info.cwd

    def keeps(self, record: Record) -> bool:
        """Records must be given in order."""
        progress = self._progress
        if record.cwd != progress.recorded:
            self._change_folder(record)
        if isinstance(record, Message):
            is_withheld = self._withholds_message(record)
        elif isinstance(record, Call):
            is_withheld = self._withholds_call(record)
        else:
            is_withheld = self._withholds_result(record)
        if is_withheld or record.key in progress.withheld:
            progress.withheld.add(record.key)
            if record.branch and record.cwd:
                progress.hidden_branches.add(record.branch)
            return False
        return True

    def _change_folder(self, record: Record) -> None:
        progress = self._progress
        if self._is_prompt(record) and self._excluded.covers_path(progress.recorded):
            progress.has_looked = False
        progress.recorded = record.cwd
        progress.shell = ""

    def _is_prompt(self, record: Record) -> bool:
        if not isinstance(record, Message) or record.part_of:
            return False
        return record.role == "user" or (
            record.role == "other_agent" and self._header.info.kind == "subagent"
        )

    def _mark_looked(self) -> None:
        self._progress.has_looked = True
        self._progress.may_move_on = False

    def _withholds_message(self, message: Message) -> bool:
        progress = self._progress
        if message.role == "summary":  # It retells everything before it.
            return bool(progress.withheld)
        if message.part_of in progress.withheld:
            return True
        is_prompt = self._is_prompt(message)
        if is_prompt and not self._keeps_shell:
            progress.shell = ""
        if self._excluded.covers_path(self._cwd):
            self._mark_looked()
            return True
        if self._quotes_excluded(message):
            self._mark_looked()
            return True
        if not is_prompt:
            return progress.has_looked
        progress.may_move_on = True
        if progress.withheld and self._checker.names_excluded(message.text, [self._cwd]):
            self._mark_looked()  # The user has come back to it.
        return False

    def _quotes_excluded(self, message: Message) -> bool:
        """Whether a question, a plan, or what another agent or the client wrote tells of such a folder."""
        if message.role == "other_agent" and 0 < self._subagents_looked <= (message.time or math.inf):
            return True  # It may be that subagent's report.
        is_quoted = message.kind == "plan" or message.role in ("other_agent", "client")
        return self._checker.mentions_excluded(message.text if is_quoted else message.question, [self._cwd])

    def _withholds_call(self, call: Call) -> bool:
        progress = self._progress
        delegates = bool(_DELEGATES.search(call.tool))
        if delegates:
            progress.delegations[call.key] = call.time or 0
        reach = self._checker.reach(call, self._cwd, self._header.info.cwd)
        moves = reach.moves
        if moves and moves.folders and (self._keeps_shell or moves.only_moves or progress.shell):
            progress.shell = moves.ends_in
        if reach.is_excluded or self._excluded.covers_path(progress.recorded):
            self._mark_looked()
            return True
        if progress.has_looked:
            only_reads_or_runs = bool(call.command or call.files) and "\n" not in call.command.strip()
            if call.edits or delegates or not only_reads_or_runs:
                return True
            if progress.may_move_on:
                progress.has_looked = False
        if reach.folders:
            progress.searched[call.key] = list(reach.folders)
        return False

    def _withholds_result(self, result: Result) -> bool:
        progress = self._progress
        delegated = progress.delegations.pop(result.call, None)
        folders = progress.searched.pop(result.call, None)
        if result.call in progress.withheld:
            return True
        if self._excluded.covers_path(progress.recorded) or self._shows_excluded(result, delegated, folders):
            self._mark_looked()
            return True
        return False

    def _shows_excluded(self, result: Result, delegated: float | None, folders: list[str] | None) -> bool:
        if delegated is not None:
            if self._subagents_looked and delegated <= self._subagents_looked:
                return True
            return self._checker.mentions_excluded(result.text, [self._cwd])
        if folders:
            return self._checker.mentions_excluded(result.text, folders)
        return self._checker.names_excluded(result.text, [self._cwd])
