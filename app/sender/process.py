"""`holdhub sender`: from connecting to a clean stop."""

import asyncio
import signal
from contextlib import suppress
from functools import partial

import aiohttp
import uvloop

from holdhub.app.sender import address_guard, nudging, push_settings
from holdhub.app.sender.push import Pusher
from holdhub.app.sender.webhooks import WebhookSender
from holdhub.app.settings import Settings
from holdhub.db.core import database
from holdhub.db.core.background import in_background
from holdhub.db.core.errors import Unavailable
from holdhub.db.core.timings import Timings
from holdhub.db.delivery import push_keys
from holdhub.db.live import service
from holdhub.db.upkeep import processes

DEFAULT_URL = "http://127.0.0.1:8000"
_DRAIN_SECONDS = 2


def send(settings: Settings, database_url: str) -> None:
    uvloop.run(_send(settings, database_url, settings.public_url or DEFAULT_URL))


async def _send(settings: Settings, database_url: str, public_url: str) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with (
        database.connect(database_url, Timings.from_environment()) as db,
        service.listening(db, settings.direct(database_url), "sender", settings.per_credential) as live,
        _session() as session,
        _session(address_guard.public_socket) as guarded,
    ):
        contact = push_settings.contact(settings, public_url)
        key = await push_keys.load(db)
        pusher = Pusher(session, key, contact, public_url, settings.outbound_allow, db.timings)
        push_sender = nudging.PushSender(live, pusher)
        webhook_sender = WebhookSender(live, session, guarded, settings.outbound_allow, public_url)
        async with in_background(
            partial(nudging.follow_events, live),
            push_sender.run,
            webhook_sender.run,
            partial(processes.report_counters, live),
        ):
            print("The sender is running.", flush=True)
            await stopping.wait()
        with suppress(Unavailable):
            await push_sender.finish(_DRAIN_SECONDS)


def _session(socket_factory: aiohttp.SocketFactoryType | None = None) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0, socket_factory=socket_factory)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
