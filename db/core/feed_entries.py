"""Keeping `feed_entries` in step with the events, and with the targets of their items.

An item's entries are right only because its targets and its events never change at the same time. Whatever
changes either holds the lock on the row of the item's hold, or an exclusive lock on a scope around it.
"""

from collections.abc import Sequence
from uuid import UUID

from holdhub.db.core.queries import Queries
from holdhub.db.core.statements import Statement
from holdhub.db.tables.event_tables import WORKSPACE_FEEDS

# The one rule for which feeds list an `event`.
_FEED_IDS = f"""
    CASE event.audience
        WHEN 'ITEM' THEN ARRAY(
            SELECT role_id FROM targets WHERE workspace_id = event.workspace_id AND item_id = event.item_id
        )
        WHEN 'ROLES' THEN event.audience_role_ids
        {" ".join(f"WHEN '{audience}' THEN '{{{feed}}}'" for audience, feed in WORKSPACE_FEEDS.items())}
    END
"""


def adding(inserting_events: str) -> str:
    """SQL that runs this INSERT, and lists the new events."""
    return f"""
        WITH event AS (
            {inserting_events} RETURNING workspace_id, position, audience, audience_role_ids, item_id
        )
        INSERT INTO feed_entries (workspace_id, feed_id, position)
        SELECT workspace_id, unnest({_FEED_IDS}), position FROM event
    """


def removing(which_events: str, feed_ids: str = _FEED_IDS) -> str:
    """SQL that unlists the events that meet a condition. It must run while they and their targets exist.

    Each entry is looked up by its whole key. A join could be planned as a scan of the whole feed.
    """
    return f"""
        DELETE FROM feed_entries WHERE ctid = ANY(ARRAY(
            SELECT (
                SELECT ctid FROM feed_entries
                WHERE (workspace_id, feed_id, position) = (event.workspace_id, feed, event.position)
            )
            FROM events AS event, unnest({feed_ids}) AS feed WHERE {which_events}
        ))
    """


_OF_ITEM = "item_id = $item AND audience = 'ITEM'"
_ADD_ITEM = Statement(f"""
    INSERT INTO feed_entries (workspace_id, feed_id, position)
    SELECT workspace_id, unnest($roles::uuid[]), position FROM events WHERE {_OF_ITEM}
    ON CONFLICT DO NOTHING
""")
_REMOVE_ITEM = Statement(removing(_OF_ITEM, "$roles::uuid[]"))


async def add_item(tx: Queries, item_id: UUID, role_ids: Sequence[UUID]) -> None:
    """These roles have become targets, so their feeds gain the item's earlier events."""
    await tx.run(_ADD_ITEM, item=item_id, roles=role_ids)


async def remove_item(tx: Queries, item_id: UUID, role_ids: Sequence[UUID]) -> None:
    await tx.run(_REMOVE_ITEM, item=item_id, roles=role_ids)
