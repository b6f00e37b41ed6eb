"""GraphQL over websockets: authenticating a connection. Strawberry speaks the two protocols."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from json import JSONDecodeError
from typing import cast

import orjson
from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketState
from strawberry.asgi import ASGIWebSocketAdapter, GraphQL
from strawberry.exceptions import ConnectionRejectionError
from strawberry.http.exceptions import WebSocketDisconnected
from strawberry.types.unset import UNSET, UnsetType

from holdhub.app.http import authentication
from holdhub.app.http.authentication import PresentedCredential
from holdhub.db.core import exact_json
from holdhub.db.core.errors import Refusal, TooManyRequests, Unauthenticated, Unavailable
from holdhub.db.live.presence import Link
from holdhub.schema.api import SCHEMA
from holdhub.schema.runtime import errors
from holdhub.schema.runtime.context import Context, sign_in_first
from holdhub.schema.runtime.limits import Document

_CREDENTIAL_ENDED = 4403, "Credential ended"
_TRY_LATER = 1013
_NORMAL_CLOSES = (1000, 1001)


@dataclass(slots=True)
class _Socket:
    websocket: WebSocket
    cleanup: ExitStack
    link: Link
    connection_params: Mapping[str, object] | None = None
    credential: PresentedCredential | None = None
    closing: asyncio.Task[None] | None = field(default=None, repr=False)

    def end(self) -> None:
        self.closing = self.closing or asyncio.create_task(_close(self.websocket, *_CREDENTIAL_ENDED))

    @asynccontextmanager
    async def operation(self, document: Document) -> AsyncIterator[Context]:
        assert self.credential, "Both protocols refuse operations before the connection is accepted"
        hub = authentication.hub_of(self.websocket)
        try:
            caller = await self.credential.caller(hub, renew=True)
            context = Context(hub, caller, document, over_socket=self.link)
            with hub.live.limits.counting(caller, "subscriptions"):
                try:
                    yield context
                finally:
                    context.cancel_reads()
        except Unauthenticated:
            # A client reconnects after a close, but takes an error as the end of its subscription.
            await _close(self.websocket, *_CREDENTIAL_ENDED)
            raise


class _Adapter(ASGIWebSocketAdapter):
    async def send_json(self, message: Mapping[str, object]) -> None:
        if _is_open(self.ws):
            with suppress(WebSocketDisconnected):
                await super().send_json(message)

    async def close(self, code: int, reason: str) -> None:
        await _close(self.ws, code, reason)


class Sockets(GraphQL[_Socket, None]):
    websocket_adapter_class = _Adapter

    def __init__(self) -> None:
        super().__init__(SCHEMA, connection_init_wait_timeout=timedelta(seconds=10))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        link = Link()

        async def listen() -> Message:
            message = await receive()
            if message["type"] != "websocket.disconnect" or message.get("code") in _NORMAL_CLOSES:
                link.heard()
            return message

        websocket = WebSocket(scope, listen, send)
        with ExitStack() as cleanup:
            await self.run(websocket, _Socket(websocket, cleanup, link), None)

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

    def encode_json(self, data: object) -> str:
        return orjson.dumps(data).decode()

    def decode_json(self, data: str | bytes) -> object:
        """Strawberry trusts a message's shape, so one of the wrong shape is reported as not JSON."""
        with suppress(Refusal):
            match message := exact_json.parse(data, "The message"):
                case {"type": "subscribe" | "start", "id": str(name), "payload": {"query": _}} if _valid_id(
                    name
                ):
                    return message
                case {"type": "complete" | "stop", "id": str(name)} if _valid_id(name):
                    return message
                case {"type": "connection_init" | "connection_terminate" | "ping" | "pong"}:
                    return {key: value for key, value in message.items() if value is not None}
        raise JSONDecodeError("Not a message of this protocol", "", 0)


def _valid_id(operation_id: str) -> bool:
    return len(operation_id) <= 200 and operation_id.isprintable()


def _is_open(websocket: WebSocket) -> bool:
    return WebSocketState.DISCONNECTED not in (websocket.application_state, websocket.client_state)


async def _close(websocket: WebSocket, code: int, reason: str) -> None:
    if _is_open(websocket):
        with suppress(OSError, RuntimeError):  # The client may have left first.
            await websocket.close(code, reason.encode()[:120].decode(errors="ignore"))
