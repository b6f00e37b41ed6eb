"""Turns: pieces of an agent's work, stored until no hold covers them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID, uuid4

import orjson

from holdhub.db import caps, credentials, inputs, locks, places, raising, topics, verdicts
from holdhub.db.actors import Caller
from holdhub.db.caps import Caps
from holdhub.db.database import Database, Row, Transaction
from holdhub.db.drafts import Draft
from holdhub.db.errors import Conflict, InvalidInput, Refusal, TooLarge
from holdhub.db.places import Place

MAX_STATE_BYTES = 8 * 1024 * 1024
MAX_ITEMS = 100

COLUMNS = "id, session, state, item_ids, attempt"
# No worker has it, and no hold is known to block it.
READY = "finished_at IS NULL AND lease_ends_at IS NULL AND blocked_by IS NULL"
ENDED = "finished_at = clock_timestamp(), lease_ends_at = NULL, blocked_by = NULL"


@dataclass(frozen=True, slots=True)
class Turn:
    id: UUID
    session: str
    state: str
    item_ids: list[UUID]
    attempt: int


def from_row(row: Row) -> Turn:
    return Turn(row["id"], row["session"], row["state"].decode(), row["item_ids"], row["attempt"])


@dataclass(frozen=True, slots=True)
class Parking:
    """What an agent wants parked, checked before anything is locked."""

    session: str
    state: bytes
    drafts: list[Draft]
    serial_key: str | None
    queue: str
    lease: str | None
    idempotency_key: str | None

    def fingerprint(self) -> bytes:
        items = [draft.fingerprint().hex() for draft in self.drafts]
        lease = self.lease and credentials.digest(self.lease).hex()
        return hashlib.sha256(
            orjson.dumps([self.session, self.serial_key, self.queue, lease, items]) + self.state
        ).digest()


def parking(
    *,
    session: str,
    state: str,
    drafts: Sequence[Draft],
    serial_key: str | None,
    queue: str,
    lease: str | None,
    idempotency_key: str | None,
) -> Parking:
    session = inputs.line(session, "session")
    if len(stored := inputs.encoded(state, "state")) > MAX_STATE_BYTES:
        raise TooLarge(f"state is over {MAX_STATE_BYTES // 2**20} MB. Park a reference to it instead.")
    keys = [draft.idempotency_key for draft in drafts if draft.idempotency_key]
    if len(set(keys)) < len(keys):
        raise InvalidInput("Two of the items have the same idempotencyKey. Give each its own.")
    return Parking(
        session=session,
        state=stored,
        drafts=[replace(draft, session=session) for draft in drafts],
        serial_key=inputs.optional_line(serial_key, "serialKey"),
        queue=inputs.line(queue, "queue"),
        lease=lease,
        idempotency_key=inputs.exact_key(idempotency_key, "idempotencyKey"),
    )


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise TooLarge(f"items has {count} entries. Park at most {MAX_ITEMS} with one turn.")


async def park(db: Database, caller: Caller, limits: Caps, wanted: Parking) -> Turn:
    place = places.of(caller, "park turns", wanted.session)
    await raising.check_schemas(caller, wanted.drafts)
    async with db.transaction() as tx:
        await verdicts.admit(tx, place, locks.cap(place.workspace_id))
        if earlier := await _parked_before(tx, place, wanted):
            return earlier
        if wanted.lease is None:
            await caps.require_room_for_turn(tx, limits, caller.id)
            turn_id = uuid4()
        else:
            turn_id, session = await lock_leased(tx, caller, wanted.lease)
            if session != wanted.session:
                raise InvalidInput("A turn keeps its session. Give the claimed turn's, or park a new turn.")
        item_ids = await _raise(tx, limits, raising.Request(caller, place, wanted.drafts))
        await _store(tx, place, turn_id, wanted, item_ids)
        await note_blocker(tx, place)
        tx.announce(topics.turns(caller.id), within=place.workspace_id)
    return Turn(turn_id, wanted.session, wanted.state.decode(), item_ids, attempt=0)


async def lock_leased(tx: Transaction, caller: Caller, lease: str) -> tuple[UUID, str]:
    """Lock the turn that this lease is live for, and return its id and session."""
    row = await tx.row(
        """
        SELECT id, session FROM turns
        WHERE (agent_id, lease_hash) = ($agent, $hash) AND lease_ends_at > clock_timestamp() FOR NO KEY UPDATE
        """,
        agent=caller.id,
        hash=credentials.digest(lease),
    )
    if row is None:
        raise lease_lost()
    return row["id"], row["session"]


def lease_lost() -> Conflict:
    return Conflict("This lease has ended, and another worker may have the turn. Drop it and claim again.")


async def note_blocker(tx: Transaction, place: Place) -> bool:
    """Mark a session's turns with one of its holds, so that claims pass over them until it is released.

    This waits for no lock: what it skips, a later claim will note. Returns whether it marked any.
    """
    marked = await tx.rows(
        f"""
        WITH blocker AS MATERIALIZED (
            SELECT id FROM holds WHERE covers = $covers AND released_at IS NULL LIMIT 1 FOR SHARE SKIP LOCKED
        ), blocked AS MATERIALIZED (
            SELECT id FROM turns WHERE (agent_id, session) = ($agent, $session) AND {READY}
            AND EXISTS (SELECT FROM blocker) FOR NO KEY UPDATE SKIP LOCKED
        )
        UPDATE turns SET blocked_by = (SELECT id FROM blocker)
        WHERE workspace_id = $workspace AND id = ANY(ARRAY(SELECT id FROM blocked)) RETURNING id
        """,
        covers=place.covers[-1],
        workspace=place.workspace_id,
        agent=place.agent_id,
        session=place.session,
    )
    return bool(marked)


async def discard(tx: Transaction, condition: str, **parameters: object) -> int:
    """End the unfinished turns that meet a condition, with their leases, and count them."""
    ended = await tx.rows(
        f"""
        UPDATE turns SET {ENDED}, lease_hash = NULL, error = 'Discarded.'
        WHERE {condition} AND finished_at IS NULL RETURNING id
        """,
        **parameters,
    )
    return len(ended)


async def _raise(tx: Transaction, limits: Caps, request: raising.Request) -> list[UUID]:
    if not request.drafts:
        return []
    (outcome,) = await raising.raise_each(tx, limits, [request])
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome


async def _parked_before(tx: Transaction, place: Place, wanted: Parking) -> Turn | None:
    if wanted.idempotency_key is None:
        return None
    row = await tx.row(
        f"""
        SELECT fingerprint, {COLUMNS} FROM parkings
        JOIN turns ON (turns.workspace_id, turns.id) = (parkings.workspace_id, turn_id)
        WHERE (parkings.workspace_id, parkings.agent_id, idempotency_key) = ($workspace, $agent, $key)
        """,
        workspace=place.workspace_id,
        agent=place.agent_id,
        key=wanted.idempotency_key,
    )
    if row and row["fingerprint"] != wanted.fingerprint():
        raise Conflict("This idempotencyKey was used for a turn with other content. Use a new key.")
    return from_row(row) if row else None


async def _store(tx: Transaction, place: Place, turn_id: UUID, wanted: Parking, item_ids: list[UUID]) -> None:
    await tx.run(
        """
        WITH parking AS (
            INSERT INTO parkings SELECT $workspace, $agent, $key, $fingerprint, $id
            WHERE $key::text IS NOT NULL
        )
        INSERT INTO turns (workspace_id, id, agent_id, session, queue, serial_key, state, item_ids, attempt)
        VALUES ($workspace, $id, $agent, $session, $queue, coalesce($serial_key, $session), $state, $items, 0)
        ON CONFLICT (workspace_id, id) DO UPDATE SET
            queue = $queue, serial_key = coalesce($serial_key, turns.serial_key), state = $state,
            item_ids = $items, attempt = 0, parked_at = clock_timestamp(),
            lease_hash = NULL, lease_ends_at = NULL
        """,
        workspace=place.workspace_id,
        id=turn_id,
        agent=place.agent_id,
        session=wanted.session,
        queue=wanted.queue,
        serial_key=wanted.serial_key,
        state=wanted.state,
        items=item_ids,
        key=wanted.idempotency_key,
        fingerprint=wanted.fingerprint() if wanted.idempotency_key else None,
    )
