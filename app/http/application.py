"""The ASGI application: its routes, and what it keeps open while it runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route, WebSocketRoute

from holdhub.app import graphql_http, health, logs, metrics, pages, v1
from holdhub.app.graphql_sockets import Sockets
from holdhub.app.mcp.door import Door
from holdhub.app.sender import setup as push
from holdhub.app.settings import Settings
from holdhub.db import database, expiry, live
from holdhub.db.metrics import answer_roll_calls
from holdhub.schema.context import Hub


def create(settings: Settings, database_url: str, public_url: str) -> Starlette:
    trouble = push.trouble(settings, public_url)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, Hub]]:
        async with (
            database.connect(database_url) as db,
            live.listening(db, settings.direct(database_url), "server", settings.allowances) as changes,
            live.in_background(partial(expiry.run, changes), partial(answer_roll_calls, changes)),
        ):
            app.state.live = changes
            yield {"hub": Hub(db, changes, settings.caps, public_url, settings.outbound_allow, trouble)}

    cors = Middleware(
        CORSMiddleware,
        allow_origins=sorted(settings.allowed_origins),
        allow_credentials=True,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization"],
        expose_headers=["Retry-After", "X-Request-Id"],
    )
    routes = [
        Route("/graphql", graphql_http.endpoint, methods=["GET", "POST"]),
        WebSocketRoute("/graphql", Sockets()),
        Route("/mcp", Door()),
        *v1.routes(),
        *health.routes(),
        metrics.route(settings.metrics_token),
        *pages.routes(),
    ]
    app = Starlette(routes=routes, middleware=[Middleware(logs.RequestIds), cors], lifespan=lifespan)
    app.state.origins = {public_url, *settings.allowed_origins}
    return app
