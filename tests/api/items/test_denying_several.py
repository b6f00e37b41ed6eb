"""Denying several approvals at once, and whom to ask when that is not enough."""

import asyncio

from tests.harness import Refused, refused


async def deny(person, *items, **arguments):
    return (await person.call("deny", "count", itemIds=items, **arguments))["count"]


async def test_one_call_denies_across_workspaces_and_leaves_settled_items_alone(hub, agent, approver):
    other = await hub.team()
    await other.grant("approver", approver)
    far_agent = await other.agent()
    near, approved, far = await agent.ask(), await agent.ask(), await far_agent.ask(approvalsRequired=2)
    await approver.answer(approved)
    await approver.answer(far)
    waiter = await hub.waiting(agent.outcome(near, wait=60))

    assert await deny(approver, near, approved, far, near, text="Not today") == 2

    assert await waiter == "DENIED"
    assert await agent.outcome(approved) == "APPROVED"
    answer = (await far_agent.item(far, "answer { outcome text by { id } }"))["answer"]
    assert answer == {"outcome": "DENIED", "text": "Not today", "by": {"id": approver.id}}
    assert await deny(approver, near, far) == 0


async def test_one_item_that_cannot_be_denied_refuses_them_all(team, agent, approver, manager):
    mine = await agent.ask()
    hidden = await agent.ask(roles=[await team.role("finance")])
    for other, code in [
        (await agent.ask(kind="QUESTION"), "invalid_input"),
        (await agent.ask(requestedBy=approver.id), "forbidden"),
        (hidden, "not_found"),
    ]:
        with refused(code):
            await deny(approver, mine, other)
    with refused("not_found"):
        await deny(manager, hidden)
    with refused("forbidden"):
        await deny(agent, mine)

    assert await agent.outcome(mine) is await agent.outcome(hidden) is None


async def test_racing_approvals_and_a_denial_give_each_item_one_answer(twin, team, agent, approver):
    rival = (await team.person()).on(twin)
    items = [await agent.ask() for _ in range(20)]

    *approvals, denied = await asyncio.gather(
        *map(rival.answer, items), deny(approver, *items), return_exceptions=True
    )

    expected = ["DENIED" if isinstance(approval, Refused) else "APPROVED" for approval in approvals]
    assert [await agent.outcome(item) for item in items] == expected
    assert denied == expected.count("DENIED")


async def test_a_member_learns_who_can_stop_agents_and_an_agent_does_not(hub, team, agent, approver):
    on_call, left = await team.people(2, await team.role("on-call", ["AGENTS_INHIBIT"]))
    lead = await team.person(await team.role("lead", ["WORKSPACES_INHIBIT"]))
    await hub.operator.call("disablePerson", personId=left.id)

    found = (await team.read("whoCanStopAgents { id }", by=approver))["whoCanStopAgents"]

    assert {person["id"] for person in found} == {on_call.id, lead.id, hub.operator.id}
    with refused("forbidden"):
        await team.read("whoCanStopAgents { id }", by=agent)
