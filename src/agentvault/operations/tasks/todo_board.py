"""`agentvault todo board`."""

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.operations.registry import operation
from agentvault.operations.shared.entities import Namespace, notices_of, open_entities
from agentvault.tasks import views
from agentvault.tasks.views import Todo

_RECENTLY_DONE = 10


class Board(Struct, frozen=True):
    ready: list[Todo]
    in_progress: list[Todo]
    blocked: list[Todo]
    done: list[Todo]  # The latest.
    complete: bool
    notices: list[str]


@operation(command="todo board", examples=("todo board",))
def todo_board(ctx: Context, *, namespace: Namespace = None) -> Board:
    """Show what is ready, in progress, blocked and lately done, and who holds what."""
    with open_entities(ctx) as entities:
        notices = notices_of(entities)
        held = views.ClaimSnapshot(entities.team)
        board = Board([], [], [], [], complete=not notices, notices=notices)
        columns = {"ready": board.ready, "in_progress": board.in_progress, "blocked": board.blocked}
        for todo in views.unfinished(entities, held, namespace):
            columns[views.column_of(todo)].append(todo)
        done = [each for each in entities.work(namespace) if not each.is_pending]
        done.sort(key=lambda each: -each.time)
        board.done.extend(views.todo(entities, held, each, with_text=False) for each in done[:_RECENTLY_DONE])
        return board
