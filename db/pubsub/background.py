"""Loops that run for as long as their process does."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from holdhub.db.core.errors import Unavailable

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5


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
