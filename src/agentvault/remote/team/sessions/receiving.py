"""Storing what the user's other machines have sent to the server."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentvault.core.projects.identity import identity_of
from agentvault.history.archive.forgotten import Forgotten
from agentvault.history.archive.frames import session_name
from agentvault.history.archive.merge import merge_history
from agentvault.history.catalogue import ownership
from agentvault.remote.team.screening.outgoing import Outgoing, Screened
from agentvault.remote.team.sessions.copies import Copy, Unreadable, decode_header, decode_records
from agentvault.remote.team.store import own_sessions

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

_BATCH_BYTES = 8_000_000


def news_in(outgoing: Outgoing, there: Copy, local: Screened | None) -> Copy | None:
    """The server's copy as it is to be stored here, or None if it has no turn that is new."""
    history, info = outgoing.history, there.header.info
    here = {record.key for record in local.records} if local else set()
    # A logged prompt that is not here has given way to the transcript's.
    records = [each for each in there.records if each.key in here or not (local and each.logged)]
    forgotten = Forgotten(history.folder)
    family = {there.header.name}
    if info.kind == "subagent":
        family.add(session_name(there.header.source, info.parent))
    for name in filter(forgotten.get, family):  # That covers what this machine had not seen yet.
        until = forgotten.written(name)
        records = [each for each in records if each.key in here or (each.time or 0) > until]
    new = {record.key for record in records} - here
    if not new - ownership.forgotten_among(history, new):
        return None
    header, place = replace(there.header, machine="another machine"), outgoing.project.place
    if place and not outgoing.project.covers(identity_of(history.ctx), header.place):
        header = replace(header, place=place)
    return Copy(header, records)


def take_in(news: Sequence[tuple[Outgoing, Copy]]) -> int:
    """Return how many sessions gained anything. Exclusions hold for them as for an import."""
    history = news[0][0].history
    stamps = [history.sessions.stamp(copy.header.name) for _, copy in news]
    merge_history(history, (), [(copy.header, copy.records, ()) for _, copy in news], len(news))
    history.index.begin_read()
    count = 0
    for (outgoing, copy), stamp in zip(news, stamps, strict=True):
        if history.sessions.stamp(copy.header.name) != stamp:
            outgoing.take_note_of(copy.header.name)
            count += 1
    return count


def copy_some(connection: "Connection", absent: dict[str, Outgoing]) -> int:
    """Take the first few sessions out of `absent`, and store them in one write, which is much quicker."""
    news = []
    size = 0
    while absent and size < _BATCH_BYTES:
        name = next(iter(absent))
        outgoing = absent.pop(name)
        head = own_sessions.head(connection, outgoing.project.id, name)
        if head is None:
            continue
        bodies = own_sessions.bodies(connection, outgoing.project.id, name)
        size += sum(map(len, bodies))
        with suppress(Unreadable):  # It is reported when the session's turn comes.
            there = Copy(decode_header(name, head.header), decode_records(name, bodies))
            if copy := news_in(outgoing, there, None):
                news.append((outgoing, copy))
    return take_in(news) if news else 0
