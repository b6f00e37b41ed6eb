"""A call that is cancelled abandons its item, unless it can come back for it."""

import asyncio
import signal
import sys
from contextlib import suppress

import anyio
import pytest

from holdhub_client import Abandoned, AsyncHub, Hub, Request, TimedOut, cancelling, requires_approval
from tests.client import test_hubs
from tests.client.faulty_proxy import STALL, SWALLOW, times_raised
from tests.client.policies import ALLOW_ALL
from tests.client.programs import result_of
from tests.client.test_hubs import REFUND, asking
from tests.harness import eventually

connect = test_hubs.connect


@pytest.fixture
def bot(proxy, agent):
    return AsyncHub(proxy.url, agent.token)


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def abandoned(agent, item):
    return bool((await agent.item(item, "abandonedAt"))["abandonedAt"])


async def end_long_poll(approver, item):
    """The proxy keeps a cancelled call's poll open, and later tests count the shared hub's polls."""
    await approver.dismiss(item)


async def decorated(bot, **options):
    @requires_approval(hub=bot, **options)
    async def refund():
        pytest.fail("It ran.")

    await refund()


CALLS = {
    "approve": lambda bot, **options: bot.approve("Refund?", **REFUND, **options),
    "obtain": lambda bot, **options: bot.obtain(Request.approval("Refund?", **options)),
    "ask": lambda bot, **options: bot.ask("Which?", **options),
    "decorator": decorated,
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("key", [None, "k"])
async def test_only_a_call_without_a_key_abandons(bot, proxy, agent, approver, call, key):
    task, item = await asking(CALLS[call](bot, key=key), approver)
    await proxy.sent("actionItem")
    await cancel(task)
    assert await abandoned(agent, item) == (key is None)
    await end_long_poll(approver, item)


async def test_the_clients_own_timeout_does_not_abandon(bot, agent):
    with pytest.raises(TimedOut) as caught:
        await bot.approve("Refund?", timeout=0)
    assert not await abandoned(agent, caught.value.item_id)


async def test_asyncios_timeout_abandons_and_stays_a_timeout(proxy, agent):
    bot = AsyncHub(proxy.url, agent.token, on_wait=lambda _: limit.reschedule(0))
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(None) as limit:
            await bot.approve("Refund?")
    assert await abandoned(agent, *await agent.raised())


async def test_an_anyio_scope_abandons_and_catches_its_own_cancellation(proxy, agent):
    with anyio.CancelScope() as scope:
        await AsyncHub(proxy.url, agent.token, on_wait=lambda _: scope.cancel()).approve("Refund?")
    assert scope.cancelled_caught
    [item] = await agent.raised()
    await eventually(lambda: abandoned(agent, item))


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
async def test_an_interruption_of_the_blocking_client_abandons(hub, agent, interruption):
    def interrupt(_item):
        raise interruption

    with pytest.raises(interruption):
        Hub(hub.url, agent.token, on_wait=interrupt).approve("Refund?")
    assert await abandoned(agent, *await agent.raised())


@pytest.mark.parametrize(
    "program",
    [
        "approve('Refund?')",
        "asyncio.run(AsyncHub().approve('Refund?'))",
        "async def main():\n async with anyio.create_task_group() as group:\n"
        "  group.start_soon(AsyncHub().approve, 'Refund?')\nanyio.run(main)",
    ],
    ids=["blocking", "asyncio", "anyio"],
)
async def test_ctrl_c_abandons_before_the_process_ends(environ, agent, approver, program):
    imports = "import anyio, asyncio; from holdhub_client import AsyncHub, approve"
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", f"{imports}\n{program}")
    [item] = await approver.next_items()
    process.send_signal(signal.SIGINT)
    assert await process.wait() == -signal.SIGINT
    assert await abandoned(agent, item)


@pytest.mark.parametrize("fault", [SWALLOW, STALL])
@pytest.mark.parametrize(("call", "field"), [("approve", "raiseAndRedeem"), ("ask", "raiseActionItem")])
async def test_a_raise_in_flight_is_abandoned(bot, proxy, agent, call, field, fault):
    proxy.faults[field] = [fault]
    task = asyncio.ensure_future(CALLS[call](bot))
    await proxy.unanswered.wait()
    await cancel(task)
    assert await abandoned(agent, *await agent.raised())
    assert await times_raised(agent) == 1


@pytest.mark.parametrize("field", ["raiseAndRedeem", "redeemApproval"])
async def test_a_redemption_in_flight_is_reported_as_never_started(bot, proxy, team, agent, approver, field):
    if field == "raiseAndRedeem":
        await team.policy(ALLOW_ALL)
    proxy.faults[field] = [SWALLOW]
    task = asyncio.ensure_future(bot.approve("Refund?", **REFUND))
    if field == "redeemApproval":
        await approver.answer(*await approver.next_items())
    await proxy.unanswered.wait()
    await cancel(task)
    [item] = await agent.raised(open=False)
    assert await result_of(agent, item) == {"succeeded": False, "text": "It was cancelled before it started."}


@pytest.mark.parametrize("field", ["raiseAndRedeem", "redeemApproval"])
async def test_a_cancelled_step_of_an_adapter_is_reported_too(bot, proxy, team, agent, field):
    await team.policy(ALLOW_ALL)
    request = Request.approval("Refund?", key="refund-1", **REFUND)
    item = await bot.submit(request)
    proxy.faults[field] = [SWALLOW]
    step = bot.submit_and_redeem(request) if field == "raiseAndRedeem" else bot.redeem(item, **REFUND)
    task = asyncio.create_task(step)
    await asyncio.wait_for(proxy.unanswered.wait(), 20)
    await cancel(task)
    assert await result_of(agent, item.id) == {"succeeded": False, "text": cancelling.BEFORE_START}


async def test_nothing_is_reported_on_the_run_of_another_call_with_the_key(bot, proxy, agent, approver):
    request = Request.approval("Refund?", key="k", **REFUND)
    proxy.faults["actionItem"] = [STALL]
    task, item = await asking(bot.obtain(request, resumable=False), approver)
    await proxy.unanswered.wait()
    await approver.answer(item)
    await bot.obtain(request)
    await cancel(task)
    assert (await result_of(agent, item), await abandoned(agent, item)) == (None, False)


async def test_a_wait_for_a_pause_gives_the_approval_up(bot, proxy, agent, approver, manager):
    pause = await manager.pause(agent)
    request = Request.approval("Refund?", key="k", **REFUND)
    task, item = await asking(bot.obtain(request, resumable=False), approver)
    await approver.answer(item)
    await proxy.sent("verdict")
    await cancel(task)
    await manager.release(pause)
    with pytest.raises(Abandoned):
        await bot.obtain(request)


async def test_a_key_that_finds_an_abandoned_item_is_told_so(connect, hub, agent, approver):
    bot = connect(hub.url, agent.token)
    waiting, item = await asking(bot.approve("Refund?", key="k"), approver)
    assert (await bot.abandon(item)).abandoned
    for call in (waiting, bot.approve("Refund?", key="k")):
        with pytest.raises(Abandoned, match="A new key asks again"):
            await call
    assert (await bot.wait(item)).abandoned


@pytest.mark.parametrize("fault", [STALL, (502, b"")])
async def test_a_hub_that_does_not_answer_cannot_hold_up_a_cancellation(
    bot, proxy, approver, monkeypatch, fault
):
    monkeypatch.setattr(cancelling, "CLEAN_UP_SECONDS", 0.2)
    proxy.faults["abandonActionItem"] = [fault] * 1000
    task, item = await asking(bot.approve("Refund?"), approver)
    await cancel(task)
    await proxy.sent("abandonActionItem")
    await end_long_poll(approver, item)


async def test_a_second_cancellation_does_not_stop_the_abandoning(bot, proxy, agent, approver):
    proxy.faults["abandonActionItem"] = [(502, b"")]
    task, item = await asking(bot.approve("Refund?"), approver)
    task.cancel()
    await proxy.sent("abandonActionItem")
    await cancel(task)
    await eventually(lambda: abandoned(agent, item))


async def test_a_tool_that_is_cancelled_after_it_started_reports_a_failure(bot, team, agent):
    await team.policy(ALLOW_ALL)
    started = asyncio.Event()

    @requires_approval(hub=bot, key="k")
    async def slow():
        started.set()
        await asyncio.Event().wait()

    task = asyncio.ensure_future(slow())
    await started.wait()
    await cancel(task)
    [item] = await agent.raised(open=False)
    assert await result_of(agent, item) == {
        "succeeded": False,
        "text": "It was cancelled after it had started.",
    }


async def test_a_cancellation_during_the_report_keeps_the_tools_own_outcome(bot, proxy, team, agent):
    await team.policy(ALLOW_ALL)
    proxy.faults["reportResult"] = [STALL]
    grant = await bot.approve("Refund?", **REFUND)
    task = asyncio.ensure_future(bot.perform(grant, lambda: None))
    await proxy.unanswered.wait()
    await cancel(task)
    assert await result_of(agent, grant.item.id) == {"succeeded": True, "text": None}


async def test_wherever_the_cancellation_lands_no_item_is_left_unexplained(hub, team, agent):
    await team.policy(ALLOW_ALL)

    @requires_approval(hub=AsyncHub(hub.url, agent.token))
    async def refund():
        await asyncio.sleep(0)

    for step in range(40):
        with suppress(TimeoutError):
            await asyncio.wait_for(refund(), 0.0005 * 1.15**step)
    items = [await agent.item(each, "abandonedAt result { at }") for each in await agent.raised(open=None)]
    assert items
    assert all(item["abandonedAt"] or item["result"] for item in items)
