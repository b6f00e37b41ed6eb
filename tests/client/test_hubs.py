"""Both clients against a real hub, through a proxy that counts requests and can lose them."""

import asyncio
import pickle

import pytest

import holdhub_client as client
from holdhub.db.core import errors as server_errors
from holdhub_client import errors
from tests.client.faulty_proxy import CLIENTS, LOSE, refusing, times_raised

REFUND = {"tool": "refund", "arguments": {"cents": 4900}}


@pytest.fixture(params=CLIENTS)
def connect(request):
    return CLIENTS[request.param]


@pytest.fixture
def bot(connect, proxy, agent):
    return connect(proxy.url, agent.token)


async def asking(call, approver):
    task = asyncio.ensure_future(call)
    [item] = await approver.next_items()
    return task, item


async def test_an_approval_is_spent_when_approve_returns(bot, agent, approver):
    call, item = await asking(bot.approve("Refund?", roles="approver", priority=" high", **REFUND), approver)
    await approver.answer(item, text="Fine")
    grant = await call
    assert (grant.item.id, grant.by, grant.text) == (item, approver.name, "Fine")
    assert grant.arguments == REFUND["arguments"]
    assert (await agent.item(item, "redeemedAt"))["redeemedAt"]


async def test_a_denial_raises_with_its_reason(bot, approver):
    call, item = await asking(bot.approve("Refund?"), approver)
    await approver.answer(item, "DENY", text="Too much")
    with pytest.raises(client.Denied, match="Too much") as caught:
        await call
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.by, copy.reason, copy.item.id) == (approver.name, "Too much", item)


async def test_a_question_gives_its_reply_or_raises(bot, approver):
    call, item = await asking(bot.ask("Which?", choices=["red", "blue"]), approver)
    await approver.answer(item, "REPLY", option="blue")
    assert (await call).option == "blue"
    call, item = await asking(bot.ask("Which?"), approver)
    await approver.dismiss(item)
    with pytest.raises(client.Dismissed):
        await call


async def test_an_expired_item_raises(bot):
    with pytest.raises(client.Expired):
        await bot.approve("Refund?", expires_in=1)


async def test_a_key_finds_the_item_after_a_timeout_and_pays_once(bot, agent, approver):
    with pytest.raises(client.TimedOut) as caught:
        await bot.approve("Refund?", key="k", timeout=0, **REFUND)
    await approver.answer(caught.value.item_id)
    with pytest.raises(client.Conflict):
        await bot.approve("Refund?", key="k", tool="refund", arguments={"cents": 1})
    await bot.approve("Refund?", key="k", **REFUND)
    with pytest.raises(client.AlreadyRedeemed):
        await bot.approve("Refund?", key="k", **REFUND)
    assert await times_raised(agent) == 1


async def test_equal_calls_are_two_approvals(bot, approver):
    calls = [asyncio.ensure_future(bot.approve("Refund?", session="s", **REFUND)) for _ in range(2)]
    first, second = await approver.next_items(2)
    await approver.answer(second)
    [done], [waiting] = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
    assert done.result().item.id == second
    await approver.answer(first, "DENY")
    with pytest.raises(client.Denied):
        await waiting


async def test_a_notice_whose_response_is_lost_is_posted_once(bot, proxy, approver):
    proxy.faults["postNotice"] = [LOSE]
    await bot.notify("Imported")
    await bot.notify("Imported")
    events = (await approver.call("events", "nodes { summary }"))["nodes"]
    assert (proxy.count("postNotice"), events.count({"summary": "Imported"})) == (3, 2)


async def test_a_hub_that_is_away_is_retried(bot, proxy):
    proxy.faults["postNotice"] = [refusing(503, "unavailable"), (502, b"<h1>Bad gateway</h1>")]
    await bot.notify("Imported")
    assert proxy.count("postNotice") == 3


async def test_a_hub_that_never_answers_does_not_hang_the_caller(connect, proxy, agent):
    proxy.faults = {field: [(502, b"")] * 1000 for field in ("verdict", "raiseAndRedeem")}
    with pytest.raises(client.Unreachable):
        await connect(proxy.url, agent.token, patience=0.1).checkpoint()
    with pytest.raises(client.Unreachable):
        await connect(proxy.url, agent.token, patience=3600).approve("Refund?", timeout=0.1)


@pytest.mark.parametrize("code", [each.code for each in server_errors.Refusal.__subclasses__()])
async def test_every_code_of_the_server_has_its_exception(proxy, code):
    proxy.faults["postNotice"] = [refusing(200, code)]
    with pytest.raises(getattr(client, code.title().replace("_", ""))) as caught:
        await client.AsyncHub(proxy.url, "token", patience=0).notify("Imported")
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (refusing(200, "newer_than_this_client"), errors.Refusal),
        ((200, b"<html>Sign in</html>"), errors.NotConfigured),
        ((413, b""), errors.TooLarge),
    ],
)
async def test_what_is_not_understood_is_an_error(proxy, fault, expected):
    proxy.faults["postNotice"] = [fault]
    with pytest.raises(errors.HubError) as caught:
        await client.AsyncHub(proxy.url, "token").notify("Imported")
    assert (type(caught.value), len(proxy.requests)) == (expected, 1)


async def test_settings_are_checked_and_forgiving(connect, hub, agent):
    await connect(f" {hub.url}/graphql/ ", f"{agent.token}\n").checkpoint()
    for url, token, expected in [
        (hub.url, "", client.NotConfigured),
        (hub.url.removeprefix("http://"), agent.token, client.NotConfigured),
        (hub.url, "wrong", client.Unauthenticated),
    ]:
        with pytest.raises(expected):
            await connect(url, token).checkpoint()


async def test_a_stop_ends_a_wait_and_is_never_retried(bot, proxy, agent, approver, manager):
    call, _ = await asking(bot.approve("Refund?"), approver)
    await manager.stop(agent, reason="Runaway")
    for attempt in (call, bot.approve("Again?"), bot.checkpoint()):
        with pytest.raises(client.Stopped, match="Runaway"):
            await attempt
    assert proxy.count("raiseAndRedeem") == 2


async def test_a_pause_is_waited_out(hub, bot, proxy, agent, approver, manager):
    pause = await manager.pause(agent, reason="Audit")
    with pytest.raises(client.TimedOut, match="Audit"):
        await bot.checkpoint(timeout=0)
    call, item = await asking(bot.approve("Refund?"), approver)
    await approver.answer(item)
    await proxy.sent("redeemApproval")
    both = await hub.waiting(call, bot.checkpoint())
    await manager.release(pause)
    assert (await both)[0].item.redeemed
