"""The worker loop, and the example that is built on it."""

import asyncio
import signal
import sys
import threading
from contextlib import asynccontextmanager
from subprocess import PIPE, STDOUT

import pytest

from holdhub_client import AsyncHub, Park, Request, Suspended, Unauthenticated, Unreachable, work_async
from tests.harness import ROOT, serving
from tests.harness.examples import run
from tests.harness.waiting import TIMEOUT, eventually, pending

pytestmark = pytest.mark.usefixtures("environ")
client = AsyncHub()


@asynccontextmanager
async def working(handler, **options):
    until = asyncio.Event()
    worker = asyncio.create_task(work_async(handler, until=until, **options))
    try:
        yield
    finally:
        until.set()
        await soon(worker)


def soon(awaitable):
    return asyncio.wait_for(awaitable, TIMEOUT)


async def unfinished(manager, agent):
    return (await manager.call("turns", "nodes { attempt running serialKey }", agentId=agent.id))["nodes"]


async def drained(manager, agent):
    """Why turns failed, once none is left."""

    async def none_left():
        return not await unfinished(manager, agent)

    await eventually(none_left)
    events = (await manager.call("events", "nodes { kind body }", first=200))["nodes"]
    return [event["body"] for event in events if event["kind"] == "turn.failed"]


class Endless:
    """An async handler that runs until it is cancelled, on its first attempt."""

    def __init__(self):
        self.started, self.cancelled = asyncio.Event(), asyncio.Event()

    async def __call__(self, turn):
        if not self.started.is_set():
            self.started.set()
            try:
                await asyncio.Future()
            finally:
                self.cancelled.set()


async def test_a_turn_is_parked_again_on_its_queue_and_then_finished(agent, approver, manager):
    seen = []

    def handler(turn):
        seen.append((turn.state, [item.answer.outcome for item in turn.items]))
        return None if turn.items else Park("second", [Request.approval("Go on?")], serial_key="ledger")

    await client.park("s", "first", queue="refunds")
    async with working(handler, queue="refunds"):
        [item] = await approver.next_items()
        assert (await unfinished(manager, agent))[0]["serialKey"] == "ledger"
        await approver.answer(item)
        assert await drained(manager, agent) == []

    assert seen == [("first", []), ("second", ["APPROVED"])]


async def test_blocking_handlers_run_together_and_outlive_their_first_lease(agent, manager):
    together, attempts = threading.Barrier(3), []

    def handler(turn):
        attempts.append(turn.attempt)
        together.wait(TIMEOUT)

    for session in "ab":
        await client.park(session, "")
    async with working(handler, lease_seconds=3, concurrency=2):
        await eventually(lambda: asyncio.sleep(0, together.n_waiting == 2))
        assert await client.claim(wait=4) is None
        await asyncio.to_thread(together.wait)
        assert await drained(manager, agent) == []
    assert attempts == [1, 1]


async def test_a_handlers_own_fault_fails_its_turn_and_keeps_its_text_from_the_hub(agent, manager, caplog):
    async def handler(turn):
        match turn.state:
            case "raises":
                raise KeyError("hunter2")
            case "mixed":
                raise ExceptionGroup("", [Unreachable(), KeyError()])
            case "cancels":
                raise asyncio.CancelledError
            case "returns":
                return "done"
        return Park("", [Request.approval("Go?", roles=["nobody"])])

    for state in ["raises", "mixed", "cancels", "returns", "parks badly"]:
        await client.park("s", state)
    async with working(handler):
        failures = await drained(manager, agent)

    types = ["KeyError", "ExceptionGroup", "RuntimeError", "TypeError", "InvalidInput"]
    assert failures == [f"It raised {name}." for name in types]
    assert "hunter2" in caplog.text


async def test_a_passing_cause_lets_the_turn_come_back(agent, manager):
    wrapped = RuntimeError()
    wrapped.__cause__ = Unreachable()
    causes = {"away": Unreachable(), "wrapped": wrapped, "group": ExceptionGroup("", [Suspended("")])}
    returned = set()

    def handler(turn):
        if turn.attempt == 1:
            raise causes[turn.session]
        returned.add(turn.session)

    for session in causes:
        await client.park(session, "")
    async with working(handler, lease_seconds=2):
        assert await drained(manager, agent) == []
    assert returned == causes.keys()


async def test_a_turn_comes_back_after_a_full_cap(agent, approver, manager, caplog):
    await client.park("crowd", "", [Request.approval("One of many")] * 100, queue="elsewhere")
    await client.park("s", "")

    async with working(lambda _: Park("", [Request.approval("One more")]), lease_seconds=2):
        await eventually(lambda: asyncio.sleep(0, "comes back" in caplog.text))
        await manager.call("dismissAllFrom", agentId=agent.id)
        assert await eventually(lambda: approver.queue(session="s"))


async def test_a_stop_cancels_the_handler_and_the_turn_returns_on_release(agent, manager):
    await client.park("s", "")
    async with working(handler := Endless(), lease_seconds=2):
        await soon(handler.started.wait())
        stop = await manager.stop(agent)
        await soon(handler.cancelled.wait())
        await manager.release(stop)
        assert await drained(manager, agent) == []


async def test_a_lost_lease_cancels_the_handler(manager):
    turn = await client.park("s", "")
    async with working(handler := Endless(), lease_seconds=2):
        await soon(handler.started.wait())
        await manager.call("discardTurn", id=turn.id)
        await soon(handler.cancelled.wait())


async def test_the_worker_outlasts_the_hub_but_its_handler_does_not_outlast_the_lease(database):
    async with serving(database) as hub:
        agent = await (await hub.team()).agent()
        no_retries = AsyncHub(hub.url, agent.token, patience=0)
        await no_retries.park("s", "")
        async with working(handler := Endless(), hub=no_retries, lease_seconds=2):
            await soon(handler.started.wait())
            await hub.kill()
            await soon(handler.cancelled.wait())
            await hub.start()
            assert await drained(hub.operator, agent) == []


async def test_shutting_down_ends_the_running_turn_and_claims_no_other(hub, agent, manager):
    until, started, go_on = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def handler(turn):
        started.set()
        await go_on.wait()

    await client.park("first", "")
    ended = asyncio.create_task(work_async(handler, until=until, concurrency=2))
    await soon(started.wait())
    ended = await hub.waiting(ended)  # One of its two loops runs the turn, and the other waits for one.
    until.set()
    ended = await pending(ended, until=lambda: hub.has_waiters(0))
    await client.park("second", "")
    go_on.set()
    await ended

    assert await unfinished(manager, agent) == [{"attempt": 0, "running": False, "serialKey": "second"}]


async def test_a_revoked_token_ends_the_worker(hub, agent, manager):
    ended = await pending(work_async(print, concurrency=2), until=lambda: hub.has_waiters(2))
    await manager.call("revokeAgent", agentId=agent.id)
    with pytest.raises(Unauthenticated):
        await ended


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
async def test_the_example_refunds_only_on_a_live_approval_and_exits_on_a_signal(
    agent, approver, manager, how
):
    await asyncio.gather(*(run("worker.py", "park", str(order), "4900") for order in range(4)))
    [approved], [denied], [revoked], [spent] = [await approver.queue(session=f"order-{n}") for n in range(4)]
    await approver.answer(denied, "DENY")
    for item in (approved, revoked, spent):
        await approver.answer(item)
    await approver.call("revokeApproval", itemId=revoked)
    await agent.redeem(spent, **await agent.item(spent, "tool arguments"))

    process = await asyncio.create_subprocess_exec(
        sys.executable, ROOT / "examples/worker.py", "work", stdout=PIPE, stderr=STDOUT
    )
    try:
        failures = await drained(manager, agent)
    finally:
        process.send_signal(how)
        output = (await soon(process.communicate()))[0].decode()

    assert process.returncode == 0, output
    assert failures == ["It raised AlreadyRedeemed."]
    assert (output.count("Refunded"), output.count("Not refunding")) == (1, 2)
    assert "Refunded 4900 cents on order 0." in output
    assert await approver.item(approved, "result { succeeded }") == {"result": {"succeeded": True}}
