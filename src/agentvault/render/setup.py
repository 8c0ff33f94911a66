"""Setting up, and checking that it works."""

from __future__ import annotations

import itertools
import os
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from agentvault.core.plural import plural
from agentvault.install.clients.registry import CLIENTS
from agentvault.install.installer import COMMITTED, FILES, Change
from agentvault.operations.shared.plan_setup import ProjectInitialized
from agentvault.render import plans, vaults
from agentvault.render.imports import store_report
from agentvault.render.reports import ingested
from agentvault.render.style import Style, indented

if TYPE_CHECKING:
    from agentvault.core.checks import Check
    from agentvault.install.schedulers import DailySync
    from agentvault.operations.setup.doctor import Diagnosis
    from agentvault.operations.setup.init import Initialized
    from agentvault.operations.shared.clients import InstallReport

_DONE = {"create": "created", "update": "updated", "remove": "removed"}


def _refusal(change: Change, style: Style) -> list[str]:
    problem = f"Left alone: {change.path}: {change.reason}."
    if change.reason == COMMITTED:
        return [style.alert(f"{problem} Use --global instead.")]
    advice = style.alert(f"{problem} Correct it and run this again")
    if change.snippet:
        return [f"{advice}, or add this by hand:", *indented(style.text(change.snippet))]
    return [f"{advice}."]


def _verb(action: str, applied: bool) -> str:
    if action == "kept":
        return "kept your own"
    return _DONE[action] if applied else f"would {action}"


def _changes(changes: Sequence[Change], applied: bool, style: Style) -> list[str]:
    lines = []
    for (action, parts), group in itertools.groupby(changes, lambda each: (each.action, each.parts)):
        members = list(group)
        if action == "refused":
            for each in members:
                lines += _refusal(each, style)
            continue
        places = [each.path for each in members]
        if parts[0] in FILES and places[1:]:
            places = [f"{plural(len(places), 'file')} in {os.path.commonpath(places)}"]
        verb = _verb(action, applied)
        lines += [f"{verb} {style.line(place)}  {style.dim(', '.join(parts))}" for place in places]
    return lines


def _daily_sync(job: DailySync, applied: bool, style: Style) -> str:
    if job.action == "refused":
        advice = "Without it, run `agentvault sync` before your clients delete old history."
        return style.alert(f"The daily sync was left as it is: {job.reason}. {advice}")
    verb = _verb(job.action, applied)
    return f"{style.bold('Daily sync')}\n  {verb} the job in {job.scheduler}"


def install_report(result: InstallReport, style: Style) -> list[str]:
    lines = []
    made = [change for change in result.changes if change.action != "none"]
    for name in dict.fromkeys(change.client for change in made):
        own = [change for change in made if change.client == name]
        is_new = any(each.action == "create" and each.parts != ["skill"] for each in own) and result.applied
        heading = style.bold(CLIENTS[name].title)
        if is_new:
            heading += style.dim(f"  try {CLIENTS[name].plan_command}")
        lines.append(heading)
        lines += [f"  {line}" for line in _changes(own, result.applied, style)]
    if result.daily_sync and result.daily_sync.action != "none":
        lines.append(_daily_sync(result.daily_sync, result.applied, style))
    elif not made:
        lines.append("Nothing changed.")
    if result.backups:
        lines.append(style.line(f"The files as they were, without their keys: {result.backups}"))
    return lines + [style.alert(step) for step in result.next_steps]


def initialized(result: Initialized | ProjectInitialized, style: Style) -> list[str]:
    if isinstance(result, ProjectInitialized):
        return plans.initialized(result, style)
    lines = [style.line(f"Notes go to {result.vault}.")]
    if result.obsidian:
        lines.append(style.line(f"Transcripts and daily digests go to {result.obsidian}."))
    if result.history:
        lines += ingested(result.history, style)
    if result.client_files:
        lines.append(
            f"Files such as CLAUDE.md and auto-memory that are searched in place: {result.client_files:,}."
        )
    for report in result.imported:
        lines += store_report(report, style)
    for store in result.not_imported:
        lines.append(
            style.line(f"Found {store.tool}. To import it: agentvault import {shlex.quote(store.path)}")
        )
    if result.clients:
        lines += install_report(result.clients, style)
    return lines


def _check(check: Check, style: Style) -> list[str]:
    paint = style.dim if check.level == "ok" else style.alert
    lines = [f"{paint(check.level.ljust(7))} {style.bold(check.subject)}: {style.line(check.finding)}"]
    if check.fix:
        lines.append(f"        Fix: {style.line(check.fix)}")
    return lines


def diagnosis(result: Diagnosis, style: Style) -> list[str]:
    return [line for check in result.checks for line in _check(check, style)] + vaults.health(result, style)
