"""Turns: pieces of an agent's work, stored until no hold covers them."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    FromClause,
    LargeBinary,
    Text,
    Update,
    and_,
    exists,
    func,
    null,
    select,
    update,
)

from holdhub.db import tables
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Row, Transaction
from holdhub.db.core.errors import Conflict
from holdhub.db.core.statements import CALLER, WORKSPACE, Statement, any_of, param, row_exists
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.identity import credentials
from holdhub.db.tables.enums import HoldScope
from holdhub.db.tables.hold_tables import HELD, scope_keys
from holdhub.db.tables.turn_tables import turn_is_ready


@dataclass(frozen=True, slots=True)
class Turn:
    id: UUID
    session: str
    state: str
    item_ids: list[UUID]
    attempt: int


_turn, _hold = tables.turns.c, tables.holds.c
_agent, _session = param("agent"), param("session", Text)

COLUMNS = _turn.id, _turn.session, _turn.state, _turn.item_ids, _turn.attempt
# The turn of the agent `$caller` that has, or last had, the lease whose hash is `$hash`.
HAS_LEASE = and_(_turn.agent_id == CALLER, _turn.lease_hash == param("hash", LargeBinary))
HAS_LIVE_LEASE = and_(HAS_LEASE, _turn.lease_ends_at > func.clock_timestamp())
FINISH: Update = update(tables.turns).values(
    finished_at=func.clock_timestamp(), lease_ends_at=null(), blocked_by=null()
)


def from_row(row: Row) -> Turn:
    return Turn(row["id"], row["session"], row["state"].decode(), row["item_ids"], row["attempt"])


def key_busy(turn: FromClause) -> ColumnElement[bool]:
    """Whether another turn with the same serial key is running."""
    other = tables.turns.alias("running")
    return row_exists(
        other,
        other.c.agent_id == turn.c.agent_id,
        other.c.serial_key == turn.c.serial_key,
        other.c.lease_ends_at.is_not(None),
        other.c.id != turn.c.id,
    )


_LOCK_LEASED = Statement(
    select(_turn.id, _turn.session).where(HAS_LIVE_LEASE).with_for_update(key_share=True)
)


async def lock_leased(tx: Transaction, caller: Caller, lease: str) -> tuple[UUID, str]:
    """Lock the turn that this lease is live for, and return its id and session."""
    row = await tx.row(_LOCK_LEASED, caller=caller.id, hash=credentials.digest(lease))
    if row is None:
        raise lease_lost()
    return row["id"], row["session"]


def lease_lost() -> Conflict:
    return Conflict("This lease has ended, and another worker may have the turn. Drop it and claim again.")


_session_hold = (
    select(_hold.id)
    .where(_hold.covers == scope_keys(WORKSPACE, _agent, _session)[HoldScope.SESSION], HELD)
    .limit(1)
)
_SESSION_HOLD = Statement(_session_hold)


async def session_is_held(tx: Transaction, scope: AgentScope) -> bool:
    return bool(await tx.rows(_SESSION_HOLD, agent=scope.agent_id, session=scope.session))


_blocker = (
    _session_hold.with_for_update(read=True, skip_locked=True).cte("blocker").prefix_with("MATERIALIZED")
)
_blocked = (
    select(_turn.id)
    .where(
        _turn.agent_id == _agent, _turn.session == _session, turn_is_ready(), exists().select_from(_blocker)
    )
    .with_for_update(key_share=True, skip_locked=True)
    .cte("blocked")
    .prefix_with("MATERIALIZED")
)
_MARK_BLOCKED = Statement(
    update(tables.turns)
    .values(blocked_by=select(_blocker.c.id).scalar_subquery())
    .where(_turn.workspace_id == WORKSPACE, _turn.id == any_of(select(_blocked.c.id)))
    .returning(_turn.id)
)


async def mark_blocked(tx: Transaction, scope: AgentScope) -> bool:
    """Mark a session's turns with one of its holds, so that claims skip them until it is released.

    This waits for no lock: a later claim marks whatever it skips. Returns whether it marked any.
    """
    return bool(
        await tx.rows(
            _MARK_BLOCKED, workspace=scope.workspace_id, agent=scope.agent_id, session=scope.session
        )
    )


_discard = (
    FINISH.values(lease_hash=null(), error="Discarded.")
    .where(_turn.finished_at.is_(None))
    .returning(_turn.id)
)
_DISCARD_ONE = Statement(_discard.where(_turn.id == param("id")))
_DISCARD_ALL = Statement(_discard.where(_turn.agent_id == _agent))


async def discard(tx: Transaction, turn_id: UUID) -> bool:
    """End a turn with its lease. Returns whether it was unfinished."""
    return bool(await tx.rows(_DISCARD_ONE, id=turn_id))


async def discard_all_of(tx: Transaction, agent_id: UUID) -> int:
    return len(await tx.rows(_DISCARD_ALL, agent=agent_id))
