"""One connection to the upstream server: the client's messages, and the gateway's own requests."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import anyio
from mcp.shared import inbound
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp.types import (
    CONNECTION_CLOSED,
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)

from holdhub_client.gateway import messages
from holdhub_client.gateway.messages import Params, Reply, Streams

OnProgress: TypeAlias = Callable[[Params], Awaitable[None]]


class NoReply(ErrorData):
    """An error that is not the server's: its reply was lost or unreadable, so the request may have worked."""


CLOSED = NoReply(code=CONNECTION_CLOSED, message="The server behind the gateway closed its connection.")

_OWN_ID = f"holdhub-{secrets.token_hex(4)}-"
_LIST_SECONDS = 60  # Not every server says when its tools change.
_MOST_PAGES = 100
_CANCEL_SECONDS = 1


class Upstream:
    def __init__(self, streams: Streams) -> None:
        self._reader, self._writer = streams
        self._closed = False
        self._requests = 0
        self._replies: dict[RequestId | None, asyncio.Future[Reply]] = {}
        self._on_progress: dict[RequestId | None, OnProgress] = {}
        self._handshake: RequestId | None = None
        self._version: str | None = None
        self._tools: dict[str, dict[str, Any]] = {}
        self._tools_until = 0.0
        self._listing = asyncio.Lock()

    async def send(self, message: JSONRPCMessage, headers: Mapping[str, str] | None = None) -> None:
        """A closed connection shows as the end of `receive`."""
        if isinstance(message, JSONRPCRequest):
            if message.method == "initialize":
                self._handshake, self._version = message.id, None
            elif message.method == "tools/list" and not is_own(message.id):
                self._tools_until = 0  # Rules must not see older annotations than the client does.
        metadata = ClientMessageMetadata(headers=self._headers(message) | dict(headers or {}))
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            await self._writer.send(SessionMessage(message, metadata))

    async def receive(self) -> AsyncIterator[JSONRPCMessage]:
        """The messages that are for the client, until the connection or its session ends."""
        try:
            with suppress(anyio.ClosedResourceError):
                async for received in self._reader:
                    if isinstance(received, Exception):  # The SDK has logged it.
                        continue
                    fault = getattr(received.metadata, "error_type", None)
                    if fault is SessionNotFoundError:
                        return
                    if not await self._take(received.message, was_cut=fault is ConnectionClosedError):
                        yield received.message
        finally:
            self._closed = True
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_result(CLOSED)

    async def tool(self, params: Params) -> dict[str, Any] | ErrorData:
        """The definition of the tool that a call names, or why there is no list. Empty if it is unlisted."""
        async with self._listing:
            if time.monotonic() > self._tools_until:
                # First, so that a change meanwhile counts.
                self._tools_until = time.monotonic() + _LIST_SECONDS
                try:
                    listed = await self._list_tools(params)
                except asyncio.CancelledError:
                    self._tools_until = 0
                    raise
                if isinstance(listed, ErrorData):
                    self._tools_until = 0
                    return listed
                self._tools = listed
        return self._tools.get(params["name"], {})

    async def call_tool(self, params: Params, on_progress: OnProgress | None = None) -> Reply:
        headers = {}
        if messages.stateless_version(params) and isinstance(tool := await self.tool(params), dict):
            schema = tool.get("inputSchema")
            if inbound.find_invalid_x_mcp_header(schema) is None:
                arguments = messages.object_at(params, "arguments")
                headers = inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        token = messages.progress_token(params)
        if on_progress and token is not None:
            self._on_progress[token] = on_progress
        try:
            return await self._request(messages.CALL, params, headers)
        finally:
            if self._on_progress.get(token) is on_progress:
                self._on_progress.pop(token, None)

    async def _request(self, method: str, params: Params, headers: Mapping[str, str] | None = None) -> Reply:
        if self._closed:
            return CLOSED
        self._requests += 1
        request_id = f"{_OWN_ID}{self._requests}"
        reply = self._replies[request_id] = asyncio.Future[Reply]()
        try:
            await self.send(
                JSONRPCRequest(jsonrpc="2.0", id=request_id, method=method, params=params), headers
            )
            return await reply
        except asyncio.CancelledError:
            with anyio.move_on_after(_CANCEL_SECONDS, shield=True):
                await self.send(messages.notification(messages.CANCELLED, {"requestId": request_id}))
            raise
        finally:
            del self._replies[request_id]

    async def _take(self, message: JSONRPCMessage, *, was_cut: bool) -> bool:
        """Whether the message was for the gateway itself."""
        match message:
            case JSONRPCResponse() | JSONRPCError() if is_own(message.id):
                if (reply := self._replies.get(message.id)) and not reply.done():
                    given = messages.reply_in(message)
                    if isinstance(given, ErrorData) and (was_cut or given.code == PARSE_ERROR):
                        given = NoReply(**dict(given))
                    reply.set_result(given)
                return True
            case JSONRPCResponse(result={"protocolVersion": str(version)}) if message.id == self._handshake:
                self._version = version
            case JSONRPCNotification(method="notifications/tools/list_changed"):
                self._tools_until = 0
            case JSONRPCNotification(method=messages.PROGRESS, params=dict(params)):
                if on_progress := self._on_progress.get(messages.id_at(params, "progressToken")):
                    await on_progress(params)
                    return True
        return False

    async def _list_tools(self, call: Params) -> dict[str, dict[str, Any]] | ErrorData:
        """It asks as the client does, since a server may list other tools for other capabilities."""
        meta = {name: value for name, value in messages.object_at(call, "_meta").items() if "/" in name}
        params: Params = {"_meta": meta} if messages.stateless_version(call) else {}
        tools: dict[str, dict[str, Any]] = {}
        for _ in range(_MOST_PAGES):
            page = await self._request("tools/list", params)
            if isinstance(page, ErrorData):
                return page
            if not isinstance(listed := page.get("tools"), list):
                return ErrorData(code=PARSE_ERROR, message="Its reply has no list of tools.")
            tools |= {str(tool.get("name")): tool for tool in listed if isinstance(tool, dict)}
            if not page.get("nextCursor"):
                break
            params = {**params, "cursor": page["nextCursor"]}
        return tools

    def _headers(self, message: JSONRPCMessage) -> dict[str, str]:
        """What MCP over HTTP repeats of a message. The stdio transport ignores it."""
        if not isinstance(message, JSONRPCRequest) or not (
            version := messages.stateless_version(message.params)
        ):
            plain = {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version}
        else:
            name = (message.params or {}).get(inbound.NAME_BEARING_METHODS.get(message.method, "taskId"))
            plain = {
                inbound.MCP_PROTOCOL_VERSION_HEADER: version,
                inbound.MCP_METHOD_HEADER: message.method,
                inbound.MCP_NAME_HEADER: name,
            }
        return {
            key: inbound.encode_header_value(text) for key, text in plain.items() if isinstance(text, str)
        }


def is_own(request_id: RequestId | None) -> bool:
    """Whether it is an id of the gateway's own requests, which a client may not use."""
    return isinstance(request_id, str) and request_id.startswith(_OWN_ID)
