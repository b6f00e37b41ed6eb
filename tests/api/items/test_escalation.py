"""Asking more people, or the same ones again, about an item that stays open."""

import asyncio

import pytest

from tests.harness import PushService, Sender, drained, eventually, refused, serving

LATER = 3600


def step(seconds, *roles):
    return {"afterSeconds": seconds, "roles": roles}


async def escalations(agent, item):
    events = (await agent.call("events", "nodes { kind summary item { id } }", first=200))["nodes"]
    return [
        event["summary"]
        for event in events
        if (event["kind"], event["item"]) == ("item.escalated", {"id": item})
    ]


async def targets(agent, item):
    return {role["name"] for role in (await agent.item(item, "targets { name }"))["targets"]}


async def make_due(hub, *items):
    async with hub.sql() as sql:
        await sql.execute(
            "UPDATE escalations SET due_at = due_at - interval '1 day' WHERE item_id = ANY($1)", items
        )


async def tick(agent):
    """Return once the timer has dealt with every step that is due now."""
    witness = await agent.ask(escalation=[step(1)])
    await eventually(lambda: escalations(agent, witness))


async def test_an_abandoned_item_has_no_further_step(hub, agent):
    item = await agent.ask(escalation=[step(LATER), step(LATER, "admin")])

    await agent.abandon(item)
    await make_due(hub, item)
    await tick(agent)

    assert await agent.item(item, "escalatesAt") == {"escalatesAt": None}
    assert (await escalations(agent, item), await targets(agent, item)) == ([], {"approver"})


async def test_a_step_adds_its_roles_and_moves_their_live_badges(team, agent, manager):
    await team.role("board")
    async with manager.badges() as badges:
        await badges.until(count=0)
        item = await agent.ask(escalation=[step(LATER, "board"), step(1, " Admin ")])
        await badges.until(count=1)

    assert await targets(agent, item) == {"approver", "admin"}
    [summary] = await escalations(agent, item)
    assert "escalated to admin" in summary
    assert (await manager.answer(item))["outcome"] == "APPROVED"


async def test_each_step_fires_once_and_in_order_across_processes(hub, twin, agent):
    steps = [step(LATER + 1, "admin"), step(LATER)]
    items = await asyncio.gather(*(agent.ask(escalation=steps) for _ in range(10)))

    await make_due(hub, *items)
    await tick(agent.on(twin))

    for item in items:
        first, second = await escalations(agent, item)
        assert "reminded approver" in first
        assert "escalated to admin" in second


async def test_an_item_settled_before_its_step_never_escalates(hub, agent, approver):
    answered, dismissed, voted = [
        await agent.ask(escalation=[step(LATER, "admin")], approvalsRequired=needed) for needed in (1, 1, 2)
    ]
    await approver.answer(answered)
    await approver.dismiss(dismissed)
    await approver.answer(voted)

    await make_due(hub, answered, dismissed, voted)
    await tick(agent)

    for item in (answered, dismissed):
        assert (await escalations(agent, item), await targets(agent, item)) == ([], {"approver"})
    assert await targets(agent, voted) == {"approver", "admin"}


async def test_a_role_cannot_be_deleted_while_a_step_waits_for_it(team, agent, approver):
    item = await agent.ask(escalation=[step(LATER, await team.role("board"))])
    with refused("conflict", "will escalate"):
        await team.manage("deleteRole", role="board")

    await approver.answer(item)
    await team.manage("deleteRole", role="board")


@pytest.mark.parametrize(
    ("steps", "code", "saying"),
    [
        ([step(0)], "invalid_input", "afterSeconds"),
        ([step(1, "nobody")], "invalid_input", "nobody"),
        ([step(1)] * 11, "too_large", "at most 10"),
    ],
)
async def test_bad_steps_are_refused_when_raised(agent, steps, code, saying):
    with refused(code, saying):
        await agent.ask(escalation=steps)

    assert await agent.raised() == []


async def test_steps_that_came_due_while_the_hub_was_down_fire_once_and_nudge(database):
    async with (
        PushService() as service,
        serving(database, HUB_OUTBOUND_ALLOW=service.origin) as hub,
        Sender(hub),
    ):
        team = await hub.team()
        agent, approver, manager = await team.agent(), await team.person(), await team.person("admin")
        items = [await agent.ask(escalation=[step(LATER, *roles)]) for roles in ([], ["admin"])]
        await drained(hub)
        reminded, added = phones = [await service.phone(person) for person in (approver, manager)]

        await hub.stop()
        await make_due(hub, *items)
        await hub.start()

        assert ((await reminded.push()).count, (await added.push()).count) == (2, 1)
        await drained(hub, *phones)
        await tick(agent)
        assert [len(await escalations(agent, item)) for item in items] == [1, 1]
