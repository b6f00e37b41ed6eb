"""The limits of `allow` rules: exact across processes, and never refilled."""

import asyncio

import pytest

from tests.api.policy.calls import age, ask, events, in_workspace, outcome, race_for, rules, run
from tests.harness import refused

USAGE = "rule byAgent agent { id } perSeconds calls callsUsed total totalUsed"


def limited(limit, name="small"):
    return rules(f"name: {name}, then: allow, limit: {{ {limit} }}", "name: rest, then: ask, roles: approver")


async def ran(agent, cents=1, **fields):
    return bool((await run(agent, arguments={"cents": cents}, **fields))["redeemedAt"])


@pytest.mark.parametrize("limit", ["calls: 15", "sum: args.cents, total: 1550"])
async def test_of_50_callers_in_two_processes_exactly_the_last_10_pass(twin, team, approver, limit):
    await team.policy(limited(limit))
    agents = [await team.agent() for _ in range(10)]
    assert [await ran(agents[0], 100) for _ in range(5)] == [True] * 5

    passed, asked = await race_for(agents, twin, arguments={"cents": 100})

    assert (len(passed), len(asked)) == (10, 40)
    assert set(await approver.queue()) == asked
    [reached] = await events(team, "limit.reached", "... on LimitDetails { rule }")
    assert reached["details"]["rule"] == "small"


async def test_a_replayed_key_counts_once(twin, team, agent):
    await team.policy(limited("calls: 2"))

    replies = await asyncio.gather(*(run(each, idempotencyKey="k") for each in [agent, agent.on(twin)] * 10))

    assert len({(item["id"], item["redeemedAt"]) for item in replies}) == 1
    assert [await ran(agent), await ran(agent)] == [True, False]


async def test_the_default_is_1000_calls_an_hour_for_each_agent_and_0_turns_it_off(team, agent, manager):
    await team.policy(rules("name: a, tool: a, then: allow", "name: b, then: allow, limit: { calls: 0 }"))
    await run(agent, "a")
    await run(agent, "b")

    default, off = await in_workspace(manager, team, "policyLimits", USAGE)

    assert list(default.values()) == ["a", True, {"id": agent.id}, 3600, 1000, 1, None, None]
    assert (off["calls"], off["callsUsed"]) == (None, 1)


async def test_by_agent_gives_each_agent_the_whole_limit(team, agent):
    await team.policy(limited("calls: 1, by: agent"))
    other = await team.agent()

    assert [await ran(each) for each in (agent, agent, other, other)] == [True, False, True, False]


async def test_saving_does_not_reset_a_limit_whatever_changes_but_its_name(team, agent):
    await team.policy(limited("calls: 2"))
    assert [await ran(agent), await ran(agent)] == [True, True]

    for policy in (
        limited("calls: 2", "SMALL"),
        limited("calls: 2, by: agent"),
        limited("calls: 2, per: 9d"),
    ):
        await team.policy(policy)
        assert not await ran(agent)
    await team.policy(limited("calls: 2", "renamed"))
    assert await ran(agent)


async def test_a_sum_is_exact_and_no_negative_or_odd_amount_refills_it(team, agent, manager):
    await team.policy(limited("sum: args.cents, total: 0.30"))

    assert [await ran(agent, cents) for cents in (0.1, 0.1, -5, "0.1", None, 0.2, 0.1, 0.1)] == [
        *(True, True),
        *(False, False, False, False),
        *(True, False),
    ]
    [usage] = await in_workspace(manager, team, "policyLimits", USAGE)
    assert (usage["total"], usage["totalUsed"], usage["callsUsed"]) == (0.3, 0.3, 3)


async def test_calls_leave_the_span_one_by_one(team, agent):
    await team.policy(limited("calls: 2, per: 1h"))
    assert await ran(agent)
    await age(team, 2000)
    assert [await ran(agent), await ran(agent)] == [True, False]

    await age(team, 2000)

    assert [await ran(agent), await ran(agent)] == [True, False]


async def test_past_its_limit_the_next_allow_matches_and_then_the_cap_applies(team, agent):
    await team.policy(rules(*(f"name: {name}, then: allow, limit: {{ calls: 1 }}" for name in "ab")))
    await team.hub.operator.call("setAgentCap", agentId=agent.id, cap=1)

    assert [(await run(agent))["rule"]["name"] for _ in range(2)] == ["a", "b"]
    assert outcome(await run(agent)) is None
    with refused("rate_limited"):
        await run(agent)


async def test_a_turn_that_is_refused_uses_up_nothing(team, agent):
    await team.policy(rules("name: a, tool: a, then: allow, limit: { calls: 1 }"))
    await team.hub.operator.call("setAgentCap", agentId=agent.id, cap=1)
    items = [{"title": "May I?", "tool": tool} for tool in "abb"]
    with refused("rate_limited"):
        await agent.call("parkTurn", input={"session": "chat", "state": "", "items": items})

    assert (await run(agent, "a"))["redeemedAt"]


async def test_approvals_cannot_be_saved_up(team, agent):
    await team.policy(limited("calls: 2, per: 1h"))
    saved = [(await ask(agent))["id"] for _ in range(2)]
    await age(team, 4000)
    assert await ran(agent)

    assert await agent.redeem(saved[0], tool="refund")

    with refused("conflict", "is used up"):
        await agent.redeem(saved[1], tool="refund")
    assert not await ran(agent)


async def test_a_lower_limit_binds_approvals_that_are_not_yet_spent(team, agent):
    await team.policy(limited("calls: 100"))
    saved = [(await ask(agent))["id"] for _ in range(3)]

    await team.policy(limited("calls: 2"))

    with refused("conflict", "is used up"):
        await agent.redeem(saved[0], tool="refund")
