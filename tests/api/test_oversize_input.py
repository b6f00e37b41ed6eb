"""An input far over its limit is refused before it is converted, and a large one keeps nobody waiting."""

import asyncio
import json

import pytest
from websockets.exceptions import ConnectionClosed

from tests.harness import PROTOCOLS, refused
from tests.harness.memory import growth, request, send

STEP = {"afterSeconds": 1, "roles": []}
MANY = 20_000
LISTS = {
    "escalation": ("raiseActionItem", {"input": {"title": "T", "escalation": [STEP] * MANY}}),
    "options": ("raiseActionItem", {"input": {"title": "T", "options": ["a"] * MANY}}),
    "roles": ("raiseActionItem", {"input": {"title": "T", "escalation": STEP | {"roles": ["a"] * 300}}}),
    "items": ("parkTurn", {"input": {"session": "s", "state": "", "items": [{"title": "T"}] * MANY}}),
    "itemIds": ("dismiss", {"itemIds": ["a"] * MANY}),
    "kinds": ("createWebhook", {"workspace": "a", "url": "a", "kinds": ["a"] * MANY}),
    "authorities": ("createRole", {"workspace": "a", "name": "a", "authorities": ["AGENTS_INHIBIT"] * MANY}),
}


def assert_refused_before_running(result, name):
    [error] = result["errors"]
    assert error["extensions"]["code"] == "too_large"
    assert name in error["message"]
    assert "path" not in error


@pytest.mark.parametrize("name", LISTS)
async def test_a_long_list_in_a_variable_is_refused_before_anything_runs(agent, name):
    field, arguments = LISTS[name]
    assert_refused_before_running(await send(agent, request(field, **arguments)), name)


async def test_so_is_one_in_the_query_or_in_a_variable_of_its_own(agent):
    raising = 'mutation {} {{ raiseActionItem(input: {{title: "T", escalation: {}}}) {{ id }} }}'
    literal = raising.format("", "[" + "{afterSeconds: 1, roles: []}" * 1000 + "]")
    assert_refused_before_running((await agent.post(literal)).json(), "escalation")
    variable = raising.format("($any: [EscalationInput!])", "$any")
    assert_refused_before_running((await agent.post(variable, any=[STEP] * 1000)).json(), "escalation")


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_so_is_one_on_a_socket_which_stays_open(agent, protocol):
    field, arguments = LISTS["escalation"]
    async with agent.subscribe(field, protocol=protocol, **arguments) as socket:
        assert (await socket.receive())["type"] == "error"
        await socket.start(field, "arguments", input={"title": "T", "arguments": [1.5] * 50_000})
        assert await socket.next() == {"arguments": [1.5] * 50_000}


async def test_so_is_one_over_mcp(agent):
    async def call(**arguments):
        params = {"name": "request_approval", "arguments": {"title": "T", "tool": "run", **arguments}}
        response = await agent.http.post(
            "/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
            headers={"accept": "application/json, text/event-stream"},
        )
        return response.json()["result"]["structuredContent"]

    # Each step lacks a field, which converting it would find first.
    assert (await call(escalation=[{"roles": []}] * MANY))["code"] == "too_large"
    assert (await call(arguments={"a": ["x" * 1000] * 2100}))["code"] == "too_large"
    item = (await call(arguments={"a": [0] * 100_000}))["item_id"]
    assert await agent.item(item, "arguments") == {"arguments": {"a": [0] * 100_000}}


async def test_a_list_that_is_a_little_too_long_fails_only_its_own_field(agent):
    query = """mutation ($bad: RaiseInput!) {
        a: raiseActionItem(input: $bad) { id } b: raiseActionItem(input: {title: "T"}) { title } }"""
    result = (
        await agent.post(query, bad={"title": "T", "body": "x" * 90_000, "escalation": [STEP] * 11})
    ).json()
    assert result["data"] == {"a": None, "b": {"title": "T"}}


@pytest.mark.parametrize("value", ["x" * 200_000, ["x" * 200_000]], ids=["text", "list"])
async def test_a_variable_that_a_literal_repeats_is_not_written_out(hub, agent, value):
    raising = (
        'mutation ($a: JSON) {{ raiseActionItem(input: {{title: "T", arguments: [{}]}}) {{ arguments }} }}'
    )
    assert await agent.graphql(raising.format("$a"), a=value) == {"raiseActionItem": {"arguments": [value]}}
    with growth(hub) as memory, refused("too_large", "arguments"):
        await agent.graphql(raising.format("$a " * 2000), a=value)
    assert memory.peak < 50


async def test_a_large_request_keeps_its_values_exact_and_its_key_finds_the_same_item(agent, approver):
    exact = '{"z":[0.10000000000000000000001,-0,1e999],"a":"\\u0000é"}'
    given = {"title": "T", "arguments": "HERE", "idempotencyKey": "key"}
    body = request("raiseActionItem", "id argumentsText", input=given).replace(b'"HERE"', exact.encode())

    large = await send(agent, body + b" " * 100_000)
    assert large["data"]["raiseActionItem"]["argumentsText"] == exact
    assert await send(agent, body) == large


@pytest.mark.parametrize("bad", ['{"a": 1, "a": 2}', "NaN", "1\u0661", "1.\u0661", "[1,]", '"\n"'])
async def test_a_large_request_is_parsed_as_strictly_as_a_small_one(agent, bad):
    body = request("raiseActionItem", input={"title": "T", "arguments": "HERE"})
    result = await send(agent, body.replace(b'"HERE"', bad.encode()) + b" " * 100_000)
    assert result["errors"][0]["extensions"]["code"] == "invalid_input"


async def test_others_are_served_while_a_body_of_many_values_is_parsed(hub, agent):
    body = json.dumps({"query": "{ viewer { id } }", "unused": [{}] * 600_000}).encode()
    large, served = asyncio.create_task(send(agent, body)), 0
    while not large.done():
        served += (await agent.http.get("/healthz")).is_success
    assert large.result() == {"data": {"viewer": {"id": agent.id}}}
    assert served > 25


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_socket_has_only_so_many_operations(agent, protocol):
    async with agent.socket(protocol) as socket:
        for _ in range(101):
            await socket.start("verdictChanged", "kind")
        with refused("too_many_requests", "100 operations"):
            await socket.next()


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_socket_takes_no_large_message_before_it_has_authenticated(hub, protocol):
    with pytest.raises(ConnectionClosed) as closed:
        async with hub.client("x" * 66_000).socket(protocol, close_timeout=0):
            pass
    assert closed.value.rcvd.code == 1009
