"""Clearing many items at once, by dismissing or denying them. Nothing approves in bulk."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import DateTime, Select, any_, func, select, true

from holdhub.db import tables
from holdhub.db.admin import agents
from holdhub.db.core import locks, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import InvalidInput, TooLarge
from holdhub.db.core.requester import urgent
from holdhub.db.core.statements import CALLER, WORKSPACE, Statement, array_param, nested, param, per_row
from holdhub.db.holds import holds
from holdhub.db.items import eligibility, locking, settling
from holdhub.db.items.answer_input import Settlement
from holdhub.db.items.eligibility import Eligibility
from holdhub.db.items.reading import HOLDS_WITH_ITEMS, ITEM_OF_HOLD
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import Authority, ItemKind, Outcome
from holdhub.db.tables.hold_tables import OPEN_ITEM
from holdhub.db.workspaces import access
from holdhub.db.workspaces.steps import BATCH, batches

MAX_AT_ONCE = 1000


@urgent
async def dismiss(db: Database, caller: Caller, item_ids: Sequence[str], text: str | None) -> int:
    """All or nothing: one item that the caller may not dismiss refuses the whole list."""
    ids, dismissal = _ids(item_ids, "Dismiss"), Settlement(Outcome.DISMISSED, validation.prose(text, "text"))
    async with locking.lock_for_update(db, caller, ids, "dismiss an item") as (tx, found):
        return await _settle_all(tx, caller, found, dismissal)


@urgent
async def deny(db: Database, caller: Caller, item_ids: Sequence[str], text: str | None) -> int:
    """All or nothing too. A denial is an answer, so managing the workspace is not enough."""
    ids, denial = _ids(item_ids, "Deny"), Settlement(Outcome.DENIED, validation.prose(text, "text"))
    async with locking.lock(db, caller, ids) as (tx, found):
        for item in found:
            eligibility.require_answerer(caller, item.eligibility)
            if item.kind is ItemKind.QUESTION:
                raise InvalidInput(
                    "A question cannot be denied. Reply to it, or dismiss it.", itemId=str(item.id)
                )
        return await _settle_all(tx, caller, found, denial)


def _ids(item_ids: Sequence[str], verb: str) -> set[UUID]:
    if len(item_ids) > MAX_AT_ONCE:
        raise TooLarge(f"itemIds has {len(item_ids)} entries. {verb} at most {MAX_AT_ONCE} at a time.")
    return {validation.identifier(item_id, "item") for item_id in item_ids}


async def _settle_all(tx: Transaction, caller: Caller, items: list[Item], settlement: Settlement) -> int:
    count = 0
    for workspace_id in {item.workspace.id for item in items}:
        hold_ids = [item.hold.id for item in items if item.workspace.id == workspace_id]
        count += await settling.settle(tx, caller, workspace_id, hold_ids, settlement)
    return count


_hold = tables.holds.c
_NOW = Statement("SELECT clock_timestamp()")
_OPEN_ITEMS = Statement(
    select(_hold.id)
    .where(
        _hold.workspace_id == WORKSPACE,
        _hold.agent_id == param("agent"),
        OPEN_ITEM,
        _hold.taken_at <= param("until", DateTime(timezone=True)),
    )
    .limit(BATCH)
)


async def dismiss_all_from(db: Database, caller: Caller, agent_id: str, text: str | None) -> int:
    """A batch at a time. What the agent raises meanwhile stays, or a flood would keep this going for ever."""
    text = validation.prose(text, "text")
    async with db.transaction() as tx:
        agent = await agents.lock_and_authorize(tx, caller, agent_id, Authority.AGENTS_INHIBIT)
        until = await tx.value(_NOW)
    count, workspace_id = 0, agent.workspace_id
    while hold_ids := await db.column(_OPEN_ITEMS, workspace=workspace_id, agent=agent.id, until=until):
        async with db.transaction() as tx:
            await tx.lock(*locks.scope(workspace_id))
            await access.require(tx, caller, Authority.AGENTS_INHIBIT, workspace_id)
            await holds.lock(tx, hold_ids)
            count += await settling.dismiss(tx, caller, workspace_id, hold_ids, text)
    return count


def _select_abandoned() -> Select[*tuple[Any, ...]]:
    """The holds of the open, abandoned items that `$caller` can answer."""
    return nested(HOLDS_WITH_ITEMS, _hold.id).where(
        OPEN_ITEM,
        ITEM_OF_HOLD.c.abandoned_at.is_not(None),
        eligibility.of_person(ITEM_OF_HOLD, CALLER) == Eligibility.ELIGIBLE.value,
    )


_joined = access.workspaces_of(CALLER).distinct().subquery("joined")
_in_each = per_row(_select_abandoned().where(_hold.workspace_id == _joined.c.workspace_id)).lateral("found")
_ABANDONED_BY_WORKSPACE = Statement(
    select(_joined.c.workspace_id, func.array_agg(_in_each.c.id))
    .join_from(_joined, _in_each, true())
    .group_by(_joined.c.workspace_id)
)
_ABANDONED_AMONG = Statement(_select_abandoned().where(_hold.id == any_(array_param("ids"))))


async def dismiss_abandoned(db: Database, caller: Caller) -> int:
    """In all workspaces, a batch at a time. What is abandoned meanwhile stays."""
    caller.as_person("dismiss abandoned items")
    count = 0
    for workspace_id, found in await db.rows(_ABANDONED_BY_WORKSPACE, caller=caller.id):
        for hold_ids in batches(found):
            async with db.transaction() as tx:
                await tx.lock(*locks.scope(workspace_id))
                await holds.lock(tx, hold_ids)
                # The caller's roles and the items' targets may have changed before the locks were taken.
                still = await tx.column(_ABANDONED_AMONG, caller=caller.id, ids=hold_ids)
                count += await settling.dismiss(tx, caller, workspace_id, still, None)
    return count
