"""The sender's loop for webhooks. Each has a task of its own, so a dead receiver delays nothing else."""

import asyncio
import hmac
import logging
import time
from base64 import b64encode
from collections.abc import Collection
from contextlib import suppress

import aiohttp
import orjson
from yarl import URL

from holdhub.app import plain
from holdhub.app.sender import backoff, guard
from holdhub.db import outbox, tallies, topics
from holdhub.db.alarm import Alarm
from holdhub.db.errors import Unavailable
from holdhub.db.live import Live
from holdhub.db.origins import plain_origin_of
from holdhub.db.outbox import Lease, Outgoing

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = outbox.LEASE.total_seconds() - 5
_GATHER_SECONDS = 0.05


class Courier:
    """`session` may reach any address, and `guarded` only public ones."""

    def __init__(
        self,
        live: Live,
        session: aiohttp.ClientSession,
        guarded: aiohttp.ClientSession,
        allowed: Collection[str],
        public_url: str,
    ) -> None:
        self._live = live
        self._session = session
        self._guarded = guarded
        self._allowed = allowed
        self._public_url = public_url

    async def run(self) -> None:
        alarm, db = Alarm(), self._live.db
        wanted = [topics.ANY_FEED, topics.ANY_WORKSPACE, topics.WEBHOOKS]
        serving: set[asyncio.Task[None]] = set()
        try:
            with self._live.switchboard.listening(wanted, lambda _: alarm.ring_in(_GATHER_SECONDS)):
                while True:
                    await alarm.wait()
                    for lease in await outbox.claim(db):
                        serving.add(task := asyncio.create_task(self._serve(lease)))
                        task.add_done_callback(serving.discard)
                        task.add_done_callback(lambda _: alarm.ring_in(_GATHER_SECONDS))
                    alarm.ring_again_in(await outbox.next_due(db))
        finally:
            for task in serving:
                task.cancel()
            await asyncio.gather(*serving, return_exceptions=True)

    async def _serve(self, lease: Lease) -> None:
        db = self._live.db
        with suppress(Unavailable):  # The lease then runs out, and the event is sent again.
            try:
                while outgoing := await outbox.next_for(db, lease):
                    status, failure, retry_after = await self._post(lease, outgoing)
                    await outbox.record(
                        db, lease, outgoing, status, failure, backoff.seconds(outgoing.failures, retry_after)
                    )
                    tallies.add("webhooks", "failed" if failure else "delivered")
                    if failure:
                        logger.info("A delivery to webhook %s failed. %s", lease.webhook_id, failure)
                        return
            except asyncio.CancelledError:
                await outbox.give_up(db, lease)
                raise

    async def _post(self, lease: Lease, outgoing: Outgoing) -> tuple[int | None, str | None, str | None]:
        """The status, the failure if it is one, and any Retry-After. The receiver's body is never read."""
        event = outgoing.line.event
        content = plain.event(outgoing.line, lease.slug, self._public_url, outgoing.verdict)
        body = orjson.dumps(content | {"type": event.kind, "timestamp": event.at})
        session = self._session if plain_origin_of(lease.url) in self._allowed else self._guarded
        headers = _signed(lease.secret, str(event.id), body)
        try:
            async with (
                asyncio.timeout(_TIMEOUT_SECONDS),
                session.post(
                    URL(lease.url, encoded=True), data=body, headers=headers, allow_redirects=False
                ) as reply,
            ):
                failure = None if 200 <= reply.status < 300 else f"The receiver answered {reply.status}."
                return reply.status, failure, reply.headers.get("Retry-After")
        except TimeoutError:
            return None, "The receiver did not answer in time.", None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if guard.REFUSAL in str(error):
                return (
                    None,
                    "Its address is not public. To allow it, add its origin to HUB_OUTBOUND_ALLOW.",
                    None,
                )
            return None, f"The receiver could not be reached ({type(error).__name__}).", None


def _signed(secret: bytes, message_id: str, body: bytes) -> dict[str, str]:
    """The headers of the Standard Webhooks specification."""
    timestamp = str(int(time.time()))
    signature = hmac.digest(secret, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
