"""The sender's loops for web push."""

import asyncio
import logging
from collections import Counter

from holdhub.app.sender.push import Pusher
from holdhub.db.core import counters
from holdhub.db.delivery import calls, nudges
from holdhub.db.delivery.nudges import Delivery, DeliveryStatus, Nudge
from holdhub.db.live.service import Live
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.timer import Timer

logger = logging.getLogger(__name__)

_BATCH = 200
# A service with this many pushes in flight is given no more, so a slow one cannot crowd the others out.
_MAX_PER_SERVICE = 400
_GATHER_SECONDS = 0.25


async def follow_events(live: Live) -> None:
    timer = Timer()
    wanted = [keys.ANY_FEED, keys.ANY_WORKSPACE]
    with live.dispatcher.listening(wanted, lambda _: timer.wake_in(_GATHER_SECONDS)):
        while True:
            await timer.wait()
            if (left := await calls.queue_nudges(live.db)) is not None:
                timer.wake_in(max(left, _GATHER_SECONDS) if left > 0 else 0)


class PushSender:
    """Claims only what it can start at once, so that no lease expires in a queue."""

    def __init__(self, live: Live, pusher: Pusher) -> None:
        self._live = live
        self._pusher = pusher
        self._timer = Timer()
        self._in_flight: dict[asyncio.Task[None], str] = {}
        self._start_lock = asyncio.Lock()
        self._done: list[Delivery] = []

    async def run(self) -> None:
        db = self._live.db
        self._timer.wake_in(0)
        with self._live.dispatcher.listening([keys.NUDGES], lambda _: self._timer.wake_in(0)):
            while True:
                await self._timer.wait()
                await self._record()
                claimed = await nudges.claim(db, _BATCH, self._busy_services())
                for nudge in claimed:
                    sending = asyncio.create_task(self._send(nudge))
                    self._in_flight[sending] = nudge.service
                    sending.add_done_callback(self._in_flight.pop)
                if len(claimed) == _BATCH:
                    self._timer.wake_in(0)
                else:
                    self._timer.wake_again_in(await nudges.next_due(db, self._busy_services()))

    async def finish(self, seconds: float) -> None:
        """Record what can be finished in time, so that the next sender does not send it again."""
        if self._in_flight:
            await asyncio.wait(list(self._in_flight), timeout=seconds)
        for task in self._in_flight:
            task.cancel()
        await self._record()

    async def _send(self, nudge: Nudge) -> None:
        # Start one push per loop iteration, so that Postgres works on the next batch while this encrypts.
        async with self._start_lock:
            await asyncio.sleep(0)
        try:
            delivery = await self._pusher.send(nudge)
        except Exception as error:  # Its text may hold the endpoint.
            delivery = Delivery(
                nudge, DeliveryStatus.REFUSED, f"The push could not be made ({type(error).__name__})."
            )
        counters.add("pushes", delivery.status.name.lower())
        if delivery.failure:
            logger.info("A push to device %s failed. %s", nudge.device_id, delivery.failure)
        self._done.append(delivery)
        self._timer.wake_again_in(0)

    async def _record(self) -> None:
        if done := list(self._done):
            await nudges.record(self._live.db, done)
            del self._done[: len(done)]

    def _busy_services(self) -> list[str]:
        return [
            service
            for service, count in Counter(self._in_flight.values()).items()
            if count >= _MAX_PER_SERVICE
        ]
