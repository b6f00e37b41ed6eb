"""Each workspace's share of the large requests and replies that a process holds in memory.

A request may wait for its reply's share while it holds its own, but never the other way round.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Self

from holdhub.db.core import requester
from holdhub.db.core.errors import Unavailable
from holdhub.db.core.shares import Shares

MB = 2**20
# Up to this size, a request or reply needs no share.
SMALL_BYTES = 64 * 1024
# Up to this size, it has a share apart from larger ones, so that a long answer never waits for a turn.
MEDIUM_BYTES = MB
WAIT_SECONDS = 60
# Each pass over a value of many megabytes holds up the event loop. So such a share comes free only after a
# rest, which leaves the loop to others for most of the time.
_REST_SECONDS_PER_MB = 0.06

# While others wait for its share, a client must keep up this rate, and may fall behind it by the grace.
_SLOWEST_BYTES_A_SECOND = 256 * 1024
_GRACE_SECONDS = 5
_LONGEST_SECONDS = 45  # At any rate, so that the next in line still gets its turn.
_SILENT_SECONDS = 60  # Even if nobody waits.
_CHECK_SECONDS = 0.5


class _Budget:
    """`Shares` of bytes, which also know whether anyone is waiting."""

    def __init__(self, total: int, each: int, *, rests: bool = False) -> None:
        self.each = each
        self._rests = rests
        self._shares = Shares(total, each)
        self._free = total
        self._waiting: Counter[Hashable] = Counter()

    def try_acquire(self, key: Hashable, size: int) -> bool:
        if acquired := self._shares.try_acquire(key, size):
            self._free -= size
        return acquired

    async def acquire(self, key: Hashable, size: int) -> None:
        self._waiting[key] += 1
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                await self._shares.acquire(key, size)
        except TimeoutError:
            raise Unavailable("Too many large requests are under way. Try again in a moment.") from None
        finally:
            self._waiting -= Counter([key])
        self._free -= size

    def release(self, key: Hashable, size: int) -> None:
        if self._rests:
            asyncio.get_running_loop().call_later(_REST_SECONDS_PER_MB * size / MB, self._release, key, size)
        else:
            self._release(key, size)

    def _release(self, key: Hashable, size: int) -> None:
        self._free += size
        self._shares.release(key, size)

    def keeps_others_waiting(self, key: Hashable) -> bool:
        return key in self._waiting or (bool(self._waiting) and self._free < self.each)


class ByteShares:
    """One process's budgets."""

    def __init__(self) -> None:
        self._requests = _Budget(32 * MB, 8 * MB), _Budget(60 * MB, 20 * MB, rests=True)
        self._replies = _Budget(32 * MB, 8 * MB), _Budget(60 * MB, 20 * MB, rests=True)
        self._idle = _Budget(256 * MB, 64 * MB)

    def for_request(self) -> "Reservation":
        return Reservation(*self._requests, self._idle)

    def for_reply(self) -> "Reservation":
        return Reservation(*self._replies, self._idle)


class _Pace:
    """How a client keeps up, from the first byte that it moves with a share."""

    def __init__(self, extra_seconds: float) -> None:
        self._last = monotonic() + _LONGEST_SECONDS
        self._moved_at = monotonic() + extra_seconds
        self._due = self._moved_at + _GRACE_SECONDS

    def moved(self, size: int) -> None:
        self._moved_at = now = monotonic()
        self._due = min(max(self._due, now - 1) + size / _SLOWEST_BYTES_A_SECOND, now + _GRACE_SECONDS)

    def too_slow(self, *, others_wait: bool) -> bool:
        return monotonic() > (min(self._due, self._last) if others_wait else self._moved_at + _SILENT_SECONDS)


class Reservation:
    """What one request or reply holds of its requester's share. It is released at the end of a `with`."""

    def __init__(self, medium: _Budget, large: _Budget, idle: _Budget) -> None:
        self._medium, self._large, self._idle = medium, large, idle
        self._budget: _Budget | None = None
        self._key: Hashable = None
        self._growing: asyncio.Lock | None = None
        self._pace: _Pace | None = None
        self._held = self.size = 0
        self._ended = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ended = True
        if self._budget:
            self.release()

    async def grow_to(self, size: int) -> None:
        """Wait for room for so many bytes in all. One that is over a workspace's share takes all of it."""
        self.size = max(self.size, size)
        if self.size <= SMALL_BYTES:
            return
        self._growing = self._growing or asyncio.Lock()
        async with self._growing:
            budget = self._medium if self.size <= MEDIUM_BYTES else self._large
            wanted = min(self.size, budget.each)
            if budget is not self._budget:
                self._give_back()
                self._key = requester.share()
                await budget.acquire(self._key, wanted)
                self._budget, self._held = budget, wanted
            # Two that each held some and waited for more would wait for ever, so this one goes on anyway.
            elif wanted > self._held and budget.try_acquire(self._key, wanted - self._held):
                self._held = wanted
            # When a field fails, graphql-core lets its siblings run on, even after the reply.
            if self._ended or not self.size:
                self.release()

    def set_aside(self, extra: int = 0) -> bool:
        """For a long poll or a subscription: move to the budget for those, if it has room."""
        key, size = requester.share(), self.size + extra
        if size <= SMALL_BYTES or self._budget is self._idle:
            return True
        if not self._idle.try_acquire(key, size):
            return False
        self._give_back()
        self._budget, self._key, self._held = self._idle, key, size
        return True

    def release(self) -> None:
        self._give_back()
        self.size = 0

    def _give_back(self) -> None:
        if self._budget:
            self._budget.release(self._key, self._held)
            self._budget, self._held, self._pace = None, 0, None

    @asynccontextmanager
    async def transferring(self, extra_seconds: float = 0) -> AsyncIterator[Callable[[int], None]]:
        """Ends the block if the client is too slow. Call what it gives with each number of bytes moved."""
        loop, pace = asyncio.get_running_loop(), self._pace or _Pace(extra_seconds)
        self._pace = pace if self._budget else None
        timer: asyncio.Handle

        def check() -> None:
            nonlocal timer
            if pace.too_slow(others_wait=bool(self._budget and self._budget.keeps_others_waiting(self._key))):
                limit.reschedule(0)
            else:
                timer = loop.call_later(_CHECK_SECONDS, check)

        try:
            async with asyncio.timeout(None) as limit:
                timer = loop.call_soon(check)
                try:
                    yield pace.moved
                finally:
                    timer.cancel()
        except TimeoutError:
            raise Unavailable("The connection was too slow for so large a request. Try again.") from None


_reply: ContextVar[Reservation | None] = ContextVar("reply", default=None)


def use_for_reply(reservation: Reservation) -> None:
    """From here on, `add_to_reply` in this task uses this reservation."""
    _reply.set(reservation)


def release_reply() -> None:
    """For a reply that is sent in parts, after each part."""
    if reservation := _reply.get():
        reservation.release()


async def add_to_reply(size: int) -> None:
    """Wait for room before loading so many bytes for the reply, if there is one. Not in a transaction."""
    if reservation := _reply.get():
        await reservation.grow_to(reservation.size + size)
