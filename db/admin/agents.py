"""Agents: programs with a token, each in one workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import Select, Text, func, select

from holdhub.db import tables
from holdhub.db.admin import cleanups
from holdhub.db.core import paging, validation
from holdhub.db.core.actors import Actor, Caller, actor_from, actor_json
from holdhub.db.core.database import Database, Queries, Row, Transaction
from holdhub.db.core.errors import Conflict
from holdhub.db.core.event_details.agents import AgentCreated, AgentRevoked, AgentRotated
from holdhub.db.core.paging import Page
from holdhub.db.core.requester import urgent, urgently
from holdhub.db.core.statements import (
    CALLER,
    LIMIT,
    WORKSPACE,
    Statement,
    Variants,
    nested,
    numbered_ids,
    param,
)
from holdhub.db.holds import holds
from holdhub.db.identity import credentials
from holdhub.db.items import visibility
from holdhub.db.items.reading import HOLDS_WITH_ITEMS, ITEM_OF_HOLD
from holdhub.db.tables.enums import ActorKind, Audience, Authority, HoldScope, Strength
from holdhub.db.tables.hold_tables import OPEN_ITEM
from holdhub.db.workspaces import access, workspaces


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


_agent, _actor, _hold = tables.agents.c, tables.actors.c, tables.holds.c
_known = (
    select(
        _agent.id,
        _actor.name,
        _agent.workspace_id,
        actor_json(_agent.created_by),
        _agent.created_at,
        _agent.item_cap,
    )
    .join_from(tables.agents, tables.actors, _actor.id == _agent.id)
    .where(_agent.revoked_at.is_(None), access.belongs(CALLER, _agent.workspace_id))
    .order_by(_agent.name_key)
)
_BY_ID = Statement(_known.where(_agent.id == param("id")))
_MADE_BY = Statement(_known.where(_agent.created_by == param("person")))
_PAGE = Statement(
    _known.where(_agent.workspace_id == WORKSPACE, _agent.name_key > param("key", Text)).limit(LIMIT)
)
_COUNT = Statement("SELECT count(*) FROM agents WHERE workspace_id = $workspace AND revoked_at IS NULL")


def _from_row(row: Row) -> Agent:
    agent_id, name, workspace_id, by, created_at, cap = row
    return Agent(agent_id, ActorKind.AGENT, name, workspace_id, actor_from(by), created_at, cap)


async def find(db: Queries, caller: Caller, agent_id: str) -> Agent:
    row = await db.row(_BY_ID, id=validation.identifier(agent_id, "agent"), caller=caller.id)
    if row is None:
        raise validation.unknown("agent")
    return _from_row(row)


async def made_by(db: Queries, caller: Caller, person_id: UUID) -> list[Agent]:
    return list(map(_from_row, await db.rows(_MADE_BY, person=person_id, caller=caller.id)))


async def page(
    db: Database, caller: Caller, workspace_id: UUID, first: int, after: str | None
) -> Page[Agent]:
    caller.as_person("list agents")
    (key,) = paging.position(after, "agents", str) if after else ("",)
    rows = await db.rows(_PAGE, workspace=workspace_id, key=key, caller=caller.id, limit=paging.limit(first))
    return paging.page(
        list(map(_from_row, rows)),
        first,
        after,
        lambda agent: paging.cursor("agents", validation.key(agent.name)),
        partial(db.value, _COUNT, workspace=workspace_id),
        partial(page, db, caller, workspace_id),
    )


@Variants
def _open_item_counts(caller: ActorKind) -> Select[Any]:
    wanted = numbered_ids("ids")
    count = nested(HOLDS_WITH_ITEMS, func.count()).where(
        _hold.workspace_id == _agent.workspace_id,
        _hold.agent_id == _agent.id,
        OPEN_ITEM,
        visibility.visible(ITEM_OF_HOLD, caller),
    )
    return (
        select(count.scalar_subquery())
        .join_from(wanted, tables.agents, _agent.id == wanted.c.id)
        .order_by(wanted.c.number)
    )


async def open_items(db: Queries, caller: Caller, agent_ids: Sequence[UUID]) -> list[int]:
    """For each agent, how many of its open items the caller may see."""
    return await db.column(_open_item_counts(caller.kind), ids=agent_ids, caller=caller.id)


_INSERT = Statement("""
    WITH actor AS (INSERT INTO actors (id, kind, name) VALUES ($id, 'AGENT', $name))
    INSERT INTO agents (workspace_id, id, name_key, created_by) VALUES ($workspace, $id, $key, $by)
    ON CONFLICT DO NOTHING RETURNING true
""")


async def create(db: Database, caller: Caller, slug: str, name: str) -> AgentToken:
    agent = Actor(uuid4(), ActorKind.AGENT, validation.name(name, "name"))
    async with db.transaction() as tx:
        workspace = await workspaces.lock_as_manager(tx, caller, slug)
        await workspaces.require_not_archived(tx, caller, workspace.id, "it takes no new agents")
        key = validation.key(agent.name)
        if not await tx.value(
            _INSERT, id=agent.id, name=agent.name, workspace=workspace.id, key=key, by=caller.id
        ):
            raise Conflict(f"An agent {agent.name!r} exists here. Choose another name, or rotate its token.")
        tx.record(AgentCreated(agent.name), caller, workspace.id, subject=agent.id)
        return await _new_token(tx, caller, agent)


@urgent
async def rotate_token(db: Database, caller: Caller, agent_id: str) -> AgentToken:
    async with db.transaction() as tx:
        agent = await lock_and_authorize(tx, caller, agent_id, Authority.WORKSPACES_MANAGE)
        await credentials.end_all(tx, agent.id)
        tx.record(AgentRotated(agent.name), caller, agent.workspace_id, subject=agent.id)
        return await _new_token(tx, caller, agent)


async def _new_token(tx: Transaction, caller: Caller, agent: Actor) -> AgentToken:
    caller.require_own_credential()
    return AgentToken(agent, (await credentials.issue(tx, agent.id, caller, agent.name)).token)


_REVOKE = Statement("""
    UPDATE agents SET revoked_at = now() WHERE id = $id
    RETURNING (SELECT count(*) FROM turns WHERE agent_id = $id AND finished_at IS NULL)
""")


async def revoke(db: Database, caller: Caller, agent_id: str) -> Actor:
    """End an agent for good. Nothing is left to act on its items, holds and turns, so they end too."""
    with urgently():
        interrupted = await cleanups.of_revoking(db, caller, validation.identifier(agent_id, "agent"))
    if interrupted:
        await cleanups.finish(db, interrupted)
    agent, cleanup = await _stop_for_good(db, caller, agent_id)
    await cleanups.finish(db, cleanup)
    return agent


@urgent
async def _stop_for_good(db: Database, caller: Caller, agent_id: str) -> tuple[Agent, cleanups.Cleanup]:
    async with db.transaction() as tx:
        agent = await lock_and_authorize(tx, caller, agent_id, Authority.WORKSPACES_MANAGE)
        unfinished_turns = await tx.value(_REVOKE, id=agent.id)
        await credentials.end_all(tx, agent.id)
        # Releasing its holds wakes its waiting calls, which must not read that as permission to go on.
        # People are not shown this stop, since they could do nothing about it.
        stop = await holds.take(
            tx,
            caller,
            HoldScope.AGENT,
            Strength.STOPPED,
            "The agent was revoked.",
            workspace_id=agent.workspace_id,
            agent_id=agent.id,
            audience=Audience.AUDIT_ONLY,
        )
        tx.record(AgentRevoked(agent.name, unfinished_turns), caller, agent.workspace_id, subject=agent.id)
        return agent, await cleanups.begin(tx, caller, agent.workspace_id, stop)


async def lock_and_authorize(tx: Transaction, caller: Caller, agent_id: str, authority: Authority) -> Agent:
    """The agent, with its scope locked for a caller who has the authority."""
    agent = await find(tx, caller, agent_id)
    await access.lock_and_authorize(tx, caller, authority, agent.workspace_id, agent.id)
    return await find(tx, caller, agent_id)  # It may have been revoked during the wait.
