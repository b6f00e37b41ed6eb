"""Lets concurrent requests share their round trips to Postgres, which are most of what they cost.

The first request with a key runs at once. Those that arrive while it runs form the next batch. So no request
waits for a batch to fill, none gets a result from before it arrived, and a key uses one connection at most.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar
from uuid import UUID

from holdhub.db.core import requester
from holdhub.db.core.requester import Requester

R = TypeVar("R")
T = TypeVar("T")

# Gives a result or an error for each request, in order. An error that it raises is every request's.
Work: TypeAlias = Callable[[list[R]], Awaitable[Sequence[T | Exception]]]


class Request(NamedTuple):
    argument: Any
    result: asyncio.Future[Any]


class Batcher:
    def __init__(self) -> None:
        self._waiting: dict[Hashable, list[Request]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def submit(
        self, key: Hashable, work: Work[R, T], argument: R, share: UUID | None = None, batch_size: int = 1000
    ) -> T:
        """Every request with one key must pass the same work and share. The work runs for no caller."""
        if key not in self._waiting:
            self._waiting[key] = []
            with requester.working_for(Requester(share=share)):
                self._tasks.add(task := asyncio.create_task(self._run_batches(key, work, batch_size)))
            task.add_done_callback(self._tasks.discard)
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting[key].append(Request(argument, result))
        return await result

    async def _run_batches(self, key: Hashable, work: Work[R, T], batch_size: int) -> None:
        waiting = self._waiting[key]
        try:
            while batch := _next_batch(waiting, batch_size):
                outcomes: Sequence[T | Exception]
                try:
                    outcomes = await work([request.argument for request in batch])
                except Exception as error:
                    outcomes = [error] * len(batch)
                del waiting[: len(batch)]
                for request, outcome in zip(batch, outcomes, strict=True):
                    if request.result.cancelled():
                        continue
                    if isinstance(outcome, Exception):
                        request.result.set_exception(outcome)
                    else:
                        request.result.set_result(outcome)
        finally:
            for request in self._waiting.pop(key):
                request.result.cancel()


def _next_batch(waiting: list[Request], batch_size: int) -> list[Request]:
    """Drop cancelled requests."""
    waiting[:] = [request for request in waiting if not request.result.cancelled()]
    return waiting[:batch_size]
