"""Workers and their supervisor: roles, checkpoints, and waiting for news of them."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.errors import Conflict, InvalidInput
from agentvault.operations.registry import Doc, operation
from agentvault.tasks import agents, checkpoints, claims, events
from agentvault.tasks.agents import moment, visiting
from agentvault.tasks.checkpoints import Checkpoint
from agentvault.tasks.events import Event as Event
from agentvault.tasks.events import wake as wake
from agentvault.tasks.meta import SECRET, check_meta


class Role(Struct, frozen=True):
    session_id: str
    role: str
    waiting: int  # Events that `wait` would return now.


class Worker(Struct, frozen=True, kw_only=True):
    session_id: str
    role: str
    registered_at: str
    last_seen_at: str
    claims: list[str]


class Workers(Struct, frozen=True):
    workers: list[Worker]


class Events(Struct, frozen=True):
    events: list[Event]


class Checkpoints(Struct, frozen=True):
    checkpoints: list[Checkpoint]


def join(ctx: Context) -> str | None:
    """Register a connecting agent, or note that it is active. Returns why it is not the supervisor."""
    with visiting(ctx) as visit:
        return visit.me.notice


def next_events(ctx: Context, timeout: float) -> list[Event]:
    """The caller's undelivered events, once there is one, the time is up or the call is cancelled."""
    with visiting(ctx, active=False) as visit:
        return events.await_events(visit, timeout, to_push=True)


def mark_delivered(ctx: Context, delivered: Sequence[Event]) -> None:
    with visiting(ctx, active=False) as visit:
        events.mark(visit, delivered, events.PUSHED)


@operation(tool="vault_assume_role", toolsets=("tasks",), writes=True)
def assume_role(
    ctx: Context,
    *,
    role: Annotated[Literal["worker", "supervisor"], Doc("The role to take", plain=True)],
    session_id: Annotated[str | None, Doc("A lasting name")] = None,
) -> Role:
    """Become a worker or the supervisor."""
    with visiting(ctx) as visit:
        me = agents.assume(visit, role, session_id or None)
        wake()
        return Role(me.name, me.role, len(events.undelivered(visit.state, me)))


@operation(tool="vault_list_workers", toolsets=("tasks",))
def list_workers(ctx: Context) -> Workers:
    """Running agents and their claims. Supervisor only."""
    with visiting(ctx) as visit:
        if visit.me.role == "worker":
            raise Conflict("Only the supervisor lists workers. Take that role with vault_assume_role.")
        held = claims.holders(visit.state)
        return Workers(
            [
                Worker(
                    session_id=agent.name,
                    role=agent.role,
                    registered_at=moment(agent.registered),
                    last_seen_at=moment(agent.seen),
                    claims=[
                        item
                        for item, claim in held.items()
                        if (claim.holder, claim.pid) == (agent.name, agent.pid)
                    ],
                )
                for agent in agents.present(visit.state, visit.me.project)
            ]
        )


@operation(tool="vault_wait", toolsets=("tasks",), waits=True)
def wait(ctx: Context, *, timeout: Annotated[int, Doc("Seconds", bounds=(0, 3600))] = 50) -> Events:
    """Wait for checkpoints or their answers."""
    with visiting(ctx) as visit:
        if earlier := events.delivered_for(visit.state, ctx.request):
            return Events(earlier)
        found = events.await_events(visit, timeout)
        if ctx.cancelled.is_set():
            return Events([])
        if found:
            events.mark(visit, found, ctx.request)
        return Events(found)


@operation(command="checkpoint list", examples=("checkpoint list --all",))
def checkpoint_list(
    ctx: Context,
    *,
    include_answered: Annotated[bool, Doc("Include those that are answered", flag="--all")] = False,
) -> Checkpoints:
    """List what this project's workers have asked or reported, oldest first."""
    with visiting(ctx) as visit:
        found = checkpoints.listed(visit, answered=include_answered)
        return Checkpoints([each for each in found if each.sensitivity != SECRET])


@operation(
    command="checkpoint answer", writes=True, examples=('checkpoint answer 3f2a9c1e "Approved: use Redis"',)
)
def checkpoint_answer(
    ctx: Context,
    id: Annotated[str, Doc("The checkpoint's ID, or the start of it", metavar="NUMBER")],
    answer: Annotated[str, Doc("By convention it opens with approved, refused or deferred", words=True)],
) -> Checkpoint:
    """Answer a checkpoint. The worker hears at once, or when it returns."""
    if not answer.strip():
        raise InvalidInput("The answer is empty. Say whether it is approved, refused or deferred.")
    check_meta(ctx.config(), {"answer": answer})
    with visiting(ctx) as visit:
        return checkpoints.revise(visit, id, {"answer": answer})
