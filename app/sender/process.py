"""`holdhub sender`: from connecting to a clean stop."""

import asyncio
import signal
from contextlib import suppress
from functools import partial

import aiohttp
import uvloop

from holdhub.app.sender import guard, nudging, setup
from holdhub.app.sender.push import Pusher
from holdhub.app.sender.webhooks import Courier
from holdhub.app.settings import Settings
from holdhub.db import database, live, metrics, push_keys
from holdhub.db.errors import Unavailable

DEFAULT_URL = "http://127.0.0.1:8000"
_DRAIN_SECONDS = 2


def send(settings: Settings, database_url: str) -> None:
    uvloop.run(_send(settings, database_url, settings.public_url or DEFAULT_URL))


async def _send(settings: Settings, database_url: str, public_url: str) -> None:
    leaving = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, leaving.set)
    async with (
        database.connect(database_url) as db,
        live.listening(db, settings.direct(database_url), "sender", settings.allowances) as changes,
        _session() as session,
        _session(guard.public_socket) as guarded,
    ):
        contact = setup.contact(settings, public_url)
        pusher = Pusher(session, await push_keys.load(db), contact, public_url, settings.outbound_allow)
        dispatcher = nudging.Dispatcher(changes, pusher)
        courier = Courier(changes, session, guarded, settings.outbound_allow, public_url)
        async with live.in_background(
            partial(nudging.gather, changes),
            dispatcher.run,
            courier.run,
            partial(metrics.answer_roll_calls, changes),
        ):
            print("The sender is running.", flush=True)
            await leaving.wait()
        with suppress(Unavailable):
            await dispatcher.finish(_DRAIN_SECONDS)


def _session(socket_factory: aiohttp.SocketFactoryType | None = None) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0, socket_factory=socket_factory)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
