"""Marks keep a turn that has to wait out of the index that claims read, so a claim reads what it returns.

A turn has at most one, the first of these that applies:

- `behind_in_session`: the turn before it with its session, serial key and queue. A hold on that session then
  needs to mark only the first of them.
- `blocked_by`: a hold on its session. Releasing the hold clears the mark.
- `behind_in_key`: the turn before it with its serial key and queue that has neither of those marks, or else
  the running turn with its key.

A turn is marked when it is parked, or by a claim that finds it in the way. A missing mark only costs work,
since each claim checks the holds and the key. A mark that outlived its reason would lose the turn. So marks
are set only under the lock of the serial key, and whoever ends a turn, parks it again or ends its lease takes
that lock and clears the marks behind it. The lock comes after holds' rows and before turns' rows, and nobody
waits for a second one.
"""

from collections.abc import Callable, Collection
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Integer,
    Select,
    Text,
    Update,
    case,
    cast,
    func,
    literal_column,
    null,
    select,
    true,
    tuple_,
    union_all,
    update,
)

from holdhub.db import tables
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Transaction
from holdhub.db.core.statements import LIMIT, Statement, any_of, array_param, nested, param, per_row
from holdhub.db.identity import credentials
from holdhub.db.pubsub import keys
from holdhub.db.tables import turn_tables
from holdhub.db.tables.enums import HoldScope
from holdhub.db.tables.hold_tables import HELD, scope_keys
from holdhub.db.turns import turns
from holdhub.db.workspaces.steps import BATCH

# The first half of a two-number key, which cannot collide with those of `core/locks.py`.
_SERIAL_KEYS = literal_column("20", Integer)

_turn, _hold = tables.turns.c, tables.holds.c
_ids = func.unnest(array_param("ids")).table_valued("id").render_derived("wanted")


def _lock_key(turn: FromClause) -> tuple[ColumnElement[Any], ColumnElement[Any]]:
    return _SERIAL_KEYS, func.hashtext(cast(turn.c.agent_id, Text).concat(turn.c.serial_key))


def try_lock(turn: FromClause) -> ColumnElement[bool]:
    """Takes the lock of the turn's serial key if it is free, and says whether it was."""
    return func.pg_try_advisory_xact_lock(*_lock_key(turn))


_lock = select(func.pg_advisory_xact_lock(*_lock_key(tables.turns)))
_LOCK_BY_ID = Statement(_lock.where(_turn.id == param("id")))
_LOCK_BY_LEASE = Statement(_lock.where(turns.HAS_LEASE))


async def lock_key_of(tx: Transaction, turn_id: UUID) -> None:
    await tx.run(_LOCK_BY_ID, id=turn_id)


async def lock_key_of_lease(tx: Transaction, caller: Caller, lease: str) -> None:
    await tx.run(_LOCK_BY_LEASE, caller=caller.id, hash=credentials.digest(lease))


def _previous(
    turn: FromClause,
    line: Callable[[FromClause], list[ColumnElement[Any]]],
    is_in_line: Callable[[FromClause], ColumnElement[bool]],
) -> ColumnElement[UUID]:
    older = tables.turns.alias("older")
    return (
        nested(older, older.c.id)
        .where(
            *(theirs == ours for theirs, ours in zip(line(older), line(turn), strict=True)),
            is_in_line(older),
            tuple_(older.c.parked_at, older.c.id) < tuple_(turn.c.parked_at, turn.c.id),
        )
        .order_by(older.c.parked_at.desc(), older.c.id.desc())
        .limit(1)
        .scalar_subquery()
    )


def ahead_in_key(turn: FromClause) -> ColumnElement[UUID]:
    """The id of a turn with the same serial key that this one has to wait for, or null."""
    previous = _previous(turn, turn_tables.key_line, turn_tables.turn_is_in_key_line)
    return func.coalesce(previous, turns.running_with_key_of(turn))


def session_hold(turn: FromClause) -> Select[UUID]:
    """The id of one of the holds on the turn's session."""
    covers = scope_keys(turn.c.workspace_id, turn.c.agent_id, turn.c.session)[HoldScope.SESSION]
    return nested(tables.holds, _hold.id).where(_hold.covers == covers, HELD).limit(1)


def oldest_ready(*columns: Any) -> Select[*tuple[Any, ...]]:
    """The unmarked turns of the agent `$agent` in `$queue`."""
    return (
        select(*columns)
        .where(
            _turn.agent_id == param("agent"), _turn.queue == param("queue", Text), turn_tables.turn_is_ready()
        )
        .order_by(_turn.parked_at, _turn.id)
    )


# A limit that Postgres cannot see makes it plan for the first rows, even if it expects only a few in all.
FIRST_ROWS = select(LIMIT.label("rows")).scalar_subquery()


def _mark() -> Update:
    each = tables.turns.alias("each_turn")
    turn = per_row(nested(each, each).where(each.c.id == _ids.c.id)).lateral("turn")
    in_session = _previous(turn, turn_tables.session_line, turn_tables.turn_is_in_session_line)
    # A hold is released under its row's lock, so a share lock means that its release will see this mark.
    hold = session_hold(turn).with_for_update(read=True, skip_locked=True).scalar_subquery()
    found = (
        select(
            turn.c.id, in_session.label("in_session"), hold.label("hold"), ahead_in_key(turn).label("in_key")
        )
        .select_from(_ids.join(turn, true()))
        .where(turn_tables.turn_is_ready(turn))
        .cte("found")
        .prefix_with("MATERIALIZED")
    )
    return (
        update(tables.turns)
        .where(
            _turn.id == any_of(select(_ids.c.id)),
            _turn.id == found.c.id,
            _turn.lease_ends_at.is_(None),  # A claim needs no lock of the key, and may have come first.
            func.coalesce(found.c.in_session, found.c.hold, found.c.in_key).is_not(None),
        )
        .values(
            behind_in_session=found.c.in_session,
            blocked_by=case((found.c.in_session.is_(None), found.c.hold)),
            behind_in_key=case((func.coalesce(found.c.in_session, found.c.hold).is_(None), found.c.in_key)),
        )
        .returning(_turn.id, _turn.behind_in_key)
    )


_MARK = Statement(_mark())


async def mark_parked(tx: Transaction, turn_id: UUID) -> bool:
    """Returns whether it has to wait. The caller has locked its key, and no turn is marked as behind it."""
    return bool(await tx.rows(_MARK, ids=[turn_id]))


def _behind(mark: str) -> Select[Any]:
    each = tables.turns.alias("follower")
    followers = per_row(nested(each, each.c.id).where(each.c[mark] == _ids.c.id)).lateral("followers")
    return select(followers.c.id).select_from(_ids.join(followers, true()))


_clear = update(tables.turns).values(behind_in_session=null(), behind_in_key=null())
_CLEAR_BEHIND = Statement(
    _clear.where(_turn.id == any_of(union_all(_behind("behind_in_session"), _behind("behind_in_key"))))
)
_CLEAR_BEHIND_IN_KEY = Statement(_clear.where(_turn.id == any_of(_behind("behind_in_key"))))


async def clear_behind(tx: Transaction, turn_ids: Collection[UUID]) -> None:
    """For turns that end, are parked again or lose their lease. The caller has locked their keys."""
    await tx.run(_CLEAR_BEHIND, ids=list(turn_ids))


_SHARE_HOLD = Statement("SELECT FROM holds WHERE id = $id FOR SHARE")
_front = oldest_ready(_turn.id, _turn.agent_id, _turn.serial_key).limit(FIRST_ROWS).subquery("front")
_LOCK_FRONT = Statement(select(_front.c.id).where(try_lock(_front)))


async def mark_front(
    tx: Transaction, agent_id: UUID, queue: str, turn_id: UUID, hold_id: UUID | None
) -> None:
    """Mark those of a queue's first turns that have to wait.

    This waits for the locks of the one turn that a claim found in its way, and skips others that are taken.
    """
    if hold_id:
        await tx.run(_SHARE_HOLD, id=hold_id)
    await lock_key_of(tx, turn_id)
    front = await tx.column(_LOCK_FRONT, agent=agent_id, queue=queue, limit=BATCH)
    marked = await tx.rows(_MARK, ids=front)
    if out_of_line := [row["id"] for row in marked if row["behind_in_key"] is None]:
        await tx.run(_CLEAR_BEHIND_IN_KEY, ids=out_of_line)
        tx.announce(keys.turns(agent_id))  # Those behind them may be ready now.
