"""Locking items for a change. Racing changes queue on the row of each item's hold."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import Any
from uuid import UUID

from sqlalchemy import Select, any_, select

from holdhub.db import tables
from holdhub.db.core import locks, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import Forbidden
from holdhub.db.core.statements import Variants, any_of, array_param
from holdhub.db.holds import holds
from holdhub.db.items import reading, visibility
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import ActorKind

_item = tables.items.c


@Variants
def _lock(caller: ActorKind) -> Select[Any]:
    """Takes the scopes' locks, and then the holds' rows, of those of `$ids` that the caller may act on."""
    wanted = (
        select(_item.workspace_id, _item.hold_id)
        .where(_item.id == any_(array_param("ids")))
        .where(visibility.visible_or_managed(tables.items, caller))
        .cte("wanted")
        .prefix_with("MATERIALIZED")
    )
    scopes_locked = locks.taking_shared(wanted.c.workspace_id).scalar_subquery() > 0
    return holds.select_locked(tables.holds.c.id == any_of(select(wanted.c.hold_id).where(scopes_locked)))


@asynccontextmanager
async def lock(
    db: Database, caller: Caller, ids: Collection[UUID]
) -> AsyncIterator[tuple[Transaction, list[Item]]]:
    """A transaction in which these items, and the roles of their workspaces, cannot change.

    The caller must see or manage them all. That is checked before the locks, so that a stranger blocks
    nobody, and again after them.
    """
    async with db.transaction() as tx:
        if await tx.count_rows(_lock(caller.kind), caller=caller.id, ids=ids) != len(ids):
            raise validation.unknown("item")
        found = await reading.by_ids(tx, caller, ids, or_managed=True)
        if len(found) != len(ids):
            raise validation.unknown("item")
        yield tx, found


@asynccontextmanager
async def lock_for_update(
    db: Database, caller: Caller, ids: Collection[UUID], doing: str
) -> AsyncIterator[tuple[Transaction, list[Item]]]:
    """The same, for a change that is open to those who can answer the items, and to managers."""
    async with lock(db, caller, ids) as (tx, found):
        caller.as_person(doing)
        if not all(item.eligibility.is_answerer or item.may_manage for item in found):
            raise Forbidden(f"Only a manager, or someone who can answer the item, can {doing}.")
        yield tx, found
