"""A manager's view of an agent's unfinished turns. It never includes their state."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from holdhub.db import access, agents, claims, grants, holds, inputs, items, paging, topics, turns
from holdhub.db.access import Authority
from holdhub.db.actors import Caller
from holdhub.db.database import Database
from holdhub.db.errors import Conflict
from holdhub.db.paging import Page
from holdhub.db.places import Place


@dataclass(frozen=True, slots=True)
class ParkedTurn:
    id: UUID
    session: str
    queue: str
    serial_key: str
    attempt: int
    parked_at: datetime
    running: bool
    key_busy: bool
    place: Place


async def page(
    db: Database, caller: Caller, agent_id: str, first: int, after: str | None
) -> Page[ParkedTurn]:
    agent = await agents.find(db, caller, agent_id)
    await access.require(db, caller, Authority.WORKSPACES_MANAGE, agent.workspace_id)
    time, turn_id = paging.position(after, "turns", paging.moment, UUID) if after else (None, None)
    unfinished = "FROM turns AS turn WHERE agent_id = $agent AND finished_at IS NULL"
    rows = await db.rows(
        f"""
        SELECT id, session, queue, serial_key, attempt, parked_at, lease_ends_at IS NOT NULL AS running,
               {claims.key_busy("turn")} AS key_busy
        {unfinished} AND {"(parked_at, id) > ($time, $id)" if after else "true"}
        ORDER BY parked_at, id LIMIT $limit
        """,
        agent=agent.id,
        time=time,
        id=turn_id,
        limit=paging.limit(first),
    )
    return paging.page(
        [ParkedTurn(**dict(row), place=Place(agent.workspace_id, agent.id, row["session"])) for row in rows],
        first,
        lambda turn: paging.cursor("turns", turn.parked_at, turn.id),
        lambda: db.value(f"SELECT count(*) {unfinished}", agent=agent.id),
    )


async def discard(db: Database, caller: Caller, turn_id: str) -> None:
    """Its open items are dismissed and its unspent approvals revoked, in case a worker has it."""
    wanted = inputs.identifier(turn_id, "turn")
    async with db.transaction() as tx:
        turn = await tx.row(
            f"""
            SELECT workspace_id, agent_id, session FROM turns AS turn
            WHERE id = $id AND {access.belongs("$caller", "turn.workspace_id")}
            """,
            id=wanted,
            caller=caller.id,
        )
        if turn is None:
            raise inputs.unknown("turn")
        workspace_id, agent_id, session = turn
        await access.take_charge(tx, caller, Authority.WORKSPACES_MANAGE, workspace_id, agent_id, session)
        item_ids = await tx.value("SELECT item_ids FROM turns WHERE id = $id", id=wanted)
        why = "Its turn was discarded."
        await holds.release(tx, caller, workspace_id, await items.lock_holds(tx, item_ids), why)
        for item in await items.select(tx, caller, "item.id = ANY($ids)", ids=item_ids):
            await grants.take_back(tx, caller, item, why)
        if not await turns.discard(tx, "id = $id", id=wanted):
            raise Conflict("This turn has ended already. Nothing was changed.")
        tx.record(
            "turn.discarded",
            caller,
            workspace_id,
            f"discarded a turn in the session {session}",
            subject=agent_id,
        )
        tx.announce(topics.turns(agent_id))
