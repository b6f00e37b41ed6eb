"""Waiting for a change without polling, and without holding a database connection."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, asynccontextmanager, nullcontext, suppress
from typing import TypeVar

from broadcaster import Broadcast

from holdhub.db import badges, credentials, topics
from holdhub.db.actors import ActorKind, Caller
from holdhub.db.allowances import Allowances, Ledger
from holdhub.db.badges import Badge, Badges
from holdhub.db.database import Database
from holdhub.db.errors import InvalidInput, Unavailable
from holdhub.db.listener import Listener, set_within
from holdhub.db.presence import Link, Presence
from holdhub.db.sentry import Sentry
from holdhub.db.switchboard import Switchboard

logger = logging.getLogger(__name__)

LONGEST_WAIT = 60
_RETRY_SECONDS = 0.5
_CLOSING = "closing"

T = TypeVar("T")


class Live:
    def __init__(self, db: Database, listener: Listener, allowances: Allowances) -> None:
        self.ledger = Ledger(allowances)
        self.db = db
        self.listener = listener
        self.switchboard = Switchboard()
        self.sentry = Sentry(db, self.switchboard)
        self.badges = Badges(db, self.switchboard)
        self.presence = Presence(db)
        self._closing = False

    def close(self) -> None:
        """End every wait now, as if its time were up."""
        self._closing = True
        self.switchboard.dispatch(_CLOSING)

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
            self.ledger.holding(caller, "waits"),
            self.switchboard.listening([*wanted, _CLOSING], lambda _: woken.set()),
            self.sentry.guarding(caller, end),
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
                await set_within(woken, min(pause, deadline - clock()))
        raise credentials.ended()

    async def follow(
        self,
        wanted: Iterable[str],
        read: Callable[[], Awaitable[T]],
        last: Callable[[T], bool] = lambda _: False,
    ) -> AsyncGenerator[T, None]:
        """Yield what `read` gives now, and again whenever a notification finds it different."""
        woken = asyncio.Event()
        sent: T | None = None
        with self.switchboard.listening(wanted, lambda _: woken.set()):
            while True:
                woken.clear()
                result = await patiently(read)
                if result != sent:
                    yield (sent := result)
                if last(result):
                    return
                await woken.wait()

    async def follow_badge(self, caller: Caller, looking_over: Link | None) -> AsyncGenerator[Badge, None]:
        person = caller.kind is ActorKind.PERSON
        with self.presence.looking(caller.id, looking_over) if looking_over and person else nullcontext():
            async with aclosing(self.badges.follow(caller.id)) as changes:
                async for badge in changes:
                    yield badge

    async def badge_after(self, caller: Caller, revision: str | None, seconds: int) -> Badge:
        """The caller's badge once it differs from this revision, or as it stands when the time is up."""
        if revision is None or seconds <= 0:
            return await badges.read(self.db, caller.id)
        moved = f"badge:{id(asyncio.current_task())}"
        watching = asyncio.create_task(self.badges.next_after(caller.id, revision))
        watching.add_done_callback(lambda _: self.switchboard.dispatch(moved))
        try:
            return await self.until(
                caller,
                [moved],
                lambda: badges.read(self.db, caller.id),
                lambda badge: badge.revision != revision or watching.done(),
                seconds,
            )
        finally:
            watching.cancel()


async def patiently(read: Callable[[], Awaitable[T]]) -> T:
    """Read as soon as the database is there."""
    while True:
        with suppress(Unavailable):
            return await read()
        await asyncio.sleep(_RETRY_SECONDS)


@asynccontextmanager
async def listening(db: Database, url: str, role: str, allowances: Allowances) -> AsyncIterator[Live]:
    live = Live(db, Listener(url, db, role), allowances)
    async with Broadcast(backend=live.listener) as broadcast, broadcast.subscribe(topics.CHANNEL) as heard:

        async def relay() -> None:
            while True:
                live.switchboard.dispatch((await heard.get()).message)

        async with in_background(relay, live.sentry.run, live.badges.run, live.presence.run):
            yield live


@asynccontextmanager
async def in_background(*loops: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Run loops for the length of the block. One that fails starts again, and reads everything afresh."""

    async def keep_running(loop: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await loop()
            except Unavailable:
                pass
            except Exception:
                logger.exception("A background loop failed, and starts again.")
            await asyncio.sleep(_RETRY_SECONDS)

    tasks = [asyncio.create_task(keep_running(loop)) for loop in loops]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        for task in tasks:
            with suppress(asyncio.CancelledError):
                await task
