"""The behaviour that `tasks/backend.py` asks of every backend. To check another, add it to `HARNESSES`."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest
from msgspec import structs

from agentvault.core.context import Caller, Context
from agentvault.core.machine import Machine
from agentvault.core.projects.places import Place
from agentvault.core.remotes import Remote, save_remote
from agentvault.postgres.projects import TeamProject, save_team_projects
from agentvault.tasks.records import Agent, Checkpoint, Holder, UnreadAnswer
from agentvault.tasks.store.backend import SqliteConnector
from agentvault.tasks.team import connector_for
from tests.tasks.shared import advance

LEASE = 600


class SqliteHarness:
    """What the tests need beyond the protocol: connections, callers that can vanish, and the clock."""

    def __init__(self, folder, monkeypatch, request):
        self._folder, self._monkeypatch, self._processes = folder, monkeypatch, {}

    def connector(self, caller=None):
        return SqliteConnector(self.context(caller))

    def context(self, caller):
        return Context(Machine.current(), self._folder, self._folder, caller=caller or Caller())

    def connect(self, project="shop", caller=None):
        return self.connector(caller).connect(Place(f"/{project}"))

    def start(self, connection):
        process = subprocess.Popen([sys.executable, "-IS", "-c", "input()"], stdin=subprocess.PIPE)
        self._processes[connection] = process
        return Caller(connection=connection, pid=process.pid)

    def vanish(self, connection):
        with self._processes.pop(connection) as process:
            process.kill()

    def advance(self, seconds):
        now = time.time() + seconds
        self._monkeypatch.setattr(time, "time", lambda: now)

    def close(self):
        for connection in list(self._processes):
            self.vanish(connection)


class PostgresHarness(SqliteHarness):
    """A project is shared when it is first opened."""

    def __init__(self, folder, monkeypatch, request):
        super().__init__(folder, monkeypatch, request)
        self._team, self._projects = request.getfixturevalue("team"), {}
        self._remote = Remote(kind="team", address=self._team.url("ann"))
        save_remote(folder, self._remote)

    def connector(self, caller=None):
        return connector_for(self.context(caller))

    def connect(self, project="shop", caller=None):
        if project not in self._projects:
            id = self._team.grant(project, "ann")
            self._team.sql("INSERT INTO shares VALUES (%s)", id, role="ann")
            self._projects[project] = TeamProject(
                id=id, name=project, place=Place(f"/{project}"), shared=True
            )
            save_team_projects(self._folder, self._remote, list(self._projects.values()))
        return super().connect(project, caller)

    def advance(self, seconds):
        super().advance(seconds)
        advance(self._team, seconds, running=True)


HARNESSES = {"sqlite": SqliteHarness, "postgres": PostgresHarness}


@pytest.fixture(params=HARNESSES)
def harness(request, tmp_path, monkeypatch):
    harness = HARNESSES[request.param](tmp_path / "backend", monkeypatch, request)
    yield harness
    harness.close()


@pytest.fixture
def backend(harness):
    with harness.connect() as backend:
        yield backend


@pytest.fixture
def join(harness, backend):
    def join(name, role="worker", connection=None):
        caller = harness.start(connection or name)
        with harness.connect(caller=caller) as own:
            return own.agents.add(Agent(caller.connection, name, role, own.instance))

    return join


def holder(agent):
    return Holder(agent.name, agent.instance)


def liveness(backend, item):
    return {claim.holder.name: claim.is_live for claim in backend.claims.on(item)}


def ask(backend, id, source="ann", blocking=True):
    now = "2026-03-15T12:00:00+00:00"
    checkpoint = Checkpoint(
        id=id, label=id, source=source, created=now, updated=now, meta={"blocking": blocking}
    )
    backend.checkpoints.save(checkpoint)
    backend.events.announce(checkpoint)
    return checkpoint


def answer(backend, checkpoint):
    answered = structs.replace(checkpoint, meta=checkpoint.meta | {"answer": "Yes", "answered_by": "boss"})
    backend.checkpoints.save(answered)
    backend.events.announce(answered)


def pending(backend, agent, **options):
    kinds = {"checkpoint_created": "question", "checkpoint_answered": "answer"}
    events = backend.events.pending(agent, **options)
    return [f"{kinds[event.meta['event']]} {event.meta['checkpoint_id']}" for event in events]


def test_a_live_claim_is_in_the_way_of_everybody_but_its_holder(backend, join):
    ann, bob, claims = holder(join("ann")), holder(join("bob")), backend.claims
    assert claims.acquire("todo", ann, LEASE) is None
    assert claims.acquire("todo", bob, LEASE).holder == ann
    assert claims.acquire("todo", replace(bob, name="ann"), LEASE).holder == ann
    assert claims.acquire("todo", ann, LEASE) is None
    assert claims.acquire("todo", ann, LEASE, reentrant=False).holder == ann
    assert {item: claim.holder for item, claim in claims.live().items()} == {"todo": ann}


def test_a_claim_from_a_shell_belongs_to_any_agent_of_that_name(backend, join):
    backend.claims.acquire("todo", Holder("ann"), LEASE)
    assert backend.claims.acquire("todo", holder(join("ann")), LEASE) is None


def test_of_several_connections_at_once_one_gets_each_item(harness, backend):
    barrier = Barrier(4)

    def contend(name):
        with harness.connect() as own:
            barrier.wait(60)
            return [item for item in "abcdefgh" if own.claims.acquire(item, Holder(name), LEASE) is None]

    with ThreadPoolExecutor(4) as pool:
        won = [item for items in pool.map(contend, "wxyz") for item in items]
    assert sorted(won) == list("abcdefgh")


def test_a_heartbeat_renews_a_lease_but_does_not_revive_one(harness, backend, join):
    ann = join("ann")
    backend.claims.acquire("todo", holder(ann), LEASE)
    for _ in range(2):
        harness.advance(LEASE * 0.7)
        backend.agents.heartbeat(ann)
    assert liveness(backend, "todo") == {"ann": True}
    assert backend.agents.get("ann").seen > ann.seen
    harness.advance(LEASE + 1)
    backend.agents.heartbeat(ann)
    assert liveness(backend, "todo") == {"ann": False}
    assert (backend.claims.live(), backend.claims.claimed_items()) == ({}, {"todo"})


def test_a_claim_that_was_taken_over_stays_lapsed_if_the_clock_is_set_back(harness, backend):
    backend.claims.acquire("todo", Holder("ann"), LEASE)
    harness.advance(LEASE + 1)
    assert backend.claims.acquire("todo", Holder("bob"), LEASE) is None
    harness.advance(-LEASE)
    assert liveness(backend, "todo") == {"ann": False, "bob": True}


def test_an_agent_that_vanishes_is_no_longer_present_and_loses_its_claims(harness, backend, join):
    ann, bob = join("ann"), join("bob")
    backend.claims.acquire("todo", holder(ann), LEASE)
    assert backend.agents.present() == [ann, bob]
    harness.vanish("ann")
    assert backend.agents.present() == [bob]
    assert backend.claims.acquire("todo", holder(bob), LEASE) is None
    assert liveness(backend, "todo") == {"ann": False, "bob": True}
    backend.agents.remove_departed("ann")
    assert backend.agents.get("ann") == ann
    backend.agents.remove_departed("bob")
    assert backend.agents.get("ann") is None


def test_a_revoked_claim_is_kept_as_lapsed_unless_its_holder_let_go(backend):
    for item in ("taken back", "let go"):
        backend.claims.acquire(item, Holder("ann"), LEASE)
    backend.claims.revoke("taken back", by="boss")
    backend.claims.revoke("let go", by="ann")
    assert (liveness(backend, "taken back"), liveness(backend, "let go")) == ({"ann": False}, {})
    backend.claims.forget("taken back")
    assert backend.claims.claimed_items() == set()


def test_the_claims_on_sessions_are_apart_from_those_on_work(backend):
    backend.session_claims.acquire("session", Holder("ann"), LEASE)
    assert list(backend.session_claims.live()) == ["session"]
    assert (backend.claims.live(), backend.claims.claimed_items()) == ({}, set())


def test_a_new_name_takes_along_claims_checkpoints_and_answers(backend, join):
    ann = join("ann")
    backend.claims.acquire("todo", holder(ann), LEASE)
    backend.session_claims.acquire("session", holder(ann), LEASE)
    answer(backend, ask(backend, "one"))
    backend.agents.change(ann, "supervisor", "boss")
    boss = backend.agents.get("ann")
    assert (boss.name, boss.role) == ("boss", "supervisor")
    assert backend.claims.live()["todo"].holder == holder(boss)
    assert backend.session_claims.live()["session"].holder == holder(boss)
    assert [each.source for each in backend.checkpoints.listed(include_answered=True)] == ["boss"]
    assert pending(backend, boss) == ["answer one"]


def test_only_a_blocking_question_is_put_to_the_next_supervisor_too(backend, join):
    first, second = join("first", "supervisor"), join("second", "supervisor")
    question = ask(backend, "one")
    ask(backend, "two", blocking=False)
    assert pending(backend, join("ann")) == []
    assert pending(backend, first) == ["question one", "question two"]
    backend.events.mark_delivered(first, backend.events.pending(first), None)
    assert (pending(backend, first), pending(backend, second)) == ([], ["question one"])
    answer(backend, question)
    assert pending(backend, second) == []


def test_a_push_stops_only_further_pushes_and_a_request_gets_its_events_again(backend, join):
    ann = join("ann")
    answer(backend, ask(backend, "one"))
    assert backend.events.unread_answers(5) == [UnreadAnswer("one", "ann")]
    events = backend.events.pending(ann)
    backend.events.mark_pushed(ann, events)
    assert (pending(backend, ann, skip_pushed=True), pending(backend, ann)) == ([], ["answer one"])
    backend.events.mark_delivered(ann, events, "request")
    backend.events.mark_pushed(ann, events)
    assert (pending(backend, ann), backend.events.unread_answers(5)) == ([], [])
    assert backend.events.delivered_for("request") == events


def test_events_go_when_they_are_withdrawn_or_their_checkpoint_is_deleted(backend, join):
    boss = join("boss", "supervisor")
    for id in ("one", "two", "three"):
        ask(backend, id)
    events = backend.events.pending(boss)
    backend.events.withdraw("one")
    backend.checkpoints.delete("two")
    backend.events.mark_pushed(boss, events)
    assert pending(backend, boss) == ["question three"]
    assert [each.id for each in backend.checkpoints.starting_with("t")] == ["three"]


def test_a_listener_learns_of_an_event_that_another_connection_posted(harness, backend, join):
    boss = join("boss", "supervisor")
    with backend.events.listen() as listener:
        assert pending(backend, boss) == []
        with harness.connect() as other:
            ask(other, "one")
            other.events.notify()
        listener.wait(3600)  # The notification came before the wait, and must not be lost.
        assert pending(backend, boss) == ["question one"]


def test_waking_ends_a_wait_that_has_no_news(harness, backend, monkeypatch):
    monkeypatch.setattr("agentvault.tasks.store.events._POLL_SECONDS", 60)
    with backend.events.listen() as listener, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(listener.wait, 60)
        harness.connector().wake()
        assert waiting.exception(timeout=30) is None


def test_asking_whether_there_may_be_claims_creates_nothing(harness):
    connector = harness.connector()
    assert [connector.may_have_claims(), connector.may_have_claims()] == [False, False]
    with harness.connect() as backend:
        backend.claims.acquire("todo", Holder("ann"), LEASE)
    assert connector.may_have_claims()


def test_a_failed_transaction_leaves_nothing(backend):
    def fail():
        with backend.transaction():
            with backend.transaction():
                ask(backend, "one")
            backend.checkpoints.record_request("request", "one")
            backend.claims.acquire("todo", Holder("ann"), LEASE)
            assert backend.checkpoints.changed_by("request") == "one"
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert (backend.checkpoints.listed(), backend.claims.live()) == ([], {})
    assert backend.checkpoints.changed_by("request") is None


def test_projects_are_apart(harness, backend, join):
    boss = join("boss", "supervisor")
    ask(backend, "one")
    with harness.connect("blog") as blog:
        assert blog.project_key != backend.project_key
        assert (blog.agents.present(), blog.checkpoints.listed(), pending(blog, boss)) == ([], [], [])
        assert blog.checkpoints.starting_with("one") == []
