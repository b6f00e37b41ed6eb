"""Calling the hub's tools through an MCP client, or over bare HTTP."""

import json

HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
RUN = {"tool": "refund", "arguments": {"order": 2**80 + 1, "note": "größe\0"}}


async def call(client, name, /, **arguments):
    result = await client.call_tool(name, arguments)
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error == ("code" in result.structured_content)
    return result.structured_content


async def raised(client, **fields):
    return (await call(client, "request_approval", title="Refund?", **RUN, **fields))["item_id"]


def post(caller, name="check_verdict", arguments="{}"):
    """`arguments` is JSON text, and is sent as it is written."""
    params = f'{{"name": "{name}", "arguments": {arguments}}}'
    body = f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'
    return caller.http.post("/mcp", content=body, headers=HEADERS)
