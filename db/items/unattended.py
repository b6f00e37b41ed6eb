"""Open items that too few people can answer, and the managers who are shown them."""

from typing import Any
from uuid import UUID

from sqlalchemy import CompoundSelect, Select, func, select, true, union

from holdhub.db import tables
from holdhub.db.core import validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Queries
from holdhub.db.core.statements import (
    CALLER,
    Statement,
    array_of,
    nested,
    param,
)
from holdhub.db.items import eligibility, reading
from holdhub.db.items.outcomes import item_and_hold
from holdhub.db.items.reading import HOLDS_WITH_ITEMS, ITEM_OF_HOLD
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import ActorKind
from holdhub.db.tables.hold_tables import OPEN_ITEM
from holdhub.db.workspaces import access

_hold, _workspace = tables.holds.c, tables.workspaces.c


def looked_after() -> CompoundSelect[Any]:
    """The `workspace_id` of each workspace whose unattended items are on `$caller`'s queue.

    Operators manage every workspace. They get those that they are in, and those with no manager of their own.
    """
    own = access.workspaces_of(CALLER).subquery("own")
    return union(
        select(own.c.workspace_id).where(access.manages(CALLER, own.c.workspace_id)),
        select(_workspace.id).where(
            access.operates(CALLER), _workspace.archived_at.is_(None), ~access.has_own_manager(_workspace.id)
        ),
    )


def select_unscoped(workspace_id: Any, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Columns of a workspace's unattended items, as `ITEM_OF_HOLD`."""
    return nested(HOLDS_WITH_ITEMS, *columns).where(
        _hold.workspace_id == workspace_id, OPEN_ITEM, eligibility.unattended(ITEM_OF_HOLD)
    )


_LOOKED_AFTER = Statement(looked_after())


async def workspace_ids(db: Queries, caller: Caller) -> list[UUID]:
    return await db.column(_LOOKED_AFTER, caller=caller.id)


def _select_revision() -> Select[Any]:
    """What a list of them shows: the items, whom they ask, their votes, and whether they are abandoned."""
    item, target, listed = ITEM_OF_HOLD.c, tables.targets.c, looked_after().subquery("listed")
    roles = nested(tables.targets, target.role_id).where(
        target.workspace_id == item.workspace_id, target.item_id == item.id
    )
    votes = eligibility.votes_on(ITEM_OF_HOLD, func.count()).scalar_subquery()
    shown = func.concat(item.id, array_of(roles.order_by(target.role_id)), votes, item.abandoned_at)
    of_items = func.coalesce(func.bit_xor(func.hashtextextended(shown, 0)), 0).label("digest")
    each = select_unscoped(listed.c.workspace_id, of_items).lateral("each")
    # The workspaces count too, so that whoever follows this learns to listen for a new one.
    digest = func.bit_xor(func.uuid_hash_extended(listed.c.workspace_id, each.c.digest))
    return select(func.coalesce(digest, 0)).select_from(listed.join(each, true()))


_REVISION = Statement(_select_revision())


async def revision(db: Queries, caller: Caller) -> int:
    """Changes whenever the caller's unattended items do."""
    return int(await db.value(_REVISION, caller=caller.id)) % 2**64


def _select_one() -> Select[*tuple[Any, ...]]:
    item, hold = item_and_hold(param("id"))
    wanted = nested(item.join(hold, true()), item.c.id).where(
        hold.c.released_at.is_(None), eligibility.unattended(item)
    )
    return reading.select_visible_among(ActorKind.PERSON, array_of(wanted), or_managed=True)


_ONE = Statement(_select_one())


async def find(db: Queries, caller: Caller, item_id: UUID) -> Item:
    """For a manager, who may read it whatever their roles for as long as it is unattended."""
    if caller.kind is ActorKind.PERSON and (row := await db.row(_ONE, caller=caller.id, id=item_id)):
        return reading.from_row(row)
    raise validation.unknown("item")
