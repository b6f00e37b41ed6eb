"""Writing events. Each is appended by the transaction that caused it, and never changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import orjson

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

# Positions are drawn under one lock that lasts until the commit, so they become visible in order and a
# cursor skips nothing. The lock has a two-number key, so it cannot collide with those of `locks`.
APPEND_AND_NOTIFY = Statement(f"""
    WITH feed_lock AS MATERIALIZED (SELECT pg_advisory_xact_lock(1, 1)), appended AS (
        INSERT INTO events ({_COLUMNS})
        SELECT {_COLUMNS} FROM feed_lock, json_populate_recordset(NULL::events, $events)
    )
    SELECT pg_notify($channel, $payload)
""")


def as_json(events: Sequence[NewEvent]) -> str:
    return orjson.dumps(events, default=_serializable).decode()


def _serializable(value: EventDetails | UUID) -> object:
    """orjson does not know asyncpg's UUID, nor a subclass of a dataclass."""
    return vars(value) if isinstance(value, EventDetails) else str(value)
