"""Sleeping until the soonest of several times, or until an event."""

import asyncio
import math
from contextlib import suppress

# Whatever is still due after a round of work was locked by someone else, who will be done in a moment.
_SHORTEST_SLEEP = 0.05
# This process's clock stands still while the machine sleeps, and the database's does not.
_LONGEST_SLEEP = 60


class Timer:
    """The first wait returns at once."""

    def __init__(self) -> None:
        self._clock = asyncio.get_running_loop().time
        self._due = 0.0
        self._moved = asyncio.Event()

    def wake_in(self, seconds: float) -> None:
        if (due := self._clock() + min(seconds, _LONGEST_SLEEP)) < self._due:
            self._due = due
            self._moved.set()

    def wake_again_in(self, seconds: float | None) -> None:
        """For the time until the next piece of work, if there is one."""
        if seconds is not None:
            self.wake_in(max(seconds, _SHORTEST_SLEEP))

    async def wait(self) -> None:
        while (left := self._due - self._clock()) > 0:
            self._moved.clear()
            await set_within(self._moved, None if left == math.inf else left)
        self._due = math.inf


async def set_within(event: asyncio.Event, seconds: float | None) -> bool:
    """Wait for the event for at most this long, and return whether it is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
