"""Loops that run for as long as their process does."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from holdhub.db.core.errors import Unavailable

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5


async def until_it_succeeds(work: Callable[[], Awaitable[None]]) -> None:
    """For work that no caller waits for, so that a failure can only be logged and tried again."""
    while True:
        try:
            return await work()
        except Unavailable:
            pass
        except Exception:
            logger.exception("Work in the background failed, and starts again.")
        await asyncio.sleep(_RETRY_SECONDS)


@asynccontextmanager
async def in_background(*loops: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Run loops for the length of the block. One that fails starts again, and reads everything afresh."""
    tasks = [asyncio.create_task(until_it_succeeds(loop)) for loop in loops]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        for task in tasks:
            with suppress(asyncio.CancelledError):
                await task
