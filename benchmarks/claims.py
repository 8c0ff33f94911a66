"""Many machines claim the same work at once, while their server is restarted."""

import multiprocessing
import os
import random
import statistics
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from agentvault import Memory
from agentvault.core.errors import Conflict, Unreachable
from benchmarks.scratch import scratch_home
from benchmarks.tables import number, table

_CLAIMANTS = 16
_ROUNDS = 200
_RESTART_EVERY = 10
_STEPS = 3
_TODOS = 2
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Round:
    winners: list[str]  # The roles that were told that they hold the work.
    holders: list[str]  # The roles whose live claim the server has.
    retries: int
    seconds: float
    was_restarted: bool


def _claimant(orders: Connection, env: dict[str, str], clone: Path) -> None:
    """Carry out each order through the Python API, and again for as long as the server is away."""
    os.environ.update(env)
    todo = Memory(cwd=clone).todo
    todo.ready()
    orders.send(None)
    while order := orders.recv():
        action, item = order
        retries, deadline = 0, time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                getattr(todo, action)(item)
                orders.send((True, retries))
                break
            except Conflict:
                orders.send((False, retries))
                break
            except Unreachable:
                if time.monotonic() > deadline:
                    raise
                retries += 1
                time.sleep(0.2)


def contend(team: Any, claimants: int, rounds: int, restart_every: int) -> list[Round]:
    """Every claimant is called `person`, and has a role, a home, a clone and a process of its own."""
    from tests.tasks.shared import with_plan

    mates = [team.join(f"dev{each}") for each in range(claimants)]
    with_plan(*mates, steps=_STEPS)
    work = [f"STEP-01-{each + 1:02}" for each in range(_STEPS)]
    work += [mates[each].memory.todo.add(f"Todo {each}").todo.id for each in range(_TODOS)]
    spawning, chance = multiprocessing.get_context("spawn"), random.Random(1)
    results: list[Round] = []
    with ExitStack() as stack:
        pipes = {}
        for mate in mates:
            pipes[mate.role], theirs = spawning.Pipe()
            process = spawning.Process(target=_claimant, args=(theirs, mate.env, mate.clone))
            process.start()
            theirs.close()
            for callback in (pipes[mate.role].close, process.join, process.kill):
                stack.callback(callback)
        for pipe in pipes.values():
            pipe.recv()
        for count in range(1, rounds + 1):
            item, started = chance.choice(work), time.monotonic()
            for role in chance.sample(list(pipes), claimants):
                pipes[role].send(("claim", item))
            is_restarted = count % restart_every == 0
            if is_restarted:  # At some point of the round, by turns as a shutdown and as a crash.
                time.sleep(chance.random() * statistics.median(each.seconds for each in results))
                team.server.stop("immediate" if count // restart_every % 2 else "fast")
                team.server.start()
            replies = {role: pipe.recv() for role, pipe in pipes.items()}
            seconds = time.monotonic() - started
            winners = [role for role, (has_won, _) in replies.items() if has_won]
            holders = [role for (role,) in team.sql("SELECT author FROM claims WHERE is_live(claims)")]
            retries = sum(each for _, each in replies.values())
            results.append(Round(winners, holders, retries, seconds, is_restarted))
            for role in winners:
                pipes[role].send(("release", item))
                pipes[role].recv()
    return results


def claims(limit: int | None) -> str:
    from tests.servers import Server
    from tests.teams import Team

    with scratch_home() as home, closing(Server()) as server:
        rounds = contend(Team(server, home), _CLAIMANTS, limit or _ROUNDS, _RESTART_EVERY)
    wins = Counter(role for each in rounds for role in each.winners)
    calm = [each.seconds * 1000 for each in rounds if not each.was_restarted]
    figures = {
        "Rounds": len(rounds),
        "Restarts of the server during a round": sum(each.was_restarted for each in rounds),
        "Rounds with one winner, whom the server has as the holder": sum(
            len(each.winners) == 1 and each.winners == each.holders for each in rounds
        ),
        "Rounds with no winner": sum(not each.winners for each in rounds),
        "Rounds with several winners": sum(len(each.winners) > 1 for each in rounds),
        "Claimants that won at least once": len(wins),
        "Attempts refused as unreachable, and repeated": sum(each.retries for each in rounds),
    }
    rows = [(name, f"{value:,}") for name, value in figures.items()]
    rows.append(("A round without a restart, median (ms)", number(statistics.median(calm))))
    return table(
        "Claims",
        f"{_CLAIMANTS} claimants run `todo claim` on one step or todo at once.",
        ("", "Result"),
        rows,
    )
