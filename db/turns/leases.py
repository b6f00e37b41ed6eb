"""Workers claim turns under a lease, and renew or finish them."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from uuid import UUID

import asyncpg

from holdhub.db import credentials, inputs, locks, places, topics, turns, verdicts
from holdhub.db.actors import HUB, Actor, Caller
from holdhub.db.database import Database, Row, Transaction
from holdhub.db.live import Live
from holdhub.db.locks import Lock
from holdhub.db.places import Place
from holdhub.db.turns import Turn

LONGEST_LEASE = 86_400
MAX_LAPSES = 5


@dataclass(frozen=True, slots=True)
class Claim:
    lease: str = field(repr=False)
    expires_at: datetime
    turn: Turn


async def claim(
    live: Live, caller: Caller, queue: str, lease_seconds: int, wait_seconds: int
) -> Claim | None:
    place = places.of(caller, "claim turns")
    inputs.seconds(lease_seconds, "leaseSeconds", LONGEST_LEASE)
    attempt = partial(_claim_now, live.db, caller, place, inputs.line(queue, "queue"), lease_seconds)
    return await live.until(caller, [*place.topics, topics.turns(caller.id)], attempt, bool, wait_seconds)


async def renew(db: Database, caller: Caller, lease: str, seconds: int) -> Claim:
    caller.as_agent("renew a claim")
    inputs.seconds(seconds, "leaseSeconds", LONGEST_LEASE)
    async with db.transaction() as tx:
        session = await tx.value(f"SELECT session FROM turns WHERE {_BY_LEASE}", **_naming(caller, lease))
        place = places.of(caller, "renew a claim", session)
        await verdicts.admit(tx, place)
        turn_id, _ = await turns.lock_leased(tx, caller, lease)
        return await _lease(tx, place, turn_id, lease, seconds, claims=0)


async def finish(db: Database, caller: Caller, lease: str, error: str | None) -> Turn:
    workspace_id = caller.as_agent("finish turns")
    if error is not None:
        error = inputs.prose(error, "error") or "No reason was given."
    async with db.transaction() as tx:
        row = await tx.row(
            f"""
            UPDATE turns SET {turns.ENDED}, error = $error
            WHERE {_BY_LEASE} AND lease_ends_at > clock_timestamp() RETURNING {turns.COLUMNS}, agent_id
            """,
            error=error,
            **_naming(caller, lease),
        )
        if row:
            tx.announce(topics.turns(caller.id), within=workspace_id)
            if error:
                _tell_failed(tx, caller, workspace_id, row, error)
        else:  # A finished turn remembers its lease, so that a worker who lost the response can ask again.
            row = await tx.row(
                f"""
                SELECT {turns.COLUMNS} FROM turns
                WHERE {_BY_LEASE} AND finished_at IS NOT NULL AND error IS NOT DISTINCT FROM $error
                """,
                error=error,
                **_naming(caller, lease),
            )
    if row is None:
        raise turns.lease_lost()
    return turns.from_row(row)


async def lapse_overdue(db: Database) -> None:
    """End the leases that have run out. Their turns go to the next worker, or fail for good."""
    async with db.transaction() as tx:
        for row in await tx.rows(
            """
            UPDATE turns SET lease_hash = NULL, lease_ends_at = NULL,
                finished_at = CASE WHEN attempt >= $most THEN clock_timestamp() END,
                error = CASE WHEN attempt >= $most THEN $error END
            WHERE lease_hash = ANY(ARRAY(
                SELECT lease_hash FROM turns WHERE lease_ends_at <= now() FOR UPDATE SKIP LOCKED
            ))
            RETURNING workspace_id, agent_id, session, error
            """,
            most=MAX_LAPSES,
            error=f"Its lease ran out {MAX_LAPSES} times in a row.",
        ):
            tx.announce(topics.turns(row["agent_id"]), within=row["workspace_id"])
            if row["error"]:
                _tell_failed(tx, HUB, row["workspace_id"], row, row["error"])


_BY_LEASE = "(agent_id, lease_hash) = ($agent, $hash)"


def _naming(caller: Caller, lease: str) -> dict[str, object]:
    return {"agent": caller.id, "hash": credentials.digest(lease)}


def key_busy(turn: str) -> str:
    """SQL for whether another turn with the same serial key is running."""
    return f"""EXISTS (
        SELECT FROM turns AS other
        WHERE (other.agent_id, other.serial_key) = ({turn}.agent_id, {turn}.serial_key)
          AND other.lease_ends_at IS NOT NULL AND other.id != {turn}.id OFFSET 0
    )"""


# A turn gives way to an older one with its key, which another worker may be claiming at this moment.
# OFFSET 0 keeps each check a look in an index, however the planner guesses the number of turns.
_OLDEST_READY = f"""
    SELECT id, session FROM turns AS turn
    WHERE (agent_id, queue) = ($agent, $queue) AND {turns.READY} AND session != ALL($passed)
      AND NOT {key_busy("turn")}
      AND NOT EXISTS (
          SELECT FROM turns WHERE (agent_id, serial_key, queue) = ($agent, turn.serial_key, $queue)
          AND {turns.READY} AND session != ALL($passed) AND parked_at < turn.parked_at OFFSET 0
      )
    ORDER BY parked_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
"""


async def _claim_now(db: Database, caller: Caller, wide: Place, queue: str, seconds: int) -> Claim | None:
    """Each candidate has a transaction of its own, so that one that is passed over is not kept locked."""
    passed: list[str] = []
    contested: list[Lock] = []
    while True:
        try:
            async with db.transaction() as tx:
                if (await verdicts.admit(tx, wide, *contested)).holds:
                    return None
                row = await tx.row(_OLDEST_READY, agent=caller.id, queue=queue, passed=passed)
                if row is None:
                    return None
                place = Place(wide.workspace_id, caller.id, row["session"])
                if not await locks.try_shared(tx, place.locks[-1]):
                    contested = place.locks[-1:]  # The next round waits for it, before any turn is locked.
                    continue
                if not await _is_held(tx, place):
                    return await _lease(tx, place, row["id"], credentials.new_secret(), seconds, claims=1)
                passed.append(row["session"])
                if await turns.note_blocker(tx, place):
                    tx.announce(topics.turns(caller.id))  # Another worker may have given way to it in vain.
        except asyncpg.UniqueViolationError:
            continue  # A turn with the same serial key was claimed first.


async def _is_held(tx: Transaction, place: Place) -> bool:
    sql = "SELECT FROM holds WHERE covers = $covers AND released_at IS NULL LIMIT 1"
    return bool(await tx.rows(sql, covers=place.covers[-1]))


async def _lease(
    tx: Transaction, place: Place, turn_id: UUID, lease: str, seconds: int, *, claims: int
) -> Claim:
    row = await tx.one(
        f"""
        UPDATE turns SET lease_hash = $hash, attempt = attempt + $claims,
                         lease_ends_at = clock_timestamp() + make_interval(secs => $seconds)
        WHERE (workspace_id, id) = ($workspace, $id) RETURNING {turns.COLUMNS}, lease_ends_at
        """,
        workspace=place.workspace_id,
        id=turn_id,
        hash=credentials.digest(lease),
        claims=claims,
        seconds=seconds,
    )
    tx.announce(topics.deadline(seconds))
    return Claim(lease, row["lease_ends_at"], turns.from_row(row))


def _tell_failed(tx: Transaction, by: Actor, workspace_id: UUID, turn: Row, error: str) -> None:
    did = f"gave up on a turn in the session {turn['session']}"
    tx.record("turn.failed", by, workspace_id, did, subject=turn["agent_id"], body=error)
