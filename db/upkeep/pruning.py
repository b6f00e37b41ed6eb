"""Deleting history. Open items, unfinished turns, policies and events that a webhook waits for all stay."""

from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from uuid import UUID

from holdhub.db.core import feed_entries, locks, validation
from holdhub.db.core.database import Database
from holdhub.db.core.statements import Statement

_BATCH = 1000

# An event for everyone is in every workspace's trail, so any webhook may be waiting for it.
_EVENT_STAYS = """(
    event.at >= $cutoff
    OR event.position > (SELECT min(position) FROM webhooks WHERE workspace_id = $workspace)
    OR event.audience = 'EVERYONE' AND event.position > (SELECT min(position) FROM webhooks)
    OR event.id IN (SELECT unnest(redeliveries) FROM webhooks)
)"""


class _Category:
    """`old` selects the ids of one workspace's rows that may go, and `deletes` remove those in `$ids`."""

    def __init__(self, name: str, old: str, deletes: tuple[str, ...]) -> None:
        self.name = name
        self.next_batch = Statement(
            f"SELECT id FROM ({old}) AS old WHERE id > $after ORDER BY id LIMIT {_BATCH}"
        )
        self.still_old = Statement(f"SELECT id FROM ({old}) AS old WHERE id = ANY($ids)")
        self.deletes = list(map(Statement, deletes))


def _of_items(table: str) -> str:
    return f"DELETE FROM {table} WHERE workspace_id = $workspace AND item_id = ANY($ids)"


_CATEGORIES = (
    _Category(
        "turns",
        "SELECT id FROM turns WHERE workspace_id = $workspace AND finished_at < $cutoff",
        ("DELETE FROM turns WHERE id = ANY($ids)",),
    ),
    _Category(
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
            feed_entries.removing("item_id = ANY($ids)"),
            "DELETE FROM events WHERE item_id = ANY($ids)",
            # This waits for a process that is indexing these items, so it comes before their terms.
            """
            DELETE FROM search_backlog WHERE workspace_id = $workspace AND item_id = ANY($ids)
            AND settled_at = ANY(ARRAY(
                SELECT settled_at FROM settled_items WHERE workspace_id = $workspace AND item_id = ANY($ids)
            ))
            """,
            *map(_of_items, ("search_terms", "settled_items")),
            *map(_of_items, ("grants", "answers", "votes", "escalations", "targets")),
            """
            WITH gone AS (DELETE FROM items WHERE id = ANY($ids) RETURNING hold_id)
            DELETE FROM holds WHERE id = ANY(ARRAY(SELECT hold_id FROM gone))
            """,
        ),
    ),
    _Category(
        "pauses and stops",
        "SELECT id FROM holds WHERE workspace_id = $workspace AND NOT for_item AND released_at < $cutoff",
        ("DELETE FROM holds WHERE id = ANY($ids)",),
    ),
    _Category(
        "other events",
        f"""
        SELECT id FROM events AS event
        WHERE workspace_id = $workspace AND item_id IS NULL AND {_EVENT_STAYS} IS NOT TRUE
        """,
        (feed_entries.removing("id = ANY($ids)"), "DELETE FROM events WHERE id = ANY($ids)"),
    ),
)

NAMES = [category.name for category in _CATEGORIES]

# These can never apply again, so they go without a lock, and are not reported.
_OUTDATED = [
    Statement(f"""
        DELETE FROM {table}
        WHERE ctid = ANY(ARRAY(SELECT ctid FROM {table} WHERE {old} LIMIT {batch} FOR UPDATE SKIP LOCKED))
        RETURNING true
    """)
    for table, old, batch in (
        # Only what no limit could count, whatever a later version makes its span. So this refills none.
        ("rule_uses", f"at < now() - make_interval(secs => {validation.LONGEST_SPAN_SECONDS})", 50_000),
        ("standing_approvals", "expires_at < $cutoff", _BATCH),
        ("filter_choices", "last_at < $cutoff", _BATCH),
    )
]

_CUTOFF = Statement("SELECT now() - $age::interval")
_WORKSPACES = Statement("SELECT id FROM workspaces ORDER BY slug")


async def prune(db: Database, age: timedelta, *, dry_run: bool) -> AsyncIterator[tuple[str, int]]:
    """Yield what each batch deleted, or would have. Batches are short, so the hub can keep running."""
    cutoff = await db.value(_CUTOFF, age=age)
    for category in _CATEGORIES:
        for workspace_id in await db.column(_WORKSPACES):
            after = UUID(int=0)
            while ids := await db.column(
                category.next_batch, workspace=workspace_id, cutoff=cutoff, after=after
            ):
                after = ids[-1]
                yield (
                    category.name,
                    len(ids) if dry_run else await _delete(db, category, workspace_id, cutoff, ids),
                )
    if not dry_run:
        for delete_batch in _OUTDATED:
            while await db.value(delete_batch, cutoff=cutoff):
                pass


async def _delete(
    db: Database, category: _Category, workspace_id: UUID, cutoff: datetime, ids: list[UUID]
) -> int:
    """The workspace is locked and the rows are checked again, since an item may just have been redeemed."""
    async with db.transaction() as tx:
        await tx.lock(*locks.scope(workspace_id, exclusive=True))
        ids = await tx.column(category.still_old, workspace=workspace_id, cutoff=cutoff, ids=ids)
        for statement in category.deletes:
            await tx.run(statement, workspace=workspace_id, ids=ids)
    return len(ids)
