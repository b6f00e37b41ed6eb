"""A manager's view of an agent's unfinished turns. It never includes their state."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from uuid import UUID

from sqlalchemy import DateTime, and_, func, select, tuple_

from holdhub.db import tables
from holdhub.db.admin import agents
from holdhub.db.core import paging, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.errors import Conflict
from holdhub.db.core.event_details.agents import TurnDiscarded
from holdhub.db.core.paging import Page
from holdhub.db.core.statements import CALLER, LIMIT, Statement, param
from holdhub.db.holds import holds
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.items import approvals, reading, settling
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import Authority
from holdhub.db.turns import marks, turns
from holdhub.db.workspaces import access


@dataclass(frozen=True, slots=True)
class ParkedTurn:
    id: UUID
    session: str
    queue: str
    serial_key: str
    attempt: int
    parked_at: datetime
    running: bool
    key_busy: bool
    scope: AgentScope


_turn = tables.turns.c
_UNFINISHED = and_(_turn.agent_id == param("agent"), _turn.finished_at.is_(None))
_BEFORE_ALL = datetime.fromtimestamp(0, UTC), UUID(int=0)
_PAGE = Statement(
    select(
        *_turn["id", "session", "queue", "serial_key", "attempt", "parked_at"],
        _turn.lease_ends_at.is_not(None).label("running"),
        turns.key_busy(tables.turns).label("key_busy"),
    )
    .where(
        _UNFINISHED,
        tuple_(_turn.parked_at, _turn.id) > tuple_(param("time", DateTime(timezone=True)), param("id")),
    )
    .order_by(_turn.parked_at, _turn.id)
    .limit(LIMIT)
)
_COUNT = Statement(select(func.count()).where(_UNFINISHED))


async def page(
    db: Database, caller: Caller, agent_id: str, first: int, after: str | None
) -> Page[ParkedTurn]:
    agent = await agents.find(db, caller, agent_id)
    await access.require_manager(db, caller, agent.workspace_id)
    time, turn_id = paging.position(after, "turns", paging.timestamp, UUID) if after else _BEFORE_ALL
    rows = await db.rows(_PAGE, agent=agent.id, time=time, id=turn_id, limit=paging.limit(first))
    return paging.page(
        [
            ParkedTurn(**dict(row), scope=AgentScope(agent.workspace_id, agent.id, row["session"]))
            for row in rows
        ],
        first,
        after,
        lambda turn: paging.cursor("turns", turn.parked_at, turn.id),
        partial(db.value, _COUNT, agent=agent.id),
        partial(page, db, caller, agent_id),
    )


_SCOPE_OF = Statement(
    select(_turn.workspace_id, _turn.agent_id, _turn.session).where(
        _turn.id == param("id"), access.belongs(CALLER, _turn.workspace_id)
    )
)
_ITEM_IDS = Statement("SELECT item_ids FROM turns WHERE id = $id")


async def discard(db: Database, caller: Caller, turn_id: str) -> None:
    """Its open items are dismissed and its unspent approvals revoked, in case a worker has it."""
    wanted, reason = validation.identifier(turn_id, "turn"), "Its turn was discarded."
    async with db.transaction() as tx:
        if (turn := await tx.row(_SCOPE_OF, id=wanted, caller=caller.id)) is None:
            raise validation.unknown("turn")
        workspace_id, agent_id, session = turn
        await access.lock_and_authorize(
            tx, caller, Authority.WORKSPACES_MANAGE, workspace_id, agent_id, session
        )
        item_ids = await tx.value(_ITEM_IDS, id=wanted) or []
        hold_ids = [item.hold.id for item in await reading.by_ids(tx, caller, item_ids, or_managed=True)]
        await holds.lock(tx, hold_ids)
        await settling.dismiss(tx, caller, workspace_id, hold_ids, reason)
        await approvals.revoke_unspent(tx, caller, workspace_id, item_ids, reason)
        await marks.lock_key_of(tx, wanted)
        if not await turns.discard(tx, [wanted]):
            raise Conflict("This turn has ended already. Nothing was changed.")
        await marks.clear_behind(tx, [wanted])
        tx.record(TurnDiscarded(wanted, session), caller, workspace_id, subject=agent_id)
        tx.announce(keys.turns(agent_id))
