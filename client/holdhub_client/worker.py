"""A loop that claims parked turns and hands each to a function."""

import asyncio
import contextvars
import inspect
import logging
import random
import signal
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from holdhub_client import errors, hubs
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Claim, Park, Turn

Handler: TypeAlias = Callable[[Turn], Park | Awaitable[Park | None] | None]

log = logging.getLogger(__name__)

_CLAIM_WAIT = 50
_LONGEST_LEASE = 86_400
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# These are not the turn's fault, and may be gone by its next attempt.
_TEMPORARY = (
    errors.Unreachable,
    errors.Internal,
    errors.TooManyRequests,
    errors.RateLimited,
    errors.Suspended,
    errors.Stopped,
    errors.TimedOut,
)


def work(
    handler: Handler,
    *,
    queue: str = "default",
    hub: Hub | AsyncHub | None = None,
    lease_seconds: int = 60,
    concurrency: int = 1,
) -> None:
    """`work_async` in the main thread, until SIGINT or SIGTERM. A second signal ends the process at once."""

    async def until_signalled() -> None:
        loop, until = asyncio.get_running_loop(), asyncio.Event()

        def shut_down(*_: object) -> None:
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            loop.call_soon_threadsafe(until.set)

        earlier = {number: signal.signal(number, shut_down) for number in _SIGNALS}
        try:
            await work_async(
                handler,
                queue=queue,
                hub=hub,
                lease_seconds=lease_seconds,
                concurrency=concurrency,
                until=until,
            )
        finally:
            for number, action in earlier.items():
                signal.signal(number, action)

    asyncio.run(until_signalled())


async def work_async(
    handler: Handler,
    *,
    queue: str = "default",
    hub: Hub | AsyncHub | None = None,
    lease_seconds: int = 60,
    concurrency: int = 1,
    until: asyncio.Event | None = None,
) -> None:
    """Run the queue's turns until the event is set, and then let the running ones end.

    The handler, sync or async, returns None to finish its turn or a `Park` to store it again. An exception
    of its own fails the turn. A refusal that retrying cannot fix, such as a revoked token, is raised.
    """
    if concurrency < 1:
        raise ValueError(f"concurrency is {concurrency}. Give 1 or more.")
    # A separate pool: handlers could fill the loop's default one, which lease renewals need for DNS lookups.
    threads = ThreadPoolExecutor(concurrency, "holdhub-worker")
    worker = _Worker(handler, hubs.asynchronous(hub), queue, lease_seconds, threads)
    ending = asyncio.ensure_future((until or asyncio.Event()).wait())
    try:
        ends = await asyncio.gather(*(worker.run(ending) for _ in range(concurrency)), return_exceptions=True)
    finally:
        ending.cancel()
        threads.shutdown(wait=False)
    for end in ends:
        if isinstance(end, BaseException):
            raise end


@dataclass(frozen=True, slots=True)
class _Worker:
    handler: Handler
    hub: AsyncHub
    queue: str
    lease_seconds: int
    threads: Executor

    async def run(self, ending: asyncio.Future[Any]) -> None:
        """One turn at a time. When one of these loops ends, so do the others."""
        try:
            while not ending.done():
                claiming = asyncio.create_task(self._claim())
                try:
                    await asyncio.wait([claiming, ending], return_when=asyncio.FIRST_COMPLETED)
                finally:
                    await _cancel(claiming)
                if not claiming.cancelled():
                    await self._run_turn(claiming.result())
        finally:
            ending.cancel()

    async def _claim(self) -> Claim:
        last_logged = None
        while True:
            try:
                claim = await self.hub.claim(self.queue, lease_seconds=self.lease_seconds, wait=_CLAIM_WAIT)
                if claim:
                    return claim
                last_logged = None
            except _TEMPORARY as cause:
                if type(cause) is not last_logged:
                    log.warning("No turn can be claimed for now. %s", cause)
                last_logged = type(cause)
                await asyncio.sleep(random.uniform(1, 2))

    async def _run_turn(self, claim: Claim) -> None:
        lost = asyncio.create_task(self._renew_lease(claim))
        running = asyncio.create_task(self._call(claim.turn, lost))
        try:
            await asyncio.wait([running, lost], return_when=asyncio.FIRST_COMPLETED)
            interrupted = not running.done()
        finally:
            await _cancel(lost, running)
        try:
            # Ignore an interrupted handler's exception, but try to store a result that it returned anyway.
            if not (interrupted and (running.cancelled() or running.exception())):
                await self._record_outcome(claim, running)
        except errors.HubError as error:
            log.warning("The end of turn %s was not recorded. %s", claim.turn.id, error)

    async def _call(self, turn: Turn, lost: asyncio.Task[None]) -> object:
        call = asyncio.get_running_loop().run_in_executor(
            self.threads, contextvars.copy_context().run, self.handler, turn
        )
        with suppress(asyncio.CancelledError):
            await asyncio.wait([call])
        result = await call  # A thread cannot be cancelled, so it is waited for.
        if not inspect.isawaitable(result):
            return result
        running = asyncio.ensure_future(result)
        if lost.done():
            running.cancel()
        return await running

    async def _renew_lease(self, claim: Claim) -> None:
        """Renew the lease, and return once it is lost."""
        now = asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(self.lease_seconds) as lease:
                while True:
                    await asyncio.sleep(self.lease_seconds / 3)
                    asked = now()
                    with suppress(errors.Unreachable, errors.Internal, errors.TooManyRequests):
                        await self.hub.renew(claim.lease, lease_seconds=self.lease_seconds)
                        lease.reschedule(asked + self.lease_seconds)
        except TimeoutError:
            log.warning("Turn %s is interrupted. Its lease could not be renewed in time.", claim.turn.id)
        except errors.HubError as error:
            log.warning("Turn %s is interrupted. %s", claim.turn.id, error)

    async def _record_outcome(self, claim: Claim, ended: asyncio.Task[object]) -> None:
        turn = claim.turn
        try:
            if ended.cancelled():
                raise RuntimeError("The handler was cancelled, and not by the worker.")
            match ended.result():
                case None:
                    pass
                case Park(state, requests, serial_key):
                    await self.hub.park(
                        turn.session,
                        state,
                        requests,
                        queue=self.queue,
                        serial_key=serial_key,
                        lease=claim.lease,
                    )
                    return
                case other:
                    raise TypeError(f"The handler returned a {type(other).__name__}. Return None or a Park.")
        except Exception as error:
            await self._record_failure(claim, error)
        else:
            await self.hub.finish(claim.lease)

    async def _record_failure(self, claim: Claim, error: Exception) -> None:
        turn = claim.turn
        if (cause := _temporary_cause(error)) is None:
            log.error("Turn %s failed.", turn.id, exc_info=error)
            # Only the type is sent, since the text may hold a secret.
            await self.hub.finish(claim.lease, error=f"It raised {type(error).__name__}.")
            return
        log.warning("Turn %s comes back when its lease runs out. %s", turn.id, cause)
        if isinstance(cause, errors.RateLimited):
            # Only a person frees a slot, and five expired leases fail a turn, so spread the attempts out.
            seconds = min(self.lease_seconds * 8 ** (turn.attempt - 1), _LONGEST_LEASE)
            await self.hub.renew(claim.lease, lease_seconds=seconds)


def _temporary_cause(error: BaseException | None) -> BaseException | None:
    """Frameworks wrap a tool's error in their own, and task groups collect several."""
    if error is None or isinstance(error, _TEMPORARY):
        return error
    if isinstance(error, BaseExceptionGroup):
        causes = [_temporary_cause(each) for each in error.exceptions]
        return causes[0] if all(causes) else None
    return _temporary_cause(error.__cause__)


async def _cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
