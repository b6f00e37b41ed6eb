"""An item's outcome is what was stored, whoever settled it."""

from uuid import UUID

import pytest

from holdhub.db.core.actors import HUB
from holdhub.db.holds import holds
from holdhub.db.items import reading, settling
from holdhub.db.items.answer_input import Settlement
from holdhub.db.tables.enums import Outcome


async def settle_as_the_hub(hub, item_id, outcome):
    """No operation of the API does this, except by expiry."""
    item = await reading.find_unscoped(hub.db, HUB, UUID(item_id))
    async with hub.db.transaction() as tx:
        await holds.lock(tx, [item.hold.id])
        return await settling.settle(tx, HUB, item.workspace.id, [item.hold.id], Settlement(outcome))


@pytest.mark.parametrize("outcome", Outcome)
async def test_the_hub_can_give_any_outcome_once(hub, agent, outcome):
    item = await agent.ask()

    assert await settle_as_the_hub(hub, item, outcome) == 1
    assert await settle_as_the_hub(hub, item, Outcome.APPROVED) == 0

    assert await agent.item(item, "answer { outcome by { kind } }") == {
        "answer": {"outcome": outcome, "by": {"kind": "HUB"}}
    }
    events = await agent.call(
        "events", "nodes { details { ... on ItemSettledDetails { outcome } } }", newestFirst=True, first=1
    )
    assert events["nodes"] == [{"details": {"outcome": outcome}}]


async def test_an_approval_by_the_hub_can_be_redeemed(hub, agent):
    item = await agent.ask(tool="refund", arguments={"cents": 5})
    await settle_as_the_hub(hub, item, Outcome.APPROVED)

    await agent.redeem(item, tool="refund", arguments={"cents": 5})

    assert (await agent.item(item, "redeemedAt"))["redeemedAt"]


async def test_an_approval_by_the_hub_is_too_late_after_the_deadline(hub, agent):
    item = await agent.ask(expiresInSeconds=3600)
    async with hub.sql() as sql:
        await sql.execute(
            "UPDATE holds SET expires_at = now() WHERE id = (SELECT hold_id FROM items WHERE id = $1)", item
        )

    assert await settle_as_the_hub(hub, item, Outcome.APPROVED) == 0

    assert await agent.outcome(item) == "EXPIRED"
