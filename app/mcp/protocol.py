"""One MCP request, on the official SDK. No state outlives it, so any server process can take the next."""

import inspect
import logging
from functools import partial
from importlib.metadata import version
from typing import Any

import orjson
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from holdhub.app.http import responses
from holdhub.app.mcp import tool_input
from holdhub.app.mcp.tools import INSTRUCTIONS, TOOLS, Reply, Tool
from holdhub.db.core import exact_json
from holdhub.db.core.actors import Caller
from holdhub.db.core.byte_shares import SMALL_BYTES, Reservation
from holdhub.db.core.errors import InvalidInput, Unavailable
from holdhub.schema.runtime.context import Hub
from holdhub.schema.runtime.errors import described, refusal_for

logging.getLogger("mcp").setLevel(logging.WARNING)  # It logs several lines for each request.

_VERSION = version("holdhub")
# The Host check guards servers that ask for no token. Here it would only refuse the hub's public name.
# The endpoint has already checked the Origin.
_ANY_HOST = TransportSecuritySettings(enable_dns_rebinding_protection=False)
_LISTED = [
    types.Tool(
        name=name,
        description=inspect.getdoc(tool),
        input_schema=tool.model_json_schema(),
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False),
    )
    for name, tool in TOOLS.items()
]


async def serve(
    hub: Hub, caller: Caller, sent: Any, received: Reservation, scope: Scope, receive: Receive, send: Send
) -> None:
    """`sent` is the request's body, parsed exactly. A tool's arguments are taken from there."""

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_LISTED)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in TOOLS:
            raise _unknown_tool(call.name)
        try:
            tool = await _read(hub, TOOLS[call.name], sent["params"].get("arguments"), received.size)
            if tool.read_only:
                received.set_aside()
            work = tool.run(hub, caller)
            return _result(
                await (responses.while_connected(Request(scope, receive), work) if tool.read_only else work)
            )
        except ClientDisconnect:
            return _error_result(Unavailable("The connection closed during the wait. Call again."))
        except Exception as error:
            return _error_result(error)

    server: Server[Any] = Server(
        "holdhub",
        version=_VERSION,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    manager = StreamableHTTPSessionManager(
        server,
        json_response=True,
        stateless=True,
        security_settings=_ANY_HOST,
        max_request_body_size=responses.MAX_BODY_BYTES,
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


async def _read(hub: Hub, tool: type[Tool], given: object, size: int) -> Tool:
    if size <= SMALL_BYTES:
        return tool_input.read(tool, given, exact_json.parse)
    return await hub.heavy_work.run(size, partial(tool_input.read, tool, given, exact_json.parse_in_thread))


def _unknown_tool(name: str) -> MCPError:
    refusal = InvalidInput(f"There is no tool {name!r}. The tools are: {', '.join(TOOLS)}.")
    return MCPError(types.INVALID_PARAMS, *described(refusal))


def _error_result(error: Exception) -> types.CallToolResult:
    message, details = described(refusal_for(error))
    return _result({"message": message, **details}, is_error=True)


def _result(reply: Reply, *, is_error: bool = False) -> types.CallToolResult:
    text = types.TextContent(text=orjson.dumps(reply).decode())
    return types.CallToolResult(content=[text], structured_content=reply, is_error=is_error)
