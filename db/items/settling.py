"""Answering an item."""

from dataclasses import dataclass, replace
from enum import StrEnum
from uuid import UUID

from holdhub.db import exact_json, forms, holds, inputs, items, tallies, topics
from holdhub.db.access import Authority
from holdhub.db.actors import Caller
from holdhub.db.database import Database, Transaction
from holdhub.db.errors import Forbidden, InvalidInput
from holdhub.db.items import Item, Kind, Outcome


class Decision(StrEnum):
    APPROVE = "APPROVE"
    DENY = "DENY"
    REPLY = "REPLY"


_OUTCOMES = {
    Kind.APPROVAL: {Decision.APPROVE: Outcome.APPROVED, Decision.DENY: Outcome.DENIED},
    Kind.QUESTION: {Decision.REPLY: Outcome.REPLIED},
}


@dataclass(frozen=True, slots=True)
class Given:
    """An answer as it was sent. `arguments` and `data` are JSON text."""

    decision: Decision
    text: str | None
    option: str | None
    arguments: str | None
    data: str | None


def given(
    *,
    decision: Decision,
    text: str | None,
    option: str | None,
    arguments: object,
    arguments_text: str | None,
    data: object,
    data_text: str | None,
) -> Given:
    return Given(
        decision,
        inputs.prose(text, "text"),
        inputs.optional_line(option, "option"),
        exact_json.either(arguments, arguments_text, "arguments"),
        exact_json.either(data, data_text, "data"),
    )


async def answer(db: Database, caller: Caller, item_id: str, sent: Given) -> Item:
    """Racing answers queue on the hold's row, and the first to get it wins."""
    wanted = inputs.identifier(item_id, "item")
    await _check_against_schema(db, caller, wanted, sent)
    async with db.transaction() as tx:
        (item,) = await items.lock(tx, caller, [wanted])
        require_answerer(caller, item)
        outcome, sent = _read(item, sent)
        if _is_repeat(caller, item, outcome, sent):
            return item
        item.require_open()
        if outcome is Outcome.APPROVED and len(item.votes) + 1 < item.approvals_required:
            in_time = await _vote(tx, caller, item, sent)
        else:
            in_time = await _settle(tx, caller, item, outcome, sent)
    item = await items.reread(db, caller, item.id)
    if not in_time:
        item.require_open()  # Refused only now that the expiry has been committed.
    if item.answer and item.answer.by.id == caller.id:
        tallies.answered_after((item.answer.at - item.raised_at).total_seconds())
    return item


async def _settle(tx: Transaction, caller: Caller, item: Item, outcome: Outcome, sent: Given) -> bool:
    verb = (
        "replied to"
        if outcome is Outcome.REPLIED
        else f"{'edited and ' if sent.arguments else ''}{outcome.lower()}"
    )
    if not await holds.release(tx, caller, item.workspace.id, [item.hold.id], sent.text, verb):
        return False
    await tx.run(
        "INSERT INTO answers VALUES ($workspace, $item, $outcome, $option, $arguments, $data)",
        workspace=item.workspace.id,
        item=item.id,
        outcome=outcome,
        option=sent.option,
        arguments=sent.arguments,
        data=sent.data,
    )
    if outcome is Outcome.APPROVED and item.approvals_required > 1:
        await _count_in(tx, caller, item)
    return True


async def _vote(tx: Transaction, caller: Caller, item: Item, sent: Given) -> bool:
    if await holds.expire_if_overdue(tx, item.workspace.id, item.hold):
        return False
    await _count_in(tx, caller, item)
    did = f"gave approval {len(item.votes) + 1} of {item.approvals_required}"
    item.record(tx, "item.voted", caller, did, body=sent.text)
    tx.announce(topics.queue(item.workspace.id))
    return True


async def _count_in(tx: Transaction, caller: Caller, item: Item) -> None:
    sql = "INSERT INTO votes VALUES ($workspace, $item, $person)"
    await tx.run(sql, workspace=item.workspace.id, item=item.id, person=caller.id)


def require_answerer(caller: Caller, item: Item) -> None:
    if not item.visible:
        raise inputs.unknown("item")
    caller.as_person("answer an item")
    if item.requested_by and item.requested_by.id == caller.id:
        raise Forbidden("This was asked on your behalf, so someone else has to answer it.")
    if not item.may_answer:
        raise Forbidden(
            f"Answering needs {Authority.APPROVALS_ANSWER} in this workspace. Ask a manager for it."
        )


async def _check_against_schema(db: Database, caller: Caller, item_id: UUID, sent: Given) -> None:
    """This can be slow, and a schema never changes, so it comes before any lock."""
    if sent.arguments or sent.data:
        item = await items.find(db, caller, item_id)
        require_answerer(caller, item)
        _, sent = _read(item, sent)
        if item.open and item.schema and (value := sent.arguments or sent.data):
            await forms.check_answer("arguments" if sent.arguments else "data", value, item.schema)


def _read(item: Item, sent: Given) -> tuple[Outcome, Given]:
    """What the answer means for this item. Arguments remain only if they are an edit."""
    outcomes = _OUTCOMES[item.kind]
    if (outcome := outcomes.get(sent.decision)) is None:
        raise InvalidInput(f"This item's kind is {item.kind}, so decision must be {' or '.join(outcomes)}.")
    if sent.arguments and exact_json.same(sent.arguments, item.arguments):
        sent = replace(sent, arguments=None)
    if sent.arguments and not (item.editable and outcome is Outcome.APPROVED):
        raise InvalidInput("arguments can differ only when approving an editable item. Leave them out.")
    if sent.arguments and (item.arguments or "").startswith("{") and not sent.arguments.startswith("{"):
        raise InvalidInput("arguments must stay a JSON object. Send all of them, as they should run.")
    is_form = item.kind is Kind.QUESTION and item.schema is not None
    if is_form != (sent.data is not None):
        raise InvalidInput(
            "This question is a form. Give data." if is_form else "This item has no form. Leave data out."
        )
    if item.options:
        return outcome, replace(sent, option=_chosen(item.options, sent.option))
    if sent.option is not None:
        raise InvalidInput("This item has no options. Leave option out.")
    if outcome is Outcome.REPLIED and not (sent.text or is_form):
        raise InvalidInput("A reply needs text. Write one, or dismiss the question.")
    return outcome, sent


def _is_repeat(caller: Caller, item: Item, outcome: Outcome, sent: Given) -> bool:
    """A voter or the winner is retrying, which succeeds and changes nothing."""
    if (settled := item.answer) is None or (
        item.approvals_required > 1 and outcome is settled.outcome is Outcome.APPROVED
    ):
        return item.has_voted and outcome is Outcome.APPROVED
    return (
        (settled.by.id, settled.outcome, settled.text, settled.option)
        == (caller.id, outcome, sent.text, sent.option)
        and exact_json.same(settled.arguments if settled.edited else None, sent.arguments)
        and exact_json.same(settled.data, sent.data)
    )


def _chosen(options: list[str], typed: str | None) -> str:
    if typed in options:
        return typed
    alike = [option for option in options if inputs.key(option) == inputs.key(typed or "")]
    if len(alike) != 1:
        raise InvalidInput(f"option must be one of: {', '.join(options)}.")
    return alike[0]
