"""Letting concurrent requests share their round trips to Postgres, which are most of what they cost.

The first request of a lane leaves at once. Those that arrive while it is under way leave together, next.
So no request waits for company, none gets a result from before it arrived, and a lane, however flooded,
takes one connection.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

R = TypeVar("R")
T = TypeVar("T")

# Gives a result or an error for each request, in order. An error that it raises is every request's.
Work: TypeAlias = Callable[[list[R]], Awaitable[Sequence[T | Exception]]]
_Passenger: TypeAlias = tuple[Any, asyncio.Future[Any]]


class Convoys:
    def __init__(self) -> None:
        self._lanes: dict[Hashable, list[_Passenger]] = {}
        self._driving: set[asyncio.Task[None]] = set()

    async def join(self, lane: Hashable, work: Work[R, T], request: R, most: int = 1000) -> T:
        """Every request of one lane must bring the same work."""
        if lane not in self._lanes:
            self._lanes[lane] = []
            self._driving.add(task := asyncio.create_task(self._drive(lane, work, most)))
            task.add_done_callback(self._driving.discard)
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._lanes[lane].append((request, result))
        return await result

    async def _drive(self, lane: Hashable, work: Work[R, T], most: int) -> None:
        waiting = self._lanes[lane]
        try:
            while convoy := _next(waiting, most):
                outcomes: Sequence[T | Exception]
                try:
                    outcomes = await work([request for request, _ in convoy])
                except Exception as error:
                    outcomes = [error] * len(convoy)
                del waiting[: len(convoy)]
                for (_, result), outcome in zip(convoy, outcomes, strict=True):
                    if result.cancelled():
                        continue
                    if isinstance(outcome, Exception):
                        result.set_exception(outcome)
                    else:
                        result.set_result(outcome)
        finally:
            for _, result in self._lanes.pop(lane):
                result.cancel()


def _next(waiting: list[_Passenger], most: int) -> list[_Passenger]:
    """Whoever gave up while waiting stays behind."""
    waiting[:] = [passenger for passenger in waiting if not passenger[1].cancelled()]
    return waiting[:most]
