"""Deleting history. Nothing here touches an open item, an unfinished turn or an event that is still owed."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from holdhub.db import locks
from holdhub.db.database import Database

_BATCH = 1000

# An event for everyone is in every workspace's trail, so any webhook may be owed it.
_EVENT_STAYS = """(
    event.at >= $cutoff
    OR event.position > (SELECT min(position) FROM webhooks WHERE workspace_id = $workspace)
    OR event.audience = 'EVERYONE' AND event.position > (SELECT min(position) FROM webhooks)
    OR event.id IN (SELECT unnest(redeliveries) FROM webhooks)
)"""


@dataclass(frozen=True, slots=True)
class _Sort:
    """`old` is SQL for the rows of one workspace that may go, by `id`."""

    name: str
    old: str
    deletes: tuple[str, ...]


def _of_items(table: str) -> str:
    return f"DELETE FROM {table} WHERE workspace_id = $workspace AND item_id = ANY($ids)"


_SORTS = (
    _Sort(
        "turns",
        "SELECT id FROM turns WHERE workspace_id = $workspace AND finished_at < $cutoff",
        ("DELETE FROM turns WHERE id = ANY($ids)",),
    ),
    _Sort(
        "items",
        f"""
        SELECT item.id FROM items AS item WHERE workspace_id = $workspace
        AND (SELECT released_at FROM holds WHERE id = item.hold_id) < $cutoff
        AND NOT EXISTS (SELECT FROM events AS event WHERE item_id = item.id AND {_EVENT_STAYS} OFFSET 0)
        AND item.id NOT IN (
            SELECT unnest(item_ids) FROM turns
            WHERE workspace_id = $workspace AND coalesce(finished_at >= $cutoff, true)
        )
        """,
        (
            "DELETE FROM events WHERE item_id = ANY($ids)",
            *map(_of_items, ("grants", "answers", "votes", "escalations", "targets")),
            """
            WITH gone AS (DELETE FROM items WHERE id = ANY($ids) RETURNING hold_id)
            DELETE FROM holds WHERE id = ANY(ARRAY(SELECT hold_id FROM gone))
            """,
        ),
    ),
    _Sort(
        "pauses and stops",
        "SELECT id FROM holds WHERE workspace_id = $workspace AND NOT for_item AND released_at < $cutoff",
        ("DELETE FROM holds WHERE id = ANY($ids)",),
    ),
    _Sort(
        "other events",
        f"""
        SELECT id FROM events AS event
        WHERE workspace_id = $workspace AND item_id IS NULL AND {_EVENT_STAYS} IS NOT TRUE
        """,
        ("DELETE FROM events WHERE id = ANY($ids)",),
    ),
)

NAMES = [sort.name for sort in _SORTS]


async def prune(db: Database, cutoff: datetime, *, dry_run: bool) -> AsyncIterator[tuple[str, int]]:
    """Yield what each batch deleted, or would have. Batches are short, so the hub can go on beside them."""
    for sort in _SORTS:
        for workspace_id in await db.column("SELECT id FROM workspaces ORDER BY slug"):
            named = {"workspace": workspace_id, "cutoff": cutoff}
            after = UUID(int=0)
            walk = f"SELECT id FROM ({sort.old}) AS old WHERE id > $after ORDER BY id LIMIT {_BATCH}"
            while ids := await db.column(walk, after=after, **named):
                after = ids[-1]
                yield sort.name, len(ids) if dry_run else await _delete(db, sort, workspace_id, ids, named)


async def _delete(
    db: Database, sort: _Sort, workspace_id: UUID, ids: list[UUID], named: dict[str, object]
) -> int:
    """The workspace is locked and the rows are looked at again, since one may just have been redeemed."""
    async with db.transaction() as tx:
        await locks.take(tx, *locks.scope(workspace_id, exclusive=True))
        ids = await tx.column(f"SELECT id FROM ({sort.old}) AS old WHERE id = ANY($ids)", ids=ids, **named)
        for statement in sort.deletes:
            await tx.run(statement, ids=ids, **named)
    return len(ids)
