"""Workers claim turns under a lease, and renew or finish them."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

import asyncpg
from sqlalchemy import (
    Integer,
    Interval,
    LargeBinary,
    Text,
    func,
    select,
    update,
)

from holdhub.db import tables
from holdhub.db.core import validation
from holdhub.db.core.actors import HUB, Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.event_details.agents import TurnFailed
from holdhub.db.core.locks import Lock
from holdhub.db.core.statements import Statement, param
from holdhub.db.holds import scopes, verdicts
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.identity import credentials
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.waiting import PubSub
from holdhub.db.turns import idle_workers, marks, turns
from holdhub.db.turns.turns import Turn
from holdhub.db.workspaces.steps import BATCH

LONGEST_LEASE = 86_400
MAX_LAPSES = 5

_turn = tables.turns.c


@dataclass(frozen=True, slots=True)
class Claim:
    lease: str = field(repr=False)
    expires_at: datetime
    turn: Turn


async def claim(
    pubsub: PubSub, caller: Caller, queue: str, lease_seconds: int, wait_seconds: int
) -> Claim | None:
    scope = scopes.of(caller, "claim turns")
    validation.seconds(lease_seconds, "leaseSeconds", LONGEST_LEASE)
    queue = validation.line(queue, "queue")
    claim_now = partial(_claim_now, pubsub.db, scope, queue, lease_seconds)
    attempt = partial(idle_workers.claim_if_needed, pubsub.db, scope, queue, claim_now)
    return await pubsub.until(
        caller, [*scope.notification_keys, keys.turns(caller.id)], attempt, bool, wait_seconds
    )


_session_hold = marks.session_hold(tables.turns).scalar_subquery()
# A turn gives way to an older one with its serial key, which another worker may be claiming at this moment.
_OLDEST_READY = Statement(
    marks.oldest_ready(
        _turn.id, _turn.session, _session_hold.label("hold"), marks.ahead_in_key(tables.turns).label("ahead")
    )
    .limit(1)
    .with_for_update(key_share=True, skip_locked=True)
)
_SESSION_HOLD = Statement(select(_session_hold).select_from(tables.turns).where(_turn.id == param("id")))


async def _claim_now(db: Database, agent: AgentScope, queue: str, seconds: int) -> Claim | None:
    """Each candidate has a transaction of its own, so that one that is skipped is not kept locked."""
    contested: list[Lock] = []
    while True:
        try:
            async with db.transaction() as tx:
                if (await verdicts.admit(tx, agent, *contested)).holds:
                    return None
                row = await tx.row(_OLDEST_READY, agent=agent.agent_id, queue=queue)
                if row is None:
                    return None
                if not (row["hold"] or row["ahead"]):
                    scope = AgentScope(agent.workspace_id, agent.agent_id, row["session"])
                    if not await tx.try_lock_shared(scope.locks[-1]):
                        # The next round waits for it, before any turn is locked.
                        contested = scope.locks[-1:]
                    elif not await tx.value(_SESSION_HOLD, id=row["id"]):  # Read again, now under that lock.
                        return await _lease(tx, row["id"], credentials.new_secret(), seconds, claims=1)
                    continue
        except asyncpg.UniqueViolationError:
            continue  # A turn with the same serial key was claimed first.
        async with db.transaction() as tx:
            await marks.mark_front(tx, agent.agent_id, queue, row["id"], row["hold"])


_LEASE = Statement(
    update(tables.turns)
    .values(
        lease_hash=param("hash", LargeBinary),
        attempt=_turn.attempt + param("claims", Integer),
        lease_ends_at=func.clock_timestamp() + param("duration", Interval),
    )
    .where(_turn.id == param("id"))
    .returning(*turns.COLUMNS, _turn.lease_ends_at)
)


async def _lease(tx: Transaction, turn_id: UUID, lease: str, seconds: int, *, claims: int) -> Claim:
    row = await tx.one(
        _LEASE,
        id=turn_id,
        hash=credentials.digest(lease),
        claims=claims,
        duration=timedelta(seconds=seconds),
    )
    tx.announce(keys.deadline(seconds))
    return Claim(lease, row["lease_ends_at"], turns.from_row(row))


_SESSION_OF_LEASE = Statement(select(_turn.session).where(turns.HAS_LEASE))


async def renew(db: Database, caller: Caller, lease: str, seconds: int) -> Claim:
    caller.as_agent("renew a claim")
    validation.seconds(seconds, "leaseSeconds", LONGEST_LEASE)
    async with db.transaction() as tx:
        session = await tx.value(_SESSION_OF_LEASE, caller=caller.id, hash=credentials.digest(lease))
        scope = scopes.of(caller, "renew a claim", session)
        await verdicts.admit(tx, scope)
        turn_id, _ = await turns.lock_leased(tx, caller, lease)
        return await _lease(tx, turn_id, lease, seconds, claims=0)


_error = param("error", Text)
_FINISH = Statement(turns.FINISH.values(error=_error).where(turns.HAS_LIVE_LEASE).returning(*turns.COLUMNS))
# A finished turn keeps its lease's hash, so that a worker who lost the response can ask again.
_FINISHED_BEFORE = Statement(
    select(*turns.COLUMNS).where(
        turns.HAS_LEASE, _turn.finished_at.is_not(None), _turn.error.is_not_distinct_from(_error)
    )
)


async def finish(db: Database, caller: Caller, lease: str, error: str | None) -> Turn:
    workspace_id, lease_hash = caller.as_agent("finish turns"), credentials.digest(lease)
    if error is not None:
        error = validation.prose(error, "error") or "No reason was given."
    async with db.transaction() as tx:
        await marks.lock_key_of_lease(tx, caller, lease)
        if row := await tx.row(_FINISH, caller=caller.id, hash=lease_hash, error=error):
            await marks.clear_behind(tx, [row["id"]])
            tx.announce(keys.turns(caller.id), within=workspace_id)
            if error:
                tx.record(
                    TurnFailed(row["id"], row["session"]), caller, workspace_id, subject=caller.id, body=error
                )
        else:
            row = await tx.row(_FINISHED_BEFORE, caller=caller.id, hash=lease_hash, error=error)
    if row is None:
        raise turns.lease_lost()
    return turns.from_row(row)


_overdue = (
    select(_turn.lease_hash, _turn.agent_id, _turn.serial_key)
    .where(_turn.lease_ends_at <= func.now())
    .order_by(_turn.lease_ends_at)
    .limit(marks.FIRST_ROWS)
    .subquery("overdue")
)
_LOCK_KEYS_OF_OVERDUE = Statement(select(_overdue.c.lease_hash).where(marks.try_lock(_overdue)))
_END_OVERDUE = Statement("""
    UPDATE turns SET lease_hash = NULL, lease_ends_at = NULL,
        finished_at = CASE WHEN attempt >= $max_lapses THEN clock_timestamp() END,
        error = CASE WHEN attempt >= $max_lapses THEN $error END
    WHERE id = ANY(ARRAY(
        SELECT id FROM turns WHERE lease_hash = ANY($leases) AND lease_ends_at <= now()
        FOR NO KEY UPDATE SKIP LOCKED
    ))
    RETURNING workspace_id, agent_id, id, session, error
""")


async def end_overdue(db: Database) -> None:
    """End a batch of the leases that have run out. Their turns go to the next worker, or fail for good."""
    async with db.transaction() as tx:
        if not (overdue := await tx.column(_LOCK_KEYS_OF_OVERDUE, limit=BATCH)):
            return
        rows = await tx.rows(
            _END_OVERDUE,
            leases=overdue,
            max_lapses=MAX_LAPSES,
            error=f"Its lease ran out {MAX_LAPSES} times in a row.",
        )
        await marks.clear_behind(tx, [row["id"] for row in rows])
        for workspace_id, agent_id, turn_id, session, error in rows:
            tx.announce(keys.turns(agent_id), within=workspace_id)
            if error:
                tx.record(TurnFailed(turn_id, session), HUB, workspace_id, subject=agent_id, body=error)
