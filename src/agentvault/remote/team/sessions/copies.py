"""A session's copy on the server: its form, and how one machine's version is combined with it.

The user's machines may have different redaction rules. None puts back what another has hidden, so they agree.
"""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import msgspec
from msgspec.structs import replace

from agentvault.adapters.records import Call, Message, Record, Result
from agentvault.core.errors import VaultError
from agentvault.history.archive import numbering, versions
from agentvault.history.archive.frames import FORMAT, Header, encode, session_name
from agentvault.history.archive.redact_shown import ShownRedactor, with_texts
from agentvault.history.catalogue.outline import Outline
from agentvault.history.refs import as_runs, ref
from agentvault.history.summary import title_of
from agentvault.remote.team.screening.outgoing import Screened
from agentvault.remote.team.store.own_sessions import SessionRow

_KEY = re.compile(r"[0-9a-f]{16}")
_MARKER = "[REDACTED:"
_decode_record = msgspec.json.Decoder(Record).decode


class Unreadable(VaultError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The server's copy of your session {ref(name)} is damaged, or from a newer Agent Vault. "
            f"Upgrade this one, or remove the copy with `agentvault remote hold {ref(name)}`."
        )


@dataclass(frozen=True)
class Copy:
    header: Header
    records: Sequence[Record]

    @cached_property
    def bodies(self) -> list[bytes]:
        return list(map(encode, self.records))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(b"\n".join([encode(self.header), *self.bodies])).hexdigest()[:32]

    @property
    def keys(self) -> set[str]:
        return {record.key for record in self.records}

    def extends(self, earlier: "Copy") -> bool:
        """Whether it only adds to that copy. Rows that are derived from a copy may quote its header too."""
        old, new = earlier.header, self.header
        hides_more = encode(new).count(_MARKER.encode()) > encode(old).count(_MARKER.encode())
        if hides_more or (old.info.title and not new.info.title) or old.info.cwd != new.info.cwd:
            return False
        return self.bodies[: len(earlier.bodies)] == earlier.bodies

    def row(self, project: int) -> SessionRow:
        header, info = self.header, self.header.info
        times = [record.time for record in self.records if record.time] or [info.created or 0.0]
        return SessionRow(
            project=project,
            name=header.name,
            source=header.source,
            kind=info.kind,
            parent=session_name(header.source, info.parent) if info.parent else "",
            title=title_of(info, self._outline()).replace("\0", ""),
            branches=[branch.replace("\0", "") for branch in info.branches],
            started=min(times),
            ended=max(times),
            records=len(self.records),
            header=encode(header),
            digest=self.digest,
        )

    def _outline(self) -> Outline:
        outline = Outline()
        for record in self.records:
            if record.abandoned:
                if isinstance(record, Message):
                    outline.add_abandoned(record)
            elif isinstance(record, Call):
                outline.add_call(record)
            elif isinstance(record, Result):
                outline.add_result(record)
            else:
                outline.add_message(record)
        outline.finish()
        return outline


def _portable(header: Header) -> Header:
    """Only what describes the session, and nothing about one machine's archive."""
    return Header(
        format=header.format,
        source=header.source,
        adapter=header.adapter,
        rules=header.rules,
        info=header.info,
        place=replace(header.place, checkout=""),
        forked_at=header.forked_at,
        numbers=header.numbers,
    )


def decode_header(name: str, document: bytes) -> Header:
    try:
        header = _portable(msgspec.json.decode(document, type=Header))
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Unreadable(name) from None
    if header.format != FORMAT or header.name != name or not _KEY.fullmatch(header.forked_at or name):
        raise Unreadable(name)
    return header


def decode_records(name: str, bodies: Sequence[bytes]) -> list[Record]:
    try:
        records: list[Record] = list(map(_decode_record, bodies))
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Unreadable(name) from None
    if not all(_KEY.fullmatch(key) for record in records for key in versions.keys_in(record)):
        raise Unreadable(name)
    return records


def without(local: Screened, blocked: Collection[str], there: Collection[str] = ()) -> list[Record]:
    """The records that may leave, and those that are `there` already, less the `blocked` ones."""
    allowed = {record.key for record in local.leaving}.union(there)
    kept = []
    has_gap = local.inherits
    for record in local.records:
        if any(key in blocked for key in versions.keys_in(record)):
            has_gap = True
        elif record.key in allowed and not (
            has_gap and isinstance(record, Message) and record.role == "summary"
        ):
            kept.append(record)
    return kept


def combined(
    there: Copy | None,
    local: Screened,
    blocked: Collection[str],
    redactor: ShownRedactor,
    *,
    adds: bool,
    leads: bool,
) -> Copy | None:
    """What the server is to hold, or None for nothing.

    With `adds`, this machine may send new records. With `leads`, its version of the others is the newer one.
    """
    theirs = {record.key: record for record in there.records} if there else {}
    kept = {record.key: record for record in without(local, blocked, theirs) if adds or record.key in theirs}
    if not kept:
        return None
    order = list(kept) if kept.keys() - theirs.keys() else [key for key in theirs if key in kept]
    records = [_version(theirs.get(key), kept[key], redactor, leads) for key in order]

    header = _portable(local.header)
    if there and (not leads or _MARKER.encode() in encode(there.header)):
        header = redactor.header(there.header)
    elif there:
        header = replace(header, place=there.header.place, rules=there.header.rules)
    if blocked or local.inherits or (adds and local.withheld):  # Labels may stem from any turn.
        named = {record.branch for record in records if not record.cwd}
        branches = tuple(branch for branch in header.info.branches if branch in named)
        header = replace(
            header, info=replace(header.info, title="", branches=branches or header.info.branches[:1])
        )
    return Copy(_numbered(header, there, local, order), records)


def _version(theirs: Record | None, ours: Record, redactor: ShownRedactor, leads: bool) -> Record:
    if theirs is None or theirs == ours:
        return ours
    if type(theirs) is type(ours) and versions.hides_more(ours, theirs):
        return redactor.record(
            replace(ours, abandoned=theirs.abandoned, cwd=theirs.cwd, branch=theirs.branch)
        )
    if leads and _MARKER.encode() not in encode(theirs):
        return ours
    kept = redactor.record(replace(theirs, abandoned=ours.abandoned) if leads else theirs)
    if _secrets(ours) <= _secrets(kept):
        return kept
    if not versions.custom_markers(theirs):
        return ours
    # Each hides something that the other shows, and only its own machine knows what.
    return replace(with_texts(theirs, lambda _: "[REDACTED:custom]"), cwd=kept.cwd, branch=kept.branch)


def _secrets(record: Record) -> int:
    """How many values the built-in rules have hidden. Some were found only by way of other turns."""
    return sum(text.count(_MARKER) for text in versions.texts_of(record)) - versions.custom_markers(record)


def _numbered(header: Header, there: Copy | None, local: Screened, order: Sequence[str]) -> Header:
    """A turn keeps the number that teammates' refs have. A new one gets its local one, if that is free."""
    given = numbering.numbers_by_key(there.header, there.records) if there else {}
    wanted = numbering.numbers_by_key(local.header, local.records)
    taken = set(given.values())
    unused = count(max(*taken, *wanted.values(), 0) + 1)
    numbers = [
        given[key] if key in given else wanted[key] if wanted[key] not in taken else next(unused)
        for key in order
    ]
    return replace(header, numbers=as_runs([*numbers, max(numbers) + 1]))
