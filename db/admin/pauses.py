"""Pauses and stops: the holds that people take and release."""

from collections.abc import AsyncGenerator, Sequence
from functools import partial
from typing import Any
from uuid import UUID, uuid5

from sqlalchemy import Select, and_, any_, func, or_

from holdhub.db import tables
from holdhub.db.admin import agents
from holdhub.db.core import keyed_content, locks, validation
from holdhub.db.core.actors import PLATFORM, Caller
from holdhub.db.core.database import Database, Queries, Transaction
from holdhub.db.core.errors import InvalidInput
from holdhub.db.core.requester import urgent
from holdhub.db.core.statements import (
    CALLER,
    WORKSPACE,
    Statement,
    Variants,
    array_of,
    array_param,
    nested,
    param,
    row_exists,
)
from holdhub.db.holds import holds, reading, session_names
from holdhub.db.holds.reading import Hold
from holdhub.db.items import locking, sessions, settling, visibility
from holdhub.db.items import reading as items
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.waiting import PubSub
from holdhub.db.tables.enums import ActorKind, Authority, HoldScope, Outcome, Strength
from holdhub.db.tables.hold_tables import PAUSE_OR_STOP
from holdhub.db.workspaces import access, workspaces

_hold, _agent = tables.holds.c, tables.agents.c

_NAMED_BY = {
    HoldScope.PLATFORM: (),
    HoldScope.WORKSPACE: ("workspace",),
    HoldScope.AGENT: ("agentId",),
    HoldScope.SESSION: ("agentId", "session"),
}
_EXISTS_UNSCOPED = Statement("SELECT EXISTS (SELECT FROM holds WHERE id = $id)")


@urgent
async def take(
    db: Database,
    caller: Caller,
    *,
    scope: HoldScope,
    strength: Strength,
    reason: str,
    workspace: str | None,
    agent_id: str | None,
    session: str | None,
    expires_in_seconds: int | None,
    idempotency_key: str | None = None,
) -> Hold:
    caller.as_person("pause or stop anything")
    _check_fields(scope, workspace=workspace, agentId=agent_id, session=session)
    reason, session = validation.line(reason, "reason"), validation.optional_line(session, "session")
    seconds = validation.seconds(expires_in_seconds, "expiresInSeconds")
    key = validation.exact_key(idempotency_key, "idempotencyKey")
    keyed_id = None if key is None else uuid5(caller.id, f"hold {key}")
    async with db.transaction() as tx:
        if keyed_id:
            await tx.lock(locks.hold_key(keyed_id))
        workspace_id, agent = await _locate(tx, caller, workspace, agent_id)
        names: Sequence[str | None] = [None]
        if agent and session:
            # The lock is on the real name, so this comes first. Its refusal tells of sessions.
            await access.require(tx, caller, Authority.AGENTS_INHIBIT, workspace_id)
            names = await session_names.resolve_unscoped(tx, agent, session)
        # The agent's lock covers several of its sessions.
        await _lock_and_authorize(tx, caller, workspace_id, agent, names[0] if len(names) == 1 else None)
        if keyed_id and await tx.value(_EXISTS_UNSCOPED, id=keyed_id):
            row = await tx.row(_by_id(caller.kind), caller=caller.id, id=keyed_id)
            if row is None:  # The caller has left its workspace.
                raise keyed_content.conflict("a hold", ["workspace"])
            earlier = reading.from_row(row)
            _require_same(earlier, scope, strength, reason, workspace_id, agent, [session, *names], seconds)
            return earlier
        hold = partial(
            holds.take, tx, caller, scope, strength, reason, workspace_id=workspace_id, agent_id=agent
        )
        first = await hold(session=names[0], seconds=seconds, hold_id=keyed_id)
        for name in names[1:]:
            await hold(session=name, seconds=seconds)
    return first


def _require_same(
    earlier: Hold,
    scope: HoldScope,
    strength: Strength,
    reason: str,
    workspace_id: UUID,
    agent_id: UUID | None,
    sessions_meant: Sequence[str | None],
    seconds: int | None,
) -> None:
    """A stop that reused a pause's key must not pass for taken."""
    lasts = earlier.expires_at and round((earlier.expires_at - earlier.taken_at).total_seconds())
    same = {
        "scope": earlier.scope is scope,
        "strength": earlier.strength is strength,
        "reason": earlier.reason == reason,
        "workspace": (earlier.workspace.id if earlier.workspace else PLATFORM) == workspace_id,
        "agentId": (earlier.agent and earlier.agent.id) == agent_id,
        "session": earlier.session in sessions_meant,
        "expiresInSeconds": lasts == seconds,
    }
    if differing := [name for name, is_same in same.items() if not is_same]:
        raise keyed_content.conflict("a hold", differing)


@urgent
async def release(db: Database, caller: Caller, hold_id: str, text: str | None) -> Hold:
    """Releasing an item's hold dismisses the item."""
    text = validation.prose(text, "text")
    hold = await _find(db, caller, validation.identifier(hold_id, "hold"))
    if hold.for_item:
        return await _dismiss_item(db, caller, hold, text)
    workspace_id = hold.workspace.id if hold.workspace else PLATFORM
    async with db.transaction() as tx:
        await _lock_and_authorize(
            tx, caller, workspace_id, hold.agent.id if hold.agent else None, hold.session
        )
        if hold.agent:
            await agents.find(tx, caller, str(hold.agent.id))  # A revoked agent stays stopped.
        await workspaces.require_not_archived(tx, caller, workspace_id, "it stays stopped")
        await holds.lock(tx, [hold.id])
        await holds.release(tx, caller, workspace_id, [hold.id], text)
        return await _find(tx, caller, hold.id)


_ITEM_OF_HOLD = Statement("SELECT id FROM items WHERE hold_id = $hold")


async def _dismiss_item(db: Database, caller: Caller, hold: Hold, text: str | None) -> Hold:
    item_id = await db.value(_ITEM_OF_HOLD, hold=hold.id)
    async with locking.lock_for_update(db, caller, [item_id], "release an item's hold") as (tx, (item,)):
        await settling.dismiss(tx, caller, item.workspace.id, [hold.id], text)
        hold = await _find(tx, caller, hold.id)
    # Refused only now, so that an expiry which this found is committed.
    item = await items.find_unscoped(db, caller, item_id)
    if item.answer and (item.answer.outcome, item.answer.by.id) != (Outcome.DISMISSED, caller.id):
        item.require_open()
    return hold


_AGENT_WORKSPACE = param("agent_workspace")
_IS_AGENT = _AGENT_WORKSPACE.is_not(None)
_on_revoked_agent = nested(tables.agents, 1).where(
    _agent.id == _hold.agent_id, _agent.revoked_at.is_not(None)
)
_shown_in_force = reading.select_known().where(
    PAUSE_OR_STOP,
    or_(~_IS_AGENT, _hold.agent_id.is_(None), _hold.agent_id == CALLER),
    ~_on_revoked_agent.exists(),
)
_IN_FORCE_BY_IDS = Statement(_shown_in_force.where(_hold.id == any_(array_param("ids"))))


@Variants
def _in_force(in_one_workspace: bool) -> Select[*tuple[Any, ...]]:
    anywhere = and_(
        _hold.workspace_id
        == any_(func.array_append(array_of(access.workspaces_of(CALLER)), _AGENT_WORKSPACE)),
        or_(_IS_AGENT, tables.workspaces.c.archived_at.is_(None)),
    )
    here = _hold.workspace_id == WORKSPACE if in_one_workspace else anywhere
    return _shown_in_force.where(or_(_hold.scope == HoldScope.PLATFORM, here)).order_by(
        *reading.STRONGEST_FIRST
    )


async def in_force(db: Queries, caller: Caller, workspace_id: UUID | None = None) -> list[Hold]:
    """In one workspace, or in all of the caller's. An agent is told only of those that cover it."""
    statement = _in_force(workspace_id is not None)
    rows = await db.rows(
        statement, caller=caller.id, agent_workspace=caller.agent_workspace, workspace=workspace_id
    )
    return list(map(reading.from_row, rows))


async def in_force_by_ids(db: Queries, caller: Caller, ids: Sequence[UUID]) -> list[Hold]:
    """Those of these holds that `in_force` shows the caller for some workspace, in any order."""
    rows = await db.rows(_IN_FORCE_BY_IDS, caller=caller.id, agent_workspace=caller.agent_workspace, ids=ids)
    return list(map(reading.from_row, rows))


def follow(pubsub: PubSub, caller: Caller) -> AsyncGenerator[list[Hold], None]:
    wanted = [keys.ANY_WORKSPACE, keys.ANY_AGENT, keys.person(caller.id)]
    return pubsub.follow(wanted, partial(in_force, pubsub.db, caller))


def _check_fields(scope: HoldScope, **given: str | None) -> None:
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


async def _lock_and_authorize(
    tx: Transaction, caller: Caller, workspace_id: UUID, agent_id: UUID | None, session: str | None
) -> None:
    authority = Authority.AGENTS_INHIBIT if agent_id else Authority.WORKSPACES_INHIBIT
    await access.lock_and_authorize(tx, caller, authority, workspace_id, agent_id, session)


@Variants
def _by_id(caller: ActorKind) -> Select[*tuple[Any, ...]]:
    item = tables.items
    may_know_item = row_exists(item, item.c.hold_id == _hold.id, visibility.visible_or_managed(item, caller))
    return reading.select_known(sessions.hold_reason(caller)).where(
        _hold.id == param("id"), or_(~_hold.for_item, may_know_item)
    )


async def _find(db: Queries, caller: Caller, hold_id: UUID) -> Hold:
    row = await db.row(_by_id(caller.kind), caller=caller.id, id=hold_id)
    if row is None:
        raise validation.unknown("hold")
    return reading.from_row(row)
