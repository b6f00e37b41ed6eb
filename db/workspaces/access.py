"""Who may do what in a workspace."""

from collections.abc import Sequence
from enum import StrEnum
from uuid import UUID

from holdhub.db import locks
from holdhub.db.actors import PLATFORM, Caller
from holdhub.db.database import Queries, Transaction
from holdhub.db.errors import Forbidden


class Authority(StrEnum):
    APPROVALS_ANSWER = "APPROVALS_ANSWER"
    AGENTS_INHIBIT = "AGENTS_INHIBIT"
    WORKSPACES_INHIBIT = "WORKSPACES_INHIBIT"
    WORKSPACES_MANAGE = "WORKSPACES_MANAGE"


def has(authority: Authority, person: str, workspace: str) -> str:
    """SQL for whether the person has the authority there. Operators manage every workspace."""
    places = f"{workspace}, '{PLATFORM}'" if authority is Authority.WORKSPACES_MANAGE else workspace
    return f"""EXISTS (
        SELECT FROM memberships AS seat
        JOIN roles AS held ON (held.workspace_id, held.id) = (seat.workspace_id, seat.role_id)
        WHERE seat.person_id = {person} AND seat.workspace_id IN ({places})
          AND '{authority}' = ANY(held.authorities)
    )"""


def operates(person: str) -> str:
    return has(Authority.WORKSPACES_MANAGE, person, f"'{PLATFORM}'")


def belongs(actor: str, workspace: str) -> str:
    """SQL for whether the actor may know of the workspace: its members and agents, and operators."""
    return f"""(
        EXISTS (SELECT FROM memberships WHERE person_id = {actor} AND workspace_id = {workspace})
        OR EXISTS (SELECT FROM agents AS own WHERE own.id = {actor} AND own.workspace_id = {workspace})
        OR {operates(actor)}
    )"""


async def authorities(db: Queries, caller: Caller, workspace_ids: Sequence[UUID]) -> list[list[Authority]]:
    """The caller's authorities in each of these workspaces."""
    rows = await db.rows(
        f"""
        SELECT {", ".join(has(authority, "$caller", "place.id") for authority in Authority)}
        FROM unnest($workspaces::uuid[]) WITH ORDINALITY AS place (id, number) ORDER BY number
        """,
        caller=caller.id,
        workspaces=workspace_ids,
    )
    return [[authority for authority, held in zip(Authority, row, strict=True) if held] for row in rows]


async def allows(db: Queries, caller: Caller, authority: Authority, workspace_id: UUID) -> bool:
    sql = f"SELECT {has(authority, '$caller', '$workspace')}"
    return bool(await db.value(sql, caller=caller.id, workspace=workspace_id))


async def is_operator(db: Queries, caller: Caller) -> bool:
    return await allows(db, caller, Authority.WORKSPACES_MANAGE, PLATFORM)


async def any_operator(db: Queries) -> bool:
    sql = (
        f"SELECT FROM memberships AS member WHERE workspace_id = $platform AND {operates('member.person_id')}"
    )
    return bool(await db.rows(f"{sql} LIMIT 1", platform=PLATFORM))


async def require(db: Queries, caller: Caller, authority: Authority, workspace_id: UUID) -> None:
    if not await allows(db, caller, authority, workspace_id):
        place = "the platform workspace" if workspace_id == PLATFORM else "this workspace"
        raise Forbidden(f"This needs {authority} in {place}. Ask one of its managers.")


async def require_operator(db: Queries, caller: Caller) -> None:
    await require(db, caller, Authority.WORKSPACES_MANAGE, PLATFORM)


async def operate(tx: Transaction, caller: Caller) -> None:
    """Require an operator, who then stays one until the transaction ends. It holds nobody else up."""
    await locks.take(tx, *locks.scope(PLATFORM))
    await require_operator(tx, caller)


async def take_charge(
    tx: Transaction,
    caller: Caller,
    authority: Authority,
    workspace_id: UUID,
    agent_id: UUID | None = None,
    session: str | None = None,
) -> None:
    """Lock a scope exclusively for a caller who has the authority.

    The first check keeps a stranger from stalling the scope. The second is the one that counts: the
    caller may have lost the authority while waiting for the lock.
    """
    await require(tx, caller, authority, workspace_id)
    await locks.take(tx, *locks.scope(workspace_id, agent_id, session, exclusive=True))
    await require(tx, caller, authority, workspace_id)
