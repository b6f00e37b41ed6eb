"""What one credential may keep open, and how large one result may be."""

import asyncio
from contextlib import AsyncExitStack, suppress

import pytest
from websockets.exceptions import ConnectionClosed

from holdhub.db.core.validation import BODY_BYTES
from holdhub.schema.runtime.context import MAX_CHARACTERS, MAX_ROWS
from tests.harness import PROTOCOLS, Refused, eventually, refused, serving
from tests.harness.turns import park

ALLOWED = 2


@pytest.fixture(scope="module")
async def hub(postgres):
    limits = {f"HUB_{what}_PER_CREDENTIAL": ALLOWED for what in ("SOCKETS", "SUBSCRIPTIONS", "WAITS")}
    async with serving(await postgres.create_database(), **limits) as hub:
        yield hub


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_sockets_are_bounded_for_each_credential(hub, approver, protocol):
    async def admitted(client):
        with suppress(ConnectionClosed):
            async with client.socket(protocol):
                return True

    other_token = await approver.call("createToken", "token", label="other")
    async with AsyncExitStack() as held:
        for _ in range(ALLOWED):
            socket = await held.enter_async_context(approver.socket(protocol))
        with pytest.raises(ConnectionClosed) as closed:
            await held.enter_async_context(approver.socket(protocol))
        assert closed.value.rcvd.code == 1013
        assert "HUB_SOCKETS_PER_CREDENTIAL" in closed.value.rcvd.reason
        assert await admitted(hub.client(other_token["token"]))

        await socket.connection.close()
        await eventually(lambda: admitted(approver))


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_subscriptions_are_bounded_across_a_credentials_sockets(agent, approver, protocol):
    async def admitted():
        await second.start("badgeChanged", "count")
        with suppress(Refused):
            return await second.next()

    async with approver.badges(protocol) as first, approver.badges(protocol) as second:
        await first.next()
        await second.next()
        await second.start("badgeChanged", "count")
        with refused("too_many_requests", "HUB_SUBSCRIPTIONS_PER_CREDENTIAL"):
            await second.next()

        await agent.ask()
        await first.until(count=1)
        await first.send(type="complete" if protocol == PROTOCOLS[0] else "stop", id="1")
        assert await eventually(admitted) == {"count": 1}


async def test_waits_are_bounded_and_other_requests_are_not(hub, agent, approver):
    item = await agent.ask()
    waits = asyncio.gather(*(agent.outcome(item, wait=60) for _ in range(ALLOWED)))
    await eventually(lambda: hub.has_waiters(ALLOWED))

    with refused("too_many_requests", "HUB_WAITS_PER_CREDENTIAL") as refusal:
        await agent.outcome(item, wait=60)
    assert refusal.value.response.status_code == 429
    assert refusal.value.response.headers["retry-after"] == "5"
    assert (await agent.http.get("/v1/action-items/count?since=0&wait=60")).status_code == 429
    assert await agent.outcome(item) is None

    await approver.answer(item)
    assert await waits == ["APPROVED"] * ALLOWED
    assert await agent.outcome(item, wait=60) == "APPROVED"


async def test_a_wait_that_its_client_gave_up_is_not_held_against_it(hub, agent):
    async def admitted():
        with suppress(Refused):
            return await agent.verdict(wait=60, session="other")

    item = await agent.ask()
    waits = asyncio.gather(*(agent.outcome(item, wait=60) for _ in range(ALLOWED)))
    await eventually(lambda: hub.has_waiters(ALLOWED))
    waits.cancel()
    with suppress(asyncio.CancelledError):
        await waits
    assert await eventually(admitted) == "PROCEED"


async def test_a_result_is_bounded_in_rows(agent, approver):
    await park(agent, "chat", *["May I?"] * 30)
    nested = "id"
    for _ in range(2):
        nested = f"workspace {{ actionItems {{ nodes {{ {nested} }} }} }}"
    with refused("too_large", f"{MAX_ROWS} rows"):
        await approver.call("actionItems", f"nodes {{ {nested} }}")


async def test_a_result_is_bounded_in_characters(agent):
    await park(agent, items=[{"title": "May I?", "body": "x" * BODY_BYTES}] * 10)
    bodies = " ".join(f"copy{number}: body" for number in range(MAX_CHARACTERS // (10 * BODY_BYTES) + 1))
    with refused("too_large", "MB"):
        await agent.call("raisedItems", f"nodes {{ {bodies} }}")
