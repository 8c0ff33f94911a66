"""The Python API: each command as a method, with the same names and checks."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from agentvault.core.context import Context
from agentvault.core.folders import data_folder
from agentvault.core.machine import Machine
from agentvault.operations import (
    browsing,
    capturing,
    checking,
    control,
    daemons,
    editing,
    explaining,
    filing,
    finding,
    guidance,
    handing_off,
    intake,
    plan_reading,
    plan_settings,
    plan_upkeep,
    planning,
    portability,
    reading,
    recalling,
    reviewing,
    setup,
    sharing,
    supervision,
    tending,
    todos,
    verifying,
    wiring,
    work_sessions,
)
from agentvault.operations.registry import Operation

P = ParamSpec("P")
R = TypeVar("R")


def _method(operation: Operation[P, R]) -> Callable[Concatenate["_Bound", P], R]:
    signature = inspect.signature(operation.function)

    @functools.wraps(operation.function)
    def method(self: "_Bound", /, *args: P.args, **kwargs: P.kwargs) -> R:
        _, *arguments = signature.bind(self, *args, **kwargs).arguments.items()
        return operation.call(self._ctx, dict(arguments))

    return method


class _Bound:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx


class Plan(_Bound):
    """The commands under `agentvault plan`, for the vault of the current project."""

    init = _method(plan_upkeep.plan_init)
    refresh = _method(plan_upkeep.refresh)
    validate = _method(plan_upkeep.validate)
    migrate_step_notes = _method(plan_upkeep.migrate_step_notes)
    config = _method(plan_settings.config)
    status = _method(work_sessions.plan_status)
    next = _method(work_sessions.plan_next)
    resume = _method(work_sessions.plan_resume)
    session = _method(work_sessions.session)
    update_step_mirrors = _method(work_sessions.update_step_mirrors)
    create = _method(planning.create)
    mutate = _method(planning.mutate)
    traverse = _method(plan_reading.traverse)
    extract = _method(plan_reading.extract)
    scan = _method(plan_reading.scan)
    lookup_code_graph = _method(plan_reading.lookup_code_graph)
    help = _method(guidance.help)


class Todos(_Bound):
    """The commands under `agentvault todo`, for the current project."""

    add = _method(todos.todo_add)
    list = _method(todos.todo_list)
    ready = _method(todos.todo_ready)
    claim = _method(todos.todo_claim)
    release = _method(todos.todo_release)
    done = _method(todos.todo_done)
    board = _method(todos.todo_board)


class Checkpoints(_Bound):
    """The commands under `agentvault checkpoint`, for the current project."""

    list = _method(supervision.checkpoint_list)
    answer = _method(supervision.checkpoint_answer)


class Daemon(_Bound):
    """The commands under `agentvault daemon`. This API never needs one."""

    status = _method(daemons.daemon_status)
    start = _method(daemons.daemon_start)
    stop = _method(daemons.daemon_stop)


class Memory(_Bound):
    """One user's memory. It holds no file open between calls, and threads may share it.

    `folder` is where the data lives: by default `$AGENTVAULT_HOME`, or else the platform's user data
    folder. `cwd` decides the current project and what relative paths mean. With `vault`, by default
    `$AGENT_VAULT`, that folder of notes is the only one searched or written.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        vault: str | os.PathLike[str] | None = None,
    ) -> None:
        machine = Machine.current()
        data = Path(data_folder() if folder is None else folder).expanduser()
        working = machine.path("PROJECT_DIR", Path()) if cwd is None else Path(cwd).expanduser()
        self._ctx = Context.of(
            machine, working.absolute(), data.absolute(), os.fspath(vault) if vault else None
        )
        self.plan = Plan(self._ctx)
        self.daemon = Daemon(self._ctx)
        self.todo = Todos(self._ctx)
        self.checkpoint = Checkpoints(self._ctx)

    search = _method(finding.search)
    read = _method(reading.read)
    sessions = _method(browsing.sessions)
    decisions = _method(browsing.decisions)
    status = _method(browsing.status)
    ingest = _method(intake.ingest)
    sync = _method(intake.sync)
    embed = _method(intake.embed)
    reindex = _method(intake.reindex)
    forget = _method(control.forget)
    exclude = _method(control.exclude)
    export = _method(portability.export)
    import_ = _method(portability.import_)
    init = _method(setup.init)
    context = _method(finding.context)
    capture = _method(capturing.capture)
    update = _method(editing.update)
    link = _method(editing.link)
    classify = _method(editing.classify)
    move = _method(filing.move)
    organize = _method(filing.organize)
    delete = _method(filing.delete)
    revisions = _method(filing.revisions)
    restore = _method(filing.restore)
    suggest = _method(tending.suggest)
    graph = _method(tending.graph)
    index = _method(tending.index)
    share = _method(sharing.share)
    trust = _method(plan_settings.trust)
    doctor = _method(checking.doctor)
    install = _method(wiring.install)
    uninstall = _method(wiring.uninstall)
    briefing = _method(recalling.briefing)
    handoff = _method(handing_off.handoff)
    why = _method(explaining.why)
    review = _method(reviewing.review)
    stale = _method(verifying.stale)
    verify = _method(verifying.verify)
    recall = _method(recalling.recall)
