"""Every operation, declared once: a typed function that takes a context and returns data.

The command line, the MCP tools, the Python API and the reference pages are derived from `OPERATIONS`.
"""

from typing import Any

from agentvault.operations import (
    browsing,
    capturing,
    checking,
    control,
    daemons,
    editing,
    entities,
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

# Under the headings of the command line's help.
GROUPS: dict[str, tuple[Operation[..., Any], ...]] = {
    "Find": (
        *(finding.search, finding.search_lite, finding.project_context, finding.cross_reference),
        *(reading.read, finding.context, browsing.sessions, browsing.decisions, browsing.status),
    ),
    "Recall": (
        *(recalling.briefing, handing_off.handoff, explaining.why, reviewing.review),
        *(verifying.stale, verifying.verify, recalling.recall),
    ),
    "Notes": (
        *(capturing.capture, editing.update, editing.link, editing.classify),
        *(filing.move, filing.organize, filing.delete, filing.revisions, filing.restore),
        *(tending.suggest, tending.graph, tending.index),
    ),
    "Todos and agents": (
        *(todos.todo_add, todos.todo_list, todos.todo_ready, todos.todo_claim, todos.todo_release),
        *(todos.todo_done, todos.todo_board, todos.todo_transition, todos.add_steps, todos.step_done),
        *(entities.search_entities, entities.get_entity, entities.upsert_entity),
        *(entities.create_relation, entities.delete_entity),
        *(supervision.checkpoint_list, supervision.checkpoint_answer),
        *(supervision.assume_role, supervision.list_workers, supervision.wait),
    ),
    "Plans": (
        *(
            plan_upkeep.plan_init,
            work_sessions.plan_status,
            work_sessions.plan_next,
            work_sessions.plan_resume,
        ),
        *(planning.create, planning.mutate, work_sessions.session, work_sessions.update_step_mirrors),
        *(plan_reading.traverse, plan_reading.extract, plan_reading.scan, plan_reading.lookup_code_graph),
        *(plan_upkeep.refresh, plan_upkeep.validate, plan_upkeep.migrate_step_notes, plan_settings.config),
        *(guidance.help, sharing.share, plan_settings.trust),
    ),
    "History": (
        *(intake.ingest, intake.sync, control.forget, control.exclude),
        *(portability.export, portability.import_),
    ),
    "Set-up": (
        setup.init,
        wiring.install,
        wiring.uninstall,
        intake.embed,
        intake.reindex,
        checking.doctor,
        daemons.daemon_status,
        daemons.daemon_start,
        daemons.daemon_stop,
    ),
}
OPERATIONS = tuple(operation for group in GROUPS.values() for operation in group)
