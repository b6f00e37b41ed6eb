"""A gated tool that runs an agent with gated tools of its own."""

import asyncio

import pytest

from holdhub_client import AsyncHub, Park, Stopped
from holdhub_client.gates import Gate
from tests.client import test_langgraph, test_tool_shapes
from tests.client.frameworks import (
    LangChain,
    OpenAI,
    answering,
    each_framework,
    each_mode,
    next_items,
    result_of,
)
from tests.client.langgraph_agents import ASK
from tests.client.tool_shapes import RAN, ran
from tests.harness import eventually

untraced, nothing_ran = test_langgraph.untraced, test_tool_shapes.nothing_ran

DELEGATE = [[("billing", {"input": "Go"})]]


def look():
    return ran("look")


def refund(order: int):
    return ran(order)


def front(framework, park, *orders, gate=None):
    """The sub-agent looks, and then refunds each order in a step of its own."""
    script = [[("look", {})], *([("refund", {"order": order})] for order in orders)]
    inner = framework([look, refund], script, ["refund"], prefix="billing")
    gates = {"billing": gate or Gate()}
    if framework is OpenAI:
        return OpenAI([inner], DELEGATE, gates | {"refund": Gate()})

    async def billing(input: str):
        RAN.append(("billing",))
        if isinstance(inner, LangChain):  # It shares the checkpointer of the graph that calls it.
            return str(inner.told(await inner.graph(park).ainvoke(ASK)))
        return str(await inner.wait())

    return framework([billing], DELEGATE, gates)


def steps_run(framework):
    """The OpenAI SDK makes the outer tool itself, so only the others note it."""
    steps = [step for (step,) in RAN]
    assert framework is OpenAI or steps.pop(0) == "billing"
    return steps


@each_framework
@each_mode
async def test_each_runs_once(agent, approver, framework, park):
    [told], items = await answering(approver, front(framework, park, 1, 2).run(park), *["APPROVE"] * 3)
    assert (steps_run(framework), told.count("Done.")) == (["look", 1, 2], 3)
    assert [await result_of(approver, item) for item in items] == [True] * 3
    assert len(await agent.raised(open=None)) == 3


@each_framework
@each_mode
async def test_the_outer_reports_no_success_if_an_inner_call_is_denied(approver, framework, park):
    run = front(framework, park, 1, 2).run(park)
    [told], items = await answering(approver, run, "APPROVE", "DENY", "APPROVE")
    assert (steps_run(framework), "denied the request" in told) == (["look", 2], True)
    assert [await result_of(approver, item) for item in items] == [False, None, True]


@each_framework
@pytest.mark.parametrize("resumable", [False, True])
async def test_cancelling_during_the_inner_wait(approver, framework, resumable):
    """Only the OpenAI SDK can continue a tool that has started."""
    bot = front(framework, False, 1)
    running = asyncio.create_task(bot.wait(resumable))
    [outer] = await next_items(approver, running)
    await approver.answer(outer)
    [inner] = await next_items(approver, running)
    running.cancel()
    await asyncio.wait([running])
    if resumable and framework is OpenAI:
        assert await result_of(approver, outer) is None
        await answering(approver, bot.resume(), "APPROVE")
        assert (steps_run(framework), await result_of(approver, outer)) == (["look", 1], True)
    else:

        async def ended():
            return await result_of(approver, outer) is False

        await eventually(ended)
        assert (await approver.item(inner, "abandonedAt"))["abandonedAt"]


async def parked_inside(approver, bot, **answer):
    """The turn of an OpenAI run whose sub-agent waits, and the outer item."""
    hub, [outer] = AsyncHub(), (await bot.park()).items
    await approver.answer(outer.id, **answer)
    claim = await hub.claim(wait=20)
    park = await bot.take(claim.turn)
    assert isinstance(park, Park)
    assert await result_of(approver, outer.id) is None
    return await hub.park("ticket", park.state, park.requests, lease=claim.lease), outer.id


@pytest.mark.parametrize("decision", ["APPROVE", "DENY"])
async def test_a_paused_sub_agent_is_not_continued_after_it_has_ended(approver, decision):
    bot = front(OpenAI, True, 1)
    turn, outer = await parked_inside(approver, bot)
    await approver.answer(turn.items[0].id, decision)
    await bot.take(turn)
    [again] = await bot.take(turn)
    assert again.startswith("This call was started before")
    assert await result_of(approver, outer) is (decision == "APPROVE")


async def test_two_resumes_at_once_continue_a_sub_agent_once(approver):
    bot = front(OpenAI, True, 1)
    bot.tools[0].steps.append([("last", "look", {})])
    turn, outer = await parked_inside(approver, bot)
    await approver.answer(turn.items[0].id)
    results = await asyncio.gather(bot.take(turn), bot.take(turn))
    assert sorted(told.startswith("This call was started before") for [told] in results) == [False, True]
    assert (steps_run(OpenAI), await result_of(approver, outer)) == (["look", 1, "look"], True)


async def test_the_model_hears_of_an_edit_when_a_paused_sub_agent_ends(approver):
    bot = front(OpenAI, True, 1, gate=Gate(editable=True))
    turn, _ = await parked_inside(approver, bot, arguments={"input": "Only order 1"})
    await approver.answer(turn.items[0].id)
    [told] = await bot.take(turn)
    assert ("Only order 1" in told, steps_run(OpenAI)) == (True, ["look", 1])


async def test_a_stop_inside_a_sub_agent_ends_the_run(agent, approver, manager):
    async def look():
        await manager.stop(agent)

    inner = OpenAI([look, refund], [[("look", {})], [("refund", {"order": 1})]], prefix="billing")
    with pytest.raises(Stopped):
        await answering(approver, OpenAI([inner], DELEGATE, ["billing", "refund"]).run(), "APPROVE")
    assert RAN == []


async def test_three_levels_of_openai_agents(approver):
    billing = OpenAI([refund], [[("refund", {"order": 1})]], prefix="billing")
    support = OpenAI([billing], DELEGATE, prefix="support")
    bot = OpenAI([support], [[("support", {"input": "Go"})]], ["support", "billing", "refund"])
    _, items = await answering(approver, bot.run(park=True), *["APPROVE"] * 3)
    assert (RAN, [await result_of(approver, item) for item in items]) == ([(1,)], [True] * 3)
