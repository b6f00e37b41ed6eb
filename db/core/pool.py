"""A process's connections to Postgres, and who may have the next one.

asyncpg's own pool cannot divide its connections between workspaces, cannot wait for one that it has when
Postgres refuses a new one, and does not notice one that has died silently.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from time import monotonic
from typing import Any, TypeVar

import asyncpg

from holdhub.db.core.connecting import CONNECTION_ERRORS
from holdhub.db.core.errors import Unavailable
from holdhub.db.core.pooled import Pooled
from holdhub.db.core.requester import Requester
from holdhub.db.core.shares import Shares

POOL_SIZE = 16
KEPT_FOR_URGENT = 4
# A workspace may have this many for its ordinary work, and as many again for its answers and holds.
WORKSPACE_SHARE = 4
WAIT_SECONDS = 30

# Sooner than the firewalls of the large clouds drop an idle connection.
_IDLE_SECONDS = 200
_REOPEN_SECONDS = 1

T = TypeVar("T")


class Pool:
    def __init__(self, open_connection: Callable[[], Awaitable[Pooled]]) -> None:
        self._open_connection = open_connection
        self._ordinary = Shares(POOL_SIZE - KEPT_FOR_URGENT, WORKSPACE_SHARE)
        self._urgent = Shares(POOL_SIZE, WORKSPACE_SHARE)
        self._idle: deque[Pooled] = deque()  # The most recently used last, so that the others can close.
        self.lent: set[Pooled] = set()
        self._opening = 0
        self._waiting: deque[asyncio.Future[Pooled]] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    async def acquire(self, requester: Requester) -> Pooled:
        if requester.share is None:
            return self._take_idle() or await _in_time(self._wait_for_connection())
        shares = self._urgent if requester.urgent else self._ordinary
        if not shares.try_acquire(requester.share):
            await _in_time(shares.acquire(requester.share))
        try:
            pooled = self._take_idle() or await _in_time(self._wait_for_connection())
        except BaseException:
            shares.release(requester.share)
            raise
        pooled.lent_to = shares, requester.share
        return pooled

    def release(self, pooled: Pooled) -> None:
        """For a connection that is closed, or is ready for the next statement."""
        if pooled.lent_to:
            (shares, share), pooled.lent_to = pooled.lent_to, None
            shares.release(share)
        if pooled.connection.is_closed():
            self.lent.discard(pooled)
            self._open_more()
        elif waiter := self._next_waiter():
            waiter.set_result(pooled)
        else:
            self.lent.discard(pooled)
            pooled.idle_since = monotonic()
            self._idle.append(pooled)

    def release_interrupted(self, pooled: Pooled) -> None:
        """Its statement may still be running. The borrower need not wait for that, but its share does."""
        self._start(self._roll_back_and_release(pooled))

    def close_idle(self, longer_than: float = 0) -> None:
        while self._idle and monotonic() - self._idle[0].idle_since >= longer_than:
            self._idle.popleft().connection.terminate()

    def close_unused(self) -> None:
        self.close_idle(longer_than=_IDLE_SECONDS)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self.close_idle()
        for pooled in self.lent:
            pooled.connection.terminate()

    def _take_idle(self) -> Pooled | None:
        while self._idle:
            if not (pooled := self._idle.pop()).connection.is_closed():
                self.lent.add(pooled)
                return pooled
        return None

    async def _wait_for_connection(self) -> Pooled:
        """Whichever comes first: a new one, or one that is released."""
        waiter: asyncio.Future[Pooled] = asyncio.get_running_loop().create_future()
        self._waiting.append(waiter)
        self._open_more()
        try:
            return await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled() and not waiter.exception():
                self.release(waiter.result())
            elif waiter in self._waiting:
                self._waiting.remove(waiter)
            raise

    def _next_waiter(self) -> asyncio.Future[Pooled] | None:
        while self._waiting:
            if not (waiter := self._waiting.popleft()).done():
                return waiter
        return None

    def _open_more(self) -> None:
        while self._opening < min(len(self._waiting), POOL_SIZE - len(self.lent) - len(self._idle)):
            self._opening += 1
            self._start(self._open())

    async def _open(self) -> None:
        try:
            pooled = await self._open_connection()
        except Exception as error:
            if isinstance(error, asyncpg.PostgresError) and (self.lent or self._idle):
                # Postgres is there but takes no more, as at its limit. Ours will do for now.
                await asyncio.sleep(_REOPEN_SECONDS)
            elif waiter := self._next_waiter():
                waiter.set_exception(database_away(error))
        else:
            self.lent.add(pooled)
            self.release(pooled)
        self._opening -= 1
        self._open_more()

    async def _roll_back_and_release(self, pooled: Pooled) -> None:
        try:
            # asyncpg sends this only once Postgres has ended the statement that was cancelled.
            with suppress(asyncpg.InFailedSQLTransactionError):
                await pooled.execute("SELECT")
            if pooled.connection.is_in_transaction():
                await pooled.execute("ROLLBACK")
        except (*CONNECTION_ERRORS, asyncpg.PostgresError):
            pooled.connection.terminate()
        self.release(pooled)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work, context=Context()))
        task.add_done_callback(self._tasks.discard)


def database_away(cause: BaseException) -> Unavailable:
    error = Unavailable("The database is away. Try again in a moment.")
    error.__cause__ = cause
    return error


async def _in_time(waiting: Awaitable[T]) -> T:
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            return await waiting
    except TimeoutError:
        raise Unavailable("No database connection came free in time. Try again in a moment.") from None
