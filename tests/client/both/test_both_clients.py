"""The guarantees that the Python client and the TypeScript client share, each as one case for both."""

import json
import sys
from pathlib import Path

import pytest

from scripts import client_js
from scripts.node import node
from tests.client.faulty_proxy import LOSE, STALL, SWALLOW, refusing, times_raised
from tests.client.policies import ALLOW_ALL, FREEZE
from tests.client.programs import interrupted, result_of
from tests.harness import eventually, refused, serving
from tests.harness.relay import relay

ORDER = 2**63 + 1
SHOWN = {"order": ORDER, "cents": 4900, "card": "(hidden)"}
RAN = {"ran": SHOWN | {"card": "4242"}}
SUCCEEDED = {"succeeded": True, "text": None}


@pytest.fixture(scope="module", params=["python", "typescript"])
def command(request):
    if request.param == "python":
        return [sys.executable, Path(__file__).with_name("agent.py")]
    client_js.build()
    return node(client_js.FOLDER / "tests/agent.mjs")


@pytest.fixture
def start(command, programs, hub, agent):
    """Starts one gated refund, with these options."""

    def start(via=hub, token=agent.token, **options):
        return programs.start([*command, json.dumps(options)], via.url, token)

    return start


async def error_of(program):
    """Its class and message. The refund must not have run."""
    [printed] = await program.rest()
    return tuple(printed["error"])


async def interrupt(program, proxy):
    """Once the proxy has left a request unanswered. The refund must not have run."""
    assert await interrupted(program, proxy) == [{"interrupted": True}]


async def test_an_approved_call_runs_once_and_is_reported(start, proxy, approver):
    proxy.url += "/approvals"  # A hub may be served under a path.
    refund = await start(proxy)
    item = await refund.next("waiting")
    asked = await approver.item(item, "title tool argumentsText")
    assert json.loads(asked.pop("argumentsText")) == SHOWN
    assert asked == {"title": f"Refund order {ORDER}?", "tool": "refund"}
    await approver.answer(item)
    assert await refund.rest() == [RAN]
    assert await result_of(approver, item) == SUCCEEDED
    assert not any('"4242"' in request for request in proxy.requests)
    assert {request.split()[1] for request in proxy.requests} == {"/approvals/graphql"}


@pytest.mark.parametrize("field", ["raiseAndRedeem", "redeemApproval", "reportResult"])
async def test_a_lost_response_neither_doubles_nor_loses_the_action(start, proxy, agent, approver, field):
    proxy.faults[field] = [LOSE]
    refund = await start(proxy)
    item = await refund.next("waiting")
    await approver.answer(item)
    assert await refund.rest() == [RAN]
    assert (proxy.count(field), await times_raised(agent)) == (2, 1)
    assert await result_of(agent, item) == SUCCEEDED


async def test_an_allowed_call_outlasts_a_lost_response_and_a_pause_before_its_retry(
    start, proxy, team, agent, manager
):
    await team.policy(ALLOW_ALL)
    proxy.faults["raiseAndRedeem"] = [LOSE, *[refusing(503, "unavailable")] * 1000]
    refund = await start(proxy)
    await proxy.sent("raiseAndRedeem", 2)
    pause = await manager.pause(agent)
    proxy.faults.clear()
    await refund.next("paused")
    await manager.release(pause)
    assert await refund.rest() == [RAN]
    assert await times_raised(agent) == 1


async def test_a_connection_that_dies_silently_is_given_up(start, hub, approver):
    async with relay(hub.url) as wire:
        refund = await start(wire, hurried=True)
        item = await refund.next("waiting")
        await eventually(lambda: hub.has_waiters(1))
        wire.silence()
        await approver.answer(item)
        assert await refund.rest() == [RAN]


async def test_a_redemption_that_is_met_with_silence_is_repeated(start, proxy, approver):
    proxy.faults["redeemApproval"] = [SWALLOW]
    refund = await start(proxy, hurried=True)
    await approver.answer(await refund.next("waiting"))
    assert await refund.rest() == [RAN]
    assert proxy.count("redeemApproval") >= 2


async def test_a_wait_outlasts_a_restart_of_the_hub(start, database):
    async with serving(database) as hub:
        team = await hub.team()
        agent, approver = await team.agent(), await team.person()
        refund = await start(hub, agent.token)
        item = await refund.next("waiting")
        await eventually(lambda: hub.has_waiters(1))
        await hub.kill()
        await hub.start()
        await approver.answer(item)
        assert await refund.rest() == [RAN]


async def test_a_killed_agent_resumes_by_its_key_and_of_two_copies_one_runs(start, agent, approver):
    killed = await start(key="refund-1")
    item = await killed.next("waiting")
    await killed.kill()
    copies = [await start(key="refund-1"), await start(key="refund-1")]
    assert [await copy.next("waiting") for copy in copies] == [item, item]
    await approver.answer(item)
    endings = [printed for copy in copies for printed in await copy.rest()]
    endings.remove(RAN)
    assert [ending["error"][0] for ending in endings] == ["AlreadyRedeemed"]
    assert await times_raised(agent) == 1


async def test_a_denial_has_its_reason(start, team, approver):
    refund = await start()
    await approver.answer(await refund.next("waiting"), "DENY", text="Too much")
    assert await error_of(refund) == ("Denied", f"{approver.name} denied the request: Too much")
    await team.policy(FREEZE)
    said = 'The request was denied by the rule "freeze": Nothing runs during the audit.'
    assert await error_of(await start()) == ("Denied", said)


async def test_an_edit_runs_with_every_digit_and_a_bad_one_is_refused(start, approver):
    refund = await start(editable=True)
    item = await refund.next("waiting")
    for mistake in ({"cents": "40"}, {"card": "1111"}, {"more": 1}):
        with refused("invalid_input"):
            await approver.answer(item, argumentsText=json.dumps(SHOWN | mistake))
    edit = {"order": ORDER + 2, "cents": 40}
    await approver.answer(item, argumentsText=json.dumps(SHOWN | edit))
    assert await refund.rest() == [{"ran": RAN["ran"] | edit}]


@pytest.mark.parametrize("revoked", [False, True])
async def test_an_approved_call_waits_for_a_pause_to_end(start, agent, approver, manager, revoked):
    pause = await manager.pause(agent)
    refund = await start()
    item = await refund.next("waiting")
    await approver.answer(item)
    await refund.next("paused")
    assert await agent.item(item, "redeemedAt") == {"redeemedAt": None}
    if revoked:
        await approver.call("revokeApproval", itemId=item, text="Wrong order")
    await manager.release(pause)
    said = f"{approver.name} took back the approval of the request: Wrong order"
    assert await refund.rest() == [{"error": ["Revoked", said]} if revoked else RAN]


async def test_a_stop_ends_the_wait(start, agent, manager):
    refund = await start()
    await refund.next("waiting")
    await manager.stop(agent, reason="Runaway")
    assert await error_of(refund) == ("Stopped", f"{manager.name} stopped this work: Runaway")


async def test_a_full_cap_is_never_retried(start, proxy, team, agent):
    await team.hub.operator.call("setWorkspaceCap", workspace=team.slug, cap=1)
    await agent.ask()
    assert (await error_of(await start(proxy)))[0] == "RateLimited"
    assert len(proxy.requests) == 1


@pytest.mark.parametrize("key", [None, "refund-1"])
async def test_an_interrupted_call_abandons_its_item_unless_it_has_a_key(start, proxy, agent, key):
    proxy.faults["actionItem"] = [STALL]
    refund = await start(proxy, key=key)
    item = await refund.next("waiting")
    await interrupt(refund, proxy)
    assert bool((await agent.item(item, "abandonedAt"))["abandonedAt"]) == (key is None)


@pytest.mark.parametrize("key", [None, "refund-1"])
@pytest.mark.parametrize("field", ["raiseAndRedeem", "redeemApproval"])
async def test_a_call_interrupted_after_its_redemption_arrived_says_that_it_never_started(
    start, proxy, team, agent, approver, field, key
):
    proxy.faults[field] = [SWALLOW]
    if field == "raiseAndRedeem":
        await team.policy(ALLOW_ALL)
    refund = await start(proxy, key=key)
    if field == "redeemApproval":
        await approver.answer(await refund.next("waiting"))
    await interrupt(refund, proxy)
    [item] = await agent.raised(open=False)
    assert await result_of(agent, item) == {"succeeded": False, "text": "It was cancelled before it started."}


async def test_a_keyed_call_interrupted_before_its_redemption_arrived_resumes(start, proxy, approver):
    proxy.faults["redeemApproval"] = [STALL]
    refund = await start(proxy, key="refund-1")
    await approver.answer(await refund.next("waiting"))
    await interrupt(refund, proxy)
    assert await (await start(key="refund-1")).rest() == [RAN]


async def test_an_interrupted_call_reports_nothing_of_another_copys_run(start, proxy, agent, approver):
    proxy.faults["redeemApproval"] = [STALL]
    refund = await start(proxy, key="refund-1")
    await approver.answer(item := await refund.next("waiting"))
    await agent.redeem(item, tool="refund", arguments=SHOWN, attempt="another")
    await interrupt(refund, proxy)
    assert await result_of(agent, item) is None
