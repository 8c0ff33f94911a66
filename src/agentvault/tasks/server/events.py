"""The team's events, and waiting for one. A notification only says to look, so a missed one loses nothing."""

import time
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, closing, suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from agentvault.core.errors import VaultError
from agentvault.postgres.connection import connect
from agentvault.tasks.backend import Listener
from agentvault.tasks.news import news_of
from agentvault.tasks.records import Agent, Checkpoint, Event, UnreadAnswer
from agentvault.tasks.server.checkpoint_rows import COLUMNS, TABLES, Row
from agentvault.tasks.server.checkpoints import ServerCheckpoints
from agentvault.tasks.server.link import Link
from agentvault.tasks.store.events import PollingListener, SqliteEvents

_MAX_PENDING = 50
_SLICE_SECONDS = 0.5  # How often a wait on the connection looks whether it was woken.
_RETRY_SECONDS = 1.0
_EVENTS = f"""SELECT e.id, e.is_answer, {COLUMNS} FROM {TABLES}
JOIN events e ON (e.project, e.checkpoint) = (c.project, c.id) WHERE c.project = %(project)s"""
_DELIVERY = "SELECT FROM deliveries d WHERE (d.project, d.event) = (e.project, e.id)"
# A teammate's row in `deliveries` cannot make the user miss an answer or a blocking question.
_PENDING = f"""{_EVENTS} AND CASE
    WHEN e.is_answer THEN (c.author, c.source) = (author(), %(name)s)
    ELSE %(is_supervisor)s AND a.answer IS NULL
END AND NOT EXISTS ({_DELIVERY} AND (%(skip_pushed)s OR NOT d.is_push) AND CASE
    WHEN e.is_answer THEN d.author = author()
    ELSE NOT c.blocking OR (d.author, d.connection) = (author(), %(connection)s)
END) ORDER BY e.id LIMIT {_MAX_PENDING}"""
_DELIVERED = (
    f"{_EVENTS} AND EXISTS ({_DELIVERY} AND (d.author, d.request) = (author(), %(id)s)) ORDER BY e.id"
)
_UNREAD = f"""SELECT c.id, c.source FROM checkpoints c
JOIN events e ON (e.project, e.checkpoint) = (c.project, c.id)
WHERE (c.project, c.author) = (%(project)s, author()) AND e.is_answer
AND NOT EXISTS ({_DELIVERY} AND d.author = author()) ORDER BY e.id DESC LIMIT 200"""
# An event may have been withdrawn since it was read.
_MARK = """INSERT INTO deliveries (project, event, connection, request, is_push)
SELECT project, id, %(connection)s, %(request)s, %(is_push)s FROM events
WHERE project = %(project)s AND id = ANY (%(ids)s) ON CONFLICT (project, event, author, connection)
DO UPDATE SET request = excluded.request, is_push = false WHERE NOT excluded.is_push"""


class _ServerListener:
    """It listens on a connection of its own, and makes a new one when that breaks."""

    def __init__(self, link: Link) -> None:
        self._link, self._here = link, PollingListener()
        self._notifications: Generator[bool, None, None] | None = None
        self._listen()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        if self._notifications is None or self._link.fault:
            self._here.wait(min(seconds, _RETRY_SECONDS))
            self._link.retry()
            self._listen()
            return
        try:
            while time.monotonic() < deadline and not self._here.has_news() and not next(self._notifications):
                pass
        except VaultError:
            self._notifications = None
            self._listen()
        self._here.wait(0)

    def close(self) -> None:
        if self._notifications:
            self._notifications.close()
        self._notifications = None

    def _listen(self) -> None:
        self.close()
        if self._link.fault is None:
            notifications = _notifications(self._link)
            with suppress(VaultError):
                next(notifications)
                self._notifications = notifications


def _notifications(link: Link) -> Generator[bool, None, None]:
    """Yields once it is listening, and then after each short wait whether a notification came."""
    with connect(link.ctx, link.remote.address, reuse=False) as connection:
        connection.execute("LISTEN agentvault_events")
        yield False
        while True:
            yield bool(list(connection.notifies(timeout=_SLICE_SECONDS, stop_after=1)))


class ServerEvents:
    """Implements `EventStore`. The server's events get negative IDs, to tell them from local ones."""

    def __init__(self, link: Link, local: SqliteEvents, checkpoints: ServerCheckpoints) -> None:
        self._link, self._local, self._checkpoints = link, local, checkpoints

    def announce(self, checkpoint: Checkpoint) -> None:
        if self._checkpoints.is_local(checkpoint.id):
            self._local.announce(checkpoint)
        else:
            self.announce_to_team(checkpoint)

    def announce_to_team(self, checkpoint: Checkpoint) -> None:
        self._link.write(
            """INSERT INTO events (project, checkpoint, is_answer) VALUES (%(project)s, %(id)s, %(is_answer)s)
            ON CONFLICT DO NOTHING""",
            id=checkpoint.id,
            is_answer=bool(checkpoint.answer),
        )

    def notify(self) -> None:
        """The server notifies the other machines when it commits an event."""
        self._local.notify()

    def listen(self) -> AbstractContextManager[Listener]:
        return closing(_ServerListener(self._link))

    def pending(self, agent: Agent, *, skip_pushed: bool = False) -> list[Event]:
        rows = self._link.rows_if_reachable(
            _PENDING,
            name=agent.name,
            connection=agent.connection,
            is_supervisor=agent.role == "supervisor",
            skip_pushed=skip_pushed,
        )
        return (self._local.pending(agent, skip_pushed=skip_pushed) + _events(rows))[:_MAX_PENDING]

    def mark_delivered(self, agent: Agent, events: Iterable[Event], request: str | None) -> None:
        events = list(events)
        self._local.mark_delivered(agent, [each for each in events if each.id > 0], request)
        self._mark(agent, events, request, is_push=False)

    def mark_pushed(self, agent: Agent, events: Iterable[Event]) -> None:
        events = list(events)
        self._local.mark_pushed(agent, [each for each in events if each.id > 0])
        self._mark(agent, events, None, is_push=True)

    def delivered_for(self, request: str) -> list[Event]:
        rows = self._link.rows_if_reachable(_DELIVERED, id=request)
        return self._local.delivered_for(request) + _events(rows)

    def unread_answers(self, limit: int) -> list[UnreadAnswer]:
        shared = [UnreadAnswer(*row) for row in self._link.latest("unread", tuple[str, str], _UNREAD)]
        return (shared + self._local.unread_answers(limit))[:limit]

    def withdraw(self, checkpoint: str) -> None:
        if self._checkpoints.is_local(checkpoint):
            self._local.withdraw(checkpoint)
        else:
            self._link.write(
                "DELETE FROM events WHERE (project, checkpoint) = (%(project)s, %(id)s)", id=checkpoint
            )

    def _mark(self, agent: Agent, events: list[Event], request: str | None, *, is_push: bool) -> None:
        if ids := [-each.id for each in events if each.id < 0]:
            self._link.write(_MARK, ids=ids, connection=agent.connection, request=request, is_push=is_push)


def _events(rows: list[Any] | None) -> list[Event]:
    events = []
    for id, is_answer, *columns in rows or []:
        row = msgspec.convert(columns, Row)
        checkpoint = (row if is_answer else replace(row, answer=None)).checkpoint()
        events.append(Event(-id, *news_of(checkpoint)))
    return events
