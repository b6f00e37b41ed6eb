"""Webhooks, from a real sender to receivers on loopback."""

import asyncio
import hmac
import os
import sys
from base64 import b64decode, b64encode
from subprocess import DEVNULL, PIPE
from uuid import uuid4

import httpx
import pytest
from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from holdhub.db.delivery.webhooks import MAX_PER_WORKSPACE
from tests.harness import ROOT, Sender, free_port, refused, serving
from tests.harness.waiting import TIMEOUT
from tests.harness.webhooks import Hook, Receiver, at_least


def items_of(events):
    return [event["item"]["id"] for event in events]


@pytest.fixture(scope="module")
async def receiver():
    async with Receiver().listening() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def absent():
    """An allowed receiver that listens only when a test says so."""
    return Receiver()


@pytest.fixture(scope="module")
def example_port():
    return free_port()


@pytest.fixture(scope="module")
async def sender(postgres, receiver, absent, service, example_port):
    allowed = f"{receiver.origin},{absent.origin},{service.origin},http://127.0.0.1:{example_port}"
    database = await postgres.create_database()
    async with serving(database, HUB_OUTBOUND_ALLOW=allowed) as hub, Sender(hub) as sender:
        sender.hub = hub
        yield sender


@pytest.fixture
async def team(sender):
    team = await sender.hub.team()
    yield team
    for hook in (await team.read("webhooks { id }"))["webhooks"]:
        await team.hub.operator.call("deleteWebhook", id=hook["id"])


async def test_a_receiver_that_refuses_large_arguments_gets_the_event_without_them(
    receiver, team, agent, approver
):
    hook, large = await receiver.hook(team, kinds=["item.settled"]), {"content": "x" * 400_000}
    await approver.answer(await agent.ask(arguments=large))
    [whole] = await hook.events()

    for arguments in (large, {"content": "x"}):
        hook.replies.append(web.Response(status=413))
        await approver.answer(await agent.ask(arguments=arguments))
        await hook.events(len(hook.accepted) + 1)

    _, without, small = await hook.events(3)
    assert whole["item"]["arguments"] == whole["item"]["answer"]["arguments"] == large
    assert without["item"]["arguments"] is without["item"]["answer"]["arguments"] is None
    assert [event.get("argumentsOmitted") for event in (whole, without, small)] == [None, True, None]
    assert small["item"]["arguments"] == {"content": "x"}


async def test_an_abandoned_item_is_delivered_as_that(receiver, team, agent):
    hook = await receiver.hook(team, kinds=["item.abandoned"])
    at = await agent.abandon(await agent.ask("Refund"))

    [event] = await hook.events()

    assert (event["details"], event["item"]["abandonedAt"]) == ({"title": "Refund"}, at)


async def test_the_standard_library_verifies_an_answer(receiver, team, agent, approver):
    hook, other = await receiver.hook(team, kinds=[" Item.Settled "]), await receiver.hook(team)
    item = await agent.ask("Rembourser 注文 17?", tool="refund", arguments={"n": 2**70}, editable=True)
    await approver.answer(item, arguments={"n": 2**70 + 1})

    [event] = await hook.events()
    assert (event["kind"], event["workspace"], event["item"]["id"]) == ("item.settled", team.slug, item)
    assert event["item"]["title"] == "Rembourser 注文 17?"
    assert event["item"]["verdict"] == {"kind": "PROCEED"}
    answer = event["item"]["answer"]
    assert (answer["outcome"], answer["by"]["id"]) == ("APPROVED", approver.id)
    assert answer["arguments"] == {"n": 2**70 + 1}
    body, headers = hook.accepted[0]
    assert headers["webhook-id"] == event["id"]
    with pytest.raises(WebhookVerificationError):
        Webhook(other.secret).verify(body, headers)


async def test_the_signature_is_the_hmac_that_the_specification_describes(receiver, team, agent):
    """Computed without the library, which the hub signs with."""
    hook = await receiver.hook(team, kinds=["item.raised"])
    await agent.ask("Rembourser 注文 17?")
    await hook.events()

    body, headers = hook.accepted[0]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.digest(b64decode(hook.secret.removeprefix("whsec_")), signed, "sha256")
    assert headers["webhook-signature"] == f"v1,{b64encode(digest).decode()}"


async def test_a_webhook_gets_its_own_workspace_from_now_on(receiver, team, agent):
    stranger = await (await team.hub.team()).agent()
    await agent.ask("Earlier")
    hook = await receiver.hook(team)
    await stranger.ask("Elsewhere")
    await agent.call("postNotice", title="Done")
    item = await agent.ask()

    created, notice, raised = await hook.events(3)
    assert (created["kind"], notice["summary"], notice["item"]) == ("webhook.created", "Done", None)
    assert raised["item"]["id"] == item
    assert hook.url not in created["summary"]


async def test_a_receiver_that_was_down_gets_everything_in_order(absent, team, agent):
    hook = await absent.hook(team, kinds=["item.raised"])
    items = [await agent.ask() for _ in range(12)]
    failed, *_ = await hook.log()
    assert failed["status"] is None
    assert "could not be reached" in failed["failure"]

    async with absent.listening():
        assert items_of(await hook.events(12)) == items
        await hook.log(13)
    assert await hook.read("failures retryAt") == {"failures": 0, "retryAt": None}


async def test_a_failure_is_logged_and_waits_until_a_manager_retries(receiver, team, agent):
    hook = await receiver.hook(team, kinds=["item.raised"])
    hook.replies.append(web.Response(status=429, headers={"Retry-After": "3600"}))
    items = [await agent.ask(), await agent.ask()]
    await hook.log()
    state = await hook.read("failures retryAt")
    assert state["failures"] == 1
    assert state["retryAt"]
    assert not hook.accepted

    await hook.redeliver()
    first, second = await hook.events(2)
    await hook.log(3)
    await hook.redeliver(eventId=first["id"])

    assert items_of(await hook.events(3)) == [*items, items[0]]
    log = [(attempt["eventId"], attempt["status"]) for attempt in await hook.log(4)]
    assert log == [(first["id"], 204), (second["id"], 204), (first["id"], 204), (first["id"], 429)]


async def test_another_workspaces_event_cannot_be_redelivered(receiver, team):
    hook = await receiver.hook(team)
    theirs = await (await (await team.hub.team()).agent()).call("postNotice", "id", title="Private")
    for event in (theirs["id"], str(uuid4()), "nonsense"):
        with refused("not_found"):
            await hook.redeliver(eventId=event)


async def test_dead_receivers_delay_no_push_and_no_other_webhook(receiver, service, team, agent, approver):
    dead = [await receiver.hook(team, kinds=["item.raised"]) for _ in range(MAX_PER_WORKSPACE - 1)]
    for hook in dead:
        hook.flowing.clear()
    living, phone = await receiver.hook(team, kinds=["notice.posted"]), await service.phone(approver)
    await (await team.agent()).ask(roles=["admin"])
    for hook in dead:
        await at_least(1, hook.requests)

    await agent.ask()
    await agent.call("postNotice", title="Still here")
    await phone.push()
    await living.events()

    assert (await dead[0].read("deliveries { totalCount }"))["deliveries"]["totalCount"] == 0
    with refused("too_large", str(MAX_PER_WORKSPACE)):
        await receiver.hook(team)


async def test_a_delivery_cut_off_by_a_restart_is_sent_again(sender, receiver, team, agent):
    hook = await receiver.hook(team, kinds=["item.raised"])
    hook.flowing.clear()
    items = [await agent.ask()]
    await at_least(1, hook.requests)
    await sender.stop()
    hook.flowing.set()
    items.append(await agent.ask())
    await sender.start()

    assert items_of(await hook.events(3)) == [items[0], *items]


async def test_two_senders_deliver_once_and_in_order(sender, receiver, team, agent):
    hook = await receiver.hook(team, kinds=["item.raised"])
    async with Sender(sender.hub):
        await asyncio.gather(*(agent.ask() for _ in range(30)))
        await hook.log(30)

    trail = (await team.read("auditTrail { nodes { id kind } }"))["auditTrail"]["nodes"]
    raised = [event["id"] for event in trail if event["kind"] == "item.raised"]
    assert [event["id"] for event in await hook.events(30)] == raised


async def test_a_deleted_webhook_gets_no_more(receiver, team, agent, manager):
    gone, kept = [await receiver.hook(team, kinds=["item.raised"]) for _ in range(2)]
    await manager.call("deleteWebhook", id=gone.id)
    await agent.ask()
    await kept.log()

    assert not gone.requests
    assert (await team.read("webhooks { id }", manager))["webhooks"] == [{"id": kept.id}]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
async def test_a_loopback_receiver_that_is_not_listed_is_refused(team, host):
    async with Receiver().listening() as unlisted:
        hook = await unlisted.hook(team, host)
        attempt, *_ = await hook.log()

    assert "HUB_OUTBOUND_ALLOW" in attempt["failure"]
    assert not hook.requests


async def test_a_redirect_is_not_followed(receiver, team, agent):
    async with Receiver().listening() as unlisted:
        target = await unlisted.hook(team, kinds=["cap.changed"])
        hook = await receiver.hook(team, kinds=["item.raised"])
        hook.replies.append(web.Response(status=307, headers={"Location": target.url}))
        await agent.ask()
        *_, attempt = await hook.log()

    assert (attempt["status"], attempt["failure"]) == (307, "The receiver answered 307.")
    assert not target.requests


async def test_only_managers_reach_webhooks(receiver, team, agent, approver):
    hook = await receiver.hook(team)
    for caller in (agent, approver):
        with refused("forbidden"):
            await caller.call("createWebhook", workspace=team.slug, url=hook.url)
        with refused("forbidden"):
            await team.read("webhooks { url }", caller)
    for caller in (agent, approver, await (await team.hub.team()).person("admin")):
        for field in ("webhook", "deleteWebhook", "redeliverWebhook"):
            with refused("not_found"):
                await caller.call(field, id=hook.id)


async def test_bad_addresses_and_kinds_are_named(receiver, team):
    place = f"127.0.0.1:{receiver.port}"
    for url in ("", "http://", place, f"ftp://{place}", f"http://me:secret@{place}/", f"http://{place}000"):
        with refused("invalid_input", "url"):
            await team.manage("createWebhook", url=url)
    for kinds, saying in (([], "empty"), (["item.setled"], "item.settled")):
        with refused("invalid_input", saying):
            await receiver.hook(team, kinds=kinds)
    assert (await team.read("webhooks { id }"))["webhooks"] == []


async def test_the_example_refunds_once_and_only_what_it_can_redeem(example_port, team, agent, approver):
    hook = await Hook(team, f"http://127.0.0.1:{example_port}/").create(kinds=["item.settled"])
    settings = {"HUB_URL": team.hub.url, "HUB_TOKEN": agent.token, "WEBHOOK_SECRET": hook.secret}
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        ROOT / "examples/webhook.py",
        env=os.environ | settings | {"PORT": str(example_port)},
        stdout=PIPE,
        stderr=DEVNULL,
    )

    async def said():
        return (await asyncio.wait_for(process.stdout.readline(), TIMEOUT)).decode()

    async def refund(order, by=agent):
        return await by.ask(tool="refund", arguments={"order": order, "cents": 900}, editable=True)

    try:
        assert "Listening" in await said()
        async with httpx.AsyncClient(trust_env=False) as http:
            assert (await http.post(hook.url, json={"kind": "item.settled"})).status_code == 401

        await approver.answer(item := await refund(1), arguments={"order": 1, "cents": 500})
        assert await said() == "Refunded 500 cents on order 1.\n"
        [delivery] = await hook.log()
        assert (await agent.item(item, "result { succeeded }"))["result"] == {"succeeded": True}

        await hook.redeliver(eventId=delivery["eventId"])
        assert "spent" in await said()
        await approver.answer(await refund(2), "DENY")
        assert "Not refunding" in await said()
        await approver.answer(await refund(3, await team.agent()))
        assert "Not refunding" in await said()

        item = await refund(4)
        pause = await team.hub.operator.pause(agent)
        await approver.answer(item)
        assert "Not yet" in await said()
        await approver.call("revokeApproval", itemId=item)
        await team.hub.operator.release(pause)
        while "Not yet" in (line := await said()):
            pass
        assert "Not refunding" in line
    finally:
        process.kill()
        await process.wait()


async def test_an_automatic_answer_is_sent_with_its_rule(receiver, team, agent):
    hook = await receiver.hook(team, kinds=["item.settled"])
    await team.policy("rules: [{ name: all, then: allow }]")
    await agent.ask()

    [event] = await hook.events()
    assert event["item"]["rule"] == {"name": "all", "effect": "ALLOW", "policyVersion": 1}
    assert event["item"]["answer"]["automatic"] is event["details"]["automatic"] is True
