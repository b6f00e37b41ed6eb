"""The hub as it is deployed: with workers, behind nginx and through PgBouncer."""

import asyncio
import itertools
import json
import os
import re
import signal
from contextlib import contextmanager, suppress

import httpx
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from playwright.async_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from holdhub.db import listener, passwords
from holdhub_client import AsyncHub, hubs
from tests.harness import (
    PROTOCOLS,
    Client,
    Server,
    eventually,
    free_port,
    pending,
    race,
    refused,
    serving,
    unique,
)
from tests.harness.hub import Hub
from tests.harness.proxies import nginx, pgbouncer
from tests.harness.waiting import PATIENCE
from tests.test_mcp import RUN, call, raised

PASSWORD = "a sample password"
SERVICE_RESTART = 1012


async def processes(hub, count):
    """Wait until so many servers and senders are at work."""

    async def reached():
        return await listener.running(hub.db, "server", "sender") == count

    await eventually(reached, patience=60)


@contextmanager
def frozen(pid):
    """Whatever is answered meanwhile is answered by another process."""
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


async def answering_process(hub):
    request_id = unique("request")
    async with httpx.AsyncClient(trust_env=False, verify=False, timeout=60) as fresh:
        assert (await fresh.get(f"{hub.url}/readyz", headers={"x-request-id": request_id})).is_success

    async def logged():
        return re.search(f"^.*{request_id}.*\n", hub.log, re.MULTILINE)

    return json.loads((await eventually(logged))[0])["process"]


async def test_a_killed_worker_returns_and_all_end_with_their_parent(database):
    async with serving(database, "--workers", 2, HUB_LOG_LEVEL="debug") as hub:
        parent = hub.process.pid
        with frozen(parent):
            first = await answering_process(hub)
        os.kill(first, signal.SIGKILL)
        assert await answering_process(hub) == parent

        async def replaced():
            return "The worker ended with status -9" in hub.log

        await eventually(replaced)
        await processes(hub, 2)
        with frozen(parent):
            assert await answering_process(hub) not in (parent, first)

        await hub.kill()
        await processes(hub, 0)
        with pytest.raises(ConnectionRefusedError):
            await asyncio.open_connection("127.0.0.1", hub.port)


@pytest.fixture
async def front(hub):
    """nginx before the shared hub, and a second server that is down."""
    async with nginx(hub.port, free_port()) as front:
        yield front


async def test_the_inbox_signs_in_updates_and_answers_through_nginx(front, browser, agent, approver):
    await approver.call("changePassword", new=PASSWORD)
    async with await browser.new_context(ignore_https_errors=True) as context:
        page = await context.new_page()
        await page.goto(front.url)
        await page.get_by_label(re.compile("e-?mail", re.IGNORECASE)).fill(approver.email)
        await page.get_by_label("Password").fill(PASSWORD)
        async with page.expect_websocket() as opened:
            await page.get_by_role("button", name="Sign in").click()
        assert (await opened.value).url.startswith("wss://")
        assert [cookie["secure"] for cookie in await context.cookies()] == [True]

        item = await agent.on(front).ask("Refund through the proxy?")
        waiting = await pending(agent.on(front).outcome(item, wait=60))
        await page.get_by_role("link", name="Refund through the proxy?").click()
        await page.get_by_role("button", name=re.compile("^Approve")).click()
        assert await waiting == "APPROVED"
        await expect(page.locator(".queue-title")).to_have_count(0)


async def test_mcp_and_both_socket_protocols_work_through_nginx(front, agent, approver):
    approver, bearer = approver.on(front), {"authorization": f"Bearer {agent.token}"}
    async with (
        httpx2.AsyncClient(headers=bearer, verify=front.tls, trust_env=False, timeout=70) as http,
        mcp.Client(streamable_http_client(f"{front.url}/mcp", http_client=http)) as client,
    ):
        for protocol in PROTOCOLS:
            async with approver.socket(protocol, ssl=front.tls, origin=front.url) as socket:
                await socket.start("badgeChanged", "count")
                await socket.until(count=0)
                item = await raised(client)
                await socket.until(count=1)
            waiting = await pending(call(client, "wait_for_answer", item_id=item, wait_seconds=60))
            await approver.answer(item)
            assert (await waiting)["status"] == "APPROVED"
            assert (await call(client, "redeem_approval", item_id=item, **RUN))["status"] == "REDEEMED"


async def test_a_large_request_passes_through_nginx(front, agent):
    response = await agent.on(front).post("{ __typename }", padding="x" * 9 * 2**20)
    assert response.json() == {"data": {"__typename": "Query"}}


async def test_sign_in_is_throttled_by_the_clients_own_address_through_nginx(hub, front, approver):
    await approver.call("changePassword", new=PASSWORD)
    for _ in range(passwords._PER_ADDRESS.allowed):
        await passwords._PER_ADDRESS.spend(hub.db, "127.0.0.2")

    async def sign_in(source, claiming):
        async with httpx.AsyncHTTPTransport(verify=front.tls, local_address=source) as front.transport:
            stranger = Client(front, headers={"origin": front.url, "x-forwarded-for": claiming})
            return await stranger.call("signIn", "id", email=approver.email, password=PASSWORD)

    with refused("too_many_requests", "from this address"):
        await sign_in("127.0.0.2", claiming="127.0.0.3")
    assert await sign_in("127.0.0.3", claiming="127.0.0.2") == {"id": approver.id}


async def waits(operator):
    """How many long polls the hub holds, in all its processes."""
    metrics = (await operator.http.get("/metrics")).text
    return float(re.search(r"^holdhub_waits (.+)", metrics, re.MULTILINE)[1])


async def follow_feed(front, person, cursor, events, closes):
    """As a front end does: after each close, connect again and go on from the last cursor."""
    while True:
        with suppress(InvalidStatus):  # It met a server in the moment of its stopping.
            try:
                async with person.on(front).socket(ssl=front.tls) as socket:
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
        nginx(one.port, two.port) as front,
    ):
        monkeypatch.setattr(hubs, "_tls", lambda: front.tls)
        team = await one.team()
        agent, approver = await team.agent(), await team.person()
        client = AsyncHub(front.url, agent.token)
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
            following = tasks.create_task(follow_feed(front, approver, cursor, events, closes))
            raising = tasks.create_task(keep_raising())
            waiting = tasks.create_task(client.wait(slow))
            await eventually(has_caught_up)
            await processes(one, 3)
            # Nobody repeats these. Each must get its answer, and long before its 60 seconds are up.
            polls = [tasks.create_task(agent.on(front).outcome(slow, wait=60)) for _ in range(8)]

            async def are_all_held():
                return await waits(one.operator) == len(polls) + 1

            await eventually(are_all_held)
            for server in (one, two):
                await server.stop()
                assert "graceful shutdown exceeded" not in server.log
                await server.start()
            assert await asyncio.wait_for(asyncio.gather(*polls), PATIENCE) == [None] * len(polls)
            restarted.set()
            await raising
            await eventually(has_caught_up)
            following.cancel()

            assert not waiting.done()
            await approver.on(front).answer(slow)
            assert (await waiting).answer.outcome == "APPROVED"

        assert SERVICE_RESTART in closes
        assert [(event["kind"], event["item"]["id"]) for event in events] == [
            ("item.raised", item) for item in acknowledged
        ]


async def test_the_whole_loop_works_through_pgbouncer_across_starts(database):
    async def loop(agent, approver):
        item = await agent.ask(tool="refund", arguments={"order": 17})
        waiting = await pending(agent.outcome(item, wait=60))
        _, late = await race([approver.answer(item), approver.answer(item)])
        assert (await waiting, late) == ("APPROVED", [])
        spent, again = await race(agent.redeem(item, tool="refund", arguments={"order": 17}) for _ in "ab")
        assert (len(spent), [refusal.code for refusal in again]) == (1, ["already_redeemed"])

    async with pgbouncer(database) as pooled, serving(pooled, HUB_DIRECT_DATABASE_URL=database) as hub:
        team = await hub.team()
        agent, approver = await team.agent(), await team.person()
        kept = await agent.ask()
        await hub.stop()
        await hub.start()
        async with approver.badges() as badges:
            await badges.until(count=1)
            # More at once than the pooler has connections, so that each is passed around.
            await asyncio.gather(*(loop(agent, approver) for _ in range(12)))
            await approver.answer(kept)
            await badges.until(count=0)


class Unready(Server):
    async def _answers(self):
        return "is serving" in self.log


async def test_through_pgbouncer_alone_the_hub_is_not_ready_and_says_why(database):
    async with pgbouncer(database) as pooled, Unready(HUB_DATABASE_URL=pooled) as server:
        probe = server.client().http
        assert (await probe.get("/healthz")).status_code == 200
        response = await probe.get("/readyz")
        assert response.status_code == 503
        assert "set HUB_DIRECT_DATABASE_URL" in response.json()["reason"]
        assert "set HUB_DIRECT_DATABASE_URL" in server.log
