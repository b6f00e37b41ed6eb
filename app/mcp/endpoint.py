"""Who may use /mcp, and what they may send."""

import asyncio
import importlib
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from holdhub.app.http import authentication, responses, transfers
from holdhub.db.core import byte_shares, errors, exact_json
from holdhub.db.core.actors import Caller
from holdhub.db.core.byte_shares import Reservation
from holdhub.db.tables.enums import CredentialKind
from holdhub.schema.runtime.context import Hub
from holdhub.schema.runtime.errors import described, refusal_for


class _NotJson(errors.InvalidInput):
    """A body that cannot be parsed, for which JSON-RPC has a code of its own."""


_STATUSES = responses.STATUSES | {
    errors.InvalidInput: 400,
    _NotJson: 400,
    errors.TooLarge: 400,
    errors.Forbidden: 403,
    responses.RequestTooLarge: 413,
}
_INVALID_REQUEST, _PARSE_ERROR = -32600, -32700  # In JSON-RPC.


class McpEndpoint:
    """A class, because Starlette hands a plain function a request, and the SDK needs ASGI itself."""

    def __init__(self) -> None:
        self._loaded = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        shares = authentication.hub_of(request).byte_shares
        with (
            shares.for_request() as received,
            shares.for_reply() as reply,
            suppress(ClientDisconnect),
        ):
            byte_shares.use_for_reply(reply)
            await self._serve(request, received, transfers.paced(send, reply))

    async def _serve(self, request: Request, received: Reservation, send: Send) -> None:
        hub, scope, receive = authentication.hub_of(request), request.scope, request.receive
        try:
            authentication.check_origin_strictly(request)
            caller = await _agent(request)
            body = await transfers.body_of(hub, receive, transfers.declared_length(request), received)
            sent = await _parsed(hub, body) if request.method == "POST" else None
            body[:] = _without_arguments(sent)
        except ClientDisconnect:
            return
        except Exception as error:
            return await _error_response(error)(scope, receive, send)

        # The SDK takes over a second to import. Import it on first use, in a thread, to block no one else.
        if not self._loaded:
            await asyncio.to_thread(importlib.import_module, "holdhub.app.mcp.protocol")
            self._loaded = True
        from holdhub.app.mcp import protocol

        await protocol.serve(hub, caller, sent, received, scope, _replaying(bytes(body), receive), send)


async def _parsed(hub: Hub, body: bytearray) -> object:
    """The SDK's own parser rounds decimals, and lets a repeated key through."""
    try:
        return await transfers.parsed(hub, body, "The request's body")
    except errors.InvalidInput as error:
        raise _NotJson(str(error)) from None


def _without_arguments(sent: object) -> bytes:
    """The SDK would parse them again, on the event loop, and refuse some in a way that no model is shown."""
    match sent:
        case {"method": "tools/call", "params": {"arguments": dict() | str()} as params, **rest}:
            sent = rest | {"method": "tools/call", "params": {**params, "arguments": {}}}
    return (exact_json.to_text(sent, "The request, apart from a tool's arguments,") or "null").encode()


async def _agent(request: Request) -> Caller:
    credential = authentication.presented(request)
    if credential is None or credential.kind is not CredentialKind.TOKEN:
        raise errors.Unauthenticated("Send an agent's token as 'Authorization: Bearer …'.")
    caller = await credential.caller(authentication.hub_of(request), renew=request.method == "POST")
    caller.as_agent("use MCP")
    return caller


def _error_response(error: Exception) -> Response:
    refusal = refusal_for(error)
    message, details = described(refusal)
    code = _PARSE_ERROR if isinstance(refusal, _NotJson) else _INVALID_REQUEST
    content = {"code": code, "message": message, "data": details}
    return responses.json_response(
        {"jsonrpc": "2.0", "id": None, "error": content}, _STATUSES.get(type(refusal), 500), refusal
    )


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
