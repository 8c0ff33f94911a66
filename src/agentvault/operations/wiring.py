"""Installing into the clients, and leaving them again."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct

from agentvault.clients.client import Client, Setup
from agentvault.clients.installer import Change, Installer, installing
from agentvault.clients.registry import CLIENTS, is_present
from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.folders import usual_data_folder
from agentvault.core.projects import checkout_of
from agentvault.history.sessions import plural
from agentvault.link.address import own_command
from agentvault.operations.options import Yes
from agentvault.operations.registry import Doc, operation

FILES = ("workflows", "skill")  # The parts that are whole files of ours, and many.

Clients = Annotated[
    Sequence[str], Doc("Only this client, even if it is not detected", metavar="NAME", flag="--client")
]
DryRun = Annotated[bool, Doc("Show what would change, and change nothing")]


class Wired(Struct, frozen=True, kw_only=True):
    ok: bool  # False if a file was refused.
    applied: bool
    changes: list[Change]
    backups: str | None  # Where the files are as they were.
    next_steps: list[str]


def setups(ctx: Context) -> tuple[Setup, Setup]:
    """For the user, and for the current project."""
    machine = ctx.machine
    is_usual = str(ctx.data) == usual_data_folder({}, str(machine.home))
    data, checkout = None if is_usual else ctx.data, checkout_of(str(ctx.cwd), machine.home)
    project = checkout.folder if checkout else ctx.cwd
    return Setup(machine, own_command(), data), Setup(machine, own_command(), data, project)


def _named(names: Sequence[str]) -> list[Client]:
    wanted = dict.fromkeys(name.strip() for each in names for name in each.split(","))
    if unknown := [name for name in wanted if name not in CLIENTS]:
        raise NotFound(f"No client is called {unknown[0]!r}. Use one of: {', '.join(CLIENTS)}.")
    return [CLIENTS[name] for name in wanted]


def _apply(
    ctx: Context, targets: Sequence[tuple[Client, Setup]], *, remove: bool
) -> tuple[list[Change], str | None]:
    with installing(ctx.data) as installer:
        changes = [change for target in targets for change in installer.run(*target, remove=remove)]
    return changes, str(installer.backups) if installer.backups and installer.backups.exists() else None


def _wired(
    changes: list[Change], backups: str | None = None, steps: Sequence[str] = (), *, applied: bool
) -> Wired:
    ok = all(change.action != "refused" for change in changes)
    return Wired(ok=ok, applied=applied, changes=changes, backups=backups, next_steps=list(steps))


def _agreed(ctx: Context, client: Client, setup: Setup) -> bool | None:
    changes = [each for each in Installer().run(client, setup) if each.action not in ("none", "kept")]
    edited = [f"\n  {each.path}: {', '.join(each.parts)}" for each in changes if each.parts[0] not in FILES]
    added = [each for each in changes if each.parts[0] in FILES]
    listing = "".join(edited) + f"\n  Workflows and skills: {plural(len(added), 'file')}" * bool(added)
    return not changes or ctx.reporter.confirm(f"{client.title}:{listing}\nInstall?", default=True)


def wire(ctx: Context, setup: Setup, names: Sequence[str], *, ask: bool, dry_run: bool = False) -> Wired:
    clients = _named(names) or [each for each in CLIENTS.values() if is_present(each, ctx.machine)]
    if not clients:
        return _wired(
            [], steps=["No client was found. Name one: `agentvault install --client NAME`."], applied=False
        )
    if dry_run:
        return _wired([change for each in clients for change in Installer().run(each, setup)], applied=False)
    if ask:
        answers = [_agreed(ctx, each, setup) for each in clients]
        if None in answers and not setup.project:
            raise InvalidInput(
                "There is nobody to ask. See the changes with --dry-run, and agree with --yes."
            )
        clients = [each for each, answer in zip(clients, answers, strict=True) if answer is not False]
    changes, backups = _apply(ctx, [(each, setup) for each in clients], remove=False)
    steps = [step for each in clients for step in each.left_to_do(setup)]
    changed = {change.client for change in changes if change.action in ("create", "update")}
    if titles := [each.title for each in clients if each.name in changed]:
        steps.append(f"Restart any running {', '.join(titles)}.")
    if setup.project and changed:
        steps.append(
            "Trust this project when a client asks. Keep these files out of git: they name your paths."
        )
    if clients and not ctx.config().history.sources:
        steps.append("Run `agentvault ingest`. No history is read or saved until you have.")
    return _wired(changes, backups, steps, applied=True)


@operation(
    command="install",
    local=True,
    writes=True,
    examples=("install", "install --dry-run", "install --cwd --client claude-code --yes"),
)
def install(
    ctx: Context,
    *,
    clients: Clients = (),
    global_: Annotated[bool, Doc("For all your projects, without questions", flag="--global")] = False,
    cwd: Annotated[bool, Doc("For this project only")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> Wired:
    """Add the MCP server, the hooks and the workflows to your coding agents.

    It shows what would change, and asks. Files are backed up, and all that is not ours stays as it is.
    Running it again brings the entries up to date.
    """
    if global_ and cwd:
        raise InvalidInput("--global is for all projects and --cwd for this one. Choose one.")
    ask = not (yes or global_ or dry_run)
    if ask and not cwd:
        cwd = ctx.reporter.confirm("Install for all your projects, not just this one?", default=True) is False
    user, project = setups(ctx)
    if cwd and project.project == ctx.machine.home:
        raise InvalidInput("This is your home folder, not a project. Use --global, or go to a project.")
    return wire(ctx, project if cwd else user, clients, ask=ask, dry_run=dry_run)


@operation(command="uninstall", local=True, writes=True, examples=("uninstall", "uninstall --client codex"))
def uninstall(
    ctx: Context,
    *,
    clients: Clients = (),
    global_: Annotated[bool, Doc("Only what was installed for all projects", flag="--global")] = False,
    cwd: Annotated[bool, Doc("Only what was installed for this project")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> Wired:
    """Take out of your coding agents what `install` put in. Your history and notes stay."""
    user, project = setups(ctx)
    scopes = [user] * (global_ or not cwd) + [project] * (
        (cwd or not global_) and project.project != ctx.machine.home
    )
    targets = [(each, setup) for setup in scopes for each in _named(clients) or CLIENTS.values()]
    planned = [change for target in targets for change in Installer().run(*target, remove=True)]
    titles = dict.fromkeys(
        CLIENTS[each.client].title for each in planned if each.action in ("update", "remove")
    )
    if dry_run or not titles:
        return _wired(planned, applied=False)
    if not yes and ctx.reporter.confirm(f"Uninstall from {', '.join(titles)}?") is False:
        return _wired([], applied=False)
    kept = f"Your history and notes are still in {ctx.data}."
    return _wired(*_apply(ctx, targets, remove=True), [kept], applied=True)
