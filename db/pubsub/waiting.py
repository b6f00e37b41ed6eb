"""Waiting for a change without polling, and without holding a database connection."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import AbstractContextManager, suppress
from typing import TypeVar

from holdhub.db.core import counters
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.errors import InvalidInput, Unavailable, credential_ended
from holdhub.db.pubsub.dispatcher import Dispatcher
from holdhub.db.pubsub.limits import ConnectionLimits, PerCredential
from holdhub.db.pubsub.listener import Listener
from holdhub.db.pubsub.timer import set_within

LONGEST_WAIT = 60
_RETRY_SECONDS = 0.5
_CLOSING = "closing"

T = TypeVar("T")


class PubSub(ABC):
    """One process's notifications, and the long polls and subscriptions that wait on them."""

    def __init__(self, db: Database, listener: Listener, allowed: PerCredential) -> None:
        self.db = db
        self.listener = listener
        self.dispatcher = Dispatcher()
        self.limits = ConnectionLimits(allowed)
        self._closing = False

    @abstractmethod
    def watch_credential(self, caller: Caller, on_end: Callable[[], None]) -> AbstractContextManager[None]:
        """Call `on_end` if the caller's credential is revoked or expires during the block."""

    def close(self) -> None:
        """End every wait now, as if its time were up."""
        self._closing = True
        self.dispatcher.dispatch(_CLOSING)

    async def until(
        self,
        caller: Caller,
        wanted: Iterable[str],
        read: Callable[[], Awaitable[T]],
        done: Callable[[T], bool],
        seconds: int,
    ) -> T:
        """Read now and after each notification, until the result is `done` or the time is up."""
        if seconds < 0:
            raise InvalidInput(f"The wait is {seconds} seconds. Give 0 to {LONGEST_WAIT}.")
        if seconds == 0:
            return await read()
        clock = asyncio.get_running_loop().time
        deadline = clock() + min(seconds, LONGEST_WAIT)
        woken, revoked = asyncio.Event(), asyncio.Event()

        def end() -> None:
            revoked.set()
            woken.set()

        with (
            self.limits.counting(caller, "waits"),
            self.dispatcher.listening([*wanted, _CLOSING], lambda _: woken.set()),
            self.watch_credential(caller, end),
        ):
            while not revoked.is_set():
                woken.clear()
                last, pause = self._closing or clock() >= deadline, float(LONGEST_WAIT)
                try:
                    if done(result := await read()) or last:
                        return result
                except Unavailable:
                    if last:
                        raise
                    pause = _RETRY_SECONDS
                counters.add("open", "idle_waits")
                try:
                    await set_within(woken, min(pause, deadline - clock()))
                finally:
                    counters.add("open", "idle_waits", -1)
        raise credential_ended()

    async def follow(
        self,
        wanted: Iterable[str],
        read: Callable[[], Awaitable[T]],
        last: Callable[[T], bool] = lambda _: False,
    ) -> AsyncGenerator[T, None]:
        """Yield what `read` gives now, and again whenever a notification finds it different."""
        woken = asyncio.Event()
        sent: T | None = None
        with self.dispatcher.listening(wanted, lambda _: woken.set()):
            while True:
                woken.clear()
                result = await when_available(read)
                if result != sent:
                    yield (sent := result)
                if last(result):
                    return
                await woken.wait()


async def when_available(read: Callable[[], Awaitable[T]]) -> T:
    """Read, trying again for as long as the database is away."""
    while True:
        with suppress(Unavailable):
            return await read()
        await asyncio.sleep(_RETRY_SECONDS)
