"""Reading stored details back."""

from functools import cache

from pydantic import TypeAdapter

from holdhub.db.core.event_details import agents, holds, hub, items, people, policy, workspaces
from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.tables.enums import EventKind

CLASSES: dict[EventKind, type[EventDetails]] = {
    found.kind: found
    for module in (agents, holds, hub, items, people, policy, workspaces)
    for found in vars(module).values()
    if isinstance(found, type) and issubclass(found, EventDetails) and hasattr(found, "kind")
}


def parse(kind: EventKind, stored: str) -> EventDetails:
    return _adapter(kind).validate_json(stored)


@cache
def _adapter(kind: EventKind) -> TypeAdapter[EventDetails]:
    return TypeAdapter(CLASSES[kind])
