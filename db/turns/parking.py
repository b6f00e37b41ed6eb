"""Parking a turn, together with the items that it waits for."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID, uuid4

import orjson
from sqlalchemy import Text, select

from holdhub.db import tables
from holdhub.db.core import locks, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import Conflict, InvalidInput, Refusal, TooLarge
from holdhub.db.core.statements import WORKSPACE, Statement, param
from holdhub.db.holds import scopes, verdicts
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.identity import credentials
from holdhub.db.items import caps, raising
from holdhub.db.items.caps import Caps
from holdhub.db.items.drafts import Draft
from holdhub.db.pubsub import keys
from holdhub.db.turns import turns
from holdhub.db.turns.turns import Turn

MAX_STATE_BYTES = 8 * 1024 * 1024
MAX_ITEMS = 100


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


def validated(
    *,
    session: str,
    state: str,
    drafts: Sequence[Draft],
    serial_key: str | None,
    queue: str,
    lease: str | None,
    idempotency_key: str | None,
) -> Parking:
    session = validation.line(session, "session")
    if len(stored := validation.encoded(state, "state")) > MAX_STATE_BYTES:
        raise TooLarge(f"state is over {MAX_STATE_BYTES // 2**20} MB. Park a reference to it instead.")
    item_keys = [draft.idempotency_key for draft in drafts if draft.idempotency_key]
    if len(set(item_keys)) < len(item_keys):
        raise InvalidInput("Two of the items have the same idempotencyKey. Give each its own.")
    return Parking(
        session=session,
        state=stored,
        drafts=[replace(draft, session=session) for draft in drafts],
        serial_key=validation.optional_line(serial_key, "serialKey"),
        queue=validation.line(queue, "queue"),
        lease=lease,
        idempotency_key=validation.exact_key(idempotency_key, "idempotencyKey"),
    )


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise TooLarge(f"items has {count} entries. Park at most {MAX_ITEMS} with one turn.")


async def park(db: Database, caller: Caller, limits: Caps, wanted: Parking) -> Turn:
    scope = scopes.of(caller, "park turns", wanted.session)
    await raising.check_schemas(caller, wanted.drafts)
    async with db.transaction() as tx:
        await verdicts.admit(tx, scope, locks.cap(scope.workspace_id))
        if earlier := await _parked_before(tx, scope, wanted):
            return earlier
        if wanted.lease is None:
            await caps.require_room_for_turn(tx, limits, caller.id)
            turn_id = uuid4()
        else:
            turn_id, session = await turns.lock_leased(tx, caller, wanted.lease)
            if session != wanted.session:
                raise InvalidInput("A turn keeps its session. Give the claimed turn's, or park a new turn.")
        item_ids = await _raise(tx, limits, raising.Request(caller, scope, wanted.drafts))
        await _store(tx, scope, turn_id, wanted, item_ids)
        await turns.mark_blocked(tx, scope)
        tx.announce(keys.turns(caller.id), within=scope.workspace_id)
    return Turn(turn_id, wanted.session, wanted.state.decode(), item_ids, attempt=0)


async def _raise(tx: Transaction, limits: Caps, request: raising.Request) -> list[UUID]:
    if not request.drafts:
        return []
    (outcome,) = await raising.raise_each(tx, limits, [request])
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome


_parking = tables.parkings.c
_BY_KEY = Statement(
    select(_parking.fingerprint, *turns.COLUMNS)
    .join_from(tables.parkings, tables.turns)
    .where(
        _parking.workspace_id == WORKSPACE,
        _parking.agent_id == param("agent"),
        _parking.idempotency_key == param("key", Text),
    )
)


async def _parked_before(tx: Transaction, scope: AgentScope, wanted: Parking) -> Turn | None:
    if wanted.idempotency_key is None:
        return None
    row = await tx.row(
        _BY_KEY, workspace=scope.workspace_id, agent=scope.agent_id, key=wanted.idempotency_key
    )
    if row and row["fingerprint"] != wanted.fingerprint():
        raise Conflict("This idempotencyKey was used for a turn with other content. Use a new key.")
    return turns.from_row(row) if row else None


# A turn that is parked again keeps its row, and loses its lease.
_STORE = Statement("""
    WITH parking AS (
        INSERT INTO parkings (workspace_id, agent_id, idempotency_key, fingerprint, turn_id)
        SELECT $workspace, $agent, $key, $fingerprint, $id WHERE $key::text IS NOT NULL
    )
    INSERT INTO turns (workspace_id, id, agent_id, session, queue, serial_key, state, item_ids, attempt)
    VALUES ($workspace, $id, $agent, $session, $queue, coalesce($serial_key, $session), $state, $items, 0)
    ON CONFLICT (workspace_id, id) DO UPDATE SET
        queue = $queue, serial_key = coalesce($serial_key, turns.serial_key), state = $state,
        item_ids = $items, attempt = 0, parked_at = clock_timestamp(), lease_hash = NULL, lease_ends_at = NULL
""")


async def _store(
    tx: Transaction, scope: AgentScope, turn_id: UUID, wanted: Parking, item_ids: list[UUID]
) -> None:
    await tx.run(
        _STORE,
        workspace=scope.workspace_id,
        id=turn_id,
        agent=scope.agent_id,
        session=wanted.session,
        queue=wanted.queue,
        serial_key=wanted.serial_key,
        state=wanted.state,
        items=item_ids,
        key=wanted.idempotency_key,
        fingerprint=wanted.fingerprint() if wanted.idempotency_key else None,
    )
