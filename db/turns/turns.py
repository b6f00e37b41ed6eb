"""Turns: pieces of an agent's work, stored until no hold covers them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    FromClause,
    LargeBinary,
    Update,
    and_,
    any_,
    case,
    func,
    literal_column,
    null,
    select,
    update,
)

from holdhub.db import tables
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Queries, Row, Transaction
from holdhub.db.core.errors import Conflict, Unavailable
from holdhub.db.core.large_text import INLINE_BYTES
from holdhub.db.core.statements import CALLER, Statement, array_param, nested, param
from holdhub.db.identity import credentials


@dataclass(frozen=True, slots=True)
class StoredState:
    """A long state that was left in the database, for `load_state`."""

    turn_id: UUID
    parked_at: datetime
    size: int  # In bytes.


@dataclass(frozen=True, slots=True)
class Turn:
    id: UUID
    session: str
    state: str | StoredState
    item_ids: list[UUID]
    attempt: int


_turn = tables.turns.c

# Postgres knows a value's length without reading it.
_size = func.octet_length(_turn.state)
_short_state = case((_size <= literal_column(str(INLINE_BYTES)), _turn.state))
COLUMNS = (
    *_turn["id", "session", "parked_at", "item_ids", "attempt"],
    _short_state.label("state"),
    _size.label("state_size"),
)
# The turn of the agent `$caller` that has, or last had, the lease whose hash is `$hash`. IS TRUE keeps
# Postgres from going through the agent's turns to find it.
HAS_LEASE = and_((_turn.agent_id == CALLER).is_(True), _turn.lease_hash == param("hash", LargeBinary))
HAS_LIVE_LEASE = and_(HAS_LEASE, (_turn.lease_ends_at > func.clock_timestamp()).is_(True))
FINISH: Update = update(tables.turns).values(
    finished_at=func.clock_timestamp(),
    lease_ends_at=null(),
    blocked_by=null(),
    behind_in_session=null(),
    behind_in_key=null(),
)


def from_row(row: Row) -> Turn:
    stored = StoredState(row["id"], row["parked_at"], row["state_size"])
    state = stored if row["state"] is None else row["state"].decode()
    return Turn(row["id"], row["session"], state, row["item_ids"], row["attempt"])


_STATE = Statement("SELECT state FROM turns WHERE id = $id AND agent_id = $caller AND parked_at = $parked_at")


async def load_state(db: Queries, caller: Caller, stored: StoredState) -> str:
    """Never the state of a later park, which would not go with the items that were read."""
    state: bytes | None = await db.value(
        _STATE, id=stored.turn_id, caller=caller.id, parked_at=stored.parked_at
    )
    if state is None:
        raise Unavailable("The turn was parked again while it was being read. Try again.")
    return state.decode()


def running_with_key_of(turn: FromClause) -> ColumnElement[UUID]:
    """The id of the running turn that has the same serial key, or null."""
    other = tables.turns.alias("running")
    return (
        nested(other, other.c.id)
        .where(
            other.c.agent_id == turn.c.agent_id,
            other.c.serial_key == turn.c.serial_key,
            other.c.lease_ends_at.is_not(None),
        )
        .scalar_subquery()
    )


def key_busy(turn: FromClause) -> ColumnElement[bool]:
    """Whether another turn with the same serial key is running."""
    return (running_with_key_of(turn) != turn.c.id).is_(True)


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


_DISCARD = Statement(
    FINISH.values(lease_hash=null(), error="Discarded.")
    .where(_turn.id == any_(array_param("ids")), _turn.finished_at.is_(None))
    .returning(_turn.id)
)


async def discard(tx: Transaction, turn_ids: Collection[UUID]) -> int:
    """End turns with their leases, and count those that were unfinished. This clears no mark behind them."""
    return len(await tx.rows(_DISCARD, ids=list(turn_ids)))
