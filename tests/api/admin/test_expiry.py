"""Deadlines on items, pauses and stops."""

import asyncio
from datetime import datetime, timedelta

import pytest

from tests.harness import PROTOCOLS, eventually, pending, race, refused, serving, sessions_blocked_by

HOUR = 3600
ENDING = "open answer { outcome by { kind } arguments }"
EXPIRED = {"open": False, "answer": {"outcome": "EXPIRED", "by": {"kind": "HUB"}, "arguments": None}}
# The hub is told nothing of this, so no timer is set for the new deadline.
MAKE_OVERDUE = "UPDATE holds SET expires_at = clock_timestamp() WHERE id = $1"


def life(hold):
    return datetime.fromisoformat(hold["expiresAt"]) - datetime.fromisoformat(hold["takenAt"])


async def test_only_what_asked_to_expires(agent, approver, manager):
    lasting, pause = await agent.ask(), await manager.pause(agent)
    later, brief = await agent.ask(expiresInSeconds=HOUR), await agent.ask(expiresInSeconds=1)

    assert await agent.item(brief, ENDING, wait=20) == EXPIRED

    assert await approver.queue() == [lasting, later]
    assert await agent.item(lasting, "hold { expiresAt }") == {"hold": {"expiresAt": None}}
    assert await manager.call("holds", "id expiresAt") == [{"id": pause, "expiresAt": None}]


async def test_a_deadline_is_shown_and_never_moves(agent, approver):
    fields, select = {"expiresInSeconds": HOUR, "idempotencyKey": "key"}, "hold { takenAt expiresAt }"
    item = await agent.ask(**fields)
    shown = await approver.item(item, select)
    assert abs(life(shown["hold"]) - timedelta(hours=1)) < timedelta(seconds=20)

    assert await agent.ask(**fields) == item
    with refused("conflict"):
        await agent.ask(**fields | {"expiresInSeconds": 2 * HOUR})
    await approver.call("addTarget", itemId=item, role="admin")
    await approver.answer(item)

    assert await approver.item(item, select) == shown


async def test_everything_that_waits_on_an_item_follows_its_expiry(twin, agent, approver):
    far = agent.on(twin)
    async with approver.on(twin).badges() as badges:
        await badges.until(count=0)
        item = await agent.ask(session="run", expiresInSeconds=2)

        async def last_change():
            async with far.subscribe("itemChanged", ENDING, PROTOCOLS[1], id=item) as changes:
                return await changes.until(open=False), await changes.next()

        waits = far.item(item, ENDING, wait=60), far.verdict("run", wait=60), last_change()
        results = await asyncio.wait_for(asyncio.gather(*waits), 20)

        assert results == [EXPIRED, "PROCEED", (EXPIRED, None)]
        await badges.until(count=1)
        await badges.until(count=0)
    with refused("conflict"):
        await agent.redeem(item)


async def test_a_turn_comes_back_when_its_item_expires(agent):
    items = [{"title": "May I?", "expiresInSeconds": 1}]
    await agent.call("parkTurn", input={"session": "run", "state": "saved", "items": items})

    claim = agent.call("claimTurn", f"turn {{ state items {{ {ENDING} }} }}", waitSeconds=60)

    assert await asyncio.wait_for(claim, 20) == {"turn": {"state": "saved", "items": [EXPIRED]}}


@pytest.mark.parametrize("strength", ["SUSPENDED", "STOPPED"])
async def test_a_pause_or_a_stop_ends_at_its_deadline(twin, agent, manager, strength):
    async with agent.on(twin).subscribe("verdictChanged", "kind") as verdicts:
        await verdicts.until(kind="PROCEED")

        hold = await manager.hold("AGENT", strength, agentId=agent.id, expiresInSeconds=2)

        assert [await verdicts.next(), await verdicts.next()] == [{"kind": strength}, {"kind": "PROCEED"}]
    assert await manager.holds() == set()
    ended = await manager.release(hold, "expiresAt releasedAt releasedBy { kind }")
    assert ended["releasedBy"] == {"kind": "HUB"}
    assert datetime.fromisoformat(ended["releasedAt"]) >= datetime.fromisoformat(ended["expiresAt"])


async def test_an_answer_in_time_stands_after_the_deadline(hub, agent, approver):
    item = await agent.ask(expiresInSeconds=HOUR)
    await approver.answer(item)
    async with hub.sql() as sql:
        await sql.execute(MAKE_OVERDUE, await agent.hold_of(item))

    assert await agent.outcome(await agent.ask(expiresInSeconds=1), wait=20) == "EXPIRED"

    assert (await approver.answer(item))["outcome"] == "APPROVED"
    assert await agent.redeem(item)


async def test_an_answer_after_the_deadline_loses_with_no_timer(hub, agent, approver):
    item = await agent.ask(expiresInSeconds=HOUR)
    async with hub.sql() as sql:
        await sql.execute(MAKE_OVERDUE, await agent.hold_of(item))

    with refused("already_answered") as error:
        await approver.answer(item)

    assert error.value.extensions["outcome"] == "EXPIRED"
    assert await agent.item(item, ENDING) == EXPIRED, "The refusal must not undo the release."
    assert await approver.badge() == 0


@pytest.mark.parametrize("how", ["answer", "releaseHold", "dismiss", "dismissAllFrom"])
async def test_a_deadline_that_passes_during_the_wait_for_the_lock_counts(hub, team, agent, how):
    person = await team.person("admin", "approver")
    item = await agent.ask(expiresInSeconds=HOUR)
    hold = await agent.hold_of(item)
    arguments = {
        "answer": {"input": {"itemId": item, "decision": "APPROVE"}},
        "releaseHold": {"id": hold},
        "dismiss": {"itemIds": [item]},
        "dismissAllFrom": {"agentId": agent.id},
    }
    counts = how.startswith("dismiss")

    async with hub.sql() as sql, sql.transaction():
        await sql.execute("SELECT FROM holds WHERE id = $1 FOR UPDATE", hold)
        call = person.call(how, "count" if counts else "id", **arguments[how])
        settling = await pending(race([call]), until=lambda: sessions_blocked_by(sql))
        await sql.execute(MAKE_OVERDUE, hold)

    results, refusals = await settling
    if counts:
        assert results == [{"count": 0}]
    else:
        assert [(no.code, no.extensions["outcome"]) for no in refusals] == [("already_answered", "EXPIRED")]
    assert await agent.item(item, ENDING) == EXPIRED


async def test_answers_around_the_deadline_agree_with_what_the_agent_is_told(twin, agent, approver):
    async def contest(delay):
        item = await agent.ask(expiresInSeconds=1)
        told = asyncio.create_task(agent.on(twin).outcome(item, wait=20))
        await asyncio.sleep(delay)
        won, lost = await race([approver.answer(item)])

        assert [no.code for no in lost] == ([] if won else ["already_answered"])
        assert await told == await agent.outcome(item) == ("APPROVED" if won else "EXPIRED")

    await asyncio.gather(*(contest(0.7 + step / 50) for step in range(20)))


async def test_a_deadline_outlives_the_hub_and_frees_its_slot(database):
    async with serving(database, HUB_INBOX_ACTION_PER_AGENT=1) as hub:
        agent = await (await hub.team()).agent()
        item = await agent.ask(expiresInSeconds=HOUR)
        platform = await hub.operator.hold("PLATFORM", expiresInSeconds=HOUR)
        holds = [platform, await agent.hold_of(item)]
        with refused("rate_limited"):
            await agent.ask()

        await hub.kill()
        async with hub.sql() as sql:
            await sql.executemany(MAKE_OVERDUE, [[hold] for hold in holds])
        await hub.start()

        assert await agent.item(item, ENDING, wait=20) == EXPIRED
        assert await agent.verdict(wait=20) == "PROCEED"
        assert await agent.ask()


async def test_two_servers_expire_an_item_once(twin, agent):
    items = [await agent.on(server).ask(expiresInSeconds=1) for server in (agent.server, twin) * 3]

    async def all_settled():
        return not await agent.raised()

    await eventually(all_settled)

    events = (await agent.call("events", "nodes { kind item { id } }", first=200))["nodes"]
    assert sorted(event["item"]["id"] for event in events if event["kind"] == "item.settled") == sorted(items)


@pytest.mark.parametrize("seconds", [0, -1, 2**31 - 1])
async def test_a_life_has_bounds(agent, manager, seconds):
    with refused("invalid_input", "expiresInSeconds"):
        await agent.ask(expiresInSeconds=seconds)
    with refused("invalid_input", "expiresInSeconds"):
        await manager.pause(agent, expiresInSeconds=seconds)

    assert (await agent.raised(), await agent.holds()) == ([], set())
