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

    def __init__(self, respond: Callable[[Request, Reservation], Awaitable[Response]]) -> None:
        self._respond = respond

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with authentication.hub_of(request).byte_shares.for_reply() as reply, byte_shares.replying(reply):
            response = await self._respond(request, reply)
            with suppress(ClientDisconnect):  # uvicorn closes a connection whose reply is incomplete.
                await response(scope, receive, paced(send, reply))


def declared_length(request: Request) -> int | None:
    if (declared := request.headers.get("content-length")) is None:
        return None
    if int(declared) > MAX_BODY_BYTES:
        raise RequestTooLarge
    return int(declared)


async def body_of(request: Request, length: int | None, received: Reservation | None) -> bytes | bytearray:
    """A caller who has not authenticated has no reservation, and may send only a small body."""
    body, more = bytearray(), True

    async def read(beyond: int, moved: Callable[[int], None] | None = None) -> None:
        nonlocal more
        while more and len(body) <= beyond:
            message = await request.receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body.extend(chunk := message.get("body", b""))
            more = message.get("more_body", False)
            if moved:
                moved(len(chunk))

    await read(SMALL_BYTES)  # So a client that sends little more than its headers takes no share.
    if len(body) > SMALL_BYTES:
        if received is None:
            raise sign_in_first()
        for most in (MEDIUM_BYTES, MAX_BODY_BYTES) if length is None else (length,):
            await received.grow_to(most)
            async with received.transferring() as moved:
                await read(most, moved)
            if not more:
                break
        if len(body) > MAX_BODY_BYTES:
            raise RequestTooLarge
    await authentication.hub_of(request).db.check_credential()  # The body may have taken a long time.
    return body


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
