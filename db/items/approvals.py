"""Redeeming and revoking approvals. An approval allows one run of exactly what was approved."""

from collections.abc import AsyncIterator, Collection
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import and_, select

from holdhub.db import tables
from holdhub.db.core import exact_json, large_text, validation
from holdhub.db.core.actors import HUB, Actor, Caller
from holdhub.db.core.byte_shares import SMALL_BYTES
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.errors import AlreadyRedeemed, Conflict, Suspended
from holdhub.db.core.event_details.items import ItemRedeemed, ItemReported, ItemRevoked
from holdhub.db.core.requester import urgent
from holdhub.db.core.statements import Statement, nested, param, per_row
from holdhub.db.holds import holds, verdicts
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.items import eligibility, history, locking, reading, rejudging, standing_offers, visibility
from holdhub.db.items.records import Abandoned, Answer, Item, audience_of
from holdhub.db.policy import judging, versions
from holdhub.db.policy.judging import Judgement
from holdhub.db.policy.rules import Policy
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import ActorKind, Outcome

# For this long, the attempt that spent an approval may ask again, in case it never got the response.
REPLAY = timedelta(minutes=5)

# The primary key of `grants` lets an approval be redeemed or revoked once.
_REDEEM = Statement("""
    INSERT INTO grants (workspace_id, item_id, redeemed_at, attempt)
    VALUES ($workspace, $item, clock_timestamp(), $attempt)
""")
_REVOKE_UNSPENT = Statement("""
    WITH revoked AS (
        INSERT INTO grants (workspace_id, item_id, revoked_at, revoked_by, text)
        SELECT $workspace, id, clock_timestamp(), $by, $text FROM unnest($ids::uuid[]) AS id
        WHERE (SELECT outcome FROM answers WHERE (workspace_id, item_id) = ($workspace, id)) = 'APPROVED'
        ON CONFLICT DO NOTHING RETURNING item_id
    )
    SELECT item_id, agent_id, title, automatic_at IS NOT NULL
    FROM revoked,
    LATERAL (SELECT agent_id, title, automatic_at FROM items WHERE id = item_id OFFSET 0) AS item
""")
_IS_REPLAY = Statement("""
    SELECT attempt = $attempt AND redeemed_at + $replay > clock_timestamp()
    FROM grants WHERE (workspace_id, item_id) = ($workspace, $item)
""")
_REPORT = Statement("""
    UPDATE grants SET reported_at = clock_timestamp(), succeeded = $succeeded, text = $text
    WHERE (workspace_id, item_id) = ($workspace, $item)
""")

# On a join of `answers` to `grants`: the approval could still be redeemed.
UNSPENT = and_(tables.answers.c.outcome == Outcome.APPROVED, tables.grants.c.item_id.is_(None))


class _Revoked(Conflict):
    def __init__(self, by: Actor, text: str | None) -> None:
        super().__init__(f"{by.name} revoked this approval{f': {text}' if text else '.'} (Do not run it.)")


class _Redemption(NamedTuple):
    item_id: UUID
    scope: AgentScope
    hold_id: UUID
    tool: str | None
    arguments: str | None
    attempt: str | None
    also_written_as: str | None = None  # A text that is known to hold the same value as `arguments`.

    def is_known_to_be(self, approved: str | None) -> bool:
        if max(len(approved or ""), len(self.arguments or "")) <= SMALL_BYTES:
            return exact_json.same(self.arguments, approved)
        return approved is not None and approved in (self.arguments, self.also_written_as)


class _WrittenDifferently(Conflict):
    """The two texts differ. Whether their values do can take long to find out, so no lock is held for it."""

    def __init__(self, approved: str | None) -> None:
        super().__init__(
            "arguments are not those that were approved. Use answer.arguments, or raise a new item."
        )
        self.approved = approved


async def redeem(
    db: Database, caller: Caller, item_id: str, tool: str | None, arguments: object, attempt: str | None
) -> Item:
    caller.as_agent("redeem an approval")
    tool, attempt = validation.optional_line(tool, "tool"), validation.exact_key(attempt, "attempt")
    wanted = await exact_json.either(arguments, None, "arguments")
    redeemed_id = validation.identifier(item_id, "item")
    scope, hold_id = await _scope_and_hold(db, caller, redeemed_id)
    return await _redeem(db, caller, _Redemption(redeemed_id, scope, hold_id, tool, wanted, attempt))


_SPENT = "This approval is spent. To run it again, raise a new item."


async def redeem_raised(db: Database, caller: Caller, item: Item, attempt: str) -> Item:
    """For `raiseAndRedeem` of a settled item. If it is not spent and cannot be, it comes back unredeemed."""
    if item.revoked_at or (item.answer and item.answer.outcome is not Outcome.APPROVED):
        return item
    if item.redeemed_at and item.answer and item.answer.edited:  # What ran is not what this asks to run.
        raise AlreadyRedeemed(_SPENT)
    arguments = await large_text.load(db, item.arguments)
    try:
        return await _redeem(
            db, caller, _Redemption(item.id, item.scope, item.hold.id, item.tool, arguments, attempt)
        )
    except Suspended:
        if item.redeemed_at:
            raise
        return item
    except (_Revoked, Abandoned):
        return await reading.find(db, caller, item.id)


async def _redeem(db: Database, caller: Caller, wanted: _Redemption) -> Item:
    # For the check of a standing approval, which runs under the locks.
    wanted = wanted._replace(arguments=await exact_json.with_canonical(wanted.arguments))
    try:
        return await _redeem_as_written(db, caller, wanted)
    except _WrittenDifferently as other:
        if not await exact_json.same_any_size(wanted.arguments, approved := other.approved):
            raise Conflict(str(other)) from None
    return await _redeem_as_written(db, caller, wanted._replace(also_written_as=approved))


async def _redeem_as_written(db: Database, caller: Caller, wanted: _Redemption) -> Item:
    async def by_policy(policy: Policy | None) -> str | None:
        judgement = Judgement(None, [])  # Outdated under any policy, should the item be approved meanwhile.
        if policy and (item := await reading.find(db, caller, wanted.item_id)).answer:
            judgement = await rejudging.judge(db, caller, policy, item, item.answer.arguments)
        async with db.transaction() as tx:
            return await _spend(tx, caller, wanted, judgement)

    if objection := await judging.by_policy_in_force(db, wanted.scope.workspace_id, by_policy):
        raise _Revoked(HUB, objection)  # Only now that the revocation has been committed.
    return await reading.find(db, caller, wanted.item_id)


_LOCK_AND_POLICY = Statement(
    holds.select_locked(tables.holds.c.id == param("hold")).add_columns(versions.IN_FORCE)
)


async def _spend(tx: Transaction, caller: Caller, wanted: _Redemption, judgement: Judgement) -> str | None:
    """If the policy no longer permits the call, this revokes the approval instead, and says why."""
    if (paused := await verdicts.admit(tx, wanted.scope)).holds:
        raise paused.refusal()
    locked = await tx.row(_LOCK_AND_POLICY, workspace=wanted.scope.workspace_id, hold=wanted.hold_id)
    item = await reading.find(tx, caller, wanted.item_id)
    item.require_awaited("Do not run it. To ask again, raise a new item.")
    approval, key = _approval(item), {"workspace": item.workspace.id, "item": item.id}
    if item.revoked_by:
        raise _Revoked(item.revoked_by, await large_text.load(tx, item.revoke_text))
    if wanted.tool != item.tool:
        raise Conflict("tool is not the one that was approved. Run that one, or raise a new item.")
    approved = await large_text.load(tx, approval.arguments)
    if not wanted.is_known_to_be(approved):
        raise _WrittenDifferently(approved)
    if item.redeemed_at:
        if not await tx.value(_IS_REPLAY, **key, attempt=wanted.attempt, replay=REPLAY):
            raise AlreadyRedeemed(_SPENT)
        return None
    judgement.require_in_force(locked[1] if locked else None)
    if objection := await rejudging.objection(tx, item, approval, wanted.arguments, judgement):
        await revoke_unspent(tx, HUB, item.workspace.id, [item.id], objection)
        return objection
    await tx.run(_REDEEM, **key, attempt=wanted.attempt)
    history.record_next_stage(tx, [item.id])
    item.record(tx, ItemRedeemed(item.title), caller)
    return None


_hold = tables.holds.c
_its_session = per_row(
    nested(tables.holds, _hold.session).where(_hold.id == tables.items.c.hold_id)
).scalar_subquery()
_SESSION_AND_HOLD = Statement(
    select(tables.items.c.workspace_id, _its_session, tables.items.c.hold_id).where(
        tables.items.c.id == param("item"), visibility.visible(tables.items, ActorKind.AGENT)
    )
)


async def _scope_and_hold(db: Database, agent: Caller, item_id: UUID) -> tuple[AgentScope, UUID]:
    """What a redemption must lock. Neither ever changes."""
    if (row := await db.row(_SESSION_AND_HOLD, caller=agent.id, item=item_id)) is None:
        raise validation.unknown("item")
    workspace_id, session, hold_id = row
    return AgentScope(workspace_id, agent.id, session), hold_id


@urgent
async def revoke(db: Database, caller: Caller, item_id: str, text: str | None) -> Item:
    text = validation.prose(text, "text")
    async with locking.lock(db, caller, [validation.identifier(item_id, "item")]) as (tx, (item,)):
        eligibility.require_answerer(caller, item.eligibility)
        _approval(item)
        if item.redeemed_at:
            raise AlreadyRedeemed(
                "This approval is spent, so it is too late to revoke it. Stop the agent instead."
            )
        await revoke_unspent(tx, caller, item.workspace.id, [item.id], text)
        await standing_offers.end_given_with(tx, caller, item)
    return await reading.find_unscoped(db, caller, item.id)


async def revoke_unspent(
    tx: Transaction, by: Actor, workspace_id: UUID, item_ids: Collection[UUID], text: str | None
) -> None:
    """Of those of these items that have an unspent approval. The caller has locked their holds."""
    revoked = await tx.rows(_REVOKE_UNSPENT, workspace=workspace_id, ids=list(item_ids), by=by.id, text=text)
    history.record_next_stage(tx, [row["item_id"] for row in revoked])
    for item_id, agent_id, title, automatic in revoked:
        tx.record(
            ItemRevoked(title),
            by,
            workspace_id,
            subject=agent_id,
            item=item_id,
            audience=audience_of(automatic=automatic),
        )
        tx.announce(keys.item(item_id))


# The next of a workspace's answers, each with its item's hold if it is an unspent approval.
_NEXT_ANSWERS = Statement("""
    SELECT item_id, CASE WHEN outcome = 'APPROVED' AND NOT EXISTS (
        SELECT FROM grants WHERE (workspace_id, item_id) = ($workspace, answers.item_id) OFFSET 0
    ) THEN (SELECT hold_id FROM items WHERE id = item_id) END AS hold_id
    FROM answers WHERE workspace_id = $workspace AND item_id > $after ORDER BY item_id LIMIT (SELECT 1000)
""")


async def unspent_unscoped(db: Database, workspace_id: UUID) -> AsyncIterator[list[tuple[UUID, UUID]]]:
    """The item and hold of each unspent approval. The history is read a part at a time, under no lock."""
    after = UUID(int=0)
    while rows := await db.rows(_NEXT_ANSWERS, workspace=workspace_id, after=after):
        after = rows[-1]["item_id"]
        yield [(item_id, hold_id) for item_id, hold_id in rows if hold_id]


async def report(db: Database, caller: Caller, item_id: str, succeeded: bool, text: str | None) -> Item:
    """No hold refuses this: people should learn what ran, above all after a stop."""
    caller.as_agent("report a result")
    text = validation.prose(text, "text")
    async with locking.lock(db, caller, [validation.identifier(item_id, "item")]) as (tx, (item,)):
        if not item.redeemed_at:
            raise Conflict("No approval was redeemed for this item, so there is no run to report on.")
        if item.result:
            if (item.result.succeeded, await large_text.load(tx, item.result.text)) != (succeeded, text):
                raise Conflict("Another result was reported for this run, and it cannot be changed.")
            return item
        await tx.run(_REPORT, workspace=item.workspace.id, item=item.id, succeeded=succeeded, text=text)
        if not succeeded:
            history.record_next_stage(tx, [item.id])
        item.record(tx, ItemReported(item.title, succeeded), caller)
    return await reading.find(db, caller, item.id)


def _approval(item: Item) -> Answer:
    if item.answer is None:
        raise Conflict("This item is still open, so there is no approval. Wait for its answer.")
    if item.answer.outcome is not Outcome.APPROVED:
        raise Conflict(
            f"This item's outcome is {item.answer.outcome}, so there is no approval. Do not run it."
        )
    return item.answer
