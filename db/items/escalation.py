"""Escalation: asking more people, or the same ones again, about an item that stays open."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from holdhub.db import holds, items, locks, roles, topics
from holdhub.db.actors import HUB, Caller
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.items import Item

_BATCH = 200


async def next_steps(db: Queries, _: Caller, item_ids: Sequence[UUID]) -> list[datetime | None]:
    """When each of these items, which the caller is known to see, escalates next."""
    return await db.column(
        """
        SELECT (SELECT min(due_at) FROM escalations WHERE (workspace_id, item_id) = (items.workspace_id, id))
        FROM unnest($ids::uuid[]) WITH ORDINALITY AS wanted (id, number)
        LEFT JOIN items USING (id) ORDER BY number
        """,
        ids=item_ids,
    )


async def fire_due(db: Database) -> None:
    """A step is deleted under its item's lock, so it fires once, and never after an answer."""
    due = (
        f"SELECT workspace_id, item_id FROM escalations WHERE due_at <= now() ORDER BY due_at LIMIT {_BATCH}"
    )
    for workspace_id, item_id in await db.rows(due):
        async with db.transaction() as tx:
            await locks.take(tx, *locks.scope(workspace_id))
            await items.lock_holds(tx, [item_id])
            steps = await tx.column(
                """
                WITH fired AS (
                    DELETE FROM escalations
                    WHERE (workspace_id, item_id) = ($workspace, $item) AND due_at <= now() RETURNING *
                )
                SELECT role_ids FROM fired ORDER BY due_at
                """,
                workspace=workspace_id,
                item=item_id,
            )
            for role_ids in steps:
                item = await items.reread(tx, HUB, item_id)
                if item.open and not await holds.expire_if_overdue(tx, workspace_id, item.hold):
                    await _fire(tx, item, role_ids)


async def _fire(tx: Transaction, item: Item, role_ids: list[UUID]) -> None:
    added = [role for role in await roles.of(tx, item.workspace.id) if role.id in role_ids]
    await tx.run(
        "INSERT INTO targets SELECT $workspace, $item, unnest($roles::uuid[]) ON CONFLICT DO NOTHING",
        workspace=item.workspace.id,
        item=item.id,
        roles=[role.id for role in added],
    )
    called = added or item.targets
    did = f"{'escalated to' if added else 'reminded'} {roles.listed(called)}"
    item.record(tx, "item.escalated", HUB, did, [role.id for role in called])
    tx.announce(topics.queue(item.workspace.id))
