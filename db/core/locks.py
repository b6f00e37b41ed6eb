"""Advisory locks, held until the transaction ends.

The order is the same everywhere, so nothing deadlocks: scopes from the widest down, then the cap, then
holds by id, turns, and last the feed. Work takes its scopes shared; whatever forbids work takes one
exclusively.

A statement that waited for a lock still sees the rows from before the wait, so lock in one statement and
read in the next.
"""

from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple
from uuid import UUID

from holdhub.db.actors import PLATFORM
from holdhub.db.database import Transaction


class Lock(NamedTuple):
    key: int
    exclusive: bool


def _key(*parts: object) -> int:
    return int.from_bytes(blake2b(repr([*map(str, parts)]).encode(), digest_size=8).digest(), signed=True)


MIGRATION = _key("migration")


def _key_of(workspace_id: UUID) -> int:
    """The id's last eight bytes, which `shared_workspaces` can work out in SQL too."""
    return int.from_bytes(workspace_id.bytes[8:], signed=True)


def scope(
    workspace_id: UUID, agent_id: UUID | None = None, session: str | None = None, *, exclusive: bool = False
) -> list[Lock]:
    """Locks on a scope and on all that enclose it. The workspace `platform` encloses the others."""
    keys = [_key_of(PLATFORM)]
    if workspace_id != PLATFORM:
        keys.append(_key_of(workspace_id))
    if agent_id is not None:
        keys.append(_key(agent_id))
    if session is not None:
        keys.append(_key(agent_id, session))
    return [Lock(key, exclusive and key == keys[-1]) for key in keys]


def merged(scopes: Iterable[list[Lock]]) -> list[Lock]:
    """The locks of several scopes in one workspace, level by level, in the order that every process uses."""
    return [lock for _, lock in sorted({ranked for chain in scopes for ranked in enumerate(chain)})]


def shared_workspaces(ids: str) -> str:
    """An SQL condition that is true once the platform, and the workspaces that a query gives, are locked."""
    key = "('x' || right(replace(id::text, '-', ''), 16))::bit(64)::bigint"
    return f"""(
        SELECT count(pg_advisory_xact_lock_shared({key}))
        FROM (SELECT '{PLATFORM}'::uuid AS id UNION {ids} ORDER BY id) AS scopes
    ) > 0"""


def cap(workspace_id: UUID) -> Lock:
    return Lock(_key("cap", workspace_id), exclusive=True)


async def take(tx: Transaction, *wanted: Lock) -> None:
    calls = (f"pg_advisory_xact_lock{'' if lock.exclusive else '_shared'}({lock.key:d})" for lock in wanted)
    await tx.script(f"SELECT {', '.join(calls)}")


async def try_shared(tx: Transaction, wanted: Lock) -> bool:
    """Take a lock only if it is free. Since this never waits, it may come out of order."""
    return bool(await tx.value("SELECT pg_try_advisory_xact_lock_shared($key)", key=wanted.key))
