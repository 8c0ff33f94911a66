"""`agentvault checkpoint list`."""

from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.notes.visibility import SECRET
from agentvault.operations.registry import Doc, operation
from agentvault.tasks.records import Checkpoint
from agentvault.tasks.team import open_team


class Checkpoints(Struct, frozen=True):
    checkpoints: list[Checkpoint]


@operation(command="checkpoint list", examples=("checkpoint list --all",))
def checkpoint_list(
    ctx: Context,
    *,
    include_answered: Annotated[bool, Doc("Include those that are answered", flag="--all")] = False,
) -> Checkpoints:
    """List what this project's workers have asked or reported, oldest first."""
    with open_team(ctx) as team:
        found = team.backend.checkpoints.listed(include_answered=include_answered)
        for notice in team.notices:
            ctx.reporter.warn(notice)
        return Checkpoints([each for each in found if each.sensitivity != SECRET])
