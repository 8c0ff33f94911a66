"""The `events` and `deliveries` tables, and waiting for a new event."""

import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext

import msgspec

from agentvault.tasks.backend import Listener
from agentvault.tasks.news import news_of
from agentvault.tasks.records import Agent, Checkpoint, Event, UnreadAnswer
from agentvault.tasks.store.database import State
from agentvault.tasks.store.projects import IN_PROJECT, ProjectNumbers

_POLL_SECONDS = 1.0  # Another process cannot wake a listener, so it looks again this often.
_PUSHED = "pushed"  # Stands in the place of a request, in a delivery that was a push.
_PENDING = """
SELECT id, content, meta FROM events WHERE project IN (SELECT value FROM json_each(?1)) AND recipient = ?2
AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event = events.id AND request IS NOT ?5)
UNION ALL
SELECT events.id, content, meta FROM checkpoints CROSS JOIN events ON checkpoint = checkpoints.id
WHERE ?3 AND checkpoints.project IN (SELECT value FROM json_each(?1))
AND answered = 0 AND +recipient IS NULL
AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event = events.id AND request IS NOT ?5
                AND (connection = ?4 OR NOT blocking))
ORDER BY 1 LIMIT 50"""


class _Notifications:
    """Counts the notifications in this process, so that one between a query and a wait is not lost."""

    def __init__(self) -> None:
        self.count = 0
        self.condition = threading.Condition()


_NOTIFICATIONS = _Notifications()


def notify_listeners() -> None:
    with _NOTIFICATIONS.condition:
        _NOTIFICATIONS.count += 1
        _NOTIFICATIONS.condition.notify_all()


class PollingListener:
    def __init__(self) -> None:
        self._seen = _NOTIFICATIONS.count

    def has_news(self) -> bool:
        return _NOTIFICATIONS.count != self._seen

    def wait(self, seconds: float) -> None:
        with _NOTIFICATIONS.condition:
            timeout = min(seconds, _POLL_SECONDS)
            _NOTIFICATIONS.condition.wait_for(self.has_news, timeout)
            self._seen = _NOTIFICATIONS.count


class SqliteEvents:
    """Implements `EventStore`."""

    def __init__(self, state: State, project: Callable[[], ProjectNumbers]) -> None:
        """The numbers are looked up for each query, since a project can gain a place during a long wait."""
        self._state, self._project = state, project

    def announce(self, checkpoint: Checkpoint) -> None:
        self.post(checkpoint.id, checkpoint.source if checkpoint.answer else None, *news_of(checkpoint))

    def post(self, checkpoint: str, recipient: str | None, content: str, meta: dict[str, str]) -> None:
        insert = """INSERT INTO events (project, checkpoint, recipient, content, meta)
        VALUES ((SELECT project FROM checkpoints WHERE id = ?1), ?1, ?2, ?3, ?4)"""
        self._state.run(insert, checkpoint, recipient, content, msgspec.json.encode(meta))

    def notify(self) -> None:
        notify_listeners()

    def listen(self) -> AbstractContextManager[Listener]:
        return nullcontext(PollingListener())

    def pending(self, agent: Agent, *, skip_pushed: bool = False) -> list[Event]:
        ignored_request = "" if skip_pushed else _PUSHED
        is_supervisor = agent.role == "supervisor"
        return self._select(
            _PENDING, self._project().as_json, agent.name, is_supervisor, agent.connection, ignored_request
        )

    def mark_delivered(self, agent: Agent, events: Iterable[Event], request: str | None) -> None:
        self._mark("REPLACE", agent, events, request)

    def mark_pushed(self, agent: Agent, events: Iterable[Event]) -> None:
        self._mark("IGNORE", agent, events, _PUSHED)

    def delivered_for(self, request: str) -> list[Event]:
        query = (
            "SELECT id, content, meta FROM deliveries JOIN events ON id = event WHERE request = ? ORDER BY id"
        )
        return self._select(query, request)

    def unread_answers(self, limit: int) -> list[UnreadAnswer]:
        query = f"""SELECT checkpoint, recipient FROM events WHERE {IN_PROJECT} AND recipient IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event = events.id) ORDER BY id DESC LIMIT ?"""
        return [UnreadAnswer(*row) for row in self._state.run(query, self._project().as_json, limit)]

    def withdraw(self, checkpoint: str) -> None:
        self._state.run("DELETE FROM events WHERE checkpoint = ?", checkpoint)

    def _select(self, query: str, *values: object) -> list[Event]:
        rows = self._state.run(query, *values)
        return [Event(id, content, msgspec.json.decode(meta)) for id, content, meta in rows]

    def _mark(self, on_conflict: str, agent: Agent, events: Iterable[Event], request: str | None) -> None:
        # An event may have been withdrawn since it was read.
        insert = f"INSERT OR {on_conflict} INTO deliveries SELECT id, ?, ? FROM events WHERE id = ?"
        with self._state.writing():
            for event in events:
                self._state.run(insert, agent.connection, request, event.id)
