"""The errors that MCP's specification prescribes, in each version of it that the SDK serves."""

import json

import pytest
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from tests.harness import serving
from tests.harness.mcp import HEADERS

every_version = pytest.mark.parametrize("version", [None, *KNOWN_PROTOCOL_VERSIONS])


def send(caller, version, tool="ask_question", body=None, **headers):
    params = {"name": tool, "arguments": {"title": "Where?"}}
    if version:
        headers["mcp-protocol-version"] = version
    if version in MODERN_PROTOCOL_VERSIONS:
        params["_meta"] = {PROTOCOL_VERSION_META_KEY: version, CLIENT_CAPABILITIES_META_KEY: {}}
        headers |= {"mcp-method": "tools/call", "mcp-name": tool}
    if body is None:
        body = json.dumps({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params})
    return caller.http.post("/mcp", content=body, headers=HEADERS | headers)


def status_of(response):
    return response.json()["result"]["structuredContent"]["status"]


@every_version
async def test_a_foreign_page_is_refused_with_or_without_a_token(hub, agent, version):
    for origin in "https://elsewhere.example", "http://127.0.0.1:1", "null", "":
        for caller in agent, hub.client():
            response = await send(caller, version, origin=origin)
            assert response.status_code == 403
            assert "HUB_ALLOWED_ORIGINS" in response.json()["error"]["message"]
    assert (await agent.http.get("/mcp", headers={"origin": "https://elsewhere.example"})).status_code == 403
    rebound = await send(agent, version, origin="http://rebound.example", host="rebound.example")
    assert rebound.status_code == 403
    assert await agent.raised() == []

    assert status_of(await send(agent, version, origin=hub.url)) == "WAITING"
    assert status_of(await send(agent, version)) == "WAITING"


async def test_the_public_address_and_allowed_origins_are_the_hubs_own(database):
    public, allowed = "https://hub.example.com", "https://tools.example.com"
    async with serving(database, HUB_PUBLIC_URL=public, HUB_ALLOWED_ORIGINS=allowed) as hub:
        agent = await (await hub.team()).agent()
        for origin in public, allowed:
            assert status_of(await send(agent, None, origin=origin)) == "WAITING"


@every_version
async def test_bad_json_is_a_parse_error_and_other_json_an_invalid_request(agent, version):
    codes = dict.fromkeys(["", "{", b'"\xff"', '{"id": 1, "id": 2}', "[" + "1," * 100_000], -32700)
    for body, code in (codes | dict.fromkeys(["null", "[]", '{"id": null}'], -32600)).items():
        response = await send(agent, version, body=body)
        reply = response.json()
        assert (response.status_code, reply["id"], reply["error"]["code"]) == (400, None, code), body[:20]


@every_version
async def test_an_unknown_tool_is_a_protocol_error_that_lists_the_tools(agent, version):
    response = await send(agent, version, "answer")
    reply = response.json()

    assert (response.status_code, reply["id"], reply["error"]["code"]) == (200, 7, -32602)
    assert "request_approval" in reply["error"]["message"]
    assert reply["error"]["data"] == {"code": "invalid_input", "retryable": False}
