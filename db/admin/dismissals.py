"""Settling items without an answer."""

from collections.abc import Sequence

from holdhub.db.admin import agents
from holdhub.db.core import validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.errors import TooLarge
from holdhub.db.items import locking, settling
from holdhub.db.tables.enums import Authority

MAX_DISMISSED = 1000


async def dismiss(db: Database, caller: Caller, item_ids: Sequence[str], text: str | None) -> int:
    """All or nothing: one item that the caller may not dismiss refuses the whole list."""
    if len(item_ids) > MAX_DISMISSED:
        raise TooLarge(f"itemIds has {len(item_ids)} entries. Dismiss at most {MAX_DISMISSED} at a time.")
    text = validation.prose(text, "text")
    ids = {validation.identifier(item_id, "item") for item_id in item_ids}
    count = 0
    async with locking.lock_for_update(db, caller, ids, "dismiss an item") as (tx, found):
        for workspace_id in {item.workspace.id for item in found}:
            hold_ids = [item.hold.id for item in found if item.workspace.id == workspace_id]
            count += await settling.dismiss(tx, caller, workspace_id, hold_ids, text)
    return count


async def dismiss_all_from(db: Database, caller: Caller, agent_id: str, text: str | None) -> int:
    text = validation.prose(text, "text")
    async with db.transaction() as tx:
        agent = await agents.lock_and_authorize(tx, caller, agent_id, Authority.AGENTS_INHIBIT)
        return await agents.dismiss_open_items(tx, caller, agent, text)
