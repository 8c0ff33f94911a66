"""Agents on the machines of a team, and the server's clock."""

import dataclasses
import shutil

from tests.tasks.team import Agent


def agent(mate, name, role="worker", pid=None):
    made = Agent(name, mate.clone, role, pid)
    made.ctx = dataclasses.replace(mate.ctx, caller=made.ctx.caller)
    return made


def with_plan(first, *others, steps=2):
    """Each clone gets the same plan, as if by a pull."""
    first.memory.plan.init()
    first.memory.plan.create("phase", "Launch")
    for number in range(steps):
        first.memory.plan.create("step", f"Part {number + 1}", phase_number="1")
    for other in others:
        pull(other, first)


def pull(mate, source):
    skip = shutil.ignore_patterns(".state")
    shutil.copytree(
        source.clone / ".agent-vault", mate.clone / ".agent-vault", ignore=skip, dirs_exist_ok=True
    )


def advance(team, seconds, *, running=False):
    """Move the server's clock. If the agents are `running`, they have sent their heartbeats all the while."""
    with team.connect() as owner:
        [(ahead,)] = owner.execute("SELECT extract(epoch FROM clock() - clock_timestamp())::float8")
        owner.execute(
            "CREATE OR REPLACE FUNCTION clock() RETURNS timestamptz LANGUAGE sql "
            f"RETURN clock_timestamp() + interval '{ahead + seconds:f} seconds'"
        )
        if running:
            for table in ("claims", "agents"):
                owner.execute(
                    f"UPDATE {table} SET silent_after = silent_after + interval '{seconds:f} seconds'"
                )
