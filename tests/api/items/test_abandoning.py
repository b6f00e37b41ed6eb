"""An item whose agent has stopped waiting is never approved or redeemed, and stays until it is cleared."""

import asyncio

import pytest

from holdhub.db.workspaces.steps import BATCH
from tests.api.policy.calls import in_workspace, rules
from tests.harness import exports, race, refused
from tests.harness.waiting import timed_out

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


async def test_it_can_still_be_denied_and_its_deadline_still_passes(agent, approver):
    await approver.answer(denied := await abandoned(agent), "DENY")
    late = await abandoned(agent, expiresInSeconds=1)

    async with agent.subscribe("itemChanged", "answer { outcome }", id=late) as changes:
        await changes.until(answer={"outcome": "EXPIRED"})
    assert await agent.outcome(denied) == "DENIED"


async def test_abandoning_a_spent_or_otherwise_settled_item_changes_nothing(agent, approver):
    spent, revoked, denied, dismissed = [await agent.ask(**RUN) for _ in range(4)]
    await approver.answer(spent)
    await agent.redeem(spent, **RUN, attempt="first")
    await approver.answer(revoked)
    await approver.call("revokeApproval", itemId=revoked)
    await approver.answer(denied, "DENY")
    await approver.dismiss(dismissed)

    for item in (spent, revoked, denied, dismissed):
        before = await agent.item(item, STATE), await kinds(agent, item)
        assert await agent.abandon(item) is None
        assert (await agent.item(item, STATE), await kinds(agent, item)) == before
    assert await agent.redeem(spent, **RUN, attempt="first")
    await agent.call("reportResult", itemId=spent, succeeded=False)


async def test_only_its_own_agent_abandons_it_and_only_a_person_clears_it(team, agent, approver, manager):
    item = await agent.ask()

    for caller, code in ((await team.agent(), "not_found"), (approver, "forbidden"), (manager, "forbidden")):
        with refused(code):
            await caller.abandon(item)
    assert await agent.item(item, "abandonedAt") == {"abandonedAt": None}
    await agent.abandon(item)
    with refused("forbidden"):
        await clear(agent)


@pytest.mark.parametrize("strength", ["SUSPENDED", "STOPPED"])
async def test_no_pause_or_stop_refuses_it(agent, approver, manager, strength):
    waiting, approved = await agent.ask(), await agent.ask()
    await approver.answer(approved)
    await manager.hold("AGENT", strength, agentId=agent.id)

    assert await agent.abandon(waiting)
    assert await agent.abandon(approved)


@pytest.mark.parametrize("allowed", [False, True], ids=["open", "allowed by a rule"])
async def test_its_key_finds_it_again_and_redeems_nothing(team, agent, allowed):
    await team.policy(rules(f"name: all, then: {'allow' if allowed else 'ask'}"))
    item = await abandoned(agent, **RUN, idempotencyKey="key")

    given = {"title": "May I?", "idempotencyKey": "key", **RUN}
    again = await agent.call("raiseAndRedeem", f"id {STATE}", input=given, attempt="second")

    assert (again["id"], again["redeemedAt"], bool(again["abandonedAt"])) == (item, None, True)
    assert bool(again["revokedAt"]) == allowed


async def test_a_turn_waits_until_its_abandoned_item_is_cleared(agent, approver):
    parked = {"session": "job", "state": "", "items": [{"title": "May I?"}]}
    [item] = (await agent.call("parkTurn", "items { id }", input=parked))["items"]

    await agent.abandon(item["id"])

    assert await agent.call("claimTurn", "lease") is None
    await clear(approver)
    claim = await agent.call("claimTurn", "turn { items { answer { outcome } } }")
    assert claim["turn"]["items"] == [{"answer": {"outcome": "DISMISSED"}}]


async def test_whoever_follows_it_sees_it_at_once(hub, twin, agent, approver):
    item = await agent.ask()
    revision = (await approver.http.get("/v1/action-items")).json()["revision"]
    async with (
        approver.on(twin).subscribe("itemChanged", "abandonedAt", id=item) as changes,
        approver.on(twin).badges() as badges,
    ):
        await changes.until(abandonedAt=None)
        await badges.until(revision=revision)
        waiter = await hub.waiting(agent.on(twin).item(item, "abandonedAt", wait=60))
        listing = asyncio.create_task(approver.http.get(f"/v1/action-items?since={revision}&wait=20"))

        at = await agent.abandon(item)

        assert await waiter == await changes.next() == {"abandonedAt": at}
        assert (badge := await badges.next())["revision"] != revision
        assert badge["count"] == 1
        assert [each["abandonedAt"] for each in (await listing).json()["items"]] == [at]


async def test_a_wait_for_one_that_was_abandoned_before_is_short_but_never_a_busy_loop(agent):
    item = await abandoned(agent)

    found = await asyncio.wait_for(timed_out(agent.item(item, "open", wait=60), 1), 20)

    assert found == {"open": True}


async def test_the_trail_and_the_insights_say_what_happened(team, agent, manager):
    await agent.ask()
    await abandoned(agent, title="Refund")

    line, row = (await exports.lines(team, manager))[-1], (await exports.rows(team, manager))[-1]

    assert (line["kind"], line["summary"]) == ("item.abandoned", f"{agent.name} stopped waiting for: Refund")
    assert row["abandoned_at"] == line["item"]["abandonedAt"]
    assert await in_workspace(manager, team, "insightsOverall", "calls abandoned") == {
        "calls": 2,
        "abandoned": 1,
    }


async def test_one_action_clears_what_the_caller_can_answer_everywhere_and_nothing_else(
    hub, team, agent, approver
):
    elsewhere, watched, foreign = [await hub.team() for _ in range(3)]
    await elsewhere.manage("grantRole", role="approver", personId=approver.id)
    await watched.manage("createRole", name="viewer", authorities=[])
    await watched.manage("grantRole", role="viewer", personId=approver.id)
    many = [await elsewhere.agent() for _ in range(3)]
    await asyncio.gather(*(abandoned(many[n % 3]) for n in range(BATCH + 1)), abandoned(agent))
    await approver.answer(voted := await agent.ask(approvalsRequired=2))
    await agent.abandon(voted)
    kept = [
        (agent, voted),
        (agent, await agent.ask()),
        (agent, await abandoned(agent, roles=["admin"])),
        (agent, await abandoned(agent, requestedBy=approver.id)),
        (other := await watched.agent(), await abandoned(other, roles=["viewer"])),
        (other := await foreign.agent(), await abandoned(other)),
    ]

    counts = await asyncio.gather(clear(approver), clear(approver))

    assert sum(counts) == BATCH + 2
    assert [await each.raised() for each in many] == [[], [], []]
    assert [await its_agent.outcome(item) for its_agent, item in kept] == [None] * len(kept)


async def test_abandoning_races_an_approval_and_nothing_can_be_redeemed_afterwards(twin, agent, approver):
    for number in range(20):
        item = await agent.ask(**RUN)
        calls = [agent.on(twin).abandon(item), approver.answer(item), agent.abandon(item)]

        _, refusals = await race(calls[number % 3 :] + calls[: number % 3])

        assert [each.code for each in refusals] in ([], ["conflict"])
        late = ["item.abandoned"] if refusals else ["item.settled", "item.abandoned", "item.revoked"]
        assert await kinds(agent, item) == ["item.raised", *late]
        with refused("conflict", "abandoned"):
            await agent.redeem(item, **RUN)


async def test_abandoning_races_a_redemption_and_exactly_one_takes_effect(twin, agent, approver):
    for number in range(20):
        await approver.answer(item := await agent.ask(**RUN))
        calls = [agent.on(twin).abandon(item), agent.redeem(item, **RUN)]

        times, refusals = await race(calls[:: 1 if number % 2 else -1])

        state = await agent.item(item, STATE)
        assert [each.code for each in refusals] == ([] if state["redeemedAt"] else ["conflict"])
        assert bool(state["redeemedAt"]) != bool(state["abandonedAt"])
        assert list(filter(None, times)) == [state["redeemedAt"] or state["abandonedAt"]]
