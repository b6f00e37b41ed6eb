"""GraphQL over websockets. Strawberry speaks the two protocols; the hub runs the operations."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import ExitStack, aclosing, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from json import JSONDecodeError
from typing import Any, cast

import orjson
from graphql import OperationType
from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketState
from strawberry.asgi import ASGIWebSocketAdapter, GraphQL
from strawberry.exceptions import ConnectionRejectionError
from strawberry.http.exceptions import WebSocketDisconnected
from strawberry.types import ExecutionResult
from strawberry.types.execution import PreExecutionError
from strawberry.types.unset import UNSET, UnsetType

from holdhub.app import signin
from holdhub.app.signin import Shown
from holdhub.db import exact_json
from holdhub.db.errors import Refusal, TooManyRequests, Unavailable
from holdhub.db.presence import Link
from holdhub.schema import documents, errors, execution
from holdhub.schema.context import Context, sign_in_first
from holdhub.schema.execution import Operation

_FORBIDDEN = 4403
_TRY_LATER = 1013
_GOODBYES = (1000, 1001)


@dataclass(slots=True)
class _Socket:
    websocket: WebSocket
    cleanup: ExitStack
    link: Link
    connection_params: Mapping[str, object] | None = None
    credential: Shown | None = None
    closing: asyncio.Task[None] | None = field(default=None, repr=False)

    def end(self) -> None:
        self.closing = self.closing or asyncio.create_task(
            _close(self.websocket, _FORBIDDEN, "Credential ended")
        )


class _Operations:
    """Stands where Strawberry's protocol handlers expect a schema."""

    async def stream(
        self,
        query: object,
        variable_values: object,
        context_value: _Socket,
        operation_name: object,
        **_: object,
    ) -> AsyncGenerator[ExecutionResult, None]:
        return _results(context_value, query, variable_values, operation_name)

    subscribe = stream


async def _results(
    socket: _Socket, query: object, variables: object, name: object
) -> AsyncGenerator[ExecutionResult, None]:
    try:
        operation = Operation.checked(query, variables, name)
        document = documents.prepare(operation.query, operation.name)
        assert socket.credential, "Both protocols refuse operations before the connection is accepted"
        hub = signin.hub_of(socket.websocket)
        context = Context(hub, await socket.credential.caller(hub, renew=True), over_socket=socket.link)
        with hub.live.ledger.holding(context.caller, "subscriptions"):
            if document.kind is not OperationType.SUBSCRIPTION:
                result = await execution.run(document, operation.variables, context)
                yield ExecutionResult(result.data, result.errors)
                return
            async with aclosing(execution.subscribe(document, operation.variables, context)) as results:
                async for result in results:
                    yield (ExecutionResult if result.data else PreExecutionError)(result.data, result.errors)
    except Exception as error:
        yield PreExecutionError(None, errors.coded(error))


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
        super().__init__(cast(Any, _Operations()), connection_init_wait_timeout=timedelta(seconds=10))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        link = Link()

        async def listen() -> Message:
            message = await receive()
            if message["type"] != "websocket.disconnect" or message.get("code") in _GOODBYES:
                link.heard()
            return message

        websocket = WebSocket(scope, listen, send)
        with ExitStack() as cleanup:
            await self.run(websocket, _Socket(websocket, cleanup, link), None)

    def is_websocket_origin_allowed(self, request: WebSocket, origin: str) -> bool:
        return signin.origin_allowed(request, origin)

    async def on_ws_connect(self, context: _Socket) -> UnsetType:
        websocket, hub = context.websocket, signin.hub_of(context.websocket)
        sent = {name.lower(): value for name, value in (context.connection_params or {}).items()}
        try:
            credential = signin.shown(websocket, sent.get("authorization"))
            if credential is None:
                raise sign_in_first()
            signin.check_origin(websocket, credential, writes=True)
            caller = await credential.caller(hub, renew=True)
            context.cleanup.enter_context(hub.live.ledger.holding(caller, "sockets"))
        except (Unavailable, TooManyRequests) as refusal:
            await _close(websocket, _TRY_LATER, str(errors.refusal_for(refusal)))
            raise WebSocketDisconnected from None
        except Refusal as refusal:
            message, extensions = errors.described(errors.refusal_for(refusal))
            raise ConnectionRejectionError({"message": message, "extensions": extensions}) from None
        context.credential = credential
        context.cleanup.enter_context(hub.live.sentry.guarding(caller, context.end))
        return cast(UnsetType, UNSET)

    def encode_json(self, data: object) -> str:
        return orjson.dumps(data).decode()

    def decode_json(self, data: str | bytes) -> object:
        """Strawberry trusts a message's shape, so one of the wrong shape is reported as not JSON."""
        with suppress(Refusal):
            match message := exact_json.parse(data, "The message"):
                case {"type": "subscribe" | "start", "id": str(name), "payload": {"query": _}} if _plain(
                    name
                ):
                    return message
                case {"type": "complete" | "stop", "id": str(name)} if _plain(name):
                    return message
                case {"type": "connection_init" | "connection_terminate" | "ping" | "pong"}:
                    return {key: value for key, value in message.items() if value is not None}
        raise JSONDecodeError("Not a message of this protocol", "", 0)


def _plain(operation_id: str) -> bool:
    return len(operation_id) <= 200 and operation_id.isprintable()


def _is_open(websocket: WebSocket) -> bool:
    return WebSocketState.DISCONNECTED not in (websocket.application_state, websocket.client_state)


async def _close(websocket: WebSocket, code: int, reason: str) -> None:
    if _is_open(websocket):
        with suppress(OSError, RuntimeError):  # The client may have left first.
            await websocket.close(code, reason.encode()[:120].decode(errors="ignore"))
