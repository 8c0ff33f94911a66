"""The sections of a handoff that describe the session's checkout as it is now."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from agentvault.codegraph.listing import printable
from agentvault.core.context import Context
from agentvault.core.git.checkout import Checkout
from agentvault.core.git.process import refusal
from agentvault.core.machine_labels import on_machine
from agentvault.core.projects.identity import identity_of
from agentvault.core.projects.places import checkout_of
from agentvault.core.redaction.redactor import Redactor
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.summary import origin
from agentvault.notes.vaults import project_vault
from agentvault.recall.briefing.from_notes import plan_point
from agentvault.recall.handoff.since import Present


@dataclass(frozen=True)
class CheckoutNow:
    plan: list[str] = field(default_factory=list)
    git: list[str] = field(default_factory=list)
    since: list[str] = field(default_factory=list)
    dirty: set[str] | None = None  # Those of the session's files that have uncommitted changes, if known.


def checkout_now(catalogue: Catalogue, document: int, files: list[str]) -> CheckoutNow:
    """That of the session's own folder, unless its branch has moved to the caller's."""
    history = catalogue.history
    ctx, header = history.ctx, history.header(document)
    cwd, branch = header.info.cwd, origin(catalogue, document).branch
    is_same_project = catalogue.project_at(ctx.cwd) == catalogue.projects.get(header.place)
    if header.machine or header.author:
        return _on_this_machine(catalogue, document, files, is_same_project=is_same_project)
    own = checkout = checkout_of(cwd, ctx.machine.home) if os.path.isdir(cwd) else None
    if branch and is_same_project and not _is_on(own, branch):
        here = checkout_of(str(ctx.cwd), ctx.machine.home)
        checkout = here if _is_on(here, branch) else own
    if checkout is None:
        return CheckoutNow()
    present = Present(ctx, checkout)
    if branch and not _is_on(checkout, branch):  # Another branch's commits are no news of this work.
        since = [f"Its folder is no longer on {branch}."]
    else:
        since = present.changes_since(history.sessions.totals(document).ended, files)
    dirty = present.dirty(cwd, files) if checkout is own else None
    return CheckoutNow(_plan(ctx, checkout.folder), _git(present), since, dirty)


def _on_this_machine(
    catalogue: Catalogue, document: int, files: list[str], *, is_same_project: bool
) -> CheckoutNow:
    """For a session from another machine. Its folder's path may be another repository's here."""
    history = catalogue.history
    ctx, header = history.ctx, history.header(document)
    folders = [str(ctx.cwd)] if is_same_project else identity_of(ctx).folders_of(header.place)
    checkout = checkout_of(folders[0], ctx.machine.home) if folders and os.path.isdir(folders[0]) else None
    machine = "on the teammate's machine" if header.author else on_machine(header.machine)
    where = f"It ran {machine}, in {printable(header.info.cwd)}."
    git = [f"{where} Changes that were not pushed from there are not in the files here."]
    if checkout is None:
        return CheckoutNow(git=git)
    present = Present(ctx, checkout)
    branch = origin(catalogue, document).branch
    if branch and not _is_on(checkout, branch):
        since = [f"The checkout here is not on {branch}."]
    else:
        since = present.changes_since(history.sessions.totals(document).ended, files)
    return CheckoutNow(_plan(ctx, checkout.folder), [*git, *_git(present)], since)


def _is_on(checkout: Checkout | None, branch: str) -> bool:
    return checkout is not None and checkout.branch() == branch


def _plan(ctx: Context, folder: Path) -> list[str]:
    vault = project_vault(folder)
    point = plan_point(vault) if vault else None
    if point is None:
        return []
    line = f"{point.id} {point.label} ({', '.join(point.facts[1:])}) {point.detail}"
    return [Redactor(ctx.config().redaction.patterns).redact(line)]


def _git(present: Present) -> list[str]:
    checkout = present.checkout
    heading = f"{checkout.folder} is on {checkout.branch() or 'no branch'}"
    if present.uncommitted is None:
        cause = refusal(checkout.folder, present.ctx.machine.env)
        return [heading, cause] if cause else [heading]
    changes = [f"{each.code} {printable(each.path)}" for each in present.uncommitted]
    return [f"{heading}, {len(changes)} uncommitted", *changes]
