"""What of this machine's history may go to one of the server's projects."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from msgspec.structs import replace

from agentvault.adapters.records import Call, Record, Result
from agentvault.core.projects.identity import identity_of
from agentvault.history.archive.frames import Header
from agentvault.history.archive.versions import texts_of
from agentvault.history.catalogue.lineage import parent_document
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.catalogue.stamps import Stamped, stamped_sessions
from agentvault.history.ingest.excluded_turns import Progress, TurnFilter
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.ingest.own_calls import our_part
from agentvault.history.store import History
from agentvault.notes.vaults import STATE_OR_PROJECT, personal_vault
from agentvault.postgres.projects import TeamProject
from agentvault.remote.team.screening.other_projects import KEPT_BACK, Neighbourhood, OtherPaths
from agentvault.remote.team.screening.retelling import PROJECT_ARGUMENT, Retelling

VERSION = 3  # Raise it when less may leave, so that what was sent is checked again.
_IMPORT = re.compile(r"""(?:\bfrom |\bimport[ (]|\brequire\()\\?["']\.\./[^"'\s]*""")
_MISSING = re.compile(r"does not exist|no such file|ENOENT", re.I)
_SHORT_ERROR = 500
_SESSIONS_KEPT = 8


@dataclass(frozen=True)
class Screened:
    """A local session under today's redaction rules, with the keys of the records that must not leave."""

    header: Header
    records: Sequence[Record]
    excluded: set[str] = field(default_factory=set)  # By the settings.
    elsewhere: set[str] = field(default_factory=set)  # They touch another project or a note that stays here.
    recalled: set[str] = field(default_factory=set)  # Calls to Agent Vault, which knows every project.
    inherits: bool = False  # It is a fork of a session that does not go whole.

    @cached_property
    def withheld(self) -> set[str]:
        return self.excluded | self.elsewhere

    @property
    def leaving(self) -> list[Record]:
        return [
            each for each in self.records if each.key not in self.withheld and each.key not in self.recalled
        ]


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()[:16]


def _looks_in_vain(header: Header, records: Sequence[Record], paths: OtherPaths) -> set[str]:
    """Calls for one file outside the project that was not there, with their results. They showed nothing."""
    calls = {each.key: each for each in records if isinstance(each, Call) and not each.command}
    keys = set()
    for result in records:
        if not (isinstance(result, Result) and result.failed and len(result.text) < _SHORT_ERROR):
            continue
        call = calls.get(result.call)
        if call is None or len(call.files) != 1 or not _MISSING.search(result.text):
            continue
        if paths.covers_any(set(call.files), call.cwd or header.info.cwd):
            keys |= {call.key, result.key}
    return keys


class Outgoing:
    def __init__(
        self, history: History, project: TeamProject, sessions: dict[str, Stamped], held: Collection[str]
    ) -> None:
        self.project = project
        self.history = history
        self._sessions = sessions
        self._held = held
        self._identity = identity_of(history.ctx)
        self._exclusions = Exclusions(history)
        places = {session.place for session in sessions.values()}
        self._places = {place for place in places if project.covers(self._identity, place)}
        self._subagents: dict[str, list[str]] = defaultdict(list)
        for session in sessions.values():
            if session.started_by:
                self._subagents[session.started_by].append(session.name)
        config = history.config.history
        self.exclusions = [*config.exclude_projects, *(f"source {each}" for each in config.exclude_sources)]
        # Any session may be a fork with copies of a held one's turns.
        share = (project.granted, project.place, project.agreed) if project.shared else None
        rules = VERSION, history.redactor.rules, self.exclusions, self._identity.stamp, share, sorted(held)
        self._rules = _digest(rules)
        self._alone = lru_cache(maxsize=_SESSIONS_KEPT)(self._screen_alone)
        self._looked: dict[str, float] = {}

    def take_note_of(self, name: str) -> None:
        """Call this when a session has been stored or has grown since this was made."""
        self._sessions.update(stamped_sessions(self.history.index, name))
        if (session := self._sessions.get(name)) and self.project.covers(self._identity, session.place):
            self._places.add(session.place)

    def line_of(self, name: str) -> list[str]:
        """A session, the one whose subagent it is, and so on."""
        line = [name]
        while (session := self._sessions.get(line[-1])) and session.started_by not in ("", *line):
            line.append(session.started_by)
        return line

    def _below(self, name: str) -> Iterator[str]:
        for subagent in self._subagents.get(name, ()):
            if subagent not in self.line_of(name):
                yield subagent
                yield from self._below(subagent)

    def is_held(self, name: str) -> bool:
        return any(each in self._held for each in self.line_of(name))

    def belongs(self, name: str) -> bool:
        """A subagent is briefed from its parent's work, so that must be of the project too."""
        session = self._sessions.get(name)
        if session is None or not session.is_listed:
            return False
        line = [self._sessions.get(each) for each in self.line_of(name)]
        return all(each and each.place in self._places for each in line)

    def names(self) -> list[str]:
        """The project's sessions, the newest first."""
        return [name for name in self._sessions if self.belongs(name)]

    def stamp(self, name: str) -> str:
        """A text that changes whenever what may leave of a session does."""
        family = [self._sessions.get(each) for each in (name, *self._below(name))]
        return _digest((self._rules, self.belongs(name), self.line_of(name), family))

    def screened(self, name: str) -> Screened | None:
        """None if the session is not stored."""
        document = self.history.document(name)
        if document is None:
            return None
        alone = self._alone(name, self.history.sessions.stamp(name))
        header, records = alone.header, alone.records
        if self._was_briefed_from_elsewhere(name, records):
            return Screened(header, records, alone.excluded, {record.key for record in records})
        looked = max(map(self._last_looked, self._below(name)), default=0.0)
        inherits = self._inherits(document, header)
        return self._screen(header, records, looked, inherits) if looked or inherits else alone

    def _screen_alone(self, name: str, stamp: str) -> Screened:
        """Without regard to its relatives. `stamp` keeps the cache right."""
        document = self.history.document(name) or 0
        records = [record for _, record in self.history.records(document)]
        return self._screen(self.history.header(document), records, 0, inherits=False)

    def _stored_alone(self, name: str) -> Screened | None:
        stamp = self.history.sessions.stamp(name)
        return self._alone(name, stamp) if stamp else None

    def _screen(self, header: Header, records: Sequence[Record], looked: float, inherits: bool) -> Screened:
        if self._exclusions.covers_session(header):
            return Screened(header, records, {record.key for record in records})
        excluded = self._exclusions.excluded_keys(header, records)
        if not (self.project.shared or os.path.isdir(header.info.cwd)):
            return Screened(header, records, excluded)  # This machine neither sends it nor knows its folders.
        paths = OtherPaths(self._neighbourhood, header)
        recalled, revealing = self._sensitive_calls(header, records, paths)
        turns = TurnFilter(header, Progress(), paths.machine, paths, looked)
        in_vain = _looks_in_vain(header, records, paths)
        elsewhere = in_vain | self._retelling.keys_in(header, records)
        for record in records:
            if record.key in in_vain:
                continue
            if isinstance(record, Call) and "../" in record.command:  # An import is relative to its file.
                record = replace(record, command=_IMPORT.sub("", record.command))
            if record.key in revealing:  # It counts as a look into our data folder.
                record = Call(key=record.key, tool="", cwd=record.cwd, files=(str(self.history.ctx.data),))
            if not turns.keeps(record):
                elsewhere.add(record.key)
        return Screened(header, records, excluded, elsewhere, recalled, inherits)

    def _sensitive_calls(
        self, header: Header, records: Sequence[Record], paths: OtherPaths
    ) -> tuple[set[str], set[str]]:
        """Our own calls and results, and the calls that show another project or a note that stays here."""
        recalled: set[str] = set()
        revealing: set[str] = set()
        on_notes: set[str] = set()
        for record in records:
            if isinstance(record, Call):
                given = " ".join([record.command, record.arguments, *record.files])
                if our_part(record):
                    recalled.add(record.key)
                    if not all(map(self._is_this_project, PROJECT_ARGUMENT.findall(given))):
                        revealing.add(record.key)
                if ".md" in given or STATE_OR_PROJECT in given or record.key in recalled:
                    on_notes.add(record.key)
                    names = {
                        word for word in re.split(r"[\s'\"<>|;&()]", record.command) if word.endswith(".md")
                    }
                    is_named = paths.covers_any(names, record.cwd or header.info.cwd)
                    if is_named or any(map(KEPT_BACK.search, texts_of(record))):
                        revealing.add(record.key)
            elif isinstance(record, Result):
                if record.call in recalled:
                    recalled.add(record.key)
                if record.call in on_notes and KEPT_BACK.search(record.text):
                    revealing.add(record.call)
        return recalled, revealing

    def _is_this_project(self, text: str) -> bool:
        return text in (".", self.project.name) or any(place.answers_to(text) for place in self._places)

    @cached_property
    def _retelling(self) -> Retelling:
        own = set(self.names())
        return Retelling(self.history, self.project, own, self._sessions.keys() - own)

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        ctx = self.history.ctx
        ours = [ctx.data, personal_vault(ctx, self.history.config).root]
        return Neighbourhood(ctx, self.project, Catalogue(self.history).projects, ours)

    def _last_looked(self, subagent: str) -> float:
        """When a subagent last did something that must not leave, which its report may repeat."""
        if subagent not in self._looked:
            alone = self._stored_alone(subagent)
            stays = self._sessions[subagent].place not in self._places or subagent in self._held
            times = (
                [each.time or 1 for each in alone.records if stays or each.key in alone.withheld]
                if alone
                else []
            )
            self._looked[subagent] = max(times, default=0.0)
        return self._looked[subagent]

    def _was_briefed_from_elsewhere(self, name: str, records: Sequence[Record]) -> bool:
        """Whether the turn that started a subagent is withheld, at any level above it."""
        began = min((record.time for record in records if record.time), default=None)
        for parent in filter(None, map(self._stored_alone, self.line_of(name)[1:])):
            calls = [each for each in parent.records if isinstance(each, Call)]
            before = [each for each in calls if began and each.time and each.time <= began]
            if any(call.key in parent.withheld for call in before[-1:] or calls):
                return True
        return False

    def _inherits(self, document: int, header: Header) -> bool:
        if header.info.kind != "fork":
            return False
        parent = parent_document(Catalogue(self.history), document)
        name = self.history.header(parent).name if parent else ""
        alone = self._stored_alone(name) if self.belongs(name) and not self.is_held(name) else None
        return alone is None or bool(alone.withheld) or alone.header.info.kind == "fork"
