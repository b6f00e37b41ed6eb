"""The hub behind nginx, as deploy/nginx.conf sets it up."""

import asyncio
import itertools
import re
from contextlib import suppress

import httpx
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from playwright.async_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from holdhub.db.identity import passwords
from holdhub_client import AsyncHub, connections
from tests.harness import (
    PROTOCOLS,
    Client,
    eventually,
    free_port,
    refused,
    serving,
)
from tests.harness.hub import Hub
from tests.harness.mcp import RUN, call, raised
from tests.harness.proxies import nginx
from tests.harness.waiting import TIMEOUT

PASSWORD = "a sample password"
SERVICE_RESTART = 1012


@pytest.fixture
async def proxy(hub):
    """nginx before the shared hub, and a second server that is down."""
    async with nginx(hub.port, free_port()) as proxy:
        yield proxy


async def test_the_inbox_signs_in_updates_and_answers_through_nginx(hub, proxy, browser, agent, approver):
    await approver.call("changePassword", new=PASSWORD)
    async with await browser.new_context(ignore_https_errors=True) as context:
        page = await context.new_page()
        await page.goto(proxy.url)
        await page.get_by_label(re.compile("e-?mail", re.IGNORECASE)).fill(approver.email)
        await page.get_by_label("Password").fill(PASSWORD)
        async with page.expect_websocket() as opened:
            await page.get_by_role("button", name="Sign in").click()
        assert (await opened.value).url.startswith("wss://")
        assert [cookie["secure"] for cookie in await context.cookies()] == [True]

        item = await agent.on(proxy).ask("Refund through the proxy?")
        waiting = await hub.waiting(agent.on(proxy).outcome(item, wait=60))
        await page.get_by_role("link", name="Refund through the proxy?").click()
        await page.get_by_role("button", name=re.compile("^Approve")).click()
        assert await waiting == "APPROVED"
        await expect(page.locator(".queue-title")).to_have_count(0)


async def test_mcp_and_both_socket_protocols_work_through_nginx(hub, proxy, agent, approver):
    approver, bearer = approver.on(proxy), {"authorization": f"Bearer {agent.token}"}
    async with (
        httpx2.AsyncClient(headers=bearer, verify=proxy.tls, trust_env=False, timeout=70) as http,
        mcp.Client(streamable_http_client(f"{proxy.url}/mcp", http_client=http)) as client,
    ):
        for protocol in PROTOCOLS:
            async with approver.socket(protocol, ssl=proxy.tls, origin=proxy.url) as socket:
                await socket.start("badgeChanged", "count")
                await socket.until(count=0)
                item = await raised(client)
                await socket.until(count=1)
            waiting = await hub.waiting(call(client, "wait_for_answer", item_id=item, wait_seconds=60))
            await approver.answer(item)
            assert (await waiting)["status"] == "APPROVED"
            assert (await call(client, "redeem_approval", item_id=item, **RUN))["status"] == "REDEEMED"


async def test_a_large_request_passes_through_nginx(proxy, agent):
    response = await agent.on(proxy).post("{ __typename }", padding="x" * 9 * 2**20)
    assert response.json() == {"data": {"__typename": "Query"}}


async def test_sign_in_is_throttled_by_the_clients_own_address_through_nginx(hub, proxy, approver):
    await approver.call("changePassword", new=PASSWORD)
    for _ in range(passwords._PER_ADDRESS.allowed):
        await passwords._PER_ADDRESS.spend(hub.db, "127.0.0.2")

    async def sign_in(source, claiming):
        async with httpx.AsyncHTTPTransport(verify=proxy.tls, local_address=source) as proxy.transport:
            stranger = Client(proxy, headers={"origin": proxy.url, "x-forwarded-for": claiming})
            return await stranger.call("signIn", "id", email=approver.email, password=PASSWORD)

    with refused("too_many_requests", "from this address"):
        await sign_in("127.0.0.2", claiming="127.0.0.3")
    assert await sign_in("127.0.0.3", claiming="127.0.0.2") == {"id": approver.id}


async def follow_feed(proxy, person, cursor, events, closes):
    """As a front end does: after each close, connect again and go on from the last cursor."""
    while True:
        with suppress(InvalidStatus):  # It met a server in the moment of its stopping.
            try:
                async with person.on(proxy).socket(ssl=proxy.tls) as socket:
                    await socket.start("eventAdded", "cursor kind item { id }", after=cursor)
                    while True:
                        events.append(event := await socket.next())
                        cursor = event["cursor"]
            except ConnectionClosed as closed:
                closes.append(closed.rcvd and closed.rcvd.code)


async def test_a_rolling_restart_behind_nginx_loses_nothing(database, monkeypatch):
    async with (
        serving(database, "--workers", 2) as one,
        Hub(database) as two,
        nginx(one.port, two.port) as proxy,
    ):
        monkeypatch.setattr(connections, "_tls", lambda: proxy.tls)
        team = await one.team()
        agent, approver = await team.agent(), await team.person()
        client = AsyncHub(proxy.url, agent.token)
        slow = await agent.ask("Answered after both restarts")
        cursor = (await approver.call("events", "nodes { cursor }"))["nodes"][-1]["cursor"]
        acknowledged, events, closes, restarted = [], [], [], asyncio.Event()

        async def keep_raising():
            query = "mutation($input: RaiseInput!) { raiseActionItem(input: $input) { id } }"
            for number in itertools.count():
                given = {"title": "Meanwhile", "idempotencyKey": str(number)}
                data = await client.graphql(query, {"input": given}, repeatable=True)
                acknowledged.append(data["raiseActionItem"]["id"])
                if restarted.is_set():
                    return
                await asyncio.sleep(0.1)

        async def has_caught_up():
            return len(events) >= len(acknowledged) > 0

        await one.operator.call("setAgentCap", agentId=agent.id, cap=0)
        async with asyncio.TaskGroup() as tasks:
            following = tasks.create_task(follow_feed(proxy, approver, cursor, events, closes))
            raising = tasks.create_task(keep_raising())
            waiting = tasks.create_task(client.wait(slow))
            await eventually(has_caught_up)
            await one.reaches_processes(3)
            # Nobody repeats these. Each must get its answer, and long before its 60 seconds are up.
            polls = [tasks.create_task(agent.on(proxy).outcome(slow, wait=60)) for _ in range(8)]
            await eventually(lambda: one.has_waiters(len(polls) + 1))
            for server in (one, two):
                await server.stop()
                assert "graceful shutdown exceeded" not in server.log
                await server.start()
            assert await asyncio.wait_for(asyncio.gather(*polls), TIMEOUT) == [None] * len(polls)
            restarted.set()
            await raising
            await eventually(has_caught_up)
            following.cancel()

            assert not waiting.done()
            await approver.on(proxy).answer(slow)
            assert (await waiting).answer.outcome == "APPROVED"

        assert SERVICE_RESTART in closes
        assert [(event["kind"], event["item"]["id"]) for event in events] == [
            ("item.raised", item) for item in acknowledged
        ]
