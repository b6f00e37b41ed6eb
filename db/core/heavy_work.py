"""Computing on a large input in a thread, so that the event loop goes on serving."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from holdhub.db.core import requester
from holdhub.db.core.byte_shares import MEDIUM_BYTES, SMALL_BYTES
from holdhub.db.core.shares import Shares

_THREADS = 2
# After each of its system calls, the event loop waits this long for a busy thread. The default is 5 ms.
_SWITCH_SECONDS = 0.0002

T = TypeVar("T")


class HeavyWork:
    """A workspace has one thread at a time for its largest inputs, and one for the others."""

    def __init__(self) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._medium, self._large = Shares(_THREADS, 1), Shares(_THREADS, 1)
        # Not asyncio's own threads, where it would queue with password hashes and name look-ups.
        self._threads = ThreadPoolExecutor(2 * _THREADS, "heavy-work")

    async def run(self, size: int, work: Callable[[], T]) -> T:
        """`work` must be Python, or call C only briefly: a thread is not interrupted inside a C function."""
        key, shares = requester.share(), self._medium if size <= MEDIUM_BYTES else self._large
        await shares.acquire(key)
        running = asyncio.get_running_loop().run_in_executor(self._threads, work)

        def done(_: object) -> None:
            shares.release(key)
            running.exception()  # If the caller was cancelled, asyncio would log it as a bug.

        # A thread cannot be cancelled, so the share is kept until it has finished.
        running.add_done_callback(done)
        return await asyncio.shield(running)


@cache
def of_process() -> HeavyWork:
    return HeavyWork()


async def run_if_large(size: int, work: Callable[[], T]) -> T:
    """It may wait for a thread, so never call it in a transaction."""
    return work() if size <= SMALL_BYTES else await of_process().run(size, work)
