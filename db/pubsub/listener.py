"""A process's one listening connection, as a backend for broadcaster that reconnects."""

import asyncio
import logging
from contextlib import suppress
from typing import Any
from uuid import uuid4

import asyncpg
from broadcaster import BroadcastBackend, Event

from holdhub.db.core.connecting import CONNECT_SECONDS, CONNECTION_ERRORS, open_connection
from holdhub.db.core.database import Database, Queries
from holdhub.db.core.errors import Unavailable
from holdhub.db.core.notifications import CHANNEL
from holdhub.db.core.statements import Statement
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.timer import set_within

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.25

# How each kind of process shows in pg_stat_activity.
NAMES = {"server": "holdhub-listener", "sender": "holdhub-sender", "doctor": "holdhub-doctor"}

_NOTIFY = Statement("SELECT pg_notify($channel, $payload)")
_COUNT_LISTENERS = Statement("""
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = ANY($names)
""")


async def running(db: Queries, *roles: str) -> int:
    """How many processes of these kinds are listening to this database, on any machine."""
    return int(await db.value(_COUNT_LISTENERS, names=[NAMES[role] for role in roles]))


class Listener(BroadcastBackend):
    """Listens to `CHANNEL`. Each time it connects, it reports that anything may have changed."""

    def __init__(self, url: str, db: Database, role: str) -> None:
        self._role = role
        self._url = url
        self._db = db
        self._heard: asyncio.Queue[str] = asyncio.Queue()
        self._tried = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self.problem: str | None = "The listener has not connected yet."

    async def connect(self) -> None:
        """Connecting waits for `subscribe`, so that nothing is heard before there is someone to tell."""

    async def subscribe(self, channel: str) -> None:
        self._task = asyncio.create_task(self._stay_connected())
        await self._tried.wait()

    async def unsubscribe(self, channel: str) -> None:
        if self._task:
            self._task.cancel()
            with suppress(asyncio.CancelledError):
                await self._task

    async def disconnect(self) -> None:
        await self.unsubscribe(CHANNEL)

    async def publish(self, channel: str, message: Any) -> None:
        await self._db.run(_NOTIFY, channel=channel, payload=message)

    async def next_published(self) -> Event:
        return Event(CHANNEL, await self._heard.get())

    async def _stay_connected(self) -> None:
        while True:
            try:
                await self._listen()
            except (*CONNECTION_ERRORS, asyncpg.PostgresError, Unavailable) as error:
                self._report(f"The listening connection is down ({type(error).__name__}).")
            await asyncio.sleep(_RETRY_SECONDS)

    async def _listen(self) -> None:
        connection = await open_connection(
            self._url, name=NAMES[self._role], statement_seconds=self._db.timings.listener_timeout
        )
        lost = asyncio.Event()
        try:
            connection.add_termination_listener(lambda _: lost.set())
            await connection.add_listener(CHANNEL, lambda *heard: self._hear(str(heard[-1])))
            if not await self._can_hear(connection):
                self._report("The listener hears nothing. Behind a pooler, set HUB_DIRECT_DATABASE_URL.")
                return
            self._report(None)
            self._heard.put_nowait(keys.EVERYTHING)
            while True:
                await set_within(lost, self._db.timings.listener_heartbeat)
                await connection.execute("SELECT 1")
        finally:
            connection.terminate()

    def _hear(self, payload: str) -> None:
        if not payload.startswith(self._db.notifier.own_prefix):
            self._heard.put_nowait(payload)

    async def _can_hear(self, connection: "asyncpg.Connection[asyncpg.Record]") -> bool:
        """Behind a pooler LISTEN succeeds and hears nothing, so test it from another connection."""
        channel, heard = f"{CHANNEL}_{uuid4().hex}", asyncio.Event()
        await connection.add_listener(channel, lambda *_: heard.set())
        async with asyncio.timeout(CONNECT_SECONDS):
            await self.publish(channel, "")
        return await set_within(heard, self._db.timings.listener_timeout)

    def _report(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            logger.warning("%s Live updates wait until it is back.", problem)
        elif self.problem and not problem and self._tried.is_set():
            logger.info("The listening connection is back.")
        self.problem = problem
        self._tried.set()
