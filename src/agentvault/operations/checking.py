"""`doctor`: the whole set-up, checked by trying it."""

import time
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from agentvault.clients.client import Client, Setup
from agentvault.clients.installer import Installer
from agentvault.clients.probes import try_hook, try_server
from agentvault.clients.registry import CLIENTS, is_present
from agentvault.core.context import Context
from agentvault.core.dates import age
from agentvault.history.problems import open_problems
from agentvault.history.sessions import plural
from agentvault.history.store import History
from agentvault.notes.graph import Health, build_graph, check_health
from agentvault.operations.keeping_up import CATCH_UP_SECONDS, clients_with_history, take_in
from agentvault.operations.plan_upkeep import check_plan
from agentvault.operations.registry import operation
from agentvault.operations.stores import library_beside, open_history
from agentvault.operations.wiring import setups
from agentvault.plans.validation import Finding
from agentvault.search.embedding import awaited
from agentvault.search.errors import IndexDamaged, ModelUnavailable
from agentvault.search.model_files import find_model

# Links and files are checked for all vaults alike.
_TOLD = ("DEAD_LINK", "AMBIGUOUS_LINK", "UNREADABLE_NOTE", "INVALID_FRONTMATTER")
_MOST_PROBLEMS = 5


class Check(Struct, frozen=True):
    subject: str
    level: Literal["ok", "warning", "fault"]
    finding: str
    fix: str | None = None


class Diagnosis(Health, frozen=True, kw_only=True):
    plan: list[Finding]
    checks: list[Check]  # Of the set-up. There are none when a vault is named.


def _index(history: History) -> Check:
    index = history.index
    if (verdict := index.value("PRAGMA quick_check(1)")) != "ok":
        raise IndexDamaged(verdict)
    return Check("index", "ok", f"{plural(index.keywords.snapshot().size, 'passage')}.")


def _model(history: History) -> Check:
    if not (name := history.config.search.model):
        return Check("model", "ok", "None is set, so search is by keyword.")
    try:
        if not (files := find_model(history.ctx, name)):
            return Check("model", "warning", f"{name} is not downloaded yet.", "agentvault embed")
        files.load().deep(["Does it run?"])
    except ModelUnavailable as error:
        return Check("model", "fault", str(error), "agentvault embed")
    if waiting := awaited(history.index, files):
        return Check(
            "model", "warning", f"{name} runs; {plural(waiting, 'vector')} to go.", "agentvault embed"
        )
    return Check("model", "ok", f"{name} runs.")


def _history(history: History) -> Iterator[Check]:
    if not take_in(history, budget=CATCH_UP_SECONDS).complete:
        yield Check("history", "warning", "Some is still to be read.", "agentvault sync")
    query = "SELECT source, count(*), max(ended) FROM sessions WHERE records > 0 GROUP BY source"
    stored = {source: rest for source, *rest in history.index.rows(query)}
    problems = open_problems(history)
    for source in dict.fromkeys(
        [*clients_with_history(history), *stored, *(each.source for each in problems)]
    ):
        subject = f"{source} history"
        if source in stored:
            count, last = stored[source]
            yield Check(
                subject, "ok", f"{plural(count, 'session')}; the last turn read: {age(last, time.time())}."
            )
        if source in CLIENTS and not history.config.history.follows(source):
            yield Check(
                subject, "warning", "New sessions are not read.", f"agentvault ingest --source {source}"
            )
        for each in [each for each in problems if each.source == source][:_MOST_PROBLEMS]:
            fix = "Make the file readable, or upgrade Agent Vault; then `agentvault sync`"
            yield Check(subject, "fault", f"{each.path}: {each.message}", fix)


def _is_installed(client: Client, setup: Setup) -> bool:
    return any(each.action in ("update", "remove") for each in Installer().run(client, setup, remove=True))


def _installation(ctx: Context, client: Client, setup: Setup) -> Iterator[Check]:
    """Only our own commands are run. What a file holds in their place may have come with a clone."""
    subject = client.name + " (this project)" * bool(setup.project)
    fix = f"agentvault install --{'cwd' if setup.project else 'global'} --client {client.name}"
    changes = [each for each in Installer().run(client, setup) if each.action not in ("none", "kept")]
    for each in changes:
        if each.reason:
            yield Check(subject, "fault", f"{each.path}: {each.reason}.", f"Correct the file; then `{fix}`")
    if parts := dict.fromkeys(part for each in changes if not each.reason for part in each.parts):
        yield Check(subject, "fault", f"Missing or out of date: {', '.join(parts)}.", fix)
    faults = {hook.event: fault for hook in client.hooks if (fault := try_hook(client, hook, setup, ctx.cwd))}
    for event, fault in faults.items():
        yield Check(subject, "fault", f"The {event} hook failed: {fault}", f"Mend that; then `{fix}`")
    if not changes and not faults:
        yield Check(subject, "ok", f"Up to date; {plural(len(client.hooks), 'hook')} ran.")
    for step in client.left_to_do(setup):
        yield Check(subject, "warning", "A step is left.", step)


def _clients(ctx: Context) -> Iterator[Check]:
    user, project = setups(ctx)
    scopes = [user] + [project] * (project.project != ctx.machine.home)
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


@operation(
    command="doctor",
    tool="vault_doctor",
    toolsets=("curate",),
    local=True,
    examples=("doctor", "--vault ~/notes doctor"),
)
def doctor(ctx: Context) -> Diagnosis:
    """Check the set-up, and notes for dead links, duplicate IDs and unreadable files."""
    is_whole = not ctx.vault and ctx.caller.role == "person"
    with open_history(ctx) as history:
        library = library_beside(history).refresh()
        health = check_health(build_graph(library))
        plans = [vault for vault in library.vaults if vault.role == "project"]
        findings = [
            each for vault in plans for each in check_plan(library, vault, "all") if each.code not in _TOLD
        ]
        checks = [*_history(history), _index(history), _model(history)] if is_whole else []
    checks += _clients(ctx) if is_whole else ()
    is_faulty = "error" in (each.level for each in findings) or "fault" in (each.level for each in checks)
    return Diagnosis(**asdict(replace(health, ok=health.ok and not is_faulty)), plan=findings, checks=checks)
