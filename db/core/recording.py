"""Writing events. Each is appended by the transaction that caused it, and never changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import orjson

from holdhub.db.core import feed_entries, horizon
from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.core.statements import Statement
from holdhub.db.tables.enums import Audience, EventKind


@dataclass(frozen=True, slots=True)
class NewEvent:
    """A row of `events`, before it has a position."""

    workspace_id: UUID
    id: UUID
    kind: EventKind
    actor_id: UUID
    delegated: bool
    summary: str
    details: EventDetails
    body: str | None
    subject_id: UUID | None
    item_id: UUID | None
    audience: Audience
    audience_role_ids: Sequence[UUID] | None
    called_role_ids: Sequence[UUID] | None


_COLUMNS = ", ".join(NewEvent.__slots__)

# The join makes the positions be drawn after the lock is taken, which `horizon` relies on.
_INSERT = f"""
    WITH writers_lock AS MATERIALIZED ({horizon.TAKE_WRITERS_LOCK})
    INSERT INTO events ({_COLUMNS})
    SELECT {_COLUMNS} FROM writers_lock, json_populate_recordset(NULL::events, $events::json)
"""
APPEND = Statement(feed_entries.adding(_INSERT))


def as_json(events: Sequence[NewEvent]) -> str:
    return orjson.dumps(events, default=_serializable).decode()


def _serializable(value: EventDetails | UUID) -> object:
    """orjson does not know asyncpg's UUID, nor a subclass of a dataclass."""
    return vars(value) if isinstance(value, EventDetails) else str(value)
