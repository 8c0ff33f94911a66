"""`agentvault plan status` and the `vault_plan_status` tool."""

from msgspec import Struct
from msgspec.structs import asdict

from agentvault.core.context import Context
from agentvault.operations.registry import operation
from agentvault.operations.shared.plan_lines import Line, line_of, read_plan, work_line
from agentvault.operations.shared.plan_results import PLAN
from agentvault.plans import progress
from agentvault.plans.contract import PHASE, STEP
from agentvault.plans.settings import is_trusted
from agentvault.tasks import views
from agentvault.tasks.team import open_team


class PhaseLine(Line, frozen=True, kw_only=True):
    done: int
    steps: list[Line]


class PlanStatus(Struct, frozen=True, kw_only=True):
    phases: list[PhaseLine]
    session: Line | None
    step: str | None
    open_bugs: list[Line]
    trusted: bool
    complete: bool
    notices: list[str]


@operation(command="plan status", tool="vault_plan_status", toolsets=PLAN, examples=("plan status",))
def plan_status(ctx: Context) -> PlanStatus:
    """Show phases and steps as a tree, with the current session and open bugs."""
    plan, notices = read_plan(ctx)
    now = progress.current(plan)
    bugs = progress.open_bugs(plan)
    with open_team(ctx) as team:
        held = views.ClaimSnapshot(team)
        lines = {
            item.path: work_line(plan, item, views.plan_todo(plan, held, item))
            for item in (*plan.of(STEP), *bugs)
        }
    notices += team.notices
    phases = []
    for phase in plan.of(PHASE):
        steps = [lines[step.path] for step in plan.steps(phase)]
        phases.append(
            PhaseLine(
                **asdict(line_of(plan, phase)),
                done=sum(step.state == "finished" for step in steps),
                steps=steps,
            )
        )
    return PlanStatus(
        phases=phases,
        session=line_of(plan, now.session) if now.session else None,
        step=now.step.label if now.step else None,
        open_bugs=[lines[bug.path] for bug in bugs],
        trusted=is_trusted(ctx, ctx.config(), plan.vault),
        complete=not notices,
        notices=notices,
    )
