"""What `init`, `install` and `uninstall` have in common."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.folders import usual_data_folder
from agentvault.core.plural import plural
from agentvault.core.projects.places import checkout_of
from agentvault.install.clients.base import Client, Setup
from agentvault.install.clients.registry import CLIENTS, is_present
from agentvault.install.installer import FILES, Change, Installer, installing
from agentvault.install.record import read_record
from agentvault.install.schedulers import DailySync, schedule
from agentvault.install.schedulers.base import Job
from agentvault.ipc.address import own_command
from agentvault.operations import all_operations
from agentvault.operations.registry import Doc

# Beside the tools that only read, this one is approved in advance. An agent's note goes to the personal vault
# whatever its arguments say.
_ADDS_PRIVATELY = ("vault_capture",)
_NOBODY_TO_ASK = "There is nobody to ask. See the changes with --dry-run, and agree with --yes."

Clients = Annotated[
    Sequence[str], Doc("Only this client, even if it is not detected", metavar="NAME", flag="--client")
]
DryRun = Annotated[bool, Doc("Show what would change, and change nothing")]


class InstallReport(Struct, frozen=True, kw_only=True):
    ok: bool  # False if a file was refused.
    applied: bool
    changes: list[Change]
    backups: str | None  # Where the files are as they were, without their keys.
    next_steps: list[str]
    daily_sync: DailySync | None = None


def _tools() -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The tools that a client may run without asking, the others, and those served in any folder."""
    approved, others = [], []
    for each in all_operations():
        if each.tool and (not each.writes or each.tool in _ADDS_PRIVATELY):
            approved.append(each.tool)
        elif each.tool:
            others.append(each.tool)
    usual = [each.tool for each in all_operations() if each.tool and {"memory", "tasks"} & set(each.toolsets)]
    return tuple(approved), tuple(others), tuple(usual)


def daily_job(ctx: Context) -> Job:
    return Job(ctx.machine, own_command(), ctx.data)


def setups(ctx: Context) -> tuple[Setup, Setup]:
    """The installation for all of the user's projects, and the one for the current project."""
    machine = ctx.machine
    is_usual = str(ctx.data) == usual_data_folder({}, str(machine.home))
    data = None if is_usual else ctx.data
    checkout = checkout_of(str(ctx.cwd), machine.home)
    project = checkout.folder if checkout else ctx.cwd
    try:
        rules = read_record(ctx.data).rules
    except InvalidInput:
        rules = {}  # `doctor` must still run, and says what is wrong. So does any attempt to change a file.
    user = Setup(machine, own_command(), data, None, *_tools(), rules)
    return user, replace(user, project=project)


def named_clients(names: Sequence[str]) -> list[Client]:
    wanted = dict.fromkeys(name.strip() for each in names for name in each.split(","))
    if unknown := [name for name in wanted if name not in CLIENTS]:
        raise NotFound(f"No client is called {unknown[0]!r}. Use one of: {', '.join(CLIENTS)}.")
    return [CLIENTS[name] for name in wanted]


def apply(
    ctx: Context, targets: Sequence[tuple[Client, Setup]], *, remove: bool
) -> tuple[list[Change], str | None]:
    with installing(ctx.data) as installer:
        changes = installer.run_all(targets, remove=remove)
    return changes, str(installer.backups) if installer.backups and installer.backups.exists() else None


def install_report(
    changes: list[Change],
    backups: str | None = None,
    steps: Sequence[str] = (),
    *,
    applied: bool,
    daily: DailySync | None = None,
) -> InstallReport:
    ok = all(change.action != "refused" for change in changes)
    return InstallReport(
        ok=ok, applied=applied, changes=changes, backups=backups, next_steps=list(steps), daily_sync=daily
    )


def _confirm_client(ctx: Context, client: Client, setup: Setup) -> bool | None:
    changes = [each for each in Installer().run(client, setup) if each.action not in ("none", "kept")]
    edited = [f"\n  {each.path}: {', '.join(each.parts)}" for each in changes if each.parts[0] not in FILES]
    added = [each for each in changes if each.parts[0] in FILES]
    if not changes:
        return True
    listing = "".join(edited)
    if added:
        listing += f"\n  Workflows and skills: {plural(len(added), 'file')}"
    return ctx.reporter.confirm(f"{client.title}:{listing}\nInstall?", default=True)


def _set_up_daily_sync(ctx: Context, *, ask: bool) -> DailySync | None:
    job = daily_job(ctx)
    planned = schedule(job, apply=False)
    if not planned or planned.action in ("none", "refused"):
        return planned
    question = f"Run `agentvault sync` daily with {planned.scheduler}, before clients delete old history?"
    answer = ctx.reporter.confirm(question, default=True) if ask else True
    if answer is None:
        raise InvalidInput(_NOBODY_TO_ASK)
    return schedule(job, apply=True) if answer else None


def _next_steps(
    ctx: Context, setup: Setup, clients: Sequence[Client], changes: Sequence[Change]
) -> list[str]:
    steps = [step for each in clients for step in each.manual_steps(setup)]
    changed = {change.client for change in changes if change.action in ("create", "update")}
    if titles := [each.title for each in clients if each.name in changed]:
        steps.append(f"Restart any running {', '.join(titles)}.")
    if any(change.withdraws_approval for change in changes):
        steps.append("Your clients now ask before a tool shares, edits or deletes anything.")
    if setup.project and changed:
        steps.append("Trust this project when a client asks.")
    if clients and not ctx.config().history.sources:
        steps.append("Run `agentvault ingest`. No history is read or saved until you have.")
    return steps


def install_into_clients(
    ctx: Context, setup: Setup, names: Sequence[str], *, ask: bool, dry_run: bool = False, daily: bool = True
) -> InstallReport:
    """Install into the clients. Unless it is for one project, set up the daily sync too."""
    clients = named_clients(names) or [each for each in CLIENTS.values() if is_present(each, ctx.machine)]
    found_client = bool(clients)
    steps = [] if found_client else ["No client was found. Name one: `agentvault install --client NAME`."]
    if setup.project and (titles := [each.title for each in clients if not each.per_project]):
        steps.append(f"A project cannot set up {', '.join(titles)}. Use `agentvault install --global`.")
        clients = [each for each in clients if each.per_project]
    daily = daily and not setup.project
    if dry_run:
        changes = Installer().run_all([(each, setup) for each in clients])
        job = schedule(daily_job(ctx), apply=False) if daily else None
        return install_report(changes, steps=steps, applied=False, daily=job)
    if ask:
        answers = [_confirm_client(ctx, each, setup) for each in clients]
        if None in answers:
            raise InvalidInput(_NOBODY_TO_ASK)
        clients = [each for each, answer in zip(clients, answers, strict=True) if answer]
    changes, backups = apply(ctx, [(each, setup) for each in clients], remove=False)
    job = _set_up_daily_sync(ctx, ask=ask) if daily else None
    is_applied = found_client or job is not None
    steps += _next_steps(ctx, setup, clients, changes)
    return install_report(changes, backups, steps, applied=is_applied, daily=job)
