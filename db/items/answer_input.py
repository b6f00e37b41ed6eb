"""An answer as it was sent, and whether it fits its item."""

from dataclasses import dataclass, replace
from enum import StrEnum

import orjson

from holdhub.db.core import exact_json, large_text, validation
from holdhub.db.core.database import Queries
from holdhub.db.core.errors import InvalidInput
from holdhub.db.items import standing_offers
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import ItemKind, Outcome


class Decision(StrEnum):
    APPROVE = "APPROVE"
    DENY = "DENY"
    REPLY = "REPLY"


_OUTCOMES = {
    ItemKind.APPROVAL: {Decision.APPROVE: Outcome.APPROVED, Decision.DENY: Outcome.DENIED},
    ItemKind.QUESTION: {Decision.REPLY: Outcome.REPLIED},
}


@dataclass(frozen=True, slots=True)
class AnswerInput:
    """`arguments` and `data` are JSON text."""

    decision: Decision
    text: str | None
    option: str | None
    arguments: str | None
    data: str | None
    standing: standing_offers.Terms | None


@dataclass(frozen=True, slots=True)
class Settlement:
    """How an item is to end. `edited_arguments` and `data` are JSON text."""

    outcome: Outcome
    text: str | None = None
    option: str | None = None
    edited_arguments: str | None = None
    data: str | None = None


async def validated(
    *,
    decision: Decision,
    text: str | None,
    option: str | None,
    arguments: object,
    arguments_text: str | None,
    data: object,
    data_text: str | None,
    standing: standing_offers.Terms | None = None,
) -> AnswerInput:
    if standing and decision is not Decision.APPROVE:
        raise InvalidInput("standing goes with APPROVE. Leave it out.")
    return AnswerInput(
        decision,
        validation.prose(text, "text"),
        validation.optional_line(option, "option"),
        await exact_json.either(arguments, arguments_text, "arguments"),
        await exact_json.either(data, data_text, "data"),
        standing,
    )


async def settlement_for(db: Queries, item: Item, sent: AnswerInput) -> Settlement:
    """What the answer means for this item. With `arguments`, never in a transaction."""
    outcomes = _OUTCOMES[item.kind]
    if (outcome := outcomes.get(sent.decision)) is None:
        raise InvalidInput(f"This item's kind is {item.kind}, so decision must be {' or '.join(outcomes)}.")
    edit = await _edit(db, item, outcome, sent.arguments) if sent.arguments else None
    if edit and sent.standing:
        raise InvalidInput(
            "A standing approval covers calls as the agent makes them. Leave it out of an edit."
        )
    settlement = Settlement(outcome, sent.text, None, edit, sent.data)
    is_form = item.kind is ItemKind.QUESTION and item.schema is not None
    if is_form != (sent.data is not None):
        raise InvalidInput(
            "This question is a form. Give data." if is_form else "This item has no form. Leave data out."
        )
    if options := orjson.loads(await large_text.load(db, item.options) or "[]"):
        return replace(settlement, option=_chosen(options, sent.option))
    if sent.option is not None:
        raise InvalidInput("This item has no options. Leave option out.")
    if outcome is Outcome.REPLIED and not (sent.text or is_form):
        raise InvalidInput("A reply needs text. Write one, or dismiss the question.")
    return settlement


async def _edit(db: Queries, item: Item, outcome: Outcome, arguments: str) -> str | None:
    """Arguments that equal the item's are no edit."""
    original = await large_text.load(db, item.arguments)
    if await exact_json.same_any_size(arguments, original):
        return None
    if not (item.editable and outcome is Outcome.APPROVED):
        raise InvalidInput("arguments can differ only when approving an editable item. Leave them out.")
    if (original or "").startswith("{") and not arguments.startswith("{"):
        raise InvalidInput("arguments must stay a JSON object. Send all of them, as they should run.")
    # A repeated edit takes the stored text, so that comparing the two under the lock is quick.
    settled = await large_text.load(db, item.answer.arguments) if item.answer and item.answer.edited else None
    return settled if settled and await exact_json.same_any_size(arguments, settled) else arguments


def _chosen(options: list[str], typed: str | None) -> str:
    if typed in options:
        return typed
    alike = [option for option in options if validation.key(option) == validation.key(typed or "")]
    if len(alike) != 1:
        raise InvalidInput(f"option must be one of: {', '.join(options)}.")
    return alike[0]
