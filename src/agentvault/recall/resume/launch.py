"""Choosing the client, the folder and the arguments with which a session goes on."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.machine_labels import on_machine
from agentvault.core.programs import find_program
from agentvault.core.projects.identity import identity_of, place_at
from agentvault.history.archive.frames import Header
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.refs import ref
from agentvault.history.store import History
from agentvault.recall.handoff.build import build_handoff
from agentvault.recall.resume.originals import client_has
from agentvault.recall.resume.programs import PROGRAMS, STARTABLE
from agentvault.recall.resume.prompt import first_prompt, short_prompt
from agentvault.workspace.freshness import Freshness

_PLAIN_ID = re.compile(r"\w[\w.:-]*", re.A)  # Neither an option nor anything that a batch file would run.
_HANDOFF_TOKENS = 1200


@dataclass(frozen=True)
class Launch:
    client: str
    arguments: list[str]
    folder: Path
    reason: str | None = None  # Why it gets a handoff. None if the client opens the session itself.


def installed(ctx: Context, client: str) -> str | None:
    return find_program(PROGRAMS[client].name, ctx.machine.env.get("PATH", ""))


def plan_launch(
    own: History, catalogue: Catalogue, document: int, client: str | None, freshness: Freshness
) -> Launch:
    """`catalogue` holds the session, and is not the user's `own` history if that is a teammate's."""
    ctx, header = own.ctx, catalogue.history.header(document)
    if client and client not in STARTABLE:
        raise InvalidInput(f"{client!r} cannot be started with a prompt. Use one of: {', '.join(STARTABLE)}.")
    folder = _folder(catalogue, header, freshness)
    reason = "Another client was asked for." if client else _obstacle(own, header, folder)
    if reason is None:
        return Launch(header.source, [*(PROGRAMS[header.source].reopen or ()), _own_id(header)], folder)
    client = client or _stand_in(own, header.source, reason)
    if (installed(ctx, client) or "").lower().endswith((".cmd", ".bat")):
        prompt = short_prompt(ref(header.name))
    else:
        prompt = first_prompt(
            build_handoff(catalogue, document, _HANDOFF_TOKENS, freshness), ref(header.name)
        )
    return Launch(client, [*(PROGRAMS[client].start or ()), prompt], folder, reason)


def _own_id(header: Header) -> str:
    """A reader adds `+` and more to an ID that the client gives out again on other machines."""
    return header.info.id.partition("+")[0]


def _folder(catalogue: Catalogue, header: Header, freshness: Freshness) -> Path:
    """Where the session began. If that is gone or is another project's now, a checkout of its project."""
    ctx, cwd = catalogue.history.ctx, header.info.cwd
    project = catalogue.projects.get(header.place)
    if not header.author and os.path.isabs(cwd) and os.path.isdir(cwd):
        there = catalogue.project_at(Path(cwd))
        if there == project or not (header.machine or header.place.checkout):
            return Path(cwd)
    if project and catalogue.project_at(ctx.cwd) == project:
        return ctx.cwd
    for folder in identity_of(ctx).folders_of(header.place):
        if os.path.isdir(folder):
            return Path(folder)
    theirs, here = header.place, place_at(ctx)
    # A fork has another remote, but usually the same name.
    if theirs.remote and here.remote and theirs.name != here.name:
        raise InvalidInput(
            f"The session is of {theirs.remote}, and {ctx.cwd} is a checkout of {here.remote}. "
            "Run this in a clone of its project, or outside any repository."
        )
    if cwd:
        freshness.notices.append(f"No checkout of its project is known here, so it goes on in {ctx.cwd}.")
    return ctx.cwd


def _obstacle(history: History, header: Header, folder: Path) -> str | None:
    """What keeps the session's own client from opening it."""
    program = PROGRAMS.get(header.source)
    if header.author:
        return "It is a teammate's session."
    if program is None or program.reopen is None:
        return f"{header.source} cannot open a session from the command line."
    if header.info.kind == "subagent":
        return "It is a subagent's session, whose parent is not stored."
    if not _PLAIN_ID.fullmatch(_own_id(header)) or not client_has(history, header, program.files):
        if header.machine:
            return f"The session was left {on_machine(header.machine)}."
        return f"`{program.name}` does not have the session any more."
    if program.needs_folder and folder != Path(header.info.cwd):
        return "The folder in which it began is gone."
    return None


def _stand_in(history: History, source: str, reason: str) -> str:
    """The session's own client if it takes a prompt, or else the installed one with the most sessions."""
    if source in STARTABLE:
        return source
    sessions = {name: each.sessions for name, each in history.sessions.activity_by_source(()).items()}
    for client in sorted(STARTABLE, key=lambda name: -sessions.get(name, 0)):
        if installed(history.ctx, client):
            return client
    raise NotFound(f"{reason} Start a client with its handoff: --in takes {', '.join(STARTABLE)}.")
