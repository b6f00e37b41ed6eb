"""Settling items. Every answer, dismissal and expiry of an open item ends in `settle`."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from sqlalchemy import Select, Text, insert, select, true

from holdhub.db import tables
from holdhub.db.core import counters, exact_json, large_text, validation
from holdhub.db.core.actors import HUB, Actor, Caller
from holdhub.db.core.database import Database, Transaction
from holdhub.db.core.event_details.items import ItemSettled, ItemVoted
from holdhub.db.core.requester import urgent
from holdhub.db.core.statements import Statement, nested, param, per_row
from holdhub.db.holds import holds
from holdhub.db.items import (
    answer_input,
    eligibility,
    forms,
    history,
    locking,
    reading,
    rejudging,
    standing_offers,
)
from holdhub.db.items.answer_input import AnswerInput, Settlement
from holdhub.db.items.eligibility import Eligibility
from holdhub.db.items.records import Item
from holdhub.db.policy import judging
from holdhub.db.policy.judging import Judgement
from holdhub.db.policy.rules import Policy
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import ANSWERS, Outcome, ReleaseCause

EXPIRY = Settlement(Outcome.EXPIRED)

_INSERT_VOTE = Statement(
    "INSERT INTO votes (workspace_id, item_id, person_id) VALUES ($workspace, $item, $person)"
)


@urgent
async def answer(db: Database, caller: Caller, item_id: str, sent: AnswerInput) -> Item:
    """Racing answers queue on the hold's row, and the first to get it wins."""
    wanted = validation.identifier(item_id, "item")
    if not (sent.arguments or sent.data or sent.standing):
        return await _answer(db, caller, wanted, sent)
    # Work on arguments or a form can be slow, and an item's content is fixed, so that comes before any lock.
    item = await reading.find(db, caller, wanted)
    checked = await _check_against_schema(db, caller, item, sent)
    if not (edit := checked.edited_arguments):
        covered = await standing_offers.covered_by(db, item) if sent.standing else None
        return await _answer(db, caller, wanted, sent, checked, covered=covered)

    async def by_policy(policy: Policy | None) -> Item:
        return await _answer(
            db, caller, wanted, sent, checked, await rejudging.judge(db, caller, policy, item, edit)
        )

    return await judging.by_policy_in_force(db, item.workspace.id, by_policy)


async def _answer(
    db: Database,
    caller: Caller,
    item_id: UUID,
    sent: AnswerInput,
    checked: Settlement | None = None,
    of_edit: Judgement | None = None,
    covered: standing_offers.Covered | None = None,
) -> Item:
    async with locking.lock(db, caller, [item_id]) as (tx, (item,)):
        eligibility.require_answerer(caller, item.eligibility)
        settlement = checked or await answer_input.settlement_for(tx, item, sent)
        is_repeat = await _is_repeat(tx, caller, item, settlement)
        if is_repeat and (not sent.standing or await standing_offers.was_given(tx, item)):
            return item
        item.require_open()
        _refuse_if_abandoned(item, settlement)
        if of_edit:
            await rejudging.check_edit(tx, caller, item, of_edit)
        offer = sent.standing and await standing_offers.require_offer(tx, item)
        is_vote = settlement.outcome is Outcome.APPROVED and item.approvals_required > 1
        if is_vote and len(item.votes) + 1 < item.approvals_required:
            in_time = await _record_early_vote(tx, caller, item, settlement.text)
        else:
            in_time = await settle(tx, caller, item.workspace.id, [item.hold.id], settlement) > 0
        if is_vote and in_time:
            await tx.run(_INSERT_VOTE, workspace=item.workspace.id, item=item.id, person=caller.id)
        if sent.standing and offer and covered and in_time:
            await standing_offers.give(tx, caller, item, offer, covered, sent.standing)
    item = await reading.find_unscoped(db, caller, item.id)
    if not in_time:
        item.require_open()  # Refused only now that the expiry has been committed.
    if item.answer and item.answer.by.id == caller.id:
        counters.answered_after((item.answer.at - item.raised_at).total_seconds())
    return item


def _refuse_if_abandoned(item: Item, settlement: Settlement) -> None:
    if settlement.outcome is Outcome.APPROVED:
        item.require_awaited("It can no longer be approved. Dismiss it.")
    elif settlement.outcome is Outcome.REPLIED:
        item.require_awaited("Nothing would read a reply. Dismiss it.")


def _release_and_store_answers() -> Select[*tuple[Any, ...]]:
    released, unblocked = holds.releasing(for_item=True)
    its_item = nested(tables.items, *tables.items.c["id", "kind", "title"])
    item = per_row(its_item.where(tables.items.c.hold_id == released.c.id)).lateral("item")
    settled = (
        select(
            *released.c["workspace_id", "agent_id", "session", "release_cause"],
            released.c.released_at.label("settled_at"),
            item.c.id.label("item_id"),
            *item.c["kind", "title"],
        )
        .join_from(released, item, true())
        .cte("settled")
    )
    fields = ["outcome", "option", "edited_arguments", "data"]
    answered = select(*settled.c["workspace_id", "item_id"], *(param(name, Text) for name in fields)).where(
        settled.c.release_cause == ReleaseCause.ANSWERED
    )
    stored = insert(tables.answers).from_select(["workspace_id", "item_id", *fields], answered).cte("stored")
    return select(settled).add_cte(unblocked, stored, *history.recording(settled))


_SETTLE = Statement(_release_and_store_answers())


async def settle(
    tx: Transaction, by: Actor, workspace_id: UUID, hold_ids: Collection[UUID], settlement: Settlement
) -> int:
    """Settle the items of these holds, as any actor and with any outcome, and count those that got it.

    An item that is settled already is left alone, and one that is overdue expires instead. The caller has
    checked that `by` may do this, and has locked the holds' rows.
    """
    cause = ReleaseCause.ANSWERED if settlement.outcome in ANSWERS else ReleaseCause(settlement.outcome)
    rows = await tx.rows(
        _SETTLE,
        workspace=workspace_id,
        ids=list(hold_ids),
        by=by.id,
        cause=cause,
        text=settlement.text,
        outcome=settlement.outcome,
        option=settlement.option,
        edited_arguments=settlement.edited_arguments,
        data=settlement.data,
    )
    for row in rows:
        actor, how = (by, settlement) if row["release_cause"] == cause else (HUB, EXPIRY)
        agent_id, item_id = row["agent_id"], row["item_id"]
        details = ItemSettled(row["title"], how.outcome, edited=how.edited_arguments is not None)
        tx.record(details, actor, workspace_id, subject=agent_id, item=item_id)
        tx.announce(
            keys.queue(workspace_id),
            keys.item(item_id),
            keys.session(agent_id, row["session"]),
            keys.turns(agent_id),
        )
    return sum(row["release_cause"] == cause for row in rows)


async def dismiss(
    tx: Transaction, by: Actor, workspace_id: UUID, hold_ids: Collection[UUID], text: str | None
) -> int:
    return await settle(tx, by, workspace_id, hold_ids, Settlement(Outcome.DISMISSED, text))


_HAS_PASSED = Statement("SELECT $deadline <= clock_timestamp()")


async def expire_if_overdue(tx: Transaction, item: Item) -> bool:
    """For a change that does not itself settle the item. The caller has locked its hold's row."""
    overdue = item.hold.expires_at is not None and await tx.value(_HAS_PASSED, deadline=item.hold.expires_at)
    if overdue:
        await settle(tx, HUB, item.workspace.id, [item.hold.id], EXPIRY)
    return bool(overdue)


async def _record_early_vote(tx: Transaction, caller: Caller, item: Item, text: str | None) -> bool:
    """An approval that is not yet the last one needed. Returns whether it came in time."""
    if await expire_if_overdue(tx, item):
        return False
    item.record(tx, ItemVoted(item.title, len(item.votes) + 1, item.approvals_required), caller, body=text)
    tx.announce(keys.queue(item.workspace.id))
    return True


async def _check_against_schema(db: Database, caller: Caller, item: Item, sent: AnswerInput) -> Settlement:
    eligibility.require_answerer(caller, item.eligibility)
    settlement = await answer_input.settlement_for(db, item, sent)
    value = settlement.edited_arguments or settlement.data
    answerable = item.open and not item.abandoned_at  # Or else the refusal will be about that.
    if answerable and value and (schema := await large_text.load(db, item.schema)):
        field = "arguments" if settlement.edited_arguments else "data"
        await forms.check_answer(item.workspace.id, field, value, schema)
    return settlement


async def _is_repeat(tx: Transaction, caller: Caller, item: Item, sent: Settlement) -> bool:
    """A voter or the winner is retrying, which succeeds and changes nothing."""
    settled = item.answer
    if settled is None or (
        item.approvals_required > 1 and sent.outcome is settled.outcome is Outcome.APPROVED
    ):
        return item.eligibility is Eligibility.VOTED and sent.outcome is Outcome.APPROVED
    return (
        not settled.automatic
        and (settled.by.id, settled.outcome, settled.option) == (caller.id, sent.outcome, sent.option)
        and await large_text.load(tx, settled.text) == sent.text
        and await large_text.load(tx, settled.arguments if settled.edited else None) == sent.edited_arguments
        and exact_json.same(await large_text.load(tx, settled.data), sent.data)
    )
