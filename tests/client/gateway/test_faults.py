"""A fault of the hub or the server never makes a call easier, and never runs one twice."""

import asyncio
import socket

from holdhub_client.gateway import transports
from tests.client.faulty_proxy import faulty_proxy
from tests.client.gateway.programs import ALLOW_ALL, request, tool_call, until, until_asked
from tests.harness import eventually
from tests.harness.relay import relay

PAY = "pay", {"cents": 1}
DENY_DESTRUCTIVE = """\
rules:
  - name: destructive
    when: has(metadata.annotations.destructiveHint) && metadata.annotations.destructiveHint
    then: deny
  - name: the rest
    then: allow
"""
# It cannot list its tools while there is a file named `busy`, and answers a call with half a surrogate pair.
UNSTEADY = """
import json, pathlib, sys
folder = pathlib.Path(sys.argv[1])
tools = [{"name": "drop", "annotations": {"destructiveHint": True}}, {"name": "cut"}]
for sent in map(json.loads, sys.stdin):
    reply = {"result": {"tools": tools}}
    if sent["method"] == "tools/list" and (folder / "busy").exists():
        reply = {"error": {"code": -32603, "message": "Busy."}}
    elif sent["method"] == "tools/call":
        print(sent["params"]["name"], file=(folder / "done").open("a"), flush=True)
        reply = {"result": {"content": [{"type": "text", "text": chr(0xD83D)}]}}
    if "id" in sent:
        print(json.dumps({"jsonrpc": "2.0", "id": sent["id"], **reply}), flush=True)
"""


def unsteady(gateways):
    return gateways.stdio([gateways.bank[0], "-c", UNSTEADY, str(gateways.folder)]).raw()


async def told(client, tool):
    return (await client.ask(tool_call(tool)))["result"]["content"][0]["text"]


async def test_a_tool_whose_annotations_are_unknown_does_not_get_past_a_rule_about_them(gateways, team):
    await team.policy(DENY_DESTRUCTIVE)
    async with unsteady(gateways) as client:
        assert "denied" in await told(client, "drop")
        assert "denied" in await told(client, "unlisted")
        (gateways.folder / "busy").touch()
        await client.ask(request("tools/list"))
        assert "did not list its tools: Busy." in await told(client, "drop")

    assert (gateways.done(), len(await gateways.items())) == ([], 2)


async def test_an_approval_for_one_server_is_not_spent_on_another_of_the_same_name(gateways, approver):
    (other := gateways.folder / "other").mkdir()
    async with gateways.stdio(gateways.bank, "--wait", "1").client() as client:
        await approver.answer(item := await until_asked(client, *PAY))
    async with gateways.stdio([*gateways.bank[:-1], str(other)], "--wait", "1").client() as client:
        assert await until_asked(client, *PAY) != item
    assert not list(other.iterdir())


async def test_nothing_is_spent_for_a_client_that_has_gone_when_the_hub_returns(
    gateways, hub, team, agent, manager
):
    await team.policy(ALLOW_ALL)
    async with (
        faulty_proxy(hub) as proxy,
        gateways.stdio(gateways.bank, "--wait", "1", HUB_URL=proxy.url).client() as client,
    ):
        proxy.faults = {"raiseAndRedeem": [(503, b"")] * 1000}
        await until(client, "for the hub", *PAY)
        proxy.faults = {}
        await asyncio.sleep(3)  # Longer than any pause between retries.
        await manager.stop(agent, reason="Runaway")
        await until(client, "Runaway", *PAY)

    assert (gateways.done(), await gateways.items()) == ([], [])


async def test_a_stop_binds_an_approval_that_was_spent_as_its_client_left(
    gateways, hub, team, agent, manager
):
    await team.policy(ALLOW_ALL)
    async with (
        faulty_proxy(hub) as proxy,
        gateways.stdio(gateways.bank, "--wait", "1", HUB_URL=proxy.url).client() as client,
    ):
        proxy.faults = {"raiseAndRedeem": [respond := asyncio.Event()]}
        await until(client, "for the hub", *PAY)
        respond.set()
        [item] = await eventually(gateways.items)
        await manager.stop(agent, reason="Runaway")
        await until(client, "Runaway", *PAY)
        assert await gateways.result(item["id"]) == {"succeeded": False, "text": "The tool was not started."}

    assert gateways.done() == []


async def test_an_approval_that_was_spent_as_its_client_left_serves_the_next_call(gateways, hub, team):
    await team.policy(ALLOW_ALL)
    async with (
        faulty_proxy(hub) as proxy,
        gateways.stdio(gateways.bank, "--wait", "1", HUB_URL=proxy.url).client() as client,
    ):
        proxy.faults = {"raiseAndRedeem": [respond := asyncio.Event()]}
        await until(client, "for the hub", *PAY)
        respond.set()
        [item] = await eventually(gateways.items)
        await asyncio.sleep(0.5)
        await until(client, "Paid", *PAY)
        assert (await gateways.result(item["id"]))["succeeded"]

    assert (gateways.done(), len(await gateways.items())) == (["paid 1"], 1)


async def test_a_reply_that_cannot_be_read_does_not_run_the_tool_again(gateways, team):
    await team.policy(ALLOW_ALL)
    async with unsteady(gateways) as client:
        assert "may have run" in (await client.ask(tool_call("cut")))["error"]["message"]
        assert "started before" in await told(client, "cut")

    assert gateways.done() == ["cut"]


async def test_a_cut_connection_to_the_server_does_not_run_the_tool_again(gateways, team):
    await team.policy(ALLOW_ALL)
    async with (
        gateways.bank_over_http() as url,
        relay(url) as wire,
        gateways.stdio(f"{wire.url}/mcp").raw() as client,
    ):
        client.send(tool_call("slow"))
        await gateways.has_done("started")
        wire.cut()
        assert "may have run" in (await client.response())["error"]["message"]
        assert "started before" in await told(client, "slow")
        [item] = await gateways.items()
        assert "may have run" in (await gateways.result(item["id"]))["text"]
        gateways.finish_slow()

    assert gateways.done().count("started") == 1


async def test_a_connection_to_the_server_is_probed_while_it_is_silent(hub):
    async with transports.http_client(hub.url, {}) as http, http.stream("GET", hub.url) as response:
        connection = response.extensions["network_stream"].get_extra_info("socket")
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL) == 10
