"""Holds: reasons why work may not go on. An item is open exactly while its hold is held."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from uuid import UUID, uuid4

from holdhub.db import topics
from holdhub.db.actors import HUB, Actor, actor_from, actor_json
from holdhub.db.database import Queries, Row, Transaction
from holdhub.db.journal import Audience
from holdhub.db.visibility import visible_to
from holdhub.db.workspaces import Workspace

# The stored reason of an item's hold. Only those who may see the item are told its title instead.
WAITING = "Waiting for an answer"

HELD = "hold.released_at IS NULL"
OPEN_ITEM = "hold.for_item AND hold.released_at IS NULL"
SETTLED_ITEM = "hold.for_item AND hold.released_at IS NOT NULL"
IMPOSED = "NOT hold.for_item AND hold.released_at IS NULL"

STRONGEST_FIRST = "hold.strength = 'STOPPED' DESC, hold.for_item, hold.taken_at, hold.id"


class Scope(StrEnum):
    PLATFORM = "PLATFORM"
    WORKSPACE = "WORKSPACE"
    AGENT = "AGENT"
    SESSION = "SESSION"


class Strength(StrEnum):
    SUSPENDED = "SUSPENDED"
    STOPPED = "STOPPED"


@dataclass(frozen=True, slots=True)
class Hold:
    """An item's hold, or else a pause or stop that a person imposed."""

    id: UUID
    scope: Scope
    workspace: Workspace | None
    agent: Actor | None
    session: str | None
    strength: Strength
    covers: str
    for_item: bool
    reason: str
    held_by: Actor
    taken_at: datetime
    expires_at: datetime | None
    released_at: datetime | None
    released_by: Actor | None
    release_text: str | None

    @property
    def target(self) -> str:
        """What it covers, in words."""
        if self.agent:
            return self.agent.name if self.session is None else f"{self.agent.name}'s session {self.session}"
        return f"the workspace {self.workspace.name}" if self.workspace else "the whole platform"

    @property
    def deed(self) -> str:
        """What its holder did, in words."""
        return f"{'stopped' if self.strength is Strength.STOPPED else 'paused'} {self.target}: {self.reason}"

    @property
    def story(self) -> str:
        return f"{self.held_by.name} {self.deed}"


async def select(db: Queries, caller: Actor | None, tail: str, **parameters: object) -> list[Hold]:
    """The holds that a WHERE clause on `hold` picks. An item's title shows only if the caller may see it."""
    seen = visible_to(caller) if caller else "false"
    rows = await db.rows(
        f"""
        SELECT hold.*, workspace.slug, workspace.name,
               (SELECT title FROM items AS item WHERE hold_id = hold.id AND {seen}),
               {actor_json("hold.agent_id")} AS agent, {actor_json("hold.held_by")} AS holder,
               {actor_json("hold.released_by")} AS releaser
        FROM holds AS hold JOIN workspaces AS workspace ON workspace.id = hold.workspace_id WHERE {tail}
        """,
        caller=caller and caller.id,
        **parameters,
    )
    return [_hold(row) for row in rows]


async def impose(
    tx: Transaction,
    by: Actor,
    workspace_id: UUID,
    agent_id: UUID | None,
    session: str | None,
    scope: Scope,
    strength: Strength,
    reason: str,
    seconds: int | None = None,
) -> UUID:
    """Write a pause or a stop. The caller has locked its scope exclusively."""
    hold_id = uuid4()
    await tx.run(
        """
        INSERT INTO holds (workspace_id, id, scope, strength, agent_id, session, for_item,
                           reason, held_by, expires_at)
        VALUES ($workspace, $id, $scope, $strength, $agent, $session, false,
                $reason, $by, clock_timestamp() + make_interval(secs => $seconds))
        """,
        workspace=workspace_id,
        id=hold_id,
        scope=scope,
        strength=strength,
        agent=agent_id,
        session=session,
        reason=reason,
        by=by.id,
        seconds=seconds,
    )
    if seconds:
        tx.announce(topics.deadline(seconds))
    return hold_id


async def lock(tx: Transaction, workspace_id: UUID, condition: str, **parameters: object) -> list[UUID]:
    """Lock the rows of a workspace's holds that meet a condition on `hold` and return their ids."""
    return await tx.column(
        f"""
        SELECT id FROM holds AS hold WHERE workspace_id = $workspace AND {condition}
        ORDER BY id FOR NO KEY UPDATE
        """,
        workspace=workspace_id,
        **parameters,
    )


async def release(
    tx: Transaction,
    by: Actor,
    workspace_id: UUID,
    ids: Collection[UUID],
    text: str | None,
    verb: str = "dismissed",
) -> int:
    """Release those of these holds that are still held, and count them. The caller has locked their rows.

    One that is overdue expires instead, whether or not a timer has noticed, and is not counted.
    """
    # A turn is noted as blocked only under a share lock on the hold, so no note can appear after this.
    rows = await tx.rows(
        """
        WITH unblocked AS (UPDATE turns SET blocked_by = NULL WHERE blocked_by = ANY($ids))
        UPDATE holds AS hold SET released_at = clock.now,
            released_by = CASE WHEN expires_at <= clock.now THEN $hub::uuid ELSE $by END,
            release_text = CASE WHEN expires_at <= clock.now THEN NULL ELSE $text END
        FROM (SELECT clock_timestamp() AS now) AS clock
        WHERE workspace_id = $workspace AND id = ANY($ids) AND released_at IS NULL
        RETURNING id, agent_id, session, released_by = $hub AS expired,
                  (SELECT id FROM items WHERE hold_id = hold.id) AS item_id,
                  (SELECT title FROM items WHERE hold_id = hold.id)
        """,
        workspace=workspace_id,
        ids=list(ids),
        by=by.id,
        hub=HUB.id,
        text=text,
    )
    for row in rows:
        if row["item_id"]:
            _tell_settled(tx, HUB if row["expired"] else by, workspace_id, row, verb)
    if imposed := [row["id"] for row in rows if not row["item_id"]]:
        for hold in await select(tx, None, "hold.id = ANY($ids)", ids=imposed):
            tell(tx, workspace_id, hold)
    return sum(not row["expired"] for row in rows)


async def expire_if_overdue(tx: Transaction, workspace_id: UUID, hold: Hold) -> bool:
    """For a change that does not itself release the hold, whose row the caller has locked."""
    if hold.expires_at and await tx.value("SELECT $deadline <= clock_timestamp()", deadline=hold.expires_at):
        await release(tx, HUB, workspace_id, [hold.id], None)
        return True
    return False


async def release_all_of(
    tx: Transaction, by: Actor, workspace_id: UUID, agent_id: UUID, text: str | None, *which: str
) -> int:
    """Release an agent's holds of these sorts: `OPEN_ITEM`, `IMPOSED` or both."""
    ids = await lock(tx, workspace_id, f"agent_id = $agent AND ({' OR '.join(which)})", agent=agent_id)
    return await release(tx, by, workspace_id, ids, text)


def tell(tx: Transaction, workspace_id: UUID, hold: Hold) -> None:
    """Record and announce that a pause or stop was taken or, if it has a releaser, released."""
    if hold.released_by:
        kind, by, body = "hold.released", hold.released_by, hold.release_text
        sort = "stop" if hold.strength is Strength.STOPPED else "pause"
        did = f"released the {sort} on {hold.target}{' at its deadline' * (by == HUB)}"
    else:
        kind, by, body, did = "hold.taken", hold.held_by, None, hold.deed
    if hold.agent:
        audience, topic = Audience.MEMBERS, topics.agent(hold.agent.id)
    elif hold.workspace:
        audience, topic = Audience.WORKSPACE, topics.workspace(workspace_id)
    else:
        audience, topic = Audience.EVERYONE, topics.EVERYTHING
    tx.record(kind, by, workspace_id, did, audience, subject=hold.agent.id if hold.agent else None, body=body)
    tx.announce(topic)


def _tell_settled(tx: Transaction, by: Actor, workspace_id: UUID, row: Row, verb: str) -> None:
    agent_id, item_id = row["agent_id"], row["item_id"]
    did = f"{'closed at its deadline' if row['expired'] else verb}: {row['title']}"
    tx.record("item.settled", by, workspace_id, did, Audience.ITEM, subject=agent_id, item=item_id)
    tx.announce(
        topics.queue(workspace_id),
        topics.item(item_id),
        topics.session(agent_id, row["session"]),
        topics.turns(agent_id),
    )


def _hold(row: Row) -> Hold:
    scope = Scope(row["scope"])
    return Hold(
        id=row["id"],
        scope=scope,
        workspace=None
        if scope is Scope.PLATFORM
        else Workspace(row["workspace_id"], row["slug"], row["name"]),
        agent=row["agent"] and actor_from(row["agent"]),
        session=row["session"],
        strength=Strength(row["strength"]),
        covers=row["covers"],
        for_item=row["for_item"],
        reason=row["title"] or row["reason"],
        held_by=actor_from(row["holder"]),
        taken_at=row["taken_at"],
        expires_at=row["expires_at"],
        released_at=row["released_at"],
        released_by=row["releaser"] and actor_from(row["releaser"]),
        release_text=row["release_text"],
    )
