"""Changing who is asked."""

from collections.abc import Sequence

from sqlalchemy import select

from holdhub.db import tables
from holdhub.db.core import feed_entries, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import Forbidden, InvalidInput
from holdhub.db.core.event_details.items import ItemRetargeted
from holdhub.db.core.statements import Statement, param
from holdhub.db.items import eligibility, locking, reading
from holdhub.db.items.records import Item
from holdhub.db.pubsub import keys
from holdhub.db.workspaces import roles
from holdhub.db.workspaces.roles import Role

_INSERT = Statement("""
    INSERT INTO targets (workspace_id, item_id, role_id) SELECT $workspace, $item, unnest($roles::uuid[])
    ON CONFLICT DO NOTHING
""")
_DELETE = Statement("DELETE FROM targets WHERE (workspace_id, item_id, role_id) = ($workspace, $item, $role)")
_IS_UNATTENDED = Statement(
    select(eligibility.unattended(tables.items)).where(tables.items.c.id == param("id"))
)


async def insert(tx: Transaction, item: Item, added: Sequence[Role]) -> None:
    """The caller has locked the row of the item's hold."""
    if role_ids := [role.id for role in added]:
        await tx.run(_INSERT, workspace=item.workspace.id, item=item.id, roles=role_ids)
        await feed_entries.add_item(tx, item.id, role_ids)


async def _delete(tx: Transaction, item: Item, role: Role) -> None:
    await tx.run(_DELETE, workspace=item.workspace.id, item=item.id, role=role.id)
    await feed_entries.remove_item(tx, item.id, [role.id])


async def change(db: Database, caller: Caller, item_id: str, role_name: str, *, add: bool) -> Item | None:
    """Add or remove a target. Returns the item, or None to a manager who may change it but not read it."""
    ids = [validation.identifier(item_id, "item")]
    async with locking.lock_for_update(db, caller, ids, "change an item's targets") as (tx, (before,)):
        before.require_open()
        if (before.approvals_required > 1 or before.requested_by) and not before.may_manage:
            raise Forbidden(
                "Only a manager changes who is asked about an item with a requester or several approvers."
            )
        if before.rule and not before.may_manage:
            raise Forbidden(
                f'The rule "{before.rule.name}" routed this item, so only a manager changes who is asked.'
            )
        role = await roles.named(tx, before.workspace.id, role_name)
        could_read = before.visible or await tx.value(_IS_UNATTENDED, id=before.id)
        if add:
            await insert(tx, before, [role])
        else:
            await _delete(tx, before, role)
        after = await reading.find_unscoped(tx, caller, before.id)
        if not after.targets:
            raise InvalidInput("An item keeps at least one target. Add another role first, or dismiss it.")
        if after.targets != before.targets:
            after.record(
                tx,
                ItemRetargeted(after.title, role.name, add),
                caller,
                called_roles=[role.id] if add and not after.abandoned_at else None,
            )
            tx.announce(keys.queue(after.workspace.id))
    return after if could_read or after.visible else None
