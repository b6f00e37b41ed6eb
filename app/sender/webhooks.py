"""The sender's loop for webhooks. Each has a task of its own, so a dead receiver delays nothing else."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from http import HTTPStatus
from io import BytesIO

import aiohttp
import orjson
from standardwebhooks import Webhook
from yarl import URL

from holdhub.app import serializers
from holdhub.app.sender import address_guard, backoff
from holdhub.db.core import counters, exact_json
from holdhub.db.core.errors import Unavailable
from holdhub.db.core.origins import plain_origin_of
from holdhub.db.delivery import outbox
from holdhub.db.delivery.outbox import Lease, Outgoing
from holdhub.db.live.service import Live
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.timer import Timer

logger = logging.getLogger(__name__)

_DEBOUNCE_SECONDS = 0.05


class WebhookSender:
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
        timer, db = Timer(), self._live.db
        wanted = [keys.ANY_FEED, keys.ANY_WORKSPACE, keys.WEBHOOKS]
        tasks: set[asyncio.Task[None]] = set()
        try:
            with self._live.dispatcher.listening(wanted, lambda _: timer.wake_in(_DEBOUNCE_SECONDS)):
                while True:
                    await timer.wait()
                    for lease in await outbox.claim(db):
                        tasks.add(task := asyncio.create_task(self._deliver_pending(lease)))
                        task.add_done_callback(tasks.discard)
                        task.add_done_callback(lambda _: timer.wake_in(_DEBOUNCE_SECONDS))
                    timer.wake_again_in(await outbox.next_due(db))
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _deliver_pending(self, lease: Lease) -> None:
        db = self._live.db
        with suppress(Unavailable):  # The lease then runs out, and the event is sent again.
            try:
                while outgoing := await outbox.next_for(db, lease):
                    status, failure, retry_after = await self._post(lease, outgoing)
                    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and _has_large_arguments(outgoing):
                        # Or else this one event would keep all later ones from the receiver.
                        status, failure, retry_after = await self._post(lease, outgoing, arguments=False)
                    delay = backoff.seconds(db.timings, outgoing.failures, retry_after)
                    await outbox.record(db, lease, outgoing, status, failure, delay)
                    counters.add("webhooks", "failed" if failure else "delivered")
                    if failure:
                        logger.info("A delivery to webhook %s failed. %s", lease.webhook_id, failure)
                        return
            except asyncio.CancelledError:
                await outbox.release(db, lease)
                raise

    async def _post(
        self, lease: Lease, outgoing: Outgoing, *, arguments: bool = True
    ) -> tuple[int | None, str | None, str | None]:
        """The status, the failure if it is one, and any Retry-After. The receiver's body is never read."""
        event, item = outgoing.event, outgoing.item
        if item and not arguments:
            item = replace(item, arguments=None, answer=item.answer and replace(item.answer, arguments=None))
        content = serializers.event(event, item, lease.slug, self._public_url, verdict=outgoing.verdict)
        if not arguments:
            content["argumentsOmitted"] = True
        body = orjson.dumps(content | {"type": event.kind, "timestamp": event.at})
        session = self._session if plain_origin_of(lease.url) in self._allowed else self._guarded
        headers = _signed_headers(lease.secret, str(event.id), body)
        try:
            async with (
                asyncio.timeout(self._live.db.timings.webhook_timeout),
                session.post(
                    URL(lease.url, encoded=True), data=BytesIO(body), headers=headers, allow_redirects=False
                ) as reply,
            ):
                failure = None if 200 <= reply.status < 300 else f"The receiver answered {reply.status}."
                return reply.status, failure, reply.headers.get("Retry-After")
        except TimeoutError:
            return None, "The receiver did not answer in time.", None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if address_guard.REFUSAL in str(error):
                return (
                    None,
                    "Its address is not public. To allow it, add its origin to HUB_OUTBOUND_ALLOW.",
                    None,
                )
            return None, f"The receiver could not be reached ({type(error).__name__}).", None


def _has_large_arguments(outgoing: Outgoing) -> bool:
    item = outgoing.item
    texts = [item.arguments, item.answer.arguments if item.answer else None] if item else []
    return any(len(text.encode()) > exact_json.MAX_BYTES for text in texts if text)


def _signed_headers(secret: bytes, message_id: str, body: bytes) -> dict[str, str]:
    """The headers of the Standard Webhooks specification."""
    now = datetime.now(UTC)
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
