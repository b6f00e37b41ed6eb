"""Settling items without an answer."""

from collections.abc import Sequence

from holdhub.db import agents, holds, inputs, items
from holdhub.db.access import Authority
from holdhub.db.actors import Caller
from holdhub.db.database import Database
from holdhub.db.errors import TooLarge

MAX_DISMISSED = 1000


async def dismiss(db: Database, caller: Caller, item_ids: Sequence[str], text: str | None) -> int:
    """All or nothing: one item that is out of the caller's reach refuses the whole list."""
    if len(item_ids) > MAX_DISMISSED:
        raise TooLarge(f"itemIds has {len(item_ids)} entries. Dismiss at most {MAX_DISMISSED} at a time.")
    text = inputs.prose(text, "text")
    ids = {inputs.identifier(item_id, "item") for item_id in item_ids}
    count = 0
    async with db.transaction() as tx:
        found = await items.lock_to_tend(tx, caller, ids, "dismiss an item")
        for workspace_id in {item.workspace.id for item in found}:
            hold_ids = [item.hold.id for item in found if item.workspace.id == workspace_id]
            count += await holds.release(tx, caller, workspace_id, hold_ids, text)
    return count


async def dismiss_all_from(db: Database, caller: Caller, agent_id: str, text: str | None) -> int:
    text = inputs.prose(text, "text")
    async with db.transaction() as tx:
        agent = await agents.in_charge_of(tx, caller, agent_id, Authority.AGENTS_INHIBIT)
        return await holds.release_all_of(tx, caller, agent.workspace_id, agent.id, text, holds.OPEN_ITEM)
