"""Parking a turn, together with the items that it waits for."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID, uuid4
from zlib import crc32

import orjson
from sqlalchemy import LargeBinary, Text, func, literal_column, null, select
from sqlalchemy.dialects.postgresql import insert

from holdhub.db import tables
from holdhub.db.core import exact_json, heavy_work, keyed_content, locks, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Row, Transaction
from holdhub.db.core.errors import Conflict, InvalidInput, Refusal, TooLarge
from holdhub.db.core.keyed_content import Content
from holdhub.db.core.locks import Lock
from holdhub.db.core.statements import WORKSPACE, Statement, array_param, param
from holdhub.db.holds import scopes, verdicts
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.identity import credentials
from holdhub.db.items import caps, key_conflicts, raising
from holdhub.db.items.caps import Caps
from holdhub.db.items.drafts import Draft
from holdhub.db.policy import judging
from holdhub.db.policy.rules import Policy
from holdhub.db.pubsub import keys
from holdhub.db.turns import marks, turns
from holdhub.db.turns.turns import Turn

MAX_STATE_BYTES = 8 * 1024 * 1024
MAX_ITEMS = 100
# Of all its items, which one transaction writes. A request can be far smaller, if they share a variable.
MAX_ARGUMENTS_CHARACTERS = MAX_ITEMS * exact_json.MAX_BYTES
# Hashing or writing a state of more characters than this takes long enough to keep others waiting.
_LARGE_STATE = 64 * 1024


@dataclass(frozen=True, slots=True)
class Parking:
    """What an agent wants parked, checked before anything is locked."""

    session: str
    state: str
    drafts: list[Draft]
    serial_key: str | None
    queue: str
    lease: str | None
    idempotency_key: str | None

    def content(self) -> Content:
        items = [draft.content() for draft in self.drafts]
        lease = self.lease and credentials.digest(self.lease).hex()
        head = [self.session, self.serial_key, self.queue, lease, [each.fingerprint.hex() for each in items]]
        digest, state = hashlib.sha256(orjson.dumps(head)), 0
        for start in range(0, len(self.state), _LARGE_STATE):
            digest.update(part := self.state[start : start + _LARGE_STATE].encode())
            state = crc32(part, state)
        names = "session", "serialKey", "queue", "lease", "items"
        checksums = {name: crc32(orjson.dumps(value)) for name, value in zip(names, head, strict=True)}
        return Content.of(digest.digest(), checksums | {"state": state})

    @property
    def size(self) -> int:
        return len(self.state) + sum(draft.size for draft in self.drafts)

    @property
    def is_large(self) -> bool:
        return len(self.state) > _LARGE_STATE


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
    if len(state if state.isascii() else validation.encoded(state, "state")) > MAX_STATE_BYTES:
        raise TooLarge(f"state is over {MAX_STATE_BYTES // 2**20} MB. Park a reference to it instead.")
    item_keys = [draft.idempotency_key for draft in drafts if draft.idempotency_key]
    if len(set(item_keys)) < len(item_keys):
        raise InvalidInput("Two of the items have the same idempotencyKey. Give each its own.")
    return Parking(
        session=session,
        state=state,
        drafts=[replace(draft, session=session) for draft in drafts],
        serial_key=validation.optional_line(serial_key, "serialKey"),
        queue=validation.line(queue, "queue"),
        lease=lease,
        idempotency_key=validation.exact_key(idempotency_key, "idempotencyKey"),
    )


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise TooLarge(f"items has {count} entries. Park at most {MAX_ITEMS} with one turn.")


def check_arguments(drafts: Sequence[Draft]) -> None:
    if sum(len(draft.arguments or "") for draft in drafts) > MAX_ARGUMENTS_CHARACTERS:
        raise TooLarge(
            f"The items' arguments are over {MAX_ARGUMENTS_CHARACTERS // 2**20} MB together. Park fewer."
        )


async def park(db: Database, caller: Caller, limits: Caps, wanted: Parking) -> Turn:
    scope = scopes.of(caller, "park turns", wanted.session)
    await raising.check_schemas(caller, wanted.drafts)
    content = await heavy_work.run_if_large(wanted.size, wanted.content) if wanted.idempotency_key else None

    async def by_policy(policy: Policy | None) -> Turn:
        return await _park(
            db, limits, wanted, content, await raising.judged(caller, scope, policy, wanted.drafts)
        )

    try:
        return await judging.by_policy_in_force(db, scope.workspace_id, by_policy)
    except key_conflicts.KeyReused as reused:
        raise await key_conflicts.explained(db, caller, reused) from None


async def _park(
    db: Database, limits: Caps, wanted: Parking, content: Content | None, request: raising.Request
) -> Turn:
    caller, scope = request.caller, request.scope
    async with db.transaction() as tx:
        await verdicts.admit(tx, scope, *_idempotency_locks(scope, wanted))
        if earlier := await _parked_before(tx, scope, wanted, content):
            return earlier
        turn_id = uuid4() if wanted.lease is None else await _take_back(tx, caller, wanted.lease, scope)
        columns = {
            "workspace": scope.workspace_id,
            "id": turn_id,
            "agent": caller.id,
            "session": wanted.session,
            "queue": wanted.queue,
            "serial_key": wanted.serial_key,
        }
        if wanted.is_large:
            await tx.run(_STORE_STATE, **columns, state=wanted.state.encode())
        # Every raise in the workspace waits for this lock. Its holder waits for no turn, so it can come last.
        await tx.lock(locks.cap(scope.workspace_id))
        if wanted.lease is None:
            await caps.require_room_for_turn(tx, limits, caller.id)
        item_ids = await _raise(tx, limits, request)
        key_is_locked = await tx.value(
            _STORE,
            **columns,
            state=None if wanted.is_large else wanted.state.encode(),
            items=item_ids,
            key=wanted.idempotency_key,
            fingerprint=content and content.fingerprint,
            checksums=content and content.checksums,
        )
        # A commit frees its locks one by one, so the last park may still hold the key. Then a claim marks.
        waits = key_is_locked and await marks.mark_parked(tx, turn_id)
        if wanted.lease is not None or not waits:
            tx.announce(keys.turns(caller.id), within=scope.workspace_id)
    return Turn(turn_id, wanted.session, wanted.state, item_ids, attempt=0)


def _idempotency_locks(scope: AgentScope, wanted: Parking) -> list[Lock]:
    """A retry waits here for the call that it repeats."""
    if wanted.idempotency_key is None:
        return []
    digest = hashlib.blake2b(
        wanted.idempotency_key.encode(), key=scope.agent_id.bytes, digest_size=8
    ).digest()
    return [Lock(int.from_bytes(digest, signed=True), exclusive=True)]


async def _take_back(tx: Transaction, caller: Caller, lease: str, scope: AgentScope) -> UUID:
    """Lock the claimed turn that is being parked again, and let those behind it go first."""
    await marks.lock_key_of_lease(tx, caller, lease)
    turn_id, session = await turns.lock_leased(tx, caller, lease)
    if session != scope.session:
        raise InvalidInput("A turn keeps its session. Give the claimed turn's, or park a new turn.")
    await marks.clear_behind(tx, [turn_id])
    return turn_id


async def _raise(tx: Transaction, limits: Caps, request: raising.Request) -> list[UUID]:
    if not request.drafts:
        return []
    (outcome,) = await raising.raise_each(tx, limits, [request])
    if isinstance(outcome, Refusal):
        raise outcome
    return [raised.id for raised in outcome]


_parking = tables.parkings.c
_BY_KEY = Statement(
    select(*_parking["fingerprint", "field_checksums"], *turns.COLUMNS)
    .join_from(tables.parkings, tables.turns)
    .where(
        _parking.workspace_id == WORKSPACE,
        _parking.agent_id == param("agent"),
        _parking.idempotency_key == param("key", Text),
    )
)


async def _parked_before(
    tx: Transaction, scope: AgentScope, wanted: Parking, content: Content | None
) -> Turn | None:
    if content is None:
        return None
    row = await tx.row(
        _BY_KEY, workspace=scope.workspace_id, agent=scope.agent_id, key=wanted.idempotency_key
    )
    if row and row["fingerprint"] != content.fingerprint:
        raise _key_conflict(wanted, content, row)
    return turns.from_row(row) if row else None


def _key_conflict(wanted: Parking, content: Content, earlier: Row) -> Conflict:
    if checksums := earlier["field_checksums"]:
        return keyed_content.conflict("a turn", content.differing_from(checksums), turnId=str(earlier["id"]))
    # From before format 0014. The turn may have been parked again since, which keeps only its session.
    if earlier["session"] != wanted.session:
        return keyed_content.conflict("a turn", ["session"], turnId=str(earlier["id"]))
    one_of = [name for name in content.names if name != "session"]
    return keyed_content.conflict("a turn", [], one_of=one_of, turnId=str(earlier["id"]))


# A large state is written ahead of the rest. Until then a new turn is finished, so no cap counts it.
_STORE_STATE = Statement("""
    INSERT INTO turns (
        workspace_id, id, agent_id, session, queue, serial_key, state, item_ids, attempt, finished_at
    ) VALUES (
        $workspace, $id, $agent, $session, $queue, coalesce($serial_key, $session), $state, '{}', 0, now()
    )
    ON CONFLICT (workspace_id, id) DO UPDATE SET state = $state
""")
# A turn that is parked again keeps its row, and loses its lease.
_state, _serial_key = param("state", LargeBinary), param("serial_key", Text)
_given = {"queue": param("queue", Text), "item_ids": array_param("items"), "attempt": literal_column("0")}
_key = param("key", Text)
_keyed = insert(tables.parkings).from_select(
    ["workspace_id", "agent_id", "idempotency_key", "fingerprint", "field_checksums", "turn_id"],
    select(
        WORKSPACE,
        param("agent"),
        _key,
        param("fingerprint", LargeBinary),
        param("checksums", Text),
        param("id"),
    ).where(_key.is_not(None)),
)
_STORE = Statement(
    insert(tables.turns)
    .values(
        workspace_id=WORKSPACE,
        id=param("id"),
        agent_id=param("agent"),
        session=param("session", Text),
        serial_key=func.coalesce(_serial_key, param("session", Text)),
        state=func.coalesce(_state, literal_column("''")),
        **_given,
    )
    .on_conflict_do_update(
        index_elements=["workspace_id", "id"],
        set_=_given
        | {
            "serial_key": func.coalesce(_serial_key, tables.turns.c.serial_key),
            "state": func.coalesce(_state, tables.turns.c.state),
            "parked_at": func.clock_timestamp(),
        }
        | dict.fromkeys(["lease_hash", "lease_ends_at", "finished_at"], null()),
    )
    .add_cte(_keyed.cte("parking"))
    .returning(marks.try_lock(tables.turns))
)
