"""Who may use /mcp, and what they may send."""

import asyncio
import importlib

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from holdhub.app.http import authentication, responses
from holdhub.db.core import errors, exact_json
from holdhub.db.core.actors import Caller
from holdhub.db.tables.enums import CredentialKind
from holdhub.schema.runtime.errors import described, refusal_for

_STATUSES = responses.STATUSES | {
    errors.InvalidInput: 400,
    errors.TooLarge: 400,
    errors.Forbidden: 403,
    responses.RequestTooLarge: 413,
}
_INVALID_REQUEST = -32600  # In JSON-RPC.


class McpEndpoint:
    """A class, because Starlette hands a plain function a request, and the SDK needs ASGI itself."""

    def __init__(self) -> None:
        self._loaded = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            caller = await _agent(request)
            body = await responses.body_of(request)
            # The SDK's own parser rounds decimals, and lets a repeated key through.
            sent = exact_json.parse(body, "The request's body") if request.method == "POST" else None
        except ClientDisconnect:
            return
        except Exception as error:
            return await _error_response(error)(scope, receive, send)

        # The SDK takes over a second to import. Import it on first use, in a thread, to block no one else.
        if not self._loaded:
            await asyncio.to_thread(importlib.import_module, "holdhub.app.mcp.protocol")
            self._loaded = True
        from holdhub.app.mcp import protocol

        await protocol.serve(
            authentication.hub_of(request), caller, sent, scope, _replaying(body, receive), send
        )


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
    content = {"code": _INVALID_REQUEST, "message": message, "data": details}
    return responses.json_response(
        {"jsonrpc": "2.0", "id": None, "error": content}, _STATUSES.get(type(refusal), 500), refusal
    )


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
