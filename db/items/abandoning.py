"""An agent says that nothing waits for its item any more. That frees no slot: only a person clears it."""

from holdhub.db.core import validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.event_details.items import ItemAbandoned
from holdhub.db.core.requester import urgent
from holdhub.db.core.statements import Statement
from holdhub.db.items import approvals, locking, reading, settling
from holdhub.db.items.records import Item
from holdhub.db.pubsub import keys

_GIVEN_UP = "It stopped waiting, and gave the approval up."

_ABANDON = Statement("""
    WITH unscheduled AS (DELETE FROM escalations WHERE (workspace_id, item_id) = ($workspace, $item))
    UPDATE items SET abandoned_at = clock_timestamp() WHERE (workspace_id, id) = ($workspace, $item)
""")


@urgent
async def abandon(db: Database, caller: Caller, item_id: str) -> Item:
    """Changes only an open item or an unspent approval. No hold refuses it: a stopped run must say so too.

    A racing answer or redemption queues on the same row, so it comes wholly before this or is refused.
    """
    caller.as_agent("abandon an item")
    async with locking.lock(db, caller, [validation.identifier(item_id, "item")]) as (tx, (item,)):
        if item.abandoned_at or not (item.open or item.has_unspent_approval):
            return item
        if item.has_unspent_approval:
            await _mark(tx, caller, item)
            # As a revocation, which every released client takes for a refusal.
            await approvals.revoke_unspent(tx, caller, item.workspace.id, [item.id], _GIVEN_UP)
        elif not await settling.expire_if_overdue(tx, item):
            await _mark(tx, caller, item)
            tx.announce(keys.queue(item.workspace.id))
    return await reading.find(db, caller, item.id)


async def _mark(tx: Transaction, caller: Caller, item: Item) -> None:
    await tx.run(_ABANDON, workspace=item.workspace.id, item=item.id)
    item.record(tx, ItemAbandoned(item.title), caller)
