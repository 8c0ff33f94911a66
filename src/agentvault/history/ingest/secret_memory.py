"""Remembers a session's secrets from one ingest to the next, without storing them or any hash of them.

A hash would let a weak password be guessed. So the source's cursor carries only the places at which secrets
were caught, and when the session has grown, those places are read again from the client's own file.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.records import Record
from agentvault.history.archive.frames import digest, session_name
from agentvault.history.ingest.clean import (
    Cleaner,
    usage_with_hashed_keys,
    with_hashed_keys,
    with_private_closed,
)
from agentvault.history.ingest.known_secrets import KnownSecrets

CURSOR_PREFIX = b"\0places\0"
# A source with many sessions gives each one whole whenever it changes, so only the latest need remembering.
_MOST_SESSIONS = 8
_MOST_CACHED = 2000

# By source and record. It spares a daemon from reading the same places at every new line.
_cache: dict[tuple[str, str], dict[str, str]] = {}


class CleanBatch(Batch, frozen=True, kw_only=True):
    """Every secret known so far is hidden in it. `secrets` are the new ones, for the turns stored before."""

    secrets: dict[str, str]


class _Place(Struct, array_like=True):
    cursor: bytes | None  # Reading from here comes to these records.
    keys: list[str]


class _Cursor(Struct, array_like=True):
    adapters: bytes | None
    places: dict[str, list[_Place]] = {}  # By session, the latest last.


@dataclass
class _Session:
    secrets: dict[str, str] = field(default_factory=dict)
    known: KnownSecrets = field(default_factory=lambda: KnownSecrets({}))


def _unpacked(cursor: bytes | None) -> _Cursor:
    if cursor and cursor.startswith(CURSOR_PREFIX):
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(cursor[len(CURSOR_PREFIX) :], type=_Cursor)
    return _Cursor(cursor)


def sessions_with_secrets(cursor: bytes) -> list[str]:
    """The names of the sessions in which this cursor knows of secrets."""
    return [name for name, places in _unpacked(cursor).places.items() if places]


class SourceCleaner:
    """Cleans the batches of one source, in order."""

    def __init__(self, adapter: Adapter, source: Source, cursor: bytes | None, cleaner: Cleaner) -> None:
        self._adapter, self._source, self._cleaner = adapter, source, cleaner
        self._cursor = _unpacked(cursor)
        self._sessions: dict[str, _Session] = {}

    @property
    def adapter_cursor(self) -> bytes | None:
        return self._cursor.adapters

    def secrets_of(self, name: str) -> dict[str, str]:
        """The secrets that were caught in this session before the cursor."""
        return self._session(name, {}).secrets

    def clean(self, batch: Batch) -> CleanBatch:
        info, new = batch.session, {}
        records, caught = self._cleaned(with_hashed_keys(self._adapter.name, batch.records))
        if info:
            name = session_name(self._adapter.name, info.id)
            session = self._session(name, caught)
            new = self._remember(name, session, caught) | self._cleaner.secrets_of(info.title)
            if new:
                session.secrets |= new
                session.known = KnownSecrets(session.secrets)
            records = session.known.records(records)
            info = session.known.info(info)
        self._cursor.adapters = batch.cursor
        cursor = CURSOR_PREFIX + msgspec.msgpack.encode(self._cursor) if self._cursor.places else batch.cursor
        clean = CleanBatch(**asdict(batch), secrets=new)
        source = self._adapter.name
        abandoned = {digest(source, key): flag for key, flag in batch.abandoned.items()}
        remaining = [digest(source, key) for key in batch.remaining]
        usage = self._cleaner.usage(usage_with_hashed_keys(source, batch.usage))
        return replace(
            clean,
            cursor=cursor,
            session=info,
            records=records,
            usage=usage,
            abandoned=abandoned,
            remaining=remaining,
        )

    def _cleaned(self, records: Sequence[Record]) -> tuple[list[Record], dict[str, dict[str, str]]]:
        """The clean records, and the secrets of each that had any."""
        cleaned, caught = [], {}
        for record in with_private_closed(records):
            secrets: dict[str, str] = {}
            if clean := self._cleaner.record(record, secrets):
                cleaned.append(clean)
            if secrets:
                caught[record.key] = secrets
        return cleaned, caught

    def _session(self, name: str, at_hand: dict[str, dict[str, str]]) -> _Session:
        if name not in self._sessions:
            secrets = self._recall(self._cursor.places.get(name, []), at_hand)
            self._sessions[name] = _Session(secrets, KnownSecrets(secrets))
            if len(self._sessions) > _MOST_SESSIONS:
                del self._sessions[next(iter(self._sessions))]
        return self._sessions[name]

    def _remember(self, name: str, session: _Session, caught: dict[str, dict[str, str]]) -> dict[str, str]:
        """Record the places of the secrets that are new to the session, and return those secrets."""
        new: dict[str, str] = {}
        keys = []
        for key, secrets in caught.items():
            unseen = {
                value: kind
                for value, kind in secrets.items()
                if value not in session.secrets and value not in new
            }
            if unseen and KnownSecrets(unseen):
                new |= unseen
                keys.append(key)
                _cache.pop((str(self._source.path), key), None)
        if keys:
            places = self._cursor.places
            places[name] = [*places.pop(name, []), _Place(self._cursor.adapters, keys)]
            if len(places) > _MOST_SESSIONS:
                del places[next(iter(places))]
        return new

    def _recall(self, places: list[_Place], at_hand: dict[str, dict[str, str]]) -> dict[str, str]:
        """The secrets at these places. A place that the client has since removed is dropped."""
        path = str(self._source.path)
        wanted = {key for place in places for key in place.keys}
        found = {key: secrets for key in wanted if (secrets := at_hand.get(key) or _cache.get((path, key)))}
        for place in places:
            if not found.keys() >= set(place.keys) and not self._read_again(place, wanted, found):
                break
        for place in places:
            place.keys = [key for key in place.keys if found.get(key)]
        places[:] = [place for place in places if place.keys]
        if len(_cache) > _MOST_CACHED:
            _cache.clear()
        _cache.update({(path, key): secrets for key, secrets in found.items()})
        return {value: kind for secrets in found.values() for value, kind in secrets.items()}

    def _read_again(self, place: _Place, wanted: set[str], found: dict[str, dict[str, str]]) -> bool:
        """Adds to `found` until it has this place's records. Returns False if the source ended first."""
        for batch in self._adapter.read(self._source, place.cursor):
            for record in with_hashed_keys(self._adapter.name, batch.records):
                if record.key in wanted:
                    self._cleaner.record(record, found.setdefault(record.key, {}))
            if found.keys() >= set(place.keys):
                return True
        return False
