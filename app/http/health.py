"""Probes for whatever supervises the process."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from holdhub.app import http, signin
from holdhub.db.errors import Unavailable

_PATIENCE_SECONDS = 2


def routes() -> list[BaseRoute]:
    return [Route("/healthz", _alive), Route("/readyz", _ready)]


async def _alive(request: Request) -> Response:
    return http.json_response({"status": "ok"})


async def _ready(request: Request) -> Response:
    hub = signin.hub_of(request)
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await hub.db.run("SELECT 1")
        trouble = hub.live.listener.trouble
    except (Unavailable, TimeoutError):
        trouble = "The database is away."
    if trouble:
        return http.json_response({"status": "unavailable", "reason": trouble}, 503)
    return http.json_response({"status": "ok"})
