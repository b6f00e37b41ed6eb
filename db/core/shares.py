"""Dividing something scarce, such as connections, so that no workspace can take all of it."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from typing import NamedTuple


class _Waiter(NamedTuple):
    amount: int
    granted: asyncio.Future[None]


class Shares:
    """A semaphore of size `total`, of which one key may hold at most `each`.

    What is released goes to the waiting key that holds the least, and among equals to each in turn.
    The waiters of one key are served in order.
    """

    def __init__(self, total: int, each: int) -> None:
        self._free = total
        self._each = each
        self._held: Counter[Hashable] = Counter()
        self._waiting: dict[Hashable, deque[_Waiter]] = {}

    @asynccontextmanager
    async def holding(self, key: Hashable, amount: int = 1) -> AsyncIterator[None]:
        await self.acquire(key, amount)
        try:
            yield
        finally:
            self.release(key, amount)

    def try_acquire(self, key: Hashable, amount: int = 1) -> bool:
        """Acquire only if that needs no wait."""
        if key in self._waiting or not self._fits(key, amount):
            return False
        self._take(key, amount)
        return True

    async def acquire(self, key: Hashable, amount: int = 1) -> None:
        if amount > self._each:
            raise ValueError(f"{amount} is more than the {self._each} that one key may hold")
        if self.try_acquire(key, amount):
            return
        waiter = _Waiter(amount, asyncio.get_running_loop().create_future())
        self._waiting.setdefault(key, deque()).append(waiter)
        try:
            await waiter.granted
        except asyncio.CancelledError:
            # It may have been granted just as it was cancelled. If not, those behind it may fit now.
            self.release(key, 0 if waiter.granted.cancelled() else amount)
            raise

    def release(self, key: Hashable, amount: int = 1) -> None:
        self._take(key, -amount)
        while ready := [key for key in list(self._waiting) if self._first_fits(key)]:
            key = min(ready, key=self._held.__getitem__)
            waiter = self._waiting[key].popleft()
            self._waiting[key] = self._waiting.pop(key)  # To the end of the line.
            self._take(key, waiter.amount)
            waiter.granted.set_result(None)

    def _fits(self, key: Hashable, amount: int) -> bool:
        return amount <= min(self._free, self._each - self._held[key])

    def _take(self, key: Hashable, amount: int) -> None:
        self._free -= amount
        self._held[key] += amount
        if not self._held[key]:
            del self._held[key]

    def _first_fits(self, key: Hashable) -> bool:
        """Whether the key's first waiter can be served. This also drops those that were cancelled."""
        waiters = self._waiting[key]
        while waiters and waiters[0].granted.cancelled():
            waiters.popleft()
        if not waiters:
            del self._waiting[key]
        return bool(waiters) and self._fits(key, waiters[0].amount)
