"""The frameworks' adapters under a policy."""

import asyncio
from typing import Annotated

import pytest
from agents import MaxTurnsExceeded, ToolGuardrailFunctionOutput, tool_input_guardrail
from pydantic import AfterValidator
from pydantic_ai import UsageLimitExceeded, UsageLimits

from holdhub_client import AsyncHub, Conflict, Hub, Park, TooManyRequests, Turn
from holdhub_client.adapters.langgraph import parked, resuming
from tests.client import test_agent_adapters, test_langgraph
from tests.client.faulty_proxy import LOSE, refusing, times_raised
from tests.client.langgraph_agents import ASK, Bot, call
from tests.client.policies import FREEZE
from tests.client.scripted_agents import openai_agents, refunding, told
from tests.client.test_langgraph import each_framework, each_mode, sync_and_async

pytestmark = pytest.mark.usefixtures("policy")

framework, shop = test_agent_adapters.framework, test_agent_adapters.shop
ran, mode = test_agent_adapters.ran, test_agent_adapters.mode
untraced = test_langgraph.untraced

ALLOWED, DENIED, ASKED = {"order": 1}, {"order": 13}, {"order": 2, "cents": 9000}
DENIAL = 'denied by the rule "closed accounts": That account is closed.'


async def spent(agent):
    items = [await agent.item(item, "redeemedAt") for item in await agent.raised(open=None)]
    return sum(bool(item["redeemedAt"]) for item in items)


@pytest.mark.parametrize("method", ["run", "park"])
async def test_a_run_that_the_policy_decides_neither_waits_nor_parks(shop, ran, agent, method):
    waits = []
    gated = shop([[("a", DENIED)], [("b", ALLOWED)]], hub=AsyncHub(on_wait=waits.append))
    denial, result = told(await getattr(gated, method)("Go", session="ticket"))

    assert DENIAL in denial
    assert (result, ran, waits) == ("Refunded 1.", [(1, 100)], [])
    assert await times_raised(agent) == 2
    assert await AsyncHub().claim() is None


def counts(proxy):
    return [proxy.count("raiseAndRedeem"), proxy.count("reportResult"), len(proxy.requests)]


async def test_a_lone_allowed_call_is_one_request_and_its_report(shop, mode, ran, proxy):
    await mode(shop([[("a", ALLOWED)]], hub=AsyncHub(proxy.url)))
    assert (ran, counts(proxy)) == ([(1, 100)], [1, 1, 2])


async def test_a_lost_response_runs_an_allowed_call_once(shop, mode, ran, proxy, agent):
    proxy.faults["raiseAndRedeem"] = [LOSE]
    assert told(await mode(shop([[("a", ALLOWED)]], hub=AsyncHub(proxy.url)))) == ["Refunded 1."]
    assert (ran, await times_raised(agent)) == ([(1, 100)], 1)


@pytest.mark.parametrize("resumed_first", [False, True])
async def test_a_saved_state_does_not_run_an_allowed_call_again(shop, ran, resumed_first):
    gated, states = shop([[("a", ALLOWED)]]), []
    last = await gated.run("Go", session="ticket", save=gated.resume if resumed_first else states.append)
    if not resumed_first:
        last = await gated.resume(*states)
    assert ran == [(1, 100)]
    assert "not run again" in told(last)[0]


async def test_an_allowed_call_does_not_run_on_other_arguments(framework, ran):
    amounts = iter(range(100, 10**9, 100_000))

    def refund(order: int, cents: Annotated[int, AfterValidator(lambda _: next(amounts))]) -> str:
        ran.append(cents)

    with pytest.raises(Conflict):
        await framework([[("a", {"order": 1, "cents": 1})]], refund, ["refund"]).run("Go", session="ticket")
    assert ran == []


async def test_an_allowed_call_that_a_guardrail_keeps_from_running_is_reported(ran, agent):
    guardrail = tool_input_guardrail(lambda _: ToolGuardrailFunctionOutput.reject_content("Not now."))
    gated = openai_agents([[("a", ALLOWED)]], refunding(ran), ["refund"], tool_input_guardrails=[guardrail])
    assert (told(await gated.run("Go", session="ticket")), ran) == (["Not now."], [])
    [item] = await agent.raised(open=False)
    assert (await agent.item(item, "result { succeeded }"))["result"] == {"succeeded": False}


async def test_a_batch_that_the_policy_decides_neither_waits_nor_parks(shop, ran, proxy):
    gated = shop([[("a", DENIED), ("b", ALLOWED)]], hub=AsyncHub(proxy.url))
    results = sorted(told(await gated.park("Go", session="ticket")))
    assert (results[0], ran, proxy.count("raiseAndRedeem")) == ("Refunded 1.", [(1, 100)], 0)
    assert DENIAL in results[1]


async def test_an_allowed_call_that_waits_with_others_is_spent_only_as_it_runs(
    shop, mode, ran, agent, approver
):
    run = asyncio.create_task(mode(shop([[("a", ALLOWED), ("b", ASKED)]])))
    [item] = await approver.next_items()
    assert (ran, await spent(agent)) == ([], 0)
    await approver.answer(item)
    await run
    assert (sorted(ran), await times_raised(agent)) == ([(1, 100), (2, 9000)], 2)


async def test_a_policy_saved_during_the_wait_binds_the_whole_batch(shop, mode, ran, team, approver):
    run = asyncio.create_task(mode(shop([[("a", ALLOWED), ("b", ASKED)]])))
    [item] = await approver.next_items()
    await team.policy(FREEZE)
    await approver.answer(item)
    assert ["during the audit" in each for each in told(await run)] == [True, True]
    assert ran == []


async def test_a_run_that_resumes_after_a_policy_change_finds_its_item(shop, ran, team, agent, approver):
    gated, states = shop([[("a", ASKED)]]), []
    run = asyncio.create_task(gated.run("Go", session="ticket", save=states.append))
    [item] = await approver.next_items()
    run.cancel()
    await asyncio.wait([run])
    await team.policy("rules: [{ name: all to admins, then: ask, roles: [admin] }]")
    await approver.answer(item)

    assert told(await gated.resume(*states)) == ["Refunded 2."]
    assert (ran, await times_raised(agent)) == ([(2, 9000)], 1)


async def test_an_allowed_call_parks_under_a_pause(shop, ran, agent, manager):
    gated, pause = shop([[("a", ALLOWED)]]), await manager.pause(agent)
    assert isinstance(await gated.park("Go", session="ticket"), Turn)
    assert ran == []
    await manager.release(pause)
    assert told(await gated.take((await AsyncHub().claim(wait=20)).turn)) == ["Refunded 1."]


async def test_a_turn_that_is_taken_twice_runs_a_later_allowed_call_once(shop, ran, approver):
    gated, hub = shop([[("a", ASKED)], [("b", ALLOWED)]]), AsyncHub()
    await approver.answer((await gated.park("Go", session="ticket")).items[0].id)
    claim = await hub.claim(wait=20)
    assert isinstance(await gated.take(claim.turn), Park)  # This worker dies here.
    again = await gated.take(claim.turn)
    await hub.park("ticket", again.state, again.requests, lease=claim.lease)
    await gated.take((await hub.claim()).turn)
    assert ran == [(2, 9000), (1, 100)]


@pytest.mark.parametrize("method", ["run", "park"])
async def test_the_frameworks_limit_ends_a_loop_that_no_person_sees(framework, shop, method):
    gated = shop([[(f"call-{number}", DENIED)] for number in range(8)])
    limit = {"max_turns": 3} if framework is openai_agents else {"usage_limits": UsageLimits(request_limit=3)}
    with pytest.raises((MaxTurnsExceeded, UsageLimitExceeded)):
        await getattr(gated, method)("Go", session="ticket", **limit)


async def test_too_many_denials_end_the_run(shop, mode, proxy):
    proxy.faults["raiseAndRedeem"] = [refusing(429, "too_many_requests")]
    with pytest.raises(TooManyRequests):
        await mode(shop([[("a", DENIED)]], hub=AsyncHub(proxy.url)))


@each_framework
@each_mode
@sync_and_async
async def test_a_graph_that_the_policy_decides_is_not_interrupted(agent, framework, park, sync):
    waits, calls = [], [call("a", **ALLOWED), call("b", **DENIED), call("c", "look")]
    bot = Bot(framework, park, calls, sync=sync, hub=Hub(on_wait=waits.append))
    assert parked(await bot.invoke(ASK)) is None

    assert (sorted(bot.ran, key=str), waits) == ([1, "look"], [])
    assert DENIAL in bot.model.told[1]
    assert await times_raised(agent) == 2


@each_framework
@each_mode
async def test_a_graphs_allowed_call_is_one_request_and_its_report(proxy, framework, park):
    bot = Bot(framework, park, [call("a", **ALLOWED)], hub=Hub(proxy.url))
    await bot.run()
    assert (bot.ran, counts(proxy)) == ([1], [1, 1, 2])


@each_framework
async def test_a_graphs_lone_denied_call_is_not_parked(framework):
    bot = Bot(framework, True, [call("a", **DENIED)])
    assert (parked(await bot.invoke(ASK)), bot.ran) == (None, [])
    assert DENIAL in bot.model.told[0]


@pytest.mark.parametrize(("framework", "at_once"), [("langgraph", []), ("langchain", [1])])
async def test_a_graph_spends_an_allowed_call_only_as_it_runs(agent, approver, framework, at_once):
    """A `ToolNode` parks all the calls of a message, and the middleware each on its own."""
    bot = Bot(framework, True, [call("a", **ALLOWED), call("b", **ASKED)])
    wanted = parked(await bot.invoke(ASK))
    assert (bot.ran, await spent(agent)) == (at_once, len(at_once))

    await AsyncHub().park("t", wanted.state, wanted.requests, queue="t")
    await approver.answer(*await approver.next_items())
    await bot.invoke(None, resuming((await bot.claim()).turn))
    assert (sorted(bot.ran), await times_raised(agent)) == ([1, 2], 2)


@each_framework
async def test_a_graph_parks_an_allowed_call_under_a_pause(team, agent, manager, framework):
    bot, pause = Bot(framework, True, [call("a", **ALLOWED)]), await manager.pause(agent)
    wanted = parked(await bot.invoke(ASK))
    await AsyncHub().park("t", wanted.state, wanted.requests, queue="t")
    await team.policy(FREEZE)
    await manager.release(pause)
    await bot.invoke(None, resuming((await bot.claim()).turn))
    assert bot.ran == []
    assert "during the audit" in bot.model.told[0]
