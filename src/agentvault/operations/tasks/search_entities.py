"""The `vault_search_entities` tool."""

from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.notes.types import entity_type
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.entities import (
    Namespace,
    Origin,
    notices_of,
    open_entities,
    record_with_staleness,
)
from agentvault.tasks import views
from agentvault.tasks.entity import ENTITY_TYPES
from agentvault.tasks.views import Record


class Records(Struct, frozen=True):
    entities: list[Record]
    total: int
    complete: bool
    notices: list[str]


@operation(tool="vault_search_entities", toolsets=("tasks",))
def search_entities(
    ctx: Context,
    *,
    type: Annotated[str | None, Doc("Only this type", plain=True)] = None,
    namespace: Namespace = None,
    query: Annotated[str | None, Doc("Part of the label", plain=True)] = None,
    session: Origin = None,
    limit: Annotated[int, Doc("At most this many", plain=True, bounds=(1, 50), also=("top_k",))] = 20,
) -> Records:
    """Find entities by label."""
    type = entity_type(type) if type else None
    if type and type not in ENTITY_TYPES:
        raise InvalidInput(f"There is no entity type {type!r}. Use one of: {', '.join(ENTITY_TYPES)}.")
    with open_entities(ctx) as entities:
        found = [
            each
            for each in sorted(entities.all, key=lambda each: -each.time)
            if each.matches(namespace, session)
            and type in (None, each.type)
            and (query or "").casefold() in each.label.casefold()
        ]
        held = views.ClaimSnapshot(entities.team)
        records = [record_with_staleness(entities, held, each) for each in found[:limit]]
        notices = notices_of(entities)
        return Records(records, len(found), not notices, notices)
