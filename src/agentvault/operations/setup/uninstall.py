"""`agentvault uninstall`."""

from typing import Annotated

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.install.backups import mask_exact_copies
from agentvault.install.clients.registry import CLIENTS
from agentvault.install.installer import Installer
from agentvault.install.schedulers import unschedule
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.clients import (
    Clients,
    DryRun,
    InstallReport,
    apply,
    daily_job,
    install_report,
    named_clients,
    setups,
)
from agentvault.operations.shared.options import Yes


@operation(command="uninstall", local=True, writes=True, examples=("uninstall", "uninstall --client codex"))
def uninstall(
    ctx: Context,
    *,
    clients: Clients = (),
    global_: Annotated[bool, Doc("Only what was installed for all projects", flag="--global")] = False,
    cwd: Annotated[bool, Doc("Only what was installed for this project")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> InstallReport:
    """Take out what `install` put in, including the daily `sync`. Your history and notes stay."""
    user, project = setups(ctx)
    scopes = []
    if global_ or not cwd:
        scopes.append(user)
    if (cwd or not global_) and project.project != ctx.machine.home:
        scopes.append(project)
    targets = [(each, setup) for setup in scopes for each in named_clients(clients) or CLIENTS.values()]
    planned = Installer().run_all(targets, remove=True)
    affected = dict.fromkeys(each.client for each in planned if each.action in ("update", "remove"))
    titles = [CLIENTS[name].title for name in affected]
    # The daily sync serves every client, and most of all one that has lost our hooks.
    job = unschedule(daily_job(ctx), apply=False) if user in scopes and not clients else None
    if job and job.action == "remove":
        titles.append(f"{job.scheduler} (the daily sync)")
    if dry_run:
        return install_report(planned, applied=False, daily=job)
    if not titles:
        mask_exact_copies(ctx.data)
        return install_report(planned, applied=False, daily=job)
    answer = yes or ctx.reporter.confirm(f"Uninstall from {', '.join(titles)}?")
    if answer is None:
        raise InvalidInput(f"This would uninstall from {', '.join(titles)}. Confirm with --yes.")
    if not answer:
        return install_report([], applied=False)
    changes, backups = apply(ctx, targets, remove=True)
    job = unschedule(daily_job(ctx), apply=True) if job else None
    kept = f"Your history and notes are still in {ctx.data}."
    return install_report(changes, backups, [kept], applied=True, daily=job)
