"""An approval pays for one run of exactly what was approved."""

from datetime import timedelta
from uuid import UUID

from holdhub.db import answers, exact_json, inputs, items, verdicts
from holdhub.db.actors import Caller
from holdhub.db.database import Database, Transaction
from holdhub.db.errors import AlreadyRedeemed, Conflict
from holdhub.db.items import Answer, Item, Outcome

# For this long, the attempt that spent an approval may ask again, in case it never got the response.
REPLAY = timedelta(minutes=5)


async def redeem(
    db: Database, caller: Caller, item_id: str, tool: str | None, arguments: object, attempt: str | None
) -> Item:
    caller.as_agent("redeem an approval")
    tool, attempt = inputs.optional_line(tool, "tool"), inputs.exact_key(attempt, "attempt")
    wanted = exact_json.canonical(exact_json.to_text(arguments, "arguments"))
    async with db.transaction() as tx:
        item = await items.find(tx, caller, inputs.identifier(item_id, "item"))
        if (paused := await verdicts.admit(tx, item.place)).holds:
            raise paused.refusal()
        item = await _locked(tx, caller, item.id)
        approval = _approval(item)
        if item.revoked_by:
            because = f": {item.revoke_text}" if item.revoke_text else "."
            raise Conflict(f"{item.revoked_by.name} revoked this approval{because} (Do not run it.)")
        if tool != item.tool:
            raise Conflict("tool is not the one that was approved. Run that one, or raise a new item.")
        if wanted != exact_json.canonical(approval.arguments):
            raise Conflict(
                "arguments are not those that were approved. Use answer.arguments, or raise a new item."
            )
        if item.redeemed_at:
            if not await _is_replay(tx, item, attempt):
                raise AlreadyRedeemed("This approval is spent. To run it again, raise a new item.")
            return item
        await _insert(tx, item, "redeemed_at, attempt", "$attempt", attempt=attempt)
        item.record(tx, "item.redeemed", caller, "started")
    return await items.reread(db, caller, item.id)


async def revoke(db: Database, caller: Caller, item_id: str, text: str | None) -> Item:
    text = inputs.prose(text, "text")
    async with db.transaction() as tx:
        (item,) = await items.lock(tx, caller, [inputs.identifier(item_id, "item")])
        answers.require_answerer(caller, item)
        _approval(item)
        if item.redeemed_at:
            raise AlreadyRedeemed(
                "This approval is spent, so it is too late to revoke it. Stop the agent instead."
            )
        await take_back(tx, caller, item, text)
    return await items.reread(db, caller, item.id)


async def take_back(tx: Transaction, caller: Caller, item: Item, text: str | None) -> None:
    """Revoke the item's approval, if it has one that could still be spent. Its hold's row is locked."""
    if item.answer and item.answer.outcome is Outcome.APPROVED and not (item.redeemed_at or item.revoked_at):
        await _insert(tx, item, "revoked_at, revoked_by, text", "$by, $text", by=caller.id, text=text)
        item.record(tx, "item.revoked", caller, "revoked the approval of")


async def report(db: Database, caller: Caller, item_id: str, succeeded: bool, text: str | None) -> Item:
    """No hold refuses this: people should learn what ran, above all after a stop."""
    caller.as_agent("report a result")
    text = inputs.prose(text, "text")
    async with db.transaction() as tx:
        item = await items.find(tx, caller, inputs.identifier(item_id, "item"))
        item = await _locked(tx, caller, item.id)
        if not item.redeemed_at:
            raise Conflict("No approval was redeemed for this item, so there is no run to report on.")
        if item.result:
            if (item.result.succeeded, item.result.text) != (succeeded, text):
                raise Conflict("Another result was reported for this run, and it cannot be changed.")
            return item
        await tx.run(
            """
            UPDATE grants SET reported_at = clock_timestamp(), succeeded = $succeeded, text = $text
            WHERE (workspace_id, item_id) = ($workspace, $item)
            """,
            workspace=item.workspace.id,
            item=item.id,
            succeeded=succeeded,
            text=text,
        )
        item.record(tx, "item.reported", caller, "finished" if succeeded else "failed at")
    return await items.reread(db, caller, item.id)


async def _locked(tx: Transaction, caller: Caller, item_id: UUID) -> Item:
    await items.lock_holds(tx, [item_id])
    return await items.reread(tx, caller, item_id)


def _approval(item: Item) -> Answer:
    if item.answer is None:
        raise Conflict("This item is still open, so there is no approval. Wait for its answer.")
    if item.answer.outcome is not Outcome.APPROVED:
        raise Conflict(
            f"This item's outcome is {item.answer.outcome}, so there is no approval. Do not run it."
        )
    return item.answer


async def _is_replay(tx: Transaction, item: Item, attempt: str | None) -> bool:
    return bool(
        await tx.value(
            """
            SELECT attempt = $attempt AND redeemed_at + $replay > clock_timestamp()
            FROM grants WHERE (workspace_id, item_id) = ($workspace, $item)
            """,
            workspace=item.workspace.id,
            item=item.id,
            attempt=attempt,
            replay=REPLAY,
        )
    )


async def _insert(tx: Transaction, item: Item, columns: str, values: str, **parameters: object) -> None:
    """The first of the columns is given the time."""
    await tx.run(
        f"""
        INSERT INTO grants (workspace_id, item_id, {columns})
        VALUES ($workspace, $item, clock_timestamp(), {values})
        """,
        workspace=item.workspace.id,
        item=item.id,
        **parameters,
    )
