"""Probes for whatever supervises the process."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from holdhub.app.http import authentication, responses
from holdhub.db.core import requester
from holdhub.db.core.errors import Unavailable
from holdhub.db.upkeep import health

_TIMEOUT_SECONDS = 1.8  # So that the reply is out within two seconds.


def routes() -> list[BaseRoute]:
    return [Route("/healthz", _alive), Route("/readyz", _ready)]


async def _alive(request: Request) -> Response:
    return responses.json_response({"status": "ok"})


async def _ready(request: Request) -> Response:
    hub = authentication.hub_of(request)
    try:
        with requester.working_for(requester.HUB):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await health.ping(hub.db)
        problem = hub.live.listener.problem
    except Unavailable as refusal:
        problem = str(refusal)
    except TimeoutError:
        problem = "The database does not answer."
    if problem:
        return responses.json_response({"status": "unavailable", "reason": problem}, 503)
    return responses.json_response({"status": "ok"})
