"""A cancelled run abandons its items only if its framework cannot resume it."""

import asyncio

import pytest

from holdhub_client import AsyncHub
from tests.client import test_langgraph, test_tool_shapes
from tests.client.frameworks import each_framework, next_items, result_of
from tests.client.tool_shapes import RAN, defaults
from tests.harness import eventually

untraced, nothing_ran = test_langgraph.untraced, test_tool_shapes.nothing_ran

TWO_CALLS = [[("defaults", {"order": 1}), ("defaults", {"order": 2})]]


async def cancel(running):
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running


async def abandoned(approver, items):
    return [bool((await approver.item(item, "abandonedAt"))["abandonedAt"]) for item in items]


@each_framework
async def test_a_run_that_cannot_come_back_abandons_its_items(agent, approver, framework):
    running = asyncio.create_task(framework([defaults], TWO_CALLS, ["defaults"]).wait())
    items = await next_items(approver, running, 2)
    await cancel(running)

    async def both():
        return await abandoned(approver, items) == [True, True]

    await eventually(both)
    assert (RAN, len(await agent.raised(open=None))) == ([], 2)


@each_framework
async def test_a_run_that_can_be_resumed_keeps_its_items(approver, framework):
    bot = framework([defaults], TWO_CALLS, ["defaults"])
    running = asyncio.create_task(bot.wait(resumable=True))
    items = await next_items(approver, running, 2)
    await cancel(running)
    for item in items:
        await approver.answer(item)
    assert await bot.resume() == ["Done."] * 2


@each_framework
async def test_a_cancelled_worker_keeps_its_turns_items(approver, framework):
    waits = asyncio.Event()
    bot = framework([defaults], TWO_CALLS, ["defaults"], AsyncHub(on_wait=lambda _: waits.set()))
    turn = await bot.park()
    running = asyncio.create_task(bot.take(turn))
    await waits.wait()
    await cancel(running)
    for item in turn.items:
        await approver.answer(item.id)
    assert await bot.take(turn) == ["Done."] * 2


@each_framework
@pytest.mark.parametrize("resumable", [False, True])
async def test_a_tool_that_is_cancelled_after_it_started_reports_a_failure(approver, framework, resumable):
    started = asyncio.Event()

    async def slow():
        started.set()
        await asyncio.Event().wait()

    running = asyncio.create_task(framework([slow], [[("slow", {})]], ["slow"]).wait(resumable))
    [item] = await next_items(approver, running)
    await approver.answer(item)
    await started.wait()
    await cancel(running)

    async def failed():
        return await result_of(approver, item) is False

    await eventually(failed)
