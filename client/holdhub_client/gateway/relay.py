"""One client and its upstream server. Every message passes unchanged, except a call of a tool."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import anyio
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY
from mcp.types import (
    INVALID_PARAMS,
    INVALID_REQUEST,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)

from holdhub_client.gateway import messages
from holdhub_client.gateway.calls import ToolCall
from holdhub_client.gateway.gating import Gatekeeper
from holdhub_client.gateway.messages import Params, Streams
from holdhub_client.gateway.upstream import CLOSED, Upstream, is_own
from holdhub_client.hubs import AsyncHub

# In the state of an HTTP request: a future that is done once no response can reach the client.
DISCONNECTED = "disconnected"

# Some servers read a member in any letter case, so a call's `Arguments` could replace the approved ones.
_CALL_MEMBERS = ("name", "arguments", "_meta", "task", "inputResponses", "requestState")


@dataclass(slots=True)
class _Open:
    """A request of the client's that has no response yet."""

    method: str
    progress_token: RequestId | None
    end_unanswered: Callable[[], Awaitable[None]] | None  # Over HTTP, even a cancelled request must end.
    call: asyncio.Task[None] | None = None


class Relay:
    def __init__(self, client: Streams, server: Streams, gatekeeper: Gatekeeper, hub: AsyncHub, caller: str):
        """`hub` has the caller's token, and `caller` is the same whenever that token is used."""
        self._reader, self._writer = client
        self._upstream = Upstream(server)
        self._gatekeeper, self._hub, self._caller = gatekeeper, hub, caller
        self._open: dict[RequestId, _Open] = {}

    async def run(self) -> bool:
        """Until either side closes. Returns whether it was the client."""
        async with asyncio.TaskGroup() as tasks:
            from_client = tasks.create_task(self._from_client(tasks))
            from_server = tasks.create_task(self._from_server())
            ended, _ = await asyncio.wait([from_client, from_server], return_when=asyncio.FIRST_COMPLETED)
            from_client.cancel()
            from_server.cancel()
            for request_id, request in list(self._open.items()):
                if request.call:
                    request.call.cancel()
                if from_client not in ended:
                    await self._to_client(messages.response(request_id, CLOSED))
        return from_client in ended

    async def _from_client(self, tasks: asyncio.TaskGroup) -> None:
        with suppress(anyio.ClosedResourceError):
            async for received in self._reader:
                if isinstance(received, Exception):  # The transport has answered it.
                    continue
                match message := received.message:
                    case JSONRPCRequest():
                        await self._start(message, received.metadata, tasks)
                    case JSONRPCNotification(method=messages.CANCELLED):
                        await self._cancel(message)
                    case JSONRPCNotification() if _is_call(message.method):
                        pass  # A server might run it, although MCP has no such notification.
                    case _:
                        await self._upstream.send(message)

    async def _start(self, message: JSONRPCRequest, metadata: object, tasks: asyncio.TaskGroup) -> None:
        if message.id in self._open or is_own(message.id):
            reused = ErrorData(code=INVALID_REQUEST, message="Another open request has this id.")
            return await self._write(messages.response(message.id, reused))
        http = metadata if isinstance(metadata, ServerMessageMetadata) else ServerMessageMetadata()
        request = _Open(message.method, messages.progress_token(message.params), http.on_request_unanswered)
        self._open[message.id] = request
        if not _is_call(message.method):
            return await self._upstream.send(message)
        disconnected = http.request_context and getattr(http.request_context.state, DISCONNECTED)
        request.call = tasks.create_task(self._call(message.id, message.params or {}, disconnected))

    async def _call(
        self, request_id: RequestId, given: Params, disconnected: asyncio.Future[None] | None
    ) -> None:
        params = {name: value for name, value in given.items() if name in _CALL_MEMBERS}
        if isinstance(params.get("name"), str) and isinstance(params.get("arguments"), dict | None):
            notify = partial(self._write, related=request_id)
            call = ToolCall(params, self._upstream, self._hub, self._caller, notify, disconnected)
            reply = await self._gatekeeper.call(call)
        else:
            reply = ErrorData(
                code=INVALID_PARAMS, message="Give the tool's name, and its arguments as an object."
            )
        await self._to_client(messages.response(request_id, reply))

    async def _cancel(self, message: JSONRPCNotification) -> None:
        request_id = messages.id_at(message.params, "requestId")
        request = None if request_id is None else self._open.pop(request_id, None)
        if request is None:
            return
        if request.call:
            request.call.cancel()
        else:
            await self._upstream.send(message)
        if request.end_unanswered:
            await request.end_unanswered()

    async def _from_server(self) -> None:
        async for message in self._upstream.receive():
            self._gatekeeper.reports.observe(self._upstream, message)
            await self._to_client(message)

    async def _to_client(self, message: JSONRPCMessage) -> None:
        if isinstance(message, JSONRPCResponse | JSONRPCError):
            if message.id is None or self._open.pop(message.id, None) is not None:
                await self._write(message)
        else:
            await self._write(message, self._related(message))

    def _related(self, message: JSONRPCRequest | JSONRPCNotification) -> RequestId | None:
        """Over HTTP, the request on whose response stream a message goes. A stdio server does not say."""
        params, requests = message.params, reversed(self._open.items())
        if (
            subscription := messages.id_at(messages.object_at(params, "_meta"), SUBSCRIPTION_ID_META_KEY)
        ) is not None:
            return subscription
        if message.method == messages.PROGRESS:
            token = messages.id_at(params, "progressToken")
            return next((key for key, request in requests if request.progress_token == token), None)
        if isinstance(message, JSONRPCRequest) or message.method == "notifications/message":
            return next((key for key, request in requests if request.method != "subscriptions/listen"), None)
        return None

    async def _write(self, message: JSONRPCMessage, related: RequestId | None = None) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            await self._writer.send(
                SessionMessage(message, ServerMessageMetadata(related_request_id=related))
            )


def _is_call(method: str) -> bool:
    return method.strip().casefold() == messages.CALL
