"""Receiving a request and sending its reply, each within the workspace's share if it is large."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from holdhub.app.http import authentication
from holdhub.app.http.responses import MAX_BODY_BYTES, RequestTooLarge
from holdhub.db.core import byte_shares, exact_json
from holdhub.db.core.byte_shares import MEDIUM_BYTES, SMALL_BYTES, Reservation
from holdhub.db.core.errors import Unavailable
from holdhub.schema.runtime.context import Hub, sign_in_first

_CHUNK_BYTES = 256 * 1024


class Endpoint:
    """An ASGI endpoint that keeps its reply's reservation until the client has the reply."""

    def __init__(self, respond: Callable[[Request, Hub, Reservation], Awaitable[Response]]) -> None:
        self._respond = respond

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        hub = authentication.hub_of(request)
        with hub.byte_shares.for_reply() as reply:
            byte_shares.use_for_reply(reply)
            response = await self._respond(request, hub, reply)
            if type(response) is Response and len(response.body) <= SMALL_BYTES:
                return await response(scope, receive, send)
            with suppress(ClientDisconnect):  # uvicorn closes a connection whose reply is incomplete.
                await response(scope, receive, paced(send, reply))


def declared_length(request: Request) -> int | None:
    for name, value in request.scope["headers"]:
        if name == b"content-length":
            if (length := int(value)) > MAX_BODY_BYTES:
                raise RequestTooLarge
            return length
    return None


async def body_of(hub: Hub, receive: Receive, length: int | None, received: Reservation | None) -> bytearray:
    """A caller who has not authenticated has no reservation, and may send only a small body."""
    body = bytearray()
    # The start comes before the share, so that a client that sends little more than its headers takes none.
    more = await _read_into(body, receive, SMALL_BYTES)
    if len(body) > SMALL_BYTES:
        if received is None:
            raise sign_in_first()
        for most in (MEDIUM_BYTES, MAX_BODY_BYTES) if length is None else (length,):
            await received.grow_to(most)
            async with received.transferring() as moved:
                more = more and await _read_into(body, receive, most, moved)
            if not more:
                break
        if len(body) > MAX_BODY_BYTES:
            raise RequestTooLarge
    await hub.db.check_credential()  # The body may have taken a long time.
    return body


async def _read_into(
    body: bytearray, receive: Receive, beyond: int, moved: Callable[[int], None] | None = None
) -> bool:
    """Read until the body ends, or is longer than `beyond`. Returns whether more is to come."""
    while len(body) <= beyond:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += (chunk := message.get("body", b""))
        if moved:
            moved(len(chunk))
        if not message.get("more_body"):
            return False
    return True


async def parsed(hub: Hub, source: str | bytes | bytearray, what: str) -> Any:
    if len(source) <= SMALL_BYTES:
        return exact_json.parse(source, what)
    return await hub.heavy_work.run(len(source), partial(exact_json.parse_in_thread, source, what))


def paced(send: Send, reply: Reservation) -> Send:
    """Sends a large reply as fast as the client reads. Raises `ClientDisconnect` if that is too slow."""

    async def send_in_chunks(message: Message) -> None:
        body = message.get("body", b"")
        if len(body) <= SMALL_BYTES and reply.size <= SMALL_BYTES:
            return await send(message)
        try:
            await reply.grow_to(len(body))
            async with reply.transferring() as moved:
                for start in range(0, len(body) or 1, _CHUNK_BYTES):
                    chunk = body[start : start + _CHUNK_BYTES]
                    more = start + _CHUNK_BYTES < len(body) or message.get("more_body", False)
                    await send({**message, "body": chunk, "more_body": more} if body else message)
                    moved(len(chunk))
                    await asyncio.sleep(0)  # A send to a fast client does not let other requests in.
        except Unavailable:
            raise ClientDisconnect from None

    return send_in_chunks
