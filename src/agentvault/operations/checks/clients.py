"""What `install` set up, checked by running it."""

from collections.abc import Iterator

from agentvault.core.checks import Check
from agentvault.core.context import Context
from agentvault.core.plural import plural
from agentvault.install.backups import exact_copies
from agentvault.install.clients.base import Client, Setup
from agentvault.install.clients.registry import CLIENTS, is_present
from agentvault.install.installer import Installer
from agentvault.install.probes import try_hook, try_server
from agentvault.install.schedulers import schedule
from agentvault.operations.shared.clients import daily_job, setups


def _is_installed(client: Client, setup: Setup) -> bool:
    return any(each.action in ("update", "remove") for each in Installer().run(client, setup, remove=True))


def _installation(ctx: Context, client: Client, setup: Setup) -> Iterator[Check]:
    """Only our own commands are run. What a file holds in their place may have come with a clone."""
    subject = f"{client.name} (this project)" if setup.project else client.name
    fix = f"agentvault install --{'cwd' if setup.project else 'global'} --client {client.name}"
    changes = [each for each in Installer().run(client, setup) if each.action not in ("none", "kept")]
    for each in changes:
        if each.reason:
            yield Check(subject, "fault", f"{each.path}: {each.reason}.", f"Correct the file; then `{fix}`")
        if each.withdraws_approval:
            finding = f"{each.path} approves every tool in advance, even those that share or delete."
            yield Check(subject, "fault", finding, fix)
    if parts := dict.fromkeys(part for each in changes if not each.reason for part in each.parts):
        yield Check(subject, "fault", f"Missing or out of date: {', '.join(parts)}.", fix)
    results = {hook.event: try_hook(client, hook, setup, ctx.cwd) for hook in client.hooks}
    faults = {event: fault for event, fault in results.items() if fault}
    for event, fault in faults.items():
        yield Check(subject, "fault", f"The {event} hook failed: {fault}", f"Mend that; then `{fix}`")
    if not changes and not faults:
        ran = f"; {plural(len(client.hooks), 'hook')} ran" if client.hooks else ""
        yield Check(subject, "ok", f"Up to date{ran}.")
    for step in client.manual_steps(setup):
        yield Check(subject, "warning", "A step is left.", step)


def _daily_sync(ctx: Context) -> Iterator[Check]:
    job = schedule(daily_job(ctx), apply=False)
    subject = "daily sync"
    fix = "agentvault install --global"
    if job is None:
        return
    if job.action == "none":
        yield Check(subject, "ok", f"It is set up in {job.scheduler}.")
    elif job.action == "update":
        finding = f"The job in {job.scheduler} is switched off, or names another program or data folder."
        yield Check(subject, "fault", finding, fix)
    elif job.action == "refused":
        advice = "Have `agentvault sync` run once a day in some other way"
        yield Check(subject, "warning", f"It cannot be set up: {job.reason}.", advice)
    elif ctx.config().history.sources:
        yield Check(subject, "warning", "It is not set up, so a client may delete unread history.", fix)


def check_clients(ctx: Context) -> Iterator[Check]:
    yield from _daily_sync(ctx)
    if any(exact_copies(ctx.data)):
        finding = f"{ctx.data / 'backups'} has exact copies of clients' settings, with any keys in them."
        yield Check("backups", "warning", finding, "agentvault install --global")
    user, project = setups(ctx)
    scopes = [user] if project.project == ctx.machine.home else [user, project]
    installed = [(each, setup) for each in CLIENTS.values() for setup in scopes if _is_installed(each, setup)]
    if installed:
        try:
            yield Check("server", "ok", f"It answers, with {plural(try_server(user, ctx.cwd), 'tool')}.")
        except OSError as error:
            yield Check("server", "fault", str(error), "Mend that, or install Agent Vault again")
    for client, setup in installed:
        yield from _installation(ctx, client, setup)
    for client in CLIENTS.values():
        if is_present(client, ctx.machine) and client not in (each for each, _ in installed):
            yield Check(
                client.name, "warning", "Not installed.", f"agentvault install --client {client.name}"
            )
