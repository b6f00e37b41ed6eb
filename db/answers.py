"""Settling items: answering one, or dismissing some."""

from collections.abc import Sequence
from enum import StrEnum

from holdhub.db import agents, holds, inputs, items
from holdhub.db.access import Authority
from holdhub.db.actors import Caller
from holdhub.db.database import Database
from holdhub.db.errors import Forbidden, InvalidInput, TooLarge
from holdhub.db.items import Item, Kind, Outcome

MAX_DISMISSED = 1000


class Decision(StrEnum):
    APPROVE = "APPROVE"
    DENY = "DENY"
    REPLY = "REPLY"


_OUTCOMES = {
    Kind.APPROVAL: {Decision.APPROVE: Outcome.APPROVED, Decision.DENY: Outcome.DENIED},
    Kind.QUESTION: {Decision.REPLY: Outcome.REPLIED},
}


async def answer(
    db: Database, caller: Caller, item_id: str, decision: Decision, text: str | None, option: str | None
) -> Item:
    """Racing answers queue on the hold's row, and the first to get it wins."""
    text = inputs.prose(text, "text")
    option = inputs.optional_line(option, "option")
    async with db.transaction() as tx:
        (item,) = await items.lock(tx, caller, [inputs.identifier(item_id, "item")])
        require_answerer(caller, item)
        outcome, option = _read_decision(item, decision, text, option)
        if (given := item.answer) and (given.by.id, given.outcome, given.text, given.option) == (
            caller.id,
            outcome,
            text,
            option,
        ):
            return item  # The winner is retrying.
        item.require_open()
        verb = "replied to" if outcome is Outcome.REPLIED else outcome.lower()
        if in_time := await holds.release(tx, caller, item.workspace.id, [item.hold.id], text, verb):
            await tx.run(
                "INSERT INTO answers VALUES ($workspace, $item, $outcome, $option)",
                workspace=item.workspace.id,
                item=item.id,
                outcome=outcome,
                option=option,
            )
    item = await items.reread(db, caller, item.id)
    if not in_time:
        item.require_open()  # Refused only now that the expiry has been committed.
    return item


async def dismiss(db: Database, caller: Caller, item_ids: Sequence[str], text: str | None) -> int:
    """All or nothing: one item that is out of the caller's reach refuses the whole list."""
    if len(item_ids) > MAX_DISMISSED:
        raise TooLarge(f"itemIds has {len(item_ids)} entries. Dismiss at most {MAX_DISMISSED} at a time.")
    text = inputs.prose(text, "text")
    ids = {inputs.identifier(item_id, "item") for item_id in item_ids}
    count = 0
    async with db.transaction() as tx:
        found = await items.lock_to_tend(tx, caller, ids, "dismiss an item")
        for workspace_id in {item.workspace.id for item in found}:
            hold_ids = [item.hold.id for item in found if item.workspace.id == workspace_id]
            count += await holds.release(tx, caller, workspace_id, hold_ids, text)
    return count


async def dismiss_all_from(db: Database, caller: Caller, agent_id: str, text: str | None) -> int:
    text = inputs.prose(text, "text")
    async with db.transaction() as tx:
        agent = await agents.in_charge_of(tx, caller, agent_id, Authority.AGENTS_INHIBIT)
        return await holds.release_all_of(tx, caller, agent.workspace_id, agent.id, text, holds.OPEN_ITEM)


def require_answerer(caller: Caller, item: Item) -> None:
    if not item.visible:
        raise inputs.unknown("item")
    caller.as_person("answer an item")
    if not item.may_answer:
        raise Forbidden(
            f"Answering needs {Authority.APPROVALS_ANSWER} in this workspace. Ask a manager for it."
        )


def _read_decision(
    item: Item, decision: Decision, text: str | None, option: str | None
) -> tuple[Outcome, str | None]:
    outcomes = _OUTCOMES[item.kind]
    if decision not in outcomes:
        raise InvalidInput(f"This item's kind is {item.kind}, so decision must be {' or '.join(outcomes)}.")
    if item.options:
        return outcomes[decision], _chosen(item.options, option)
    if option is not None:
        raise InvalidInput("This item has no options. Leave option out.")
    if decision is Decision.REPLY and text is None:
        raise InvalidInput("A reply needs text. Write one, or dismiss the question.")
    return outcomes[decision], None


def _chosen(options: list[str], typed: str | None) -> str:
    if typed in options:
        return typed
    alike = [option for option in options if inputs.key(option) == inputs.key(typed or "")]
    if len(alike) != 1:
        raise InvalidInput(f"option must be one of: {', '.join(options)}.")
    return alike[0]
