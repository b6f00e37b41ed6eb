"""An item whose agent has stopped waiting is never approved or redeemed, and stays until it is cleared."""

import pytest

from tests.harness import refused

RUN = {"tool": "refund", "arguments": {"order": 17}}
STATE = "open abandonedAt redeemedAt revokedAt answer { outcome }"


async def kinds(agent, item):
    events = (await agent.call("events", "nodes { kind item { id } }", first=200))["nodes"]
    return [event["kind"] for event in events if event["item"] == {"id": item}]


async def abandoned(agent, **fields):
    await agent.abandon(item := await agent.ask(**fields))
    return item


async def clear(person):
    return (await person.call("dismissAbandoned", "count"))["count"]


async def test_it_stays_open_in_the_badge_and_in_its_slot_until_a_person_clears_it(team, agent, approver):
    await team.manage("setWorkspaceCap", cap=1)
    item = await abandoned(agent)

    assert await approver.item(item, "open canAnswer") == {"open": True, "canAnswer": True}
    assert (await approver.badge(), await approver.queue()) == (1, [item])
    with refused("rate_limited"):
        await agent.ask()

    assert await clear(approver) == 1

    assert (await approver.badge(), await agent.outcome(item)) == (0, "DISMISSED")
    assert await agent.ask()


@pytest.mark.parametrize(
    ("raised", "answer"),
    [
        ({}, {}),
        ({"approvalsRequired": 2}, {}),
        ({"editable": True}, {"arguments": {"order": 18}}),
        ({"editable": True, "schema": {"required": ["order"]}}, {"arguments": {"other": 18}}),
        ({}, {"standing": {}}),
        ({"kind": "QUESTION"}, {"decision": "REPLY", "text": "Yes"}),
        ({"kind": "QUESTION", "schema": {"type": "object"}}, {"decision": "REPLY", "data": {"a": 1}}),
    ],
    ids=["approval", "vote", "edit", "unfitting edit", "standing", "reply", "form"],
)
async def test_it_takes_no_approval_or_reply(agent, approver, raised, answer):
    item = await abandoned(agent, **RUN, **raised)

    with refused("conflict", "abandoned") as refusal:
        await approver.answer(item, **answer)

    assert refusal.value.extensions["abandoned"] is True
    assert await approver.item(item, "open approvedBy { id } standingOffer { __typename }") == {
        "open": True,
        "approvedBy": [],
        "standingOffer": None,
    }
    assert await kinds(agent, item) == ["item.raised", "item.abandoned"]
    with refused("conflict", "abandoned"):
        await agent.redeem(item, **RUN)


async def test_an_unspent_approval_is_given_up(agent, approver):
    await approver.answer(item := await agent.ask(**RUN))

    at = await agent.abandon(item)

    assert at
    assert await agent.abandon(item) == at
    with refused("conflict", "abandoned"):
        await agent.redeem(item, **RUN)
    assert await approver.item(item, "revokedBy { id }") == {"revokedBy": {"id": agent.id}}
    assert await kinds(agent, item) == ["item.raised", "item.settled", "item.abandoned", "item.revoked"]


@pytest.mark.parametrize("search", [None, "order"])
async def test_lists_and_counts_filter_by_it(team, agent, approver, search):
    waiting, left = await agent.ask(**RUN), await abandoned(agent, **RUN)
    await approver.answer(approved := await agent.ask(**RUN))
    await approver.answer(given_up := await agent.ask(**RUN))
    await agent.abandon(given_up)
    await approver.dismiss(cleared := await abandoned(agent, **RUN))
    await (await team.person("admin")).dismiss(await abandoned(await team.agent(), **RUN, roles=["admin"]))

    for wanted, expected in [
        ({}, [waiting, left]),
        ({"abandoned": None}, [waiting, left]),
        ({"abandoned": True}, [left]),
        ({"abandoned": False}, [waiting]),
        ({"abandoned": True, "open": False}, [cleared, given_up]),
        ({"abandoned": False, "open": False}, [approved]),
        ({"abandoned": True, "open": None}, [left, cleared, given_up]),
        ({"abandoned": False, "open": None}, [waiting, approved]),
        ({"abandoned": True, "open": None, "kind": "QUESTION"}, []),
    ]:
        for reader, field in ((approver, "actionItems"), (agent, "raisedItems")):
            found, after, more = [], None, True
            while more:
                select = "totalCount nodes { id } pageInfo { hasNextPage endCursor }"
                page = await reader.call(
                    field, select, filter=wanted | {"search": search}, first=1, after=after
                )
                found += [node["id"] for node in page["nodes"]]
                more, after = page["pageInfo"].values()
            assert (found, page["totalCount"]) == (expected, len(expected)), (field, wanted)
