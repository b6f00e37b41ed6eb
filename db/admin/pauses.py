"""Pauses and stops: the holds that people take and release."""

from collections.abc import AsyncGenerator
from functools import partial
from uuid import UUID

from holdhub.db import access, agents, holds, inputs, items, topics, workspaces
from holdhub.db.access import Authority
from holdhub.db.actors import PLATFORM, Caller
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.errors import Conflict, InvalidInput
from holdhub.db.holds import Hold, Scope, Strength
from holdhub.db.items import Outcome
from holdhub.db.live import Live

_NAMED_BY = {
    Scope.PLATFORM: (),
    Scope.WORKSPACE: ("workspace",),
    Scope.AGENT: ("agentId",),
    Scope.SESSION: ("agentId", "session"),
}


async def take(
    db: Database,
    caller: Caller,
    *,
    scope: Scope,
    strength: Strength,
    reason: str,
    workspace: str | None,
    agent_id: str | None,
    session: str | None,
    expires_in_seconds: int | None,
) -> Hold:
    caller.as_person("pause or stop anything")
    _check_fields(scope, workspace=workspace, agentId=agent_id, session=session)
    reason, session = inputs.line(reason, "reason"), inputs.optional_line(session, "session")
    seconds = inputs.seconds(expires_in_seconds, "expiresInSeconds")
    async with db.transaction() as tx:
        workspace_id, agent = await _locate(tx, caller, workspace, agent_id)
        await _take_charge(tx, caller, workspace_id, agent, session)
        hold_id = await holds.impose(
            tx, caller, workspace_id, agent, session, scope, strength, reason, seconds
        )
        hold = await _find(tx, caller, hold_id)
        holds.tell(tx, workspace_id, hold)
    return hold


async def release(db: Database, caller: Caller, hold_id: str, text: str | None) -> Hold:
    """Releasing an item's hold dismisses the item."""
    text = inputs.prose(text, "text")
    async with db.transaction() as tx:
        hold = await _find(tx, caller, inputs.identifier(hold_id, "hold"))
        workspace_id = hold.workspace.id if hold.workspace else PLATFORM
        if hold.for_item:
            item_id = await tx.value("SELECT id FROM items WHERE hold_id = $hold", hold=hold.id)
            await items.lock_to_tend(tx, caller, [item_id], "release an item's hold")
        else:
            await _take_charge(tx, caller, workspace_id, hold.agent.id if hold.agent else None, hold.session)
            if hold.agent:
                await agents.find(tx, caller, str(hold.agent.id))  # A revoked agent stays stopped.
            if await tx.value("SELECT archived_at FROM workspaces WHERE id = $id", id=workspace_id):
                raise Conflict("The workspace is archived, so it stays stopped. An operator can restore it.")
            await holds.lock(tx, workspace_id, "id = $id", id=hold.id)
        await holds.release(tx, caller, workspace_id, [hold.id], text)
        hold = await _find(tx, caller, hold.id)
    if hold.for_item:  # Refused only now, so that an expiry which this found is committed.
        item = await items.reread(db, caller, item_id)
        if item.answer and (item.answer.outcome, item.answer.by.id) != (Outcome.DISMISSED, caller.id):
            item.require_open()
    return hold


async def in_force(db: Queries, caller: Caller, workspace_id: UUID | None = None) -> list[Hold]:
    """In one workspace, or in all of the caller's. An agent is told only of those that cover it."""
    own = "ARRAY(SELECT workspace_id FROM memberships WHERE person_id = $caller) || $own::uuid"
    anywhere = f"hold.workspace_id = ANY({own}) AND (archived_at IS NULL OR $own IS NOT NULL)"
    here = f"hold.workspace_id = $workspace AND {access.belongs('$caller', '$workspace')}"
    return await holds.select(
        db,
        caller,
        f"""
        {holds.IMPOSED} AND (scope = 'PLATFORM' OR {here if workspace_id else anywhere})
        AND ($own::uuid IS NULL OR coalesce(agent_id, $caller) = $caller)
        AND NOT EXISTS (SELECT FROM agents WHERE id = agent_id AND revoked_at IS NOT NULL)
        ORDER BY {holds.STRONGEST_FIRST}
        """,
        workspace=workspace_id,
        own=caller.agent_workspace,
    )


def follow(live: Live, caller: Caller) -> AsyncGenerator[list[Hold], None]:
    wanted = [topics.ANY_WORKSPACE, topics.ANY_AGENT, topics.person(caller.id)]
    return live.follow(wanted, partial(in_force, live.db, caller))


def _check_fields(scope: Scope, **given: str | None) -> None:
    """A field that was ignored would make the hold wider or narrower than its taker meant."""
    for field, value in given.items():
        if value is None and field in _NAMED_BY[scope]:
            raise InvalidInput(f"A hold of scope {scope} needs {field}. Give it.")
        # Beside an agent, its own workspace changes nothing.
        harmless = field == "workspace" and "agentId" in _NAMED_BY[scope]
        if value is not None and field not in _NAMED_BY[scope] and not harmless:
            raise InvalidInput(
                f"A hold of scope {scope} takes no {field}. Leave it out, or change the scope."
            )


async def _locate(
    tx: Transaction, caller: Caller, slug: str | None, agent_id: str | None
) -> tuple[UUID, UUID | None]:
    workspace_id = PLATFORM if slug is None else (await workspaces.find(tx, caller, slug)).id
    if agent_id is None:
        return workspace_id, None
    agent = await agents.find(tx, caller, agent_id)
    if slug is not None and agent.workspace_id != workspace_id:
        raise InvalidInput("The agent is not in that workspace. Leave workspace out.")
    return agent.workspace_id, agent.id


async def _take_charge(
    tx: Transaction, caller: Caller, workspace_id: UUID, agent_id: UUID | None, session: str | None
) -> None:
    authority = Authority.AGENTS_INHIBIT if agent_id else Authority.WORKSPACES_INHIBIT
    await access.take_charge(tx, caller, authority, workspace_id, agent_id, session)


async def _find(db: Queries, caller: Caller, hold_id: UUID) -> Hold:
    tail = f"hold.id = $id AND {_knowable(caller)}"
    for hold in await holds.select(db, caller, tail, id=hold_id):
        return hold
    raise inputs.unknown("hold")


def _knowable(caller: Caller) -> str:
    return f"""(scope = 'PLATFORM' OR {access.belongs("$caller", "hold.workspace_id")}) AND (
        NOT for_item
        OR EXISTS (SELECT FROM items AS item WHERE hold_id = hold.id AND {items.within_reach(caller)})
    )"""
