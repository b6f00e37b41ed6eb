"""`--listen`: who is served, and how callers are kept apart."""

import asyncio
import json
import socket
from contextlib import AsyncExitStack

import httpx
import pytest

from holdhub_client.cli.gateway import _listener
from tests.client.faulty_proxy import faulty_proxy
from tests.client.gateway.programs import (
    ALLOW_ALL,
    CREDENTIAL,
    INITIALIZE,
    Target,
    request,
    text_of,
    tool_call,
    until_asked,
)
from tests.harness import eventually
from tests.harness.mcp import HEADERS
from tests.harness.process import free_port, living_processes

# A server that starts much faster than a real one.
ANSWER_ALL = """
import json, sys
while (sent := json.loads(sys.stdin.readline() or '{"method": "exit"}'))["method"] != "exit":
    if "id" in sent:
        print(json.dumps({"jsonrpc": "2.0", "id": sent["id"], "result": {}}), flush=True)
"""


@pytest.fixture
async def http():
    async with httpx.AsyncClient(headers=HEADERS, timeout=30, trust_env=False) as http:
        yield http


async def opened(http, gateway):
    """The headers of a new session."""
    response = await http.post(gateway.url, json=INITIALIZE, headers=gateway.headers)
    headers = gateway.headers | {"mcp-session-id": response.raise_for_status().headers["mcp-session-id"]}
    await http.post(
        gateway.url, json={"jsonrpc": "2.0", "method": "notifications/initialized"}, headers=headers
    )
    return headers


def servers_of(gateway):
    return sum(parent == gateway.process.pid for parent in living_processes().values())


async def test_every_request_needs_the_token_of_an_agent_of_the_workspace(
    gateways, hub, team, agent, manager, filesystem, files, http
):
    lax = await hub.team()
    await lax.policy(ALLOW_ALL)
    outsider, colleague = await lax.agent(), await team.agent()
    write = tool_call("write_file", {"path": str(files / "a"), "content": ""})

    async def statuses(**changed):
        sent = {name: value for name, value in (session | changed).items() if value}
        responses = [
            await http.post(gateway.url, json=write, headers=sent),
            await http.post(gateway.url, json=request("tools/list"), headers=sent),
            await http.get(gateway.url, headers=sent),
            await http.delete(gateway.url, headers=sent),
        ]
        return {response.status_code for response in responses}

    async with gateways.listening(filesystem, "--pass", "*", HUB_TOKEN=agent.token) as gateway:
        session = await opened(http, gateway)
        for version in "2025-11-25", "2026-07-28":
            session["mcp-protocol-version"] = version
            assert await statuses(Authorization=None) == {401}
            assert await statuses(Authorization="Bearer wrong") == {401}
            assert await statuses(Authorization=f"Bearer {manager.token}") == {403}
            assert await statuses(Authorization=f"Bearer {outsider.token}") == {403}
            assert await statuses(Origin="https://example.com") == {403}
        del session["mcp-protocol-version"]
        assert await statuses(Authorization=f"Bearer {colleague.token}") == {404}
        assert servers_of(gateway) == 1
        assert (await http.post(gateway.url, json=request("ping"), headers=session)).status_code == 200

        async with http.stream("GET", gateway.url, headers=session) as stream:
            await manager.call("revokeAgent", "id", agentId=agent.id)
            assert await statuses() == {401}
            await stream.aread()  # It ends.

    assert not list(files.iterdir())


async def test_with_no_hub_nobody_is_served(gateways, filesystem, http):
    async with gateways.listening(filesystem, HUB_URL=f"http://127.0.0.1:{free_port()}") as gateway:
        response = await http.post(gateway.url, json=INITIALIZE, headers=gateway.headers)

        assert (response.status_code, servers_of(gateway)) == (503, 0)
        assert "cannot reach the hub" in response.json()["error"]["message"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_each_agent_has_its_own_items_and_results(gateways, team, approver, mode):
    colleague = await team.agent()
    async with (
        gateways.listening(gateways.bank, "--wait", "1", "--pass", "pay") as gateway,
        gateway.client(mode=mode) as one,
        gateway.client(mode=mode) as same,
        Target(url=gateway.url, token=colleague.token).client(mode=mode) as other,
    ):
        items = [await until_asked(client, "scale", {"by": 1}) for client in (one, same, other)]
        assert (await gateways.agent.raised(), await colleague.raised()) == ([items[0]], [items[2]])
        assert items[0] == items[1]

        # All three clients number their requests alike.
        calls = [client.call_tool("pay", {"cents": n}) for n, client in enumerate([one, same, other] * 20, 1)]
        assert [text_of(result) for result in await asyncio.gather(*calls)] == [
            f"Paid {n}." for n in range(1, 61)
        ]


async def test_a_result_whose_connection_was_lost_goes_to_the_next_equal_call(gateways, team, http):
    await team.policy(ALLOW_ALL)
    async with gateways.listening(gateways.bank) as gateway:
        session = await opened(http, gateway)
        async with http.stream("POST", gateway.url, json=tool_call("slow"), headers=session):
            await gateways.has_done("started")
        await http.post(gateway.url, json=request("ping", id=2), headers=session)
        gateways.finish_slow()
        await gateways.result((await gateways.items())[0]["id"])

        async with gateway.client() as reconnected:
            assert text_of(await reconnected.call_tool("slow")) == "Finished."
    assert gateways.done() == ["started", "finished"]


async def test_a_session_ends_with_its_server_and_an_idle_one_makes_room(gateways, http):
    async def has_servers(count):
        return servers_of(gateway) == count

    async def status(session):
        return (await http.post(gateway.url, json=request("ping"), headers=session)).status_code

    quick = [gateways.bank[0], "-S", "-c", ANSWER_ALL]
    async with gateways.listening(quick) as gateway:
        oldest, closed, crashed, *kept = [await opened(http, gateway) for _ in range(33)]
        await http.delete(gateway.url, headers=closed)
        await http.post(gateway.url, json=request("exit"), headers=crashed)
        assert (
            await http.post(gateway.url, json=request("ping"), headers=gateway.headers)
        ).status_code == 400
        await eventually(lambda: has_servers(30))

        assert [await status(each) for each in (oldest, closed, crashed, kept[0])] == [404, 404, 404, 200]


async def test_the_upstreams_credential_stays_with_the_gateway_and_the_callers_goes_only_to_the_hub(
    gateways, hub, agent
):
    async with faulty_proxy(hub) as upstream:
        upstream.faults = {"": [(500, b"")] * 9}
        async with (
            gateways.listening(f"{upstream.url}/mcp", *CREDENTIAL) as gateway,
            httpx.AsyncClient(headers=HEADERS, trust_env=False) as http,
        ):
            ping = request("initialize", {"note": "("})
            response = await http.post(gateway.url, json=ping, headers=gateway.headers)

    [sent] = upstream.requests
    assert "Bearer upstream-secret" in sent
    assert agent.token not in sent
    assert (
        "upstream-secret" not in response.text + json.dumps(dict(response.headers)) + gateways.log.read_text()
    )


async def test_a_gateway_whose_upstream_session_is_lost_exits_so_that_its_client_starts_again(gateways):
    port = free_port()
    async with AsyncExitStack() as stack:
        async with gateways.everything_over_http(port) as url:
            client = await stack.enter_async_context(gateways.stdio(url, *CREDENTIAL).raw())
            assert "result" in await client.ask(request("ping"))
        assert "error" in await client.ask(request("ping"))

        async with gateways.everything_over_http(port):
            assert "error" in await client.ask(request("ping"))
            assert await client.process.wait() == 1


def test_a_result_is_sent_without_waiting_for_its_headers_to_be_acknowledged():
    with _listener("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
