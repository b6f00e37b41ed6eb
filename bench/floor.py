"""The floor: the least that Starlette and asyncpg must do to store an item and tell those who wait.

It has no GraphQL, credentials, roles, caps or validation. A write is one statement, with its NOTIFY.
"""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg
import orjson
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket

from holdhub.app.processes.server import _bound, _Server, tune_gc
from holdhub.db.core.pool import POOL_SIZE

_TABLE = """
    CREATE TABLE floor_items (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, workspace text NOT NULL, agent int NOT NULL,
        title text NOT NULL, tool text, arguments text, outcome text
    );
    CREATE INDEX ON floor_items (workspace) WHERE outcome IS NULL
"""
_RAISE = """
    INSERT INTO floor_items (workspace, agent, title, tool, arguments) VALUES ($1, $2, $3, $4, $5)
    RETURNING id, pg_notify('floor_raised', workspace)
"""
_ANSWER = """
    UPDATE floor_items SET outcome = $2 WHERE id = $1 AND outcome IS NULL
    RETURNING id, pg_notify('floor_answered', id || ' ' || outcome)
"""
_DISMISS = "UPDATE floor_items SET outcome = 'DISMISSED' WHERE id = ANY($1) AND outcome IS NULL"
_COUNT = "SELECT count(*) FROM floor_items WHERE workspace = $1 AND outcome IS NULL"

pool: "asyncpg.Pool[asyncpg.Record]"
waiters: dict[int, asyncio.Future[str]] = {}
watchers: defaultdict[str, set[WebSocket]] = defaultdict(set)
relays: set[asyncio.Task[None]] = set()


async def raise_item(request: Request) -> Response:
    sent = orjson.loads(await request.body())
    content = sent["title"], sent["tool"], orjson.dumps(sent["arguments"]).decode()
    return reply(await pool.fetchval(_RAISE, sent["workspace"], sent["agent"], *content))


async def answer(request: Request) -> Response:
    sent = orjson.loads(await request.body())
    return reply(await pool.fetchval(_ANSWER, sent["id"], sent["outcome"]))


async def dismiss(request: Request) -> Response:
    return reply(await pool.execute(_DISMISS, orjson.loads(await request.body())))


async def count(request: Request) -> Response:
    return reply(await pool.fetchval(_COUNT, orjson.loads(await request.body())))


async def wait(request: Request) -> Response:
    item_id = orjson.loads(await request.body())
    answered = waiters[item_id] = asyncio.get_running_loop().create_future()
    outcome = await pool.fetchval("SELECT outcome FROM floor_items WHERE id = $1", item_id)
    return reply(outcome or await answered)


async def watch(socket: WebSocket) -> None:
    workspace = socket.path_params["workspace"]
    await socket.accept()
    await socket.send_text(await badge(workspace))
    watchers[workspace].add(socket)
    await socket.receive()
    watchers[workspace].remove(socket)


def reply(value: object) -> Response:
    return Response(orjson.dumps(value), media_type="application/json")


async def badge(workspace: str) -> str:
    """The same frame as the hub sends, so that the client's share of the work is the same."""
    data = {"badgeChanged": {"count": await pool.fetchval(_COUNT, workspace)}}
    return orjson.dumps({"id": "1", "type": "next", "payload": {"data": data}}).decode()


async def relay_badge(workspace: str) -> None:
    frame = await badge(workspace)
    for socket in tuple(watchers[workspace]):
        await socket.send_text(frame)


def on_raised(_connection: object, _pid: int, _channel: str, workspace: object) -> None:
    if watchers[str(workspace)]:
        relay = asyncio.create_task(relay_badge(str(workspace)))
        relays.add(relay)
        relay.add_done_callback(relays.remove)


def on_answered(_connection: object, _pid: int, _channel: str, payload: object) -> None:
    item_id, outcome = str(payload).split()
    if waiter := waiters.pop(int(item_id), None):
        waiter.set_result(outcome)


async def no_reset(_connection: object) -> None:
    """Like the hub, skip the round trip that asyncpg makes when a connection goes back to the pool."""


@asynccontextmanager
async def lifespan(_app: Starlette) -> AsyncIterator[None]:
    global pool
    url = os.environ["HUB_DATABASE_URL"]
    pool = await asyncpg.create_pool(url, min_size=POOL_SIZE, max_size=POOL_SIZE, reset=no_reset)
    await pool.execute(_TABLE)
    listener = await asyncpg.connect(url)
    await listener.add_listener("floor_raised", on_raised)
    await listener.add_listener("floor_answered", on_answered)
    print(f"The floor is serving at http://127.0.0.1:{listening.getsockname()[1]}", flush=True)
    yield
    await listener.close()
    await pool.close()


if __name__ == "__main__":
    posts = {"/raise": raise_item, "/answer": answer, "/wait": wait, "/dismiss": dismiss, "/count": count}
    routes = [Route(path, endpoint, methods=["POST"]) for path, endpoint in posts.items()]
    app = Starlette(routes=[*routes, WebSocketRoute("/badge/{workspace}", watch)], lifespan=lifespan)
    # The socket and uvicorn's settings are the hub's own, so that the two cannot drift apart.
    listening = _bound("127.0.0.1", 0)
    tune_gc()
    uvicorn.Server(_Server(app, "").config).run([listening])
