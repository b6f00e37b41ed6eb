"""The sender's loops for web push."""

import asyncio
import logging
from collections import Counter

from holdhub.app.sender.push import Pusher
from holdhub.db import nudges, tallies, topics
from holdhub.db.alarm import Alarm
from holdhub.db.live import Live
from holdhub.db.nudges import Delivery, Fate, Nudge

logger = logging.getLogger(__name__)

_BATCH = 200
# A service with this many pushes under way is given no more, so a slow one cannot crowd the others out.
_PER_SERVICE = 400
_GATHER_EVERY = 0.25


async def gather(live: Live) -> None:
    alarm = Alarm()
    wanted = [topics.ANY_FEED, topics.ANY_WORKSPACE]
    with live.switchboard.listening(wanted, lambda _: alarm.ring_in(_GATHER_EVERY)):
        while True:
            await alarm.wait()
            if (left := await nudges.gather(live.db)) is not None:
                alarm.ring_in(max(left, _GATHER_EVERY) if left > 0 else 0)


class Dispatcher:
    """Claims only what it can start at once, so nothing waits out its lease in a line."""

    def __init__(self, live: Live, pusher: Pusher) -> None:
        self._live = live
        self._pusher = pusher
        self._alarm = Alarm()
        self._under_way: dict[asyncio.Task[None], str] = {}
        self._turn = asyncio.Lock()
        self._done: list[Delivery] = []

    async def run(self) -> None:
        db = self._live.db
        self._alarm.ring_in(0)
        with self._live.switchboard.listening([topics.NUDGES], lambda _: self._alarm.ring_in(0)):
            while True:
                await self._alarm.wait()
                await self._record()
                claimed = await nudges.claim(db, _BATCH, self._busy_services())
                for nudge in claimed:
                    sending = asyncio.create_task(self._send(nudge))
                    self._under_way[sending] = nudge.service
                    sending.add_done_callback(self._under_way.pop)
                if len(claimed) == _BATCH:
                    self._alarm.ring_in(0)
                else:
                    self._alarm.ring_again_in(await nudges.next_due(db, self._busy_services()))

    async def finish(self, seconds: float) -> None:
        """Record what can be finished in time, so that the next sender does not send it again."""
        if self._under_way:
            await asyncio.wait(list(self._under_way), timeout=seconds)
        for task in self._under_way:
            task.cancel()
        await self._record()

    async def _send(self, nudge: Nudge) -> None:
        # One start to each turn of the loop, so that Postgres works on the next batch while this encrypts.
        async with self._turn:
            await asyncio.sleep(0)
        try:
            delivery = await self._pusher.send(nudge)
        except Exception as error:  # Its text may hold the endpoint.
            delivery = Delivery(nudge, Fate.REFUSED, f"The push could not be made ({type(error).__name__}).")
        tallies.add("pushes", delivery.fate.name.lower())
        if delivery.failure:
            logger.info("A push to device %s failed. %s", nudge.device_id, delivery.failure)
        self._done.append(delivery)
        self._alarm.ring_again_in(0)

    async def _record(self) -> None:
        if done := list(self._done):
            await nudges.settle(self._live.db, done)
            del self._done[: len(done)]

    def _busy_services(self) -> list[str]:
        return [
            service for service, count in Counter(self._under_way.values()).items() if count >= _PER_SERVICE
        ]
