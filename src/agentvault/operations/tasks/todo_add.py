"""`agentvault todo add`."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.notes.edits import checked_title, refuse_secrets
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.entities import sharing_notices
from agentvault.operations.shared.todos import As, Progress, change_todo
from agentvault.tasks import todos
from agentvault.tasks.entity import Entity, Priority
from agentvault.tasks.entity_edits import Edit
from agentvault.tasks.team import open_team


@operation(
    command="todo add",
    writes=True,
    examples=('todo add "Add rate limiting" --priority high --step design --step test --after 3f2a9c1e',),
)
def todo_add(
    ctx: Context,
    title: Annotated[str, Doc("What is to be done", words=True)],
    *,
    body: Annotated[str | None, Doc("What to know about it", long=True)] = None,
    priority: Annotated[Priority | None, Doc("By default normal")] = None,
    deadline: Annotated[str | None, Doc("A day, as 2026-03-15", metavar="DATE")] = None,
    steps: Annotated[Sequence[str], Doc("A step", flag="--step")] = (),
    after: Annotated[Sequence[str], Doc("A todo that must be done first", metavar="ID")] = (),
    parent: Annotated[str | None, Doc("The todo or mission that it is part of", metavar="ID")] = None,
    namespace: Annotated[str | None, Doc("The part of the project that it is about")] = None,
    private: Annotated[bool, Doc("In a shared project, keep it from the team")] = False,
    as_: As = None,
) -> Progress:
    """Add a todo to this project."""
    title = checked_title(title)
    refuse_secrets(ctx.config(), title, body, namespace, *steps)
    try:
        deadline = date.fromisoformat(deadline).isoformat() if deadline else None
    except ValueError:
        raise InvalidInput(f"{deadline!r} is not a day. Write it as 2026-03-15.") from None
    skipped: list[str] = []
    notices: list[str] = []

    def add(edit: Edit) -> Entity:
        own = {"namespace": namespace, "sensitivity": 0, "session": edit.team.me.name}
        meta = {"status": "open", "priority": priority, "deadline": deadline, "blob_plus": body}
        entity = edit.add("todo", title, own if private else own | edit.sharing_at_birth(), meta)
        notices.extend(sharing_notices(entity, "`--private`"))
        skipped.extend(todos.add_steps(edit, entity, steps))
        for other in after:
            edit.relate(entity, "depends_on", edit.entities.find(other))
        if parent:
            edit.relate(entity, "subtask_of", edit.entities.find(parent))
        return entity

    with open_team(ctx, as_) as team:
        return Progress(change_todo(team, "todo", add), skipped, notices)
