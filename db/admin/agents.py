"""Agents: programs with a token, each in one workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID, uuid4

from holdhub.db import access, credentials, holds, inputs, paging, turns, workspaces
from holdhub.db.access import Authority
from holdhub.db.actors import Actor, ActorKind, Caller, actor_from, actor_json
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.errors import Conflict
from holdhub.db.holds import Scope, Strength
from holdhub.db.items import HELD_ITEMS
from holdhub.db.paging import Page
from holdhub.db.visibility import visible_to


@dataclass(frozen=True, slots=True)
class Agent(Actor):
    workspace_id: UUID
    created_by: Actor
    created_at: datetime
    cap: int | None


@dataclass(frozen=True, slots=True)
class AgentToken:
    agent: Actor
    token: str = field(repr=False)


async def find(db: Queries, caller: Caller, agent_id: str) -> Agent:
    found = await _select(
        db,
        f"agent.id = $id AND {access.belongs('$caller', 'agent.workspace_id')}",
        id=inputs.identifier(agent_id, "agent"),
        caller=caller.id,
    )
    if not found:
        raise inputs.unknown("agent")
    return found[0]


async def page(
    db: Database, caller: Caller, workspace_id: UUID, first: int, after: str | None
) -> Page[Agent]:
    caller.as_person("list agents")
    (key,) = paging.position(after, "agents", str) if after else ("",)
    found = await _select(
        db,
        f"""
        workspace_id = $workspace AND name_key > $key AND {access.belongs("$caller", "$workspace")}
        ORDER BY name_key LIMIT $limit
        """,
        workspace=workspace_id,
        key=key,
        caller=caller.id,
        limit=paging.limit(first),
    )
    return paging.page(
        found,
        first,
        lambda agent: paging.cursor("agents", inputs.key(agent.name)),
        lambda: db.value(
            "SELECT count(*) FROM agents WHERE workspace_id = $id AND revoked_at IS NULL", id=workspace_id
        ),
    )


async def made_by(db: Queries, person_id: UUID) -> list[Agent]:
    return await _select(db, "agent.created_by = $person ORDER BY name_key", person=person_id)


async def open_items(db: Queries, caller: Caller, agent_ids: Sequence[UUID]) -> list[int]:
    """For each agent, how many of its open items the caller may see."""
    return await db.column(
        f"""
        SELECT (
            SELECT count(*) FROM {HELD_ITEMS}
            WHERE (hold.workspace_id, hold.agent_id) = (agent.workspace_id, agent.id)
              AND {holds.OPEN_ITEM} AND {visible_to(caller)}
        )
        FROM unnest($ids::uuid[]) WITH ORDINALITY AS wanted (id, number) JOIN agents AS agent USING (id)
        ORDER BY number
        """,
        ids=agent_ids,
        caller=caller.id,
    )


async def create(db: Database, caller: Caller, slug: str, name: str) -> AgentToken:
    agent = Actor(uuid4(), ActorKind.AGENT, inputs.name(name, "name"))
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        if not await tx.rows(
            """
            WITH actor AS (INSERT INTO actors VALUES ($id, 'AGENT', $name))
            INSERT INTO agents (workspace_id, id, name_key, created_by) VALUES ($workspace, $id, $key, $by)
            ON CONFLICT DO NOTHING RETURNING id
            """,
            id=agent.id,
            name=agent.name,
            workspace=workspace.id,
            key=inputs.key(agent.name),
            by=caller.id,
        ):
            raise Conflict(f"An agent {agent.name!r} exists here. Choose another name, or rotate its token.")
        tx.record("agent.created", caller, workspace.id, f"added the agent {agent.name}", subject=agent.id)
        return await _new_token(tx, caller, agent)


async def rotate_token(db: Database, caller: Caller, agent_id: str) -> AgentToken:
    async with db.transaction() as tx:
        agent = await in_charge_of(tx, caller, agent_id, Authority.WORKSPACES_MANAGE)
        await credentials.end(tx, agent.id)
        tx.record(
            "agent.rotated",
            caller,
            agent.workspace_id,
            f"replaced the token of {agent.name}",
            subject=agent.id,
        )
        return await _new_token(tx, caller, agent)


async def revoke(db: Database, caller: Caller, agent_id: str) -> Actor:
    """End an agent for good. Its items, holds and turns end too, since nothing is left to act on them."""
    async with db.transaction() as tx:
        agent = await in_charge_of(tx, caller, agent_id, Authority.WORKSPACES_MANAGE)
        await tx.run("UPDATE agents SET revoked_at = now() WHERE id = $id", id=agent.id)
        await credentials.end(tx, agent.id)
        why = "The agent was revoked."
        await holds.release_all_of(
            tx, caller, agent.workspace_id, agent.id, why, holds.OPEN_ITEM, holds.IMPOSED
        )
        # Releasing its holds wakes its waiting calls, which must not read that as leave to go on.
        await holds.impose(tx, caller, agent.workspace_id, agent.id, None, Scope.AGENT, Strength.STOPPED, why)
        await turns.discard(tx, "agent_id = $agent", agent=agent.id)
        tx.record(
            "agent.revoked", caller, agent.workspace_id, f"revoked the agent {agent.name}", subject=agent.id
        )
    return agent


async def in_charge_of(tx: Transaction, caller: Caller, agent_id: str, authority: Authority) -> Agent:
    """The agent, with its scope locked for a caller who has the authority."""
    agent = await find(tx, caller, agent_id)
    await access.take_charge(tx, caller, authority, agent.workspace_id, agent.id)
    return await find(tx, caller, agent_id)  # It may have been revoked during the wait.


async def _new_token(tx: Transaction, caller: Caller, agent: Actor) -> AgentToken:
    caller.require_own_credential()
    return AgentToken(agent, (await credentials.issue(tx, agent.id, caller, agent.name)).token)


async def _select(db: Queries, tail: str, **parameters: object) -> list[Agent]:
    rows = await db.rows(
        f"""
        SELECT id, name, workspace_id, {actor_json("agent.created_by")}, created_at, item_cap
        FROM agents AS agent JOIN actors USING (id) WHERE revoked_at IS NULL AND {tail}
        """,
        **parameters,
    )
    return [
        Agent(agent_id, ActorKind.AGENT, name, workspace_id, actor_from(by), created_at, cap)
        for agent_id, name, workspace_id, by, created_at, cap in rows
    ]
