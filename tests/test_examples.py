"""The examples run as they are printed."""

import asyncio
import os
import sys
from subprocess import PIPE, STDOUT

import pytest

from tests.harness import ROOT


async def run(example, *arguments, **environment):
    """The output of an example that must succeed."""
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        ROOT / "examples" / example,
        *arguments,
        env=os.environ | environment,
        stdout=PIPE,
        stderr=STDOUT,
    )
    try:
        output = (await process.communicate())[0].decode()
    finally:
        if process.returncode is None:
            process.kill()
    assert process.returncode == 0, output
    return output


@pytest.fixture
def worker(hub, agent):
    return lambda *arguments: run("worker.py", *arguments, HUB_URL=hub.url, HUB_AGENT_TOKEN=agent.token)


async def unfinished(manager, agent):
    return (await manager.call("turns", "totalCount", agentId=agent.id))["totalCount"]


async def test_the_loop_redeems_its_approval_and_can_be_run_again(hub):
    operator = await hub.person(operator=True)
    for _ in range(2):
        output = await run("loop.py", HUB_URL=hub.url, HUB_TOKEN=operator.token)

        assert "APPROVED" in output
        latest, *_ = await operator.queue(open=False)
        assert (await operator.item(latest, "redeemedAt"))["redeemedAt"]


async def test_the_worker_runs_an_approved_refund_and_reports_it(worker, agent, approver, manager):
    await worker("park", "1042", "4900")
    [item] = await approver.queue()
    assert await unfinished(manager, agent) == 1
    await approver.answer(item, "APPROVE")

    assert await worker("work") == "Refunded 4900 cents on order 1042.\n"

    assert await approver.item(item, "result { succeeded text }") == {
        "result": {"succeeded": True, "text": "Refunded 4900 cents on order 1042."}
    }
    assert await unfinished(manager, agent) == 0


@pytest.mark.parametrize("fate", ["denied", "revoked", "spent"])
async def test_the_worker_runs_nothing_without_a_live_approval(worker, agent, approver, manager, fate):
    await worker("park", "1042", "4900")
    [item] = await approver.queue()
    await approver.answer(item, "DENY" if fate == "denied" else "APPROVE")
    if fate == "revoked":
        await approver.call("revokeApproval", itemId=item)
    if fate == "spent":
        await agent.call("redeemApproval", itemId=item, **await agent.item(item, "tool arguments"))

    output = await worker("work")

    assert output.startswith("Not refunding")
    assert "Refunded" not in output
    assert await unfinished(manager, agent) == 0
