"""MCP over HTTP from 2026-07-28, where each POST is one request and there is no session.

The SDK serves these only through its own `Server`, which would parse and rebuild each result. So this
transport joins an agent's requests into one pair of streams. Their ids and progress tokens may be equal,
so each is replaced by a number on the way in, and put back on the way out.
"""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import TypeGuard

import anyio
from mcp.shared import inbound
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY
from mcp.types import (
    INVALID_PARAMS,
    INVALID_REQUEST,
    PARSE_ERROR,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
    jsonrpc_message_adapter,
)
from pydantic import ValidationError
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from holdhub_client.gateway import messages
from holdhub_client.gateway.messages import Streams
from holdhub_client.gateway.upstream import CLOSED

_PLAIN_RESPONSE_SECONDS = 15  # After that it becomes a stream, whose pings keep proxies from closing it.


class StatelessTransport:
    def __init__(self) -> None:
        self._to_relay, self._reader = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._numbers = count(1)
        self._outgoing: dict[RequestId | None, asyncio.Queue[JSONRPCMessage]] = {}

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Streams]:
        with self._reader:
            yield self._reader, self

    async def send(self, item: SessionMessage) -> None:
        message, metadata = item.message, item.metadata
        related = metadata.related_request_id if isinstance(metadata, ServerMessageMetadata) else None
        if outgoing := self._outgoing.get(message.id if _is_response(message) else related):
            outgoing.put_nowait(message)

    async def terminate(self) -> None:
        self._to_relay.close()
        for number, outgoing in self._outgoing.items():
            outgoing.put_nowait(messages.response(number, CLOSED))

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if isinstance(asked := await _parsed(request), Response):
            return await asked(scope, receive, send)
        number = next(self._numbers)
        outgoing = self._outgoing[number] = asyncio.Queue[JSONRPCMessage]()
        try:
            if not self._forward(_numbered(asked, number)):
                outgoing.put_nowait(messages.response(number, CLOSED))
            await (await _respond(request, asked, outgoing))(scope, receive, send)
        finally:
            del self._outgoing[number]
            # Closing the connection is how a request is cancelled. The relay ignores this for a finished one.
            self._forward(messages.notification(messages.CANCELLED, {"requestId": number}))

    def _forward(self, message: JSONRPCMessage) -> bool:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            self._to_relay.send_nowait(SessionMessage(message))
            return True
        return False


async def _parsed(request: Request) -> JSONRPCRequest | Response:
    if request.method != "POST":
        return Response(status_code=405, headers={"Allow": "POST"})
    try:
        message = jsonrpc_message_adapter.validate_json(await request.body())
    except ValidationError as error:
        code = PARSE_ERROR if error.errors()[0]["type"] == "json_invalid" else INVALID_REQUEST
        return _plain(messages.response(None, ErrorData(code=code, message="Send one JSON-RPC request.")))
    if not isinstance(message, JSONRPCRequest):
        return Response(status_code=202)  # This version has no notification that a client sends over HTTP.
    verdict = inbound.classify_inbound_request(dict(message), headers=request.headers)
    if isinstance(verdict, inbound.InboundLadderRejection):
        refusal = ErrorData(code=verdict.code, message=verdict.message, data=verdict.data)
        return _plain(messages.response(message.id, refusal))
    return message


async def _respond(
    request: Request, asked: JSONRPCRequest, outgoing: asyncio.Queue[JSONRPCMessage]
) -> Response:
    first, disconnect = asyncio.create_task(outgoing.get()), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait(
            [first, disconnect], timeout=_PLAIN_RESPONSE_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
    finally:
        first.cancel()
        disconnect.cancel()
    message = first.result() if first.done() else None
    if message and _is_response(message):
        return _plain(_restored(message, asked), from_server=True)

    async def events(message: JSONRPCMessage | None) -> AsyncIterator[dict[str, str]]:
        while True:
            message = message or await outgoing.get()
            yield {"event": "message", "data": _text(_restored(message, asked))}
            if _is_response(message):
                return
            message = None

    return EventSourceResponse(events(message))


def _numbered(asked: JSONRPCRequest, number: int) -> JSONRPCRequest:
    params = asked.params or {}
    if messages.progress_token(params) is not None:
        params = {**params, "_meta": {**params["_meta"], "progressToken": number}}
    return asked.model_copy(update={"id": number, "params": params})


def _restored(message: JSONRPCMessage, asked: JSONRPCRequest) -> JSONRPCMessage:
    body = message.result if isinstance(message, JSONRPCResponse) else getattr(message, "params", None)
    if SUBSCRIPTION_ID_META_KEY in (meta := messages.object_at(body, "_meta")):
        meta[SUBSCRIPTION_ID_META_KEY] = asked.id
    if isinstance(message, JSONRPCNotification) and message.method == messages.PROGRESS and message.params:
        message.params["progressToken"] = messages.progress_token(asked.params)
    return message.model_copy(update={"id": asked.id}) if _is_response(message) else message


def _plain(message: JSONRPCMessage, *, from_server: bool = False) -> Response:
    """A server uses JSON-RPC's own codes for ordinary failures too, and those have the status 200."""
    code = message.error.code if isinstance(message, JSONRPCError) else 0
    is_ordinary = from_server and code in (PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS)
    status = 200 if is_ordinary else inbound.ERROR_CODE_HTTP_STATUS.get(code, 200)
    return Response(_text(message), status, media_type="application/json")


def _is_response(message: JSONRPCMessage) -> TypeGuard[JSONRPCResponse | JSONRPCError]:
    return isinstance(message, JSONRPCResponse | JSONRPCError)


def _text(message: JSONRPCMessage) -> str:
    return message.model_dump_json(by_alias=True, exclude_unset=True)
