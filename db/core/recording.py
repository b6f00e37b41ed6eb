"""Writing events. Each is appended by the transaction that caused it, and never changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

import orjson

KINDS = tuple(
    f"{subject}.{deed}"
    for subject, deeds in {
        "item": "raised voted settled retargeted escalated redeemed revoked reported",
        "hold": "taken released",
        "notice": "posted",
        "turn": "failed discarded",
        "role": "created updated deleted granted revoked",
        "invitation": "created revoked",
        "agent": "created rotated revoked",
        "workspace": "created renamed archived restored",
        "cap": "changed",
        "webhook": "created deleted",
        "person": "created linked disabled enabled",
        "token": "created revoked",
        "password": "changed",
    }.items()
    for deed in deeds.split()
)


class Audience(StrEnum):
    """Who is shown an event, besides its subject."""

    ITEM = "ITEM"  # Whoever may see the item.
    ROLES = "ROLES"
    MANAGERS = "MANAGERS"
    MEMBERS = "MEMBERS"
    WORKSPACE = "WORKSPACE"  # Its members and its agents.
    EVERYONE = "EVERYONE"


@dataclass(frozen=True, slots=True)
class Entry:
    """A row of `events`, before it has a position. The subject is whom the event is about."""

    workspace_id: UUID
    id: UUID
    kind: str
    actor_id: UUID
    summary: str
    audience: Audience
    subject_id: UUID | None = None
    item_id: UUID | None = None
    role_ids: Sequence[UUID] | None = None
    body: str | None = None


_COLUMNS = ", ".join(Entry.__slots__)

# Positions are drawn under one lock that lasts until the commit, so they become visible in order and a
# cursor skips nothing. The lock's two-number key cannot meet the keys of `locks`.
APPEND = f"""
    WITH feed AS MATERIALIZED (SELECT pg_advisory_xact_lock(1, 1))
    INSERT INTO events ({_COLUMNS})
    SELECT {_COLUMNS} FROM feed, json_populate_recordset(NULL::events, $entries)
"""


def as_json(entries: Sequence[Entry]) -> str:
    return orjson.dumps(entries, default=str).decode()
