"""Changing who is asked."""

from holdhub.db import inputs, items, roles, topics
from holdhub.db.actors import Caller
from holdhub.db.database import Database
from holdhub.db.errors import Forbidden, InvalidInput
from holdhub.db.items import Item

_ADD = "INSERT INTO targets VALUES ($workspace, $item, $role) ON CONFLICT DO NOTHING"
_REMOVE = "DELETE FROM targets WHERE (workspace_id, item_id, role_id) = ($workspace, $item, $role)"


async def add(db: Database, caller: Caller, item_id: str, role_name: str) -> Item | None:
    return await _change(db, caller, item_id, role_name, _ADD)


async def remove(db: Database, caller: Caller, item_id: str, role_name: str) -> Item | None:
    return await _change(db, caller, item_id, role_name, _REMOVE)


async def _change(db: Database, caller: Caller, item_id: str, role_name: str, statement: str) -> Item | None:
    """The changed item, or None for a manager who may move it but not read it."""
    async with db.transaction() as tx:
        ids = [inputs.identifier(item_id, "item")]
        (before,) = await items.lock_to_tend(tx, caller, ids, "change an item's targets")
        before.require_open()
        if (before.approvals_required > 1 or before.requested_by) and not before.may_manage:
            raise Forbidden(
                "Only a manager changes who is asked about an item with a requester or several approvers."
            )
        workspace_id = before.workspace.id
        role = await roles.named(tx, workspace_id, role_name)
        could_read = before.visible or await tx.value(
            f"SELECT {items.UNATTENDED} FROM items AS item WHERE id = $id", id=before.id
        )
        await tx.run(statement, workspace=workspace_id, item=before.id, role=role.id)
        after = await items.reread(tx, caller, before.id)
        if not after.targets:
            raise InvalidInput("An item keeps at least one target. Add another role first, or dismiss it.")
        if after.targets != before.targets:
            added = role in after.targets
            did = f"{'added' if added else 'removed'} the target {role.name}"
            after.record(tx, "item.retargeted", caller, did, [role.id] if added else None)
            tx.announce(topics.queue(workspace_id))
    return after if could_read or after.visible else None
