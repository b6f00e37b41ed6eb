"""Reading and writing JSON-RPC messages. They stay plain JSON, so that unknown fields pass through."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

from mcp.shared.message import SessionMessage
from mcp.types import (
    PROTOCOL_VERSION_META_KEY,
    ErrorData,
    JSONRPCError,
    JSONRPCNotification,
    JSONRPCResponse,
    RequestId,
)

CALL = "tools/call"
CANCELLED = "notifications/cancelled"
PROGRESS = "notifications/progress"

Params: TypeAlias = dict[str, Any]
# A request's result or its error, without the request's id.
Reply: TypeAlias = dict[str, Any] | ErrorData


class Reader(Protocol):
    """What the SDK's transports give. An exception stands for a message that could not be parsed."""

    def __aiter__(self) -> "Reader": ...
    async def __anext__(self) -> SessionMessage | Exception: ...


class Writer(Protocol):
    async def send(self, item: SessionMessage, /) -> None: ...


Streams: TypeAlias = tuple[Reader, Writer]


def response(request_id: RequestId | None, reply: Reply) -> JSONRPCResponse | JSONRPCError:
    if isinstance(reply, ErrorData):
        return JSONRPCError(jsonrpc="2.0", id=request_id, error=reply)
    assert request_id is not None
    return JSONRPCResponse(jsonrpc="2.0", id=request_id, result=reply)


def reply_in(message: JSONRPCResponse | JSONRPCError) -> Reply:
    return message.error if isinstance(message, JSONRPCError) else message.result


def notification(method: str, params: Params) -> JSONRPCNotification:
    return JSONRPCNotification(jsonrpc="2.0", method=method, params=params)


def object_at(parent: Mapping[str, Any] | None, name: str) -> dict[str, Any]:
    """Empty if the member is missing or is no object."""
    member = parent and parent.get(name)
    return member if isinstance(member, dict) else {}


def id_at(parent: Mapping[str, Any] | None, name: str) -> RequestId | None:
    """A request's id or a progress token, which are text or whole numbers."""
    member = parent and parent.get(name)
    return member if isinstance(member, str | int) else None


def progress_token(params: Params | None) -> RequestId | None:
    return id_at(object_at(params, "_meta"), "progressToken")


def stateless_version(params: Params | None) -> str | None:
    """From 2026-07-28, MCP has no handshake, and each request names its version."""
    version = object_at(params, "_meta").get(PROTOCOL_VERSION_META_KEY)
    return version if isinstance(version, str) else None
