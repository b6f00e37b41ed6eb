"""What the HTTP endpoints share: JSON replies, statuses, and noticing a disconnect."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from holdhub.db.core import errors
from holdhub.db.core.errors import Refusal, TooLarge, TooManyRequests

MAX_BODY_BYTES = 10 * 1024 * 1024
_WATCH_AFTER_SECONDS = 0.02

# The refusals that show in the HTTP status of every endpoint.
STATUSES: dict[type[Refusal], int] = {
    errors.Unauthenticated: 401,
    errors.RateLimited: 429,
    errors.TooManyRequests: 429,
    errors.Unavailable: 503,
}

T = TypeVar("T")


class RequestTooLarge(TooLarge):
    def __init__(self) -> None:
        super().__init__(f"The request is over {MAX_BODY_BYTES // 2**20} MB. Send less.")


def json_response(content: object, status: int = 200, refusal: Refusal | None = None) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if status == 429 and isinstance(refusal, TooManyRequests):
        headers["Retry-After"] = str(refusal.seconds)
    return Response(orjson.dumps(content), status, headers, "application/json")


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Do the work, but cancel it if the client disconnects, so that an abandoned read or long poll ends."""
    watching: list[asyncio.Task[None]] = []

    async def watch(limit: asyncio.Timeout) -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            # Most work is done before a task to watch it would have paid off.
            starting = asyncio.get_running_loop().call_later(
                _WATCH_AFTER_SECONDS, lambda: watching.append(asyncio.create_task(watch(limit)))
            )
            try:
                return await work
            finally:
                starting.cancel()
                for task in watching:
                    task.cancel()
    except TimeoutError:
        if limit.expired():
            raise ClientDisconnect from None
        raise
