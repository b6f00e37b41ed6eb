"""A wait that outlasts the client's patience, a restart, or the client itself."""

import asyncio
import json
import os
import signal
from datetime import datetime, timedelta

import pytest

from tests.client.gateway.programs import (
    ALLOW_ALL,
    is_still_waiting,
    text_of,
    tool_call,
    until,
    until_asked,
)

PAY = "pay", {"cents": 5}


async def test_calling_again_finds_the_same_item_across_restarts_until_its_outcome_is_delivered(
    gateways, approver
):
    gateway = gateways.stdio(gateways.bank, "--wait", "1")
    async with gateway.client() as client:
        first = await until_asked(client, *PAY)
        assert await until_asked(client, *PAY) == first
        other = await until_asked(client, "pay", {"cents": 6})
    await approver.answer(first, "DENY", text="Not today")
    await approver.answer(other)

    async with gateway.client() as client:
        assert (await until(client, "denied the request: Not today", *PAY)).is_error
        await until(client, "Paid 6.", "pay", {"cents": 6})

    async with gateway.client() as client:
        again = [await until_asked(client, *PAY), await until_asked(client, "pay", {"cents": 6})]

    assert [item["id"] for item in await gateways.items()] == [first, other, *again]
    assert gateways.done() == ["paid 6"]
    times = (await approver.item(again[0], "hold { takenAt expiresAt }"))["hold"]
    lasts = datetime.fromisoformat(times["expiresAt"]) - datetime.fromisoformat(times["takenAt"])
    assert lasts == pytest.approx(timedelta(hours=1), abs=timedelta(seconds=10))


@pytest.mark.parametrize("how", ["stdio", "listen"])
async def test_the_typescript_client_calls_again_until_it_has_the_result(gateways, approver, how):
    async with (
        gateways.either(how, gateways.bank, "--wait", "1") as gateway,
        gateway.typescript("call.mjs", {"name": "pay", "arguments": {"cents": 5}}) as lines,
    ):
        while b"for a person" not in (line := await lines.readline()):
            assert line
        await approver.answer(*await approver.next_items())
        last = json.loads((await lines.read()).splitlines()[-1])

    assert (last["version"], last["content"][0]["text"]) == ("2026-07-28", "Paid 5.")
    assert len(await gateways.items()) == 1


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_progress_grows_through_the_wait_and_into_the_tools_own(gateways, approver, mode):
    steps = asyncio.Queue()

    async def on_progress(*step):
        steps.put_nowait(step)

    gateways.finish_slow()
    async with gateways.listening(gateways.bank) as gateway, gateway.client(mode=mode) as client:
        call = asyncio.ensure_future(client.call_tool("slow", progress_callback=on_progress))
        seen = [await steps.get(), await steps.get()]
        [item] = await approver.next_items()
        await approver.answer(item)
        assert text_of(await call) == "Finished."

    seen += [steps.get_nowait() for _ in range(steps.qsize())]
    assert item in seen[0][2]
    assert seen[-1] == (1, 1, None)
    assert [step[0] for step in seen] == sorted({step[0] for step in seen})


async def test_a_tool_that_starts_late_keeps_running_and_its_result_goes_to_the_next_call(gateways, approver):
    async with gateways.stdio(gateways.bank, "--wait", "2").client() as client:
        item = await until_asked(client, "slow")
        running = asyncio.ensure_future(until(client, "is running", "slow"))
        await client.list_prompts()  # The gateway reads in order, so it has the call.
        await approver.answer(item)
        assert is_still_waiting(await running)
        gateways.finish_slow()
        assert (await gateways.result(item))["succeeded"]

        await until(client, "Finished.", "slow")
        assert await until_asked(client, "slow") != item

    assert gateways.done() == ["started", "finished"]


async def test_a_tool_that_starts_at_once_may_run_for_longer_than_the_wait(gateways, team):
    await team.policy(ALLOW_ALL)
    async with gateways.stdio(gateways.bank, "--wait", "2").client() as client:
        await until(client, "Paid", *PAY)
        call = asyncio.ensure_future(client.call_tool("slow"))
        await asyncio.sleep(2.5)
        gateways.finish_slow()

        assert text_of(await call) == "Finished."


async def test_an_approval_is_not_spent_while_nobody_is_calling(gateways, approver):
    async with gateways.stdio(gateways.bank).client() as client:
        call = asyncio.ensure_future(client.call_tool(*PAY))
        [item] = await approver.next_items()
        call.cancel()
        await asyncio.wait([call])
        await client.list_tools()
        await approver.answer(item)
        await client.list_prompts()
        assert await approver.item(item, "redeemedAt abandonedAt") == {
            "redeemedAt": None,
            "abandonedAt": None,
        }

        assert text_of(await client.call_tool(*PAY)) == "Paid 5."
    assert len(await gateways.items()) == 1


async def test_a_call_that_replaces_one_that_was_never_cancelled_gets_the_result(gateways, approver):
    async with gateways.stdio(gateways.bank).raw() as client:
        for number in 1, 2:
            call = tool_call(*PAY, id=number)
            call["params"]["_meta"] = {"progressToken": number}
            client.send(call)
            while json.loads(await client.process.stdout.readline())["params"]["progressToken"] != number:
                pass
        await approver.answer(*await approver.next_items())
        results = {each["id"]: each["result"] for each in [await client.response(), await client.response()]}

    assert (results[1]["isError"], results[2]["content"][0]["text"]) == (True, "Paid 5.")
    assert gateways.done() == ["paid 5"]


@pytest.mark.parametrize(("how", "mode"), [("stdio", "legacy"), ("listen", "legacy"), ("listen", "auto")])
async def test_a_tool_that_is_cancelled_after_it_started_is_reported_as_failed(gateways, team, how, mode):
    await team.policy(ALLOW_ALL)
    async with gateways.either(how, gateways.bank) as gateway, gateway.client(mode=mode) as client:
        call = asyncio.ensure_future(client.call_tool("slow"))
        await gateways.has_done("started")
        call.cancel()
        await gateways.has_done("started", "cancelled")
        [item] = await gateways.items()
        assert await gateways.result(item["id"]) == {
            "succeeded": False,
            "text": "The call was cancelled after it had started.",
        }

        gateways.finish_slow()
        assert "started before" in text_of(await client.call_tool("slow"))
        assert text_of(await client.call_tool("slow")) == "Finished."


@pytest.mark.parametrize("end", ["close", signal.SIGTERM, signal.SIGKILL])
async def test_a_call_that_was_running_when_the_gateway_ended_does_not_run_again(gateways, team, end):
    await team.policy(ALLOW_ALL)
    async with gateways.stdio(gateways.bank).raw() as client:
        client.send(tool_call("slow"))
        await gateways.has_done("started")
        client.process.stdin.close() if end == "close" else os.kill(client.process.pid, end)
        assert await client.process.wait() == (-end if end == signal.SIGKILL else 0)
    async with gateways.stdio(gateways.bank).client() as client:
        assert "started before" in text_of(await client.call_tool("slow"))

    reported = None if end == signal.SIGKILL else {"succeeded": False}
    assert await gateways.items("result { succeeded }") == [{"result": reported}]
    assert gateways.done().count("started") == 1


async def test_pauses_revocations_and_stops_bind(gateways, agent, approver, manager):
    async with gateways.stdio(gateways.bank, "--wait", "1").client() as client:
        item = await until_asked(client, *PAY)
        pause = await manager.pause(agent)
        await approver.answer(item)
        await until(client, "paused", *PAY)
        await approver.call("revokeApproval", "id", itemId=item, text="Wrong account")
        await manager.release(pause)
        await until(client, "Wrong account", *PAY)

        await manager.stop(agent, reason="Audit")
        await until(client, "Audit", *PAY)

    assert gateways.done() == []


async def test_an_item_that_its_agent_abandons_ends_the_wait_and_the_next_call_asks_again(gateways, agent):
    async with gateways.stdio(gateways.bank, "--wait", "1").client() as client:
        item = await until_asked(client, *PAY)
        await agent.abandon(item)

        assert (await until(client, "abandoned", *PAY)).is_error
        assert await until_asked(client, *PAY) != item

    assert gateways.done() == []


async def test_an_item_expires_and_goes_to_the_role_and_session_that_the_flags_name(gateways, filesystem):
    flags = "--expires-in", "1", "--role", "Admin", "--session", "nightly"
    async with gateways.stdio(filesystem, *flags).client() as client:
        assert (await until(client, "no answer in time", "list_allowed_directories")).is_error

    assert await gateways.items("session targets { name }") == [
        {"session": "nightly", "targets": [{"name": "admin"}]}
    ]
