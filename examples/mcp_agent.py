"""The calls that a model makes over MCP, with the official client. Needs HUB_URL and an agent's HUB_TOKEN."""

import asyncio
import os
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

RUN = {"tool": "refund", "arguments": {"order": "1042", "cents": 4900}}


async def call(hub: Client, name: str, /, **arguments: object) -> Any:
    result = await hub.call_tool(name, arguments)
    if result.is_error:
        raise RuntimeError(result.structured_content)
    return result.structured_content


async def main() -> None:
    url, headers = f"{os.environ['HUB_URL']}/mcp", {"Authorization": f"Bearer {os.environ['HUB_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=30) as http,
        Client(streamable_http_client(url, http_client=http)) as hub,
    ):
        item = await call(hub, "request_approval", title="Sample: refund order 1042?", **RUN)
        while item["status"] == "WAITING":
            item = await call(hub, "wait_for_answer", item_id=item["item_id"])
        await call(hub, "redeem_approval", item_id=item["item_id"], **RUN)  # Raises unless approved.
        print("Refunded order 1042.")
        await call(hub, "report_result", item_id=item["item_id"], succeeded=True)


if __name__ == "__main__":
    asyncio.run(main())
