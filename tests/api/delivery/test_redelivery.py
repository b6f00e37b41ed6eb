"""Redelivering an event that a webhook has not delivered yet."""

import pytest
from aiohttp import web

from tests.harness import Sender, serving
from tests.harness.webhooks import Receiver


@pytest.fixture(scope="module")
async def receiver():
    async with Receiver().listening() as receiver:
        yield receiver


@pytest.fixture(scope="module")
async def hub(postgres, receiver):
    async with (
        serving(await postgres.create_database(), HUB_OUTBOUND_ALLOW=receiver.origin) as hub,
        Sender(hub),
    ):
        yield hub


async def notice(agent):
    return (await agent.call("postNotice", "id", title="Done"))["id"]


@pytest.mark.parametrize("asked", [0, 2], ids=["the one it is stuck at", "one further on"])
async def test_an_undelivered_event_is_sent_once_and_in_its_turn(receiver, team, agent, asked):
    hook = await receiver.hook(team, kinds=["notice.posted"])
    hook.replies.append(web.Response(status=410, headers={"Retry-After": "3600"}))
    events = [await notice(agent) for _ in range(3)]
    await hook.log()

    await hook.redeliver(eventId=events[asked])
    await hook.log(4)
    events.append(await notice(agent))  # A redelivery would go ahead of this one.

    assert [event["id"] for event in await hook.events(4)] == events


async def test_delivered_events_and_those_of_other_kinds_still_go_ahead(receiver, team, agent):
    hook = await receiver.hook(team, kinds=["notice.posted"])
    delivered = await notice(agent)
    await hook.log()
    hook.replies += [web.Response(status=503, headers={"Retry-After": "3600"}) for _ in range(3)]
    stuck = await notice(agent)
    await agent.ask()
    [other] = (await agent.call("events", "nodes { id }", newestFirst=True, first=1))["nodes"]

    for attempts, event in enumerate((stuck, other["id"], delivered), start=2):
        await hook.log(attempts)
        await hook.redeliver(eventId=event)

    assert [event["id"] for event in await hook.events(4)] == [delivered, other["id"], delivered, stuck]


async def test_a_redelivery_is_in_the_audit_trail(receiver, team, agent):
    hook = await receiver.hook(team, kinds=["item.raised"])

    await hook.redeliver(eventId=(event := await notice(agent)))

    select = "kind actor { id } details { ... on WebhookRetriedDetails { webhookId eventId } }"
    assert (await team.read(f"auditTrail {{ nodes {{ {select} }} }}"))["auditTrail"]["nodes"][-1] == {
        "kind": "webhook.retried",
        "actor": {"id": team.hub.operator.id},
        "details": {"webhookId": hook.id, "eventId": event},
    }
