"""Escalation: asking more people, or the same ones again, about an item that stays open."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from holdhub.db.core import locks
from holdhub.db.core.actors import HUB, Caller
from holdhub.db.core.database import Database, Queries, Transaction
from holdhub.db.core.event_details.items import ItemEscalated
from holdhub.db.core.statements import Statement
from holdhub.db.holds import holds
from holdhub.db.items import reading, settling, targets
from holdhub.db.items.records import Item
from holdhub.db.pubsub import keys
from holdhub.db.workspaces import roles

_BATCH = 200

_NEXT_STEPS = Statement("""
    SELECT (SELECT min(due_at) FROM escalations WHERE (workspace_id, item_id) = (items.workspace_id, id))
    FROM unnest($ids::uuid[]) WITH ORDINALITY AS wanted (id, number)
    LEFT JOIN items USING (id) ORDER BY number
""")


async def next_steps(db: Queries, _: Caller, item_ids: Sequence[UUID]) -> list[datetime | None]:
    """When each of these items, which the caller has already read, escalates next."""
    return await db.column(_NEXT_STEPS, ids=item_ids)


_DUE = Statement(f"""
    SELECT workspace_id, item_id, (SELECT hold_id FROM items WHERE id = item_id)
    FROM escalations WHERE due_at <= now() ORDER BY due_at LIMIT {_BATCH}
""")
_DELETE_DUE = Statement("""
    WITH fired AS (
        DELETE FROM escalations WHERE (workspace_id, item_id) = ($workspace, $item) AND due_at <= now()
        RETURNING role_ids, due_at
    )
    SELECT role_ids FROM fired ORDER BY due_at
""")


async def fire_due(db: Database) -> None:
    """A step is deleted under its item's lock, so it fires once, and never after an answer."""
    for workspace_id, item_id, hold_id in await db.rows(_DUE):
        async with db.transaction() as tx:
            await tx.lock(*locks.scope(workspace_id))
            await holds.lock(tx, [hold_id])
            for role_ids in await tx.column(_DELETE_DUE, workspace=workspace_id, item=item_id):
                item = await reading.find_unscoped(tx, HUB, item_id)
                if item.open and not await settling.expire_if_overdue(tx, item):
                    await _fire(tx, item, role_ids)


async def _fire(tx: Transaction, item: Item, role_ids: list[UUID]) -> None:
    added = [role for role in await roles.of(tx, item.workspace.id) if role.id in role_ids]
    await targets.insert(tx, item, added)
    called = added or item.targets
    details = ItemEscalated(item.title, roles.names(called), reminder=not added)
    item.record(tx, details, HUB, called_roles=[role.id for role in called])
    tx.announce(keys.queue(item.workspace.id))
