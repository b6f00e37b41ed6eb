"""`holdhub prune`."""

import pytest

from holdhub.app.cli import upkeep
from tests.harness import refused, serving
from tests.harness.turns import claim, finish, park
from tests.system.upkeep import NOWHERE, items_after, run


@pytest.fixture
async def hub(database):
    """A hub for each test, since pruning reaches every workspace and tests run in any order."""
    async with serving(database, HUB_OUTBOUND_ALLOW=NOWHERE) as hub:
        yield hub


async def prune(hub, *flags, age="0s"):
    return (await run(upkeep.prune, hub.database, "--older-than", age, *flags)).stdout


async def test_prune_deletes_what_its_dry_run_counts(hub, agent, approver, manager):
    await prune(hub)
    spent = await agent.ask(idempotencyKey="once")
    await approver.answer(spent)
    await agent.redeem(spent)
    await approver.dismiss(await agent.ask())
    await approver.answer((await park(agent, "chat", "May I?"))["items"][0]["id"])
    await finish(agent, await claim(agent))
    await manager.release(await manager.pause(agent))
    cursor, rows = await approver.newest_cursor(), await hub.rows()

    assert (
        await prune(hub, age=" 1 Hour ") == "Deleted 0 turns, 0 items, 0 pauses and stops, 0 other events.\n"
    )
    counted = await prune(hub, "--dry-run")
    assert counted.startswith("Would delete 1 turns, 3 items, 1 pauses and stops, ")
    assert await hub.rows() == rows
    assert await prune(hub) == counted.replace("Would delete", "Deleted")

    with refused("not_found"):
        await agent.redeem(spent)
    again = await agent.ask(idempotencyKey="once")
    assert await agent.outcome(again) is None
    assert await items_after(approver, cursor) == [again]


async def test_prune_keeps_open_items_unfinished_turns_and_holds(hub, agent, approver, manager):
    waiting, settled = await agent.ask(approvalsRequired=2), await agent.ask()
    turns = [await park(agent, session, "May I?") for session in ("running", "ready")]
    for item in (waiting, settled, *(turn["items"][0]["id"] for turn in turns)):
        await approver.answer(item)
    running, pause = await claim(agent), await manager.pause(agent)

    await prune(hub)

    with refused("not_found"):
        await agent.item(settled)
    assert await agent.item(waiting, "open approvedBy { id }") == {
        "open": True,
        "approvedBy": [{"id": approver.id}],
    }
    assert waiting in await items_after(approver, None)
    assert await agent.verdict("ready") == "SUSPENDED"
    await manager.release(pause)
    for claimed in (running, await claim(agent)):
        await agent.redeem(claimed["turn"]["items"][0]["id"])
        await finish(agent, claimed)


async def test_prune_deletes_comments_only_with_their_item(hub, agent, approver):
    waiting, settled = await agent.ask(), await agent.ask()
    await approver.answer(settled)
    for item in (waiting, settled):
        await approver.comment(item, "Hm")

    await prune(hub)

    assert await approver.said(waiting) == ["Hm"]
    assert await items_after(approver, None) == [waiting, waiting]


async def test_prune_deletes_only_the_standing_approvals_that_have_expired(hub, agent, approver):
    for tool in ("expired", "in force"):
        await approver.answer(await agent.ask(tool=tool, arguments={}, session="chat"), standing={})
    async with hub.sql() as sql:
        await sql.execute("UPDATE standing_approvals SET expires_at = now() WHERE tool = 'expired'")

        await prune(hub)

        assert await sql.fetchval("SELECT array_agg(tool) FROM standing_approvals") == ["in force"]


async def test_prune_deletes_only_the_uses_that_no_limit_could_count(hub, team, agent):
    await team.policy("rules:\n- { name: old, tool: old, then: allow }\n- { name: recent, then: allow }")
    async with hub.sql() as sql:
        for tool, days in [("old", 2), ("recent", 365)]:
            await agent.ask(tool=tool, arguments={})
            await sql.execute("UPDATE rule_uses SET at = at - make_interval(days => $1)", days)
        days_old = "SELECT array_agg(DISTINCT extract(day FROM now() - at)::int) FROM rule_uses"
        assert await sql.fetchval(days_old) == [365, 367]

        await prune(hub)

        assert await sql.fetchval(days_old) == [365]


async def test_prune_keeps_the_events_that_a_webhook_is_owed(hub, team, agent, approver):
    async def trail():
        return (await team.read("auditTrail { nodes { id kind } }"))["auditTrail"]["nodes"]

    await prune(hub)
    for _ in range(2):
        await approver.answer(await agent.ask())
    hook = await team.manage("createWebhook", "id", url=NOWHERE)
    await approver.answer(await agent.ask())
    await hub.operator.release(await hub.operator.hold("PLATFORM"))
    events = await trail()
    assert [event["kind"] for event in events[:3]] == ["item.raised", "item.settled", "item.raised"]
    await hub.operator.call("redeliverWebhook", id=hook["id"], eventId=events[0]["id"])
    events = await trail()

    await prune(hub)
    assert await trail() == events[:2] + events[4:]
    await hub.operator.call("deleteWebhook", id=hook["id"])
    await prune(hub)
    assert await trail() == []


@pytest.mark.parametrize("age", ["90", "-1d", "3m", "1.5d", ""])
async def test_prune_refuses_an_unclear_age(postgres, age):
    done = await run(upkeep.prune, postgres.url, "--older-than", age)
    assert done.exit_code == 2
    assert "like 90d" in done.stderr


async def test_prune_refills_no_limit_and_ends_no_standing_approval(hub, team, agent, approver):
    await team.policy("rules: [{ name: once, tool: read, then: allow, limit: { calls: 1 } }]")
    await agent.redeem(spent := await agent.ask(tool="read"), tool="read")
    await approver.answer(await agent.ask(tool="write", session="chat"), standing={})

    await prune(hub)

    assert spent not in await agent.raised(open=None)
    assert await agent.outcome(await agent.ask(tool="read")) is None
    assert await agent.outcome(await agent.ask(tool="write", session="chat")) == "APPROVED"
