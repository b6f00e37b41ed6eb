"""Calling the hub's tools through an MCP client."""

import json

RUN = {"tool": "refund", "arguments": {"order": 2**80 + 1, "note": "größe\0"}}


async def call(client, name, /, **arguments):
    result = await client.call_tool(name, arguments)
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.is_error == ("code" in result.structured_content)
    return result.structured_content


async def raised(client, **fields):
    return (await call(client, "request_approval", title="Refund?", **RUN, **fields))["item_id"]
