"""GraphQL over websockets: authenticating a connection, and bounding what it holds.

Strawberry speaks the two protocols.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import cast

import orjson
from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState
from strawberry.asgi import ASGIWebSocketAdapter, GraphQL
from strawberry.exceptions import ConnectionRejectionError
from strawberry.http.exceptions import NonJsonMessageReceived, NonTextMessageReceived, WebSocketDisconnected
from strawberry.types.unset import UNSET, UnsetType

from holdhub.app.http import authentication, transfers
from holdhub.app.http.authentication import PresentedCredential
from holdhub.app.http.protocols import UNFINISHED
from holdhub.app.http.responses import MAX_BODY_BYTES
from holdhub.db.core.byte_shares import MB, MEDIUM_BYTES, SMALL_BYTES, Reservation
from holdhub.db.core.errors import Refusal, TooManyRequests, Unauthenticated, Unavailable
from holdhub.db.live.presence import Link
from holdhub.schema.api import SCHEMA
from holdhub.schema.runtime import errors
from holdhub.schema.runtime.context import Context, sign_in_first
from holdhub.schema.runtime.execution import Operation

_CREDENTIAL_ENDED = 4403, "Credential ended"
_TRY_LATER = 1013
_NORMAL_CLOSES = (1000, 1001)
_TOO_BIG_FOR_A_STRANGER = 1009, "Send connection_init first, in at most 64 KB"
_TOO_BIG = 1009, "The message is too large"
MAX_OPERATIONS = 100
_RETRY_SECONDS = 5


@dataclass(slots=True)
class _Message:
    """What an operation's task needs to know of the message that started it."""

    received: Reservation
    size: int = 0
    started: bool = False


_message: ContextVar[_Message] = ContextVar("message")
_reply: ContextVar[Reservation | None] = ContextVar("socket_reply", default=None)


@dataclass(slots=True)
class _Socket:
    websocket: WebSocket
    cleanup: ExitStack
    link: Link
    lifetime: asyncio.Timeout
    connection_params: Mapping[str, object] | None = None
    credential: PresentedCredential | None = None
    closing: asyncio.Task[None] | None = field(default=None, repr=False)

    def end(self) -> None:
        self.closing = self.closing or asyncio.create_task(_close(self.websocket, *_CREDENTIAL_ENDED))

    @asynccontextmanager
    async def operation(
        self, query: object, variables: object, name: object
    ) -> AsyncIterator[tuple[Operation, Context]]:
        assert self.credential, "Both protocols refuse operations before the connection is accepted"
        hub, message = authentication.hub_of(self.websocket), _message.get()
        message.started = True
        try:
            with message.received as received, hub.byte_shares.for_reply() as reply:
                operation = Operation.checked(query, variables, name, message.size)
                document = await SCHEMA.prepare(hub, operation)
                caller = await self.credential.caller(hub, renew=True)
                context = Context(hub, caller, document, reply, over_socket=self.link)
                _reply.set(reply)
                with hub.live.limits.counting(caller, "subscriptions"), context.waiting(received):
                    try:
                        yield operation, context
                    finally:
                        context.cancel_reads()
        except Unauthenticated:
            # A client reconnects after a close, but takes an error as the end of its subscription.
            await _close(self.websocket, *_CREDENTIAL_ENDED)
            raise


class _Adapter(ASGIWebSocketAdapter):
    _sending = 0

    @cached_property
    def _socket(self) -> _Socket:
        socket: _Socket = self.ws.state.socket
        return socket

    async def iter_json(self, *, ignore_parsing_errors: bool = False) -> AsyncGenerator[object, None]:
        hub = authentication.hub_of(self.ws)
        while self.ws.application_state is not WebSocketState.DISCONNECTED:
            message = _Message(hub.byte_shares.for_request())
            try:
                if (text := await self._receive(message.received)) is None:
                    return
                message.size = len(text)
                sent = None
                with suppress(Refusal):
                    sent = _of_this_protocol(await transfers.parsed(hub, text, "The message"))
                del text
                if sent is not None:
                    _message.set(message)
                    yield sent
                    del sent
                    if message.received.size > SMALL_BYTES:
                        await asyncio.sleep(0)  # An operation's task starts, and takes the reservation over.
                elif not ignore_parsing_errors:
                    raise NonJsonMessageReceived
            except Unavailable as refusal:
                message.received.release()
                if self._sending:
                    self._drop()
                await _close(self.ws, _TRY_LATER, str(errors.refusal_for(refusal)))
                return
            finally:
                if not message.started:
                    message.received.release()

    async def _receive(self, received: Reservation) -> str | None:
        """The next message, once the workspace's share has room for it. None if the socket has closed."""
        event = await self.ws.receive()
        if self._socket.credential is None and (
            UNFINISHED in event or len(event.get("text") or "") > SMALL_BYTES
        ):
            await _close(self.ws, *_TOO_BIG_FOR_A_STRANGER)
            return None
        # A message's length is not known before its end. The frames' own headers count here too.
        for room, most in (MEDIUM_BYTES, MEDIUM_BYTES), (MAX_BODY_BYTES, 2 * MAX_BODY_BYTES):
            if UNFINISHED in event:
                await received.grow_to(room)
                async with received.transferring() as moved:
                    while 0 < (before := event.get(UNFINISHED, 0)) <= most:
                        event = await self.ws.receive()
                        moved(event.get(UNFINISHED, before) - before)
        if UNFINISHED in event:
            await _close(self.ws, *_TOO_BIG)
            return None
        if event["type"] == "websocket.disconnect":
            return None
        text: str | None = event.get("text")
        if text is None:
            raise NonTextMessageReceived
        await received.grow_to(len(text))
        if self._sending:  # A client that does not read its replies is not read from either.
            async with received.transferring():
                await self._drained()
        return text

    async def send_json(self, message: Mapping[str, object]) -> None:
        if not _is_open(self.ws) or self._socket.lifetime.when() is not None:
            return
        if message["type"] == "error":
            message = _with_code(message)
        text, reply = orjson.dumps(message).decode(), _reply.get()
        self._sending += 1
        try:
            if reply is None or max(len(text), reply.size) <= SMALL_BYTES:
                await self.ws.send_text(text)
                return
            await reply.grow_to(len(text))
            # How much of a message has left cannot be seen, so it is given a time for all of it.
            async with reply.transferring(extra_seconds=len(text) / MB):
                await self.ws.send_text(text)
                del text
                await self._drained()
        except WebSocketDisconnect:
            pass
        except Unavailable:
            self._drop()
        finally:
            self._sending -= 1
            if reply:
                reply.release()

    def _drop(self) -> None:
        """End the socket with no close frame, which would wait behind what is not being read."""
        if self._socket.lifetime.when() is None:
            self._socket.lifetime.reschedule(0)

    async def _drained(self) -> None:
        """uvicorn waits for its buffer to empty before a send, not after. This one has nothing to write."""
        if _is_open(self.ws):
            with suppress(WebSocketDisconnect, RuntimeError):  # It may be closed meanwhile.
                await self.ws.send({"type": "websocket.send"})

    async def close(self, code: int, reason: str) -> None:
        await _close(self.ws, code, reason)


class Sockets(GraphQL[_Socket, None]):
    websocket_adapter_class = _Adapter

    def __init__(self) -> None:
        super().__init__(
            SCHEMA,
            connection_init_wait_timeout=timedelta(seconds=10),
            max_subscriptions_per_connection=MAX_OPERATIONS,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        link = Link()

        async def listen() -> Message:
            message = await receive()
            if message["type"] != "websocket.disconnect" or message.get("code") in _NORMAL_CLOSES:
                link.heard()
            return message

        websocket = WebSocket(scope, listen, send)
        with suppress(TimeoutError), ExitStack() as cleanup:
            async with asyncio.timeout(None) as lifetime:
                websocket.state.socket = socket = _Socket(websocket, cleanup, link, lifetime)
                await self.run(websocket, socket, None)

    def is_websocket_origin_allowed(self, request: WebSocket, origin: str) -> bool:
        return authentication.origin_allowed(request, origin)

    async def on_ws_connect(self, context: _Socket) -> UnsetType:
        websocket, hub = context.websocket, authentication.hub_of(context.websocket)
        sent = {name.lower(): value for name, value in (context.connection_params or {}).items()}
        try:
            credential = authentication.presented(websocket, sent.get("authorization"))
            if credential is None:
                raise sign_in_first()
            authentication.check_origin(websocket, credential, writes=True)
            caller = await credential.caller(hub, renew=True)
            context.cleanup.enter_context(hub.live.limits.counting(caller, "sockets"))
        except (Unavailable, TooManyRequests) as refusal:
            await _close(websocket, _TRY_LATER, str(errors.refusal_for(refusal)))
            raise WebSocketDisconnected from None
        except Refusal as refusal:
            message, extensions = errors.described(errors.refusal_for(refusal))
            raise ConnectionRejectionError({"message": message, "extensions": extensions}) from None
        context.credential = credential
        context.cleanup.enter_context(hub.live.watch_credential(caller, context.end))
        return cast(UnsetType, UNSET)


def _with_code(message: Mapping[str, object]) -> Mapping[str, object]:
    """Strawberry itself refuses an operation that is one too many, and that error alone has no code."""
    match message["payload"]:
        case {"extensions": _} | [{"extensions": _}, *_]:
            return message
    refusal = TooManyRequests(f"This socket has {MAX_OPERATIONS} operations open, its limit.", _RETRY_SECONDS)
    error = errors.coded(refusal)[0].formatted
    return {**message, "payload": [error] if isinstance(message["payload"], list) else error}


def _of_this_protocol(message: object) -> object:
    """Strawberry trusts a message's shape, so one of the wrong shape is None. What it keeps is trimmed."""
    match message:
        case {"type": "subscribe" | "start" as kind, "id": str(name), "payload": {"query": _} as payload}:
            used = {key: payload.get(key) for key in ("query", "variables", "operationName")}
            return {"type": kind, "id": name, "payload": used} if _valid_id(name) else None
        case {"type": "complete" | "stop" as kind, "id": str(name)} if _valid_id(name):
            return {"type": kind, "id": name}
        case {"type": "connection_init" as kind, "payload": payload} if payload is not None:
            return {"type": kind, "payload": payload}
        case {"type": "connection_init" | "connection_terminate" | "ping" | "pong" as kind}:
            return {"type": kind}
    return None


def _valid_id(operation_id: str) -> bool:
    return len(operation_id) <= 200 and operation_id.isprintable()


def _is_open(websocket: WebSocket) -> bool:
    return WebSocketState.DISCONNECTED not in (websocket.application_state, websocket.client_state)


async def _close(websocket: WebSocket, code: int, reason: str) -> None:
    if _is_open(websocket):
        with suppress(OSError, RuntimeError):  # The client may have left first.
            await websocket.close(code, reason.encode()[:120].decode(errors="ignore"))
