"""Raising items.

All raises in one workspace queue for its cap's lock, so those that arrive together in one process share a
transaction. Each is still accepted or refused on its own, before any row is written.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self
from uuid import UUID, uuid4

from sqlalchemy import select

from holdhub.db.core import credential_checks, exact_json, heavy_work, locks, validation
from holdhub.db.core.actors import HUB, Caller
from holdhub.db.core.byte_shares import MEDIUM_BYTES
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import (
    InvalidInput,
    RateLimited,
    Refusal,
    TooManyRequests,
    credential_ended,
)
from holdhub.db.core.keyed_content import Content
from holdhub.db.core.statements import Statement
from holdhub.db.holds import scopes, verdicts
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.items import approvals, caps, deciding, forms, key_conflicts, new_items, reading
from holdhub.db.items.caps import Caps, Usage
from holdhub.db.items.deciding import Decider
from holdhub.db.items.drafts import Draft
from holdhub.db.items.new_items import NewItem
from holdhub.db.items.records import Item
from holdhub.db.policy import judging, standing, versions
from holdhub.db.policy.judging import Judgement
from holdhub.db.policy.rules import Policy
from holdhub.db.tables.enums import Outcome
from holdhub.db.workspaces import roles

_BATCH_SIZE = 50
# An agent that retries at its cap as fast as it is refused would otherwise take the whole processor.
_CAP_PAUSE_SECONDS = 0.05

# The items that idempotency keys already name, by agent and key, with their fingerprints.
_Earlier = dict[tuple[UUID, str | None], tuple[UUID, bytes]]


@dataclass(frozen=True, slots=True)
class Request:
    """Items for one session, raised all or none. A request for several has its transaction alone."""

    caller: Caller
    scope: AgentScope
    drafts: Sequence[tuple[Draft, Content | None, Judgement]]  # The content of those that have a key.
    attempt: str | None = None  # It redeems a new item that is approved automatically.


class Raised(NamedTuple):
    id: UUID
    is_new: bool
    redeemed: bool = False  # By this request.


async def raise_item(db: Database, caller: Caller, limits: Caps, draft: Draft) -> Item:
    return (await _raise(db, caller, limits, draft, None))[1]


async def raise_and_redeem(db: Database, caller: Caller, limits: Caps, draft: Draft, attempt: str) -> Item:
    """The item comes back as redeemed only if it was this attempt that redeemed it."""
    validation.exact_key(attempt, "attempt")
    if draft.idempotency_key is None:
        raise InvalidInput("raiseAndRedeem needs an idempotencyKey, or a retry could run the call twice.")
    raised, item = await _raise(db, caller, limits, draft, attempt)
    may_be_redeemable = not raised.is_new and item.answer and item.answer.automatic
    if raised.redeemed or not (item.redeemed_at or may_be_redeemable):
        return item
    return await approvals.redeem_raised(db, caller, item, attempt)


async def _raise(
    db: Database, caller: Caller, limits: Caps, draft: Draft, attempt: str | None
) -> tuple[Raised, Item]:
    scope = scopes.of(caller, "raise items", draft.session or str(uuid4()))
    await check_schemas(caller, [draft])

    async def by_policy(policy: Policy | None) -> Raised:
        work, request = (
            partial(_raise_batch, db, limits),
            await judged(caller, scope, policy, [draft], attempt),
        )
        # Very large ones go one at a time, so that no batch keeps the cap's lock for long.
        key, size = ("raise large", 1) if draft.size > MEDIUM_BYTES else ("raise", _BATCH_SIZE)
        return await db.batched((key, caller.share), work, request, share=caller.share, size=size)

    try:
        raised = await judging.by_policy_in_force(db, scope.workspace_id, by_policy)
    except key_conflicts.KeyReused as reused:
        raise await key_conflicts.explained(db, caller, reused) from None
    except (RateLimited, TooManyRequests):
        await asyncio.sleep(_CAP_PAUSE_SECONDS)
        raise
    # In a batch of its own, so that the next raises need not wait for it.
    return raised, await db.batched(
        ("read raised", caller.share),
        partial(_read_batch, db),
        raised.id,
        share=caller.share,
        size=_BATCH_SIZE,
    )


async def check_schemas(caller: Caller, drafts: Sequence[Draft]) -> None:
    """This can be slow, so it comes before any lock."""
    for draft in drafts:
        if draft.schema:
            await forms.check_schema(draft.schema, caller)


async def judged(
    caller: Caller,
    scope: AgentScope,
    policy: Policy | None,
    drafts: Sequence[Draft],
    attempt: str | None = None,
) -> Request:
    """So can this. Call it under `judging.by_policy_in_force`."""
    prepared = []
    for given in drafts:
        # A standing approval is found by the canonical form, under the cap's lock.
        draft = replace(given, arguments=await exact_json.with_canonical(given.arguments))
        content = await heavy_work.run_if_large(draft.size, draft.content) if draft.idempotency_key else None
        prepared.append((draft, content, await deciding.judge(caller, scope, policy, draft)))
    return Request(caller, scope, prepared, attempt)


async def raise_each(
    tx: Transaction, limits: Caps, requests: Sequence[Request]
) -> list[list[Raised] | Refusal]:
    """For requests in one workspace, admitted with the cap's lock, which also serializes equal keys."""
    if not requests:
        return []
    batch = await _Batch.prepare(tx, limits, requests)
    outcomes: list[list[Raised] | Refusal] = []
    for request in requests:
        try:
            outcomes.append(await batch.accept(request))
        except Refusal as refusal:
            outcomes.append(refusal)
    await new_items.write(tx, batch.accepted)
    await batch.decider.write()
    return outcomes


async def _raise_batch(db: Database, limits: Caps, requests: list[Request]) -> list[Raised | Refusal]:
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
            replace(request, attempt=None) if admission.holds else request  # Nothing runs under a pause.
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


_WORKSPACE = Statement(
    select(roles.WORKSPACE_ROLES_JSON, caps.USAGE_JSON, versions.IN_FORCE, standing.ANY_FOR_AGENTS)
)


@dataclass(frozen=True, slots=True)
class _Batch:
    earlier: _Earlier
    usage: Usage
    policy_id: UUID | None
    decider: Decider
    accepted: list[NewItem]

    @classmethod
    async def prepare(cls, tx: Transaction, limits: Caps, requests: Sequence[Request]) -> Self:
        workspace_id, agent_ids = requests[0].scope.workspace_id, list({each.caller.id for each in requests})
        earlier = await _raised_before(tx, requests)
        known, counts, policy_id, any_standing = await tx.one(
            _WORKSPACE,
            workspace=workspace_id,
            agents=agent_ids,
            per_agent=limits.items_per_agent,
            per_workspace=limits.items_per_workspace,
        )
        current = [
            (request.caller, draft, judgement)
            for request in requests
            for draft, _, judgement in request.drafts
            if judgement.is_in_force(policy_id)
        ]
        decider = await Decider.prepare(
            tx, workspace_id, roles.roles_from(known), current, any_standing=any_standing
        )
        return cls(earlier, caps.usage_from(counts, workspace_id, agent_ids), policy_id, decider, [])

    async def accept(self, request: Request) -> list[Raised]:
        agent, raised, new = request.caller, [], []
        for draft, content, judgement in request.drafts:
            if before := self.earlier.get((agent.id, draft.idempotency_key)):
                if before[1] != (content and content.fingerprint):
                    raise key_conflicts.KeyReused(before[0], draft)
                raised.append(Raised(before[0], is_new=False))
                continue
            judgement.require_in_force(self.policy_id)
            item = await self.decider.decide(agent, request.scope, draft, judgement)
            attempt = request.attempt if item.answer and item.answer.outcome is Outcome.APPROVED else None
            new.append(replace(item, content=content, attempt=attempt))
            raised.append(Raised(item.id, is_new=True, redeemed=attempt is not None))
        self.usage.add(agent.id, sum(item.answer is None for item in new))
        for item in new:
            if item.content:
                self.earlier[agent.id, item.draft.idempotency_key] = item.id, item.content.fingerprint
        self.accepted.extend(new)
        return raised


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
        for draft, *_ in request.drafts
        if draft.idempotency_key
    ]
    if not keyed:
        return {}
    rows = await tx.rows(_BY_KEYS, agents=[agent for agent, _ in keyed], keys=[key for _, key in keyed])
    return {(agent, key): (item_id, fingerprint) for agent, key, item_id, fingerprint in rows}
