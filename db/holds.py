"""Holds: reasons why work may not go on. An item is open exactly while its hold is held."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from holdhub.db import topics
from holdhub.db.actors import Actor
from holdhub.db.database import Transaction
from holdhub.db.workspaces import Workspace

# The stored reason of an item's hold. Only those who may see the item are told its title instead.
WAITING = "Waiting for an answer"

OPEN_ITEM = "hold.for_item AND hold.released_at IS NULL"
SETTLED_ITEM = "hold.for_item AND hold.released_at IS NOT NULL"


class Scope(StrEnum):
    PLATFORM = "PLATFORM"
    WORKSPACE = "WORKSPACE"
    AGENT = "AGENT"
    SESSION = "SESSION"


class Strength(StrEnum):
    SUSPENDED = "SUSPENDED"
    STOPPED = "STOPPED"


@dataclass(frozen=True, slots=True)
class Hold:
    id: UUID
    scope: Scope
    workspace: Workspace | None
    agent: Actor | None
    session: str | None
    strength: Strength
    reason: str
    held_by: Actor
    taken_at: datetime
    released_at: datetime | None


async def release(
    tx: Transaction, by: Actor, workspace_id: UUID, ids: Collection[UUID], text: str | None
) -> int:
    """Release those of these holds that are still held, and count them. The caller has locked their rows."""
    item_ids = await tx.column(
        """
        UPDATE holds AS hold SET released_at = clock_timestamp(), released_by = $by, release_text = $text
        WHERE workspace_id = $workspace AND id = ANY($ids) AND released_at IS NULL
        RETURNING (SELECT id FROM items WHERE hold_id = hold.id)
        """,
        workspace=workspace_id,
        ids=list(ids),
        by=by.id,
        text=text,
    )
    if item_ids:
        tx.announce(topics.queue(workspace_id), *map(topics.item, item_ids), within=workspace_id)
    return len(item_ids)


async def release_items_of(
    tx: Transaction, by: Actor, workspace_id: UUID, agent_id: UUID, text: str | None
) -> int:
    ids = await tx.column(
        f"""
        SELECT id FROM holds AS hold WHERE (workspace_id, agent_id) = ($workspace, $agent) AND {OPEN_ITEM}
        ORDER BY id FOR NO KEY UPDATE
        """,
        workspace=workspace_id,
        agent=agent_id,
    )
    return await release(tx, by, workspace_id, ids, text)
