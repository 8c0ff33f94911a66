"""`agentvault doctor` and the `vault_doctor` tool."""

from collections.abc import Callable, Iterable
from typing import Annotated

from msgspec.structs import asdict, replace

from agentvault.core.checks import Check
from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, VaultError
from agentvault.notes.graph import Graph, Health, build_graph, check_health
from agentvault.notes.verify import secrets_in_git, unclear_secrets
from agentvault.operations.checks.clients import check_clients
from agentvault.operations.checks.files import check_data_files, check_vault_files, repair_files
from agentvault.operations.checks.history import check_history
from agentvault.operations.checks.losses import accept_present_losses
from agentvault.operations.checks.remotes import check_remotes
from agentvault.operations.checks.search import check_index, check_model
from agentvault.operations.registry import Doc, operation
from agentvault.plans.validation import Finding, check_plan
from agentvault.recall.learning.daily import check_daily
from agentvault.workspace.obsidian_consent import unconfirmed_advice, unconfirmed_vault, unconfirmed_warning
from agentvault.workspace.recovery import recovering
from agentvault.workspace.workspace import open_workspace

# These are reported for every vault, so a plan's findings leave them out.
_REPORTED_FOR_ALL_VAULTS = ("DEAD_LINK", "AMBIGUOUS_LINK", "UNREADABLE_NOTE", "INVALID_FRONTMATTER")


class Diagnosis(Health, frozen=True, kw_only=True):
    plan: list[Finding]
    checks: list[Check]  # Of the set-up and the durable files. For a named vault, only its own faults.


def _check_notes(ctx: Context) -> Diagnosis:
    with open_workspace(ctx) as workspace:
        library = workspace.notes
        findings = []
        for vault in library.vaults:
            if vault.role == "project":
                findings += check_plan(library, vault, "all")
        findings = [each for each in findings if each.code not in _REPORTED_FOR_ALL_VAULTS]
        checks = [Check("notes", "fault", each) for each in secrets_in_git(library)]
        checks += [Check("notes", "warning", each) for each in unclear_secrets(library)]
        return Diagnosis(**asdict(check_health(build_graph(library))), plan=findings, checks=checks)


def _check_history(ctx: Context) -> list[Check]:
    with open_workspace(ctx) as workspace:
        history = workspace.history
        return [*check_history(workspace), check_index(history), check_model(history)]


def _check_obsidian(ctx: Context) -> list[Check]:
    vault = unconfirmed_vault(ctx, ctx.config())
    if vault is None:
        return []
    return [Check("obsidian", "warning", unconfirmed_warning(vault), unconfirmed_advice(ctx, vault))]


def _not_checked(subject: str, error: Exception) -> Check:
    return Check(subject, "fault", f"Not checked: {error}")


def _attempt(ctx: Context, subject: str, check: Callable[[Context], Iterable[Check]]) -> list[Check]:
    """A damaged file that one check needs must not stop the others."""
    try:
        return recovering(ctx, lambda: list(check(ctx)))
    except (VaultError, OSError) as error:
        return [_not_checked(subject, error)]


@operation(
    command="doctor",
    tool="vault_doctor",
    toolsets=("curate",),
    local=True,
    examples=("doctor", "doctor --repair", "--vault ~/notes doctor"),
)
def doctor(
    ctx: Context,
    *,
    repair: Annotated[
        bool, Doc("Recover what can be read of a damaged state.db, and keep the original", in_tools=False)
    ] = False,
    accept_losses: Annotated[
        bool, Doc("Stop reporting the files and notes that are gone or empty now", in_tools=False)
    ] = False,
) -> Diagnosis:
    """Check the set-up and stored files, and notes for dead links and duplicate IDs."""
    checks_everything = not ctx.vault and ctx.caller.role == "person"
    if repair and not checks_everything:
        raise InvalidInput("Only a person repairs the data folder. Run `agentvault doctor --repair` alone.")
    if accept_losses and not checks_everything:
        raise InvalidInput("Only a person accepts a loss. Run `agentvault doctor --accept-losses` alone.")
    if accept_losses:
        accept_present_losses(ctx)
    checks = list(repair_files(ctx)) if repair else []
    if not ctx.vault:
        checks += check_data_files(ctx)
    try:
        notes = recovering(ctx, lambda: _check_notes(ctx))
    except (VaultError, OSError) as error:
        if ctx.vault and not ctx.vault.is_dir():
            raise
        nothing = check_health(Graph(notes=[], edges=[], unresolved=[], issues=[], complete=False))
        notes = Diagnosis(**asdict(nothing), plan=[], checks=[_not_checked("notes", error)])
    checks += [*notes.checks, *check_vault_files(ctx)]
    if checks_everything:
        checks += _attempt(ctx, "history", _check_history)
        checks += _attempt(ctx, "obsidian", _check_obsidian)
        checks += _attempt(ctx, "learning", check_daily)
        checks += _attempt(ctx, "remote", check_remotes)
        checks += _attempt(ctx, "clients", check_clients)
    has_errors = any(each.level == "error" for each in notes.plan)
    has_faults = any(each.level == "fault" for each in checks)
    return replace(notes, ok=notes.ok and not has_errors and not has_faults, checks=checks)
