"""`agentvault resume`."""

from typing import Annotated

from msgspec import Struct

from agentvault.core.command_lines import command_in
from agentvault.core.context import Context
from agentvault.core.errors import NotFound
from agentvault.history.catalogue.families import heads_of
from agentvault.history.refs import ref as ref_of
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.arrivals import take_in_arrivals
from agentvault.recall.handoff.team import session_to_continue
from agentvault.recall.resume.launch import installed, plan_launch
from agentvault.recall.resume.programs import PROGRAMS, STARTABLE
from agentvault.remote.team.teammates.reading import open_session
from agentvault.workspace.workspace import open_workspace


class Resumption(Struct, frozen=True, kw_only=True):
    ref: str
    client: str
    cwd: str
    command: list[str]
    shell: str  # The same for a shell, with the change of folder.
    handoff: bool  # A new session is started with the handoff.
    notices: list[str]


@operation(
    command="resume",
    on_history=True,
    local=True,
    examples=("resume 3f2a9c1b0d", "resume 3f2a9c1b0d --in codex", "resume --print"),
)
def resume(
    ctx: Context,
    ref: Annotated[str | None, Doc("A session's ref or ID; by default the latest here")] = None,
    *,
    client: Annotated[
        str | None, Doc("Start this client with the handoff", metavar="CLIENT", flag="--in")
    ] = None,
    print: Annotated[bool, Doc("Only show the command")] = False,
) -> Resumption:
    """Open a session in its own client and folder.

    If the client no longer has it, or with --in, a new session is started with its handoff.
    """
    arriving = take_in_arrivals(ctx)
    with open_workspace(ctx) as workspace:
        own, freshness = workspace.sessions(), workspace.freshness
        if ref:
            catalogue, at = open_session(own, freshness, ref, "handoff")
            document = heads_of(catalogue.history.index, [at.document])[at.document]
        else:
            catalogue, document = session_to_continue(own, freshness, None, None)
        launch = plan_launch(own.history, catalogue, document, client, freshness)
        name = catalogue.history.header(document).name
    notices = [*arriving, *freshness.notices]
    if launch.reason and not client:
        notices.append(f"{launch.reason} A new session starts with its handoff.")
    command = [PROGRAMS[launch.client].name, *launch.arguments]
    if not print:
        path = installed(ctx, launch.client)
        if path is None:
            raise NotFound(f"`{command[0]}` is not on the PATH. --in starts one of: {', '.join(STARTABLE)}.")
        for notice in notices:
            ctx.reporter.warn(notice)
        ctx.reporter.hand_over([path, *launch.arguments], launch.folder)
    return Resumption(
        ref=ref_of(name),
        client=launch.client,
        cwd=str(launch.folder),
        command=command,
        shell=command_in(launch.folder, command, ctx.machine.platform),
        handoff=launch.reason is not None,
        notices=notices,
    )
