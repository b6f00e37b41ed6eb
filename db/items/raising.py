"""Raising items.

All raises in one workspace queue for its cap's lock, so those that arrive together in one process share a
transaction. Each is still accepted or refused on its own, before any row is written.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from uuid import UUID, uuid4

from sqlalchemy import select

from holdhub.db.core import credential_checks, locks, validation
from holdhub.db.core.actors import HUB, Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import Conflict, RateLimited, Refusal, credential_ended
from holdhub.db.core.statements import Statement
from holdhub.db.holds import scopes, verdicts
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.items import caps, forms, new_items, reading
from holdhub.db.items.caps import Caps, Usage
from holdhub.db.items.drafts import Draft
from holdhub.db.items.new_items import NewItem
from holdhub.db.items.records import Item
from holdhub.db.workspaces import people, roles
from holdhub.db.workspaces.roles import Role

_BATCH_SIZE = 50
# An agent that retries at its cap as fast as it is refused would otherwise take the whole processor.
_CAP_PAUSE_SECONDS = 0.05

# The items that idempotency keys already name, by agent and key, with their fingerprints.
_Earlier = dict[tuple[UUID, str | None], tuple[UUID, bytes]]


@dataclass(frozen=True, slots=True)
class Request:
    """Items for one session, which are raised all or none."""

    caller: Caller
    scope: AgentScope
    drafts: Sequence[Draft]


async def raise_item(db: Database, caller: Caller, limits: Caps, draft: Draft) -> Item:
    scope = scopes.of(caller, "raise items", draft.session or str(uuid4()))
    await check_schemas(caller, [draft])
    work, request = partial(_raise_batch, db, limits), Request(caller, scope, [draft])
    try:
        item_id = await db.batched(
            ("raise", caller.share), work, request, share=caller.share, size=_BATCH_SIZE
        )
    except RateLimited:
        await asyncio.sleep(_CAP_PAUSE_SECONDS)
        raise
    # In a batch of its own, so that the next raises need not wait for it.
    return await db.batched(
        ("read raised", caller.share), partial(_read_batch, db), item_id, share=caller.share, size=_BATCH_SIZE
    )


async def check_schemas(caller: Caller, drafts: Sequence[Draft]) -> None:
    """This can be slow, so it comes before any lock."""
    for draft in drafts:
        if draft.schema:
            await forms.check_schema(draft.schema, caller)


async def raise_each(
    tx: Transaction, limits: Caps, requests: Sequence[Request]
) -> list[list[UUID] | Refusal]:
    """For requests in one workspace, admitted with the cap's lock, which also serializes equal keys."""
    if not requests:
        return []
    earlier = await _raised_before(tx, requests)
    known, usage = await _roles_and_usage(tx, limits, requests)
    accepted: list[NewItem] = []
    outcomes: list[list[UUID] | Refusal] = []
    for request in requests:
        try:
            item_ids, new = await _accept(tx, request, earlier, known, usage)
        except Refusal as refusal:
            outcomes.append(refusal)
        else:
            outcomes.append(item_ids)
            accepted += new
    await new_items.write(tx, accepted)
    return outcomes


async def _raise_batch(db: Database, limits: Caps, requests: list[Request]) -> list[UUID | Refusal]:
    cap = locks.cap(requests[0].scope.workspace_id)
    async with db.transaction() as tx:
        admissions = await verdicts.admit_each(tx, [request.scope for request in requests], cap)
        # A batch runs for no one caller, so `db` does not check their credentials.
        await credential_checks.check_due(tx, (each.caller for each in requests))
        admissions = [
            credential_ended() if request.caller.check.ended else admission
            for request, admission in zip(requests, admissions, strict=True)
        ]
        admitted = [
            request
            for request, admission in zip(requests, admissions, strict=True)
            if not isinstance(admission, Refusal)
        ]
        raised = iter(await raise_each(tx, limits, admitted))
    outcomes = [admission if isinstance(admission, Refusal) else next(raised) for admission in admissions]
    return [outcome if isinstance(outcome, Refusal) else outcome[0] for outcome in outcomes]


async def _read_batch(db: Database, ids: list[UUID]) -> list[Item | Refusal]:
    """Each id came from its own caller's request."""
    found = {item.id: item for item in await reading.by_ids_unscoped(db, HUB, ids)}
    return [found.get(item_id) or validation.unknown("item") for item_id in ids]


async def _accept(
    tx: Transaction, request: Request, earlier: _Earlier, known: Sequence[Role], usage: Usage
) -> tuple[list[UUID], list[NewItem]]:
    """The ids of the request's items, and those of them that are new."""
    agent_id, item_ids, new = request.caller.id, [], []
    for draft in request.drafts:
        fingerprint = draft.fingerprint() if draft.idempotency_key else None
        if before := earlier.get((agent_id, draft.idempotency_key)):
            if before[1] != fingerprint:
                raise Conflict("This idempotencyKey was used for an item with other content. Use a new key.")
            item_ids.append(before[0])
            continue
        item = NewItem(
            id=uuid4(),
            agent=request.caller,
            scope=request.scope,
            draft=draft,
            fingerprint=fingerprint,
            targets=roles.pick(known, draft.roles),
            step_role_ids=[[role.id for role in roles.pick(known, step.roles)] for step in draft.escalation],
            requester_id=await people.find_requester(tx, draft.requested_by) if draft.requested_by else None,
        )
        item_ids.append(item.id)
        new.append(item)
    usage.add(agent_id, len(new))
    for item in new:
        if item.fingerprint:
            earlier[agent_id, item.draft.idempotency_key] = item.id, item.fingerprint
    return item_ids, new


_ROLES_AND_USAGE = Statement(select(roles.WORKSPACE_ROLES_JSON, caps.USAGE_JSON))


async def _roles_and_usage(
    tx: Transaction, limits: Caps, requests: Sequence[Request]
) -> tuple[list[Role], Usage]:
    workspace_id, agent_ids = requests[0].scope.workspace_id, list({each.caller.id for each in requests})
    known, counts = await tx.one(
        _ROLES_AND_USAGE,
        workspace=workspace_id,
        agents=agent_ids,
        per_agent=limits.items_per_agent,
        per_workspace=limits.items_per_workspace,
    )
    return roles.roles_from(known), caps.usage_from(counts, workspace_id, agent_ids)


_BY_KEYS = Statement("""
    SELECT agent, key, id, fingerprint FROM unnest($agents::uuid[], $keys::text[]) AS keyed (agent, key),
    LATERAL (
        SELECT id, fingerprint FROM items WHERE (agent_id, idempotency_key) = (agent, key) LIMIT 1
    ) AS item
""")


async def _raised_before(tx: Transaction, requests: Sequence[Request]) -> _Earlier:
    keyed = [
        (request.caller.id, draft.idempotency_key)
        for request in requests
        for draft in request.drafts
        if draft.idempotency_key
    ]
    if not keyed:
        return {}
    rows = await tx.rows(_BY_KEYS, agents=[agent for agent, _ in keyed], keys=[key for _, key in keyed])
    return {(agent, key): (item_id, fingerprint) for agent, key, item_id, fingerprint in rows}
