"""Sending one nudge to a push service. An endpoint is a secret, so no message here may hold one."""

import asyncio
import time
from base64 import urlsafe_b64encode
from collections.abc import Collection

import aiohttp
import orjson
from py_vapid import Vapid02
from pywebpush import WebPusher
from yarl import URL

from holdhub.app.sender import backoff
from holdhub.db.core.timings import Timings
from holdhub.db.delivery import devices
from holdhub.db.delivery.nudges import Delivery, DeliveryStatus, Nudge
from holdhub.db.delivery.push_keys import PushKey
from holdhub.schema import links

_TTL_SECONDS = 3 * 86_400
_TOKEN_SECONDS = 12 * 3600


class Pusher:
    """pywebpush encrypts and signs. The request is made here, because its own would follow redirects."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        key: PushKey,
        contact: str,
        public_url: str,
        allowed: Collection[str],
        timings: Timings,
    ) -> None:
        self._session = session
        self._key = key
        self._vapid = Vapid02(key.private, conf={"no-strict": True})
        self._contact = contact
        self._public_url = public_url
        self._allowed = allowed
        self._timings = timings
        self._tokens: dict[str, tuple[str, float]] = {}

    async def send(self, nudge: Nudge) -> Delivery:
        if not devices.may_reach(nudge.service, self._allowed):
            return Delivery(
                nudge, DeliveryStatus.REFUSED, "Its push service is no longer in HUB_OUTBOUND_ALLOW."
            )
        try:
            async with asyncio.timeout(self._timings.push_timeout):
                status, retry_after = await self._post(nudge)
        except TimeoutError:
            return self._retry_later(nudge, "The push service did not answer in time.")
        except (aiohttp.ClientError, OSError):
            return self._retry_later(nudge, "The push service could not be reached.")
        failure = f"The push service answered {status}."
        if 200 <= status < 300:
            return Delivery(nudge, DeliveryStatus.DELIVERED)
        if status in (406, 408, 429) or status >= 500:
            return self._retry_later(nudge, failure, retry_after)
        return Delivery(
            nudge, DeliveryStatus.GONE if status in (404, 410) else DeliveryStatus.REFUSED, failure
        )

    def _retry_later(self, nudge: Nudge, failure: str, retry_after: str | None = None) -> Delivery:
        delay = backoff.seconds(self._timings, nudge.failures, retry_after)
        return Delivery(nudge, DeliveryStatus.LATER, failure, delay)

    async def _post(self, nudge: Nudge, *, with_topic: bool = True) -> tuple[int, str | None]:
        keys = {"p256dh": urlsafe_b64encode(nudge.p256dh), "auth": urlsafe_b64encode(nudge.auth)}
        encrypted = WebPusher({"endpoint": nudge.endpoint, "keys": keys}).encode(self._payload(nudge))
        headers = {
            "Authorization": self._token(nudge.service),
            "Content-Encoding": "aes128gcm",
            "TTL": str(_TTL_SECONDS),
            "Urgency": "high" if nudge.urgent or nudge.is_test else "normal",
        }
        if with_topic:
            headers["Topic"] = self._key.topic(nudge.device_id if nudge.is_test else nudge.workspace.id)
        url = URL(nudge.endpoint, encoded=True)  # Or else aiohttp would rewrite a %2f.
        async with self._session.post(
            url, data=encrypted["body"], headers=headers, allow_redirects=False
        ) as reply:
            if not (
                with_topic and reply.status == 400 and b"topic" in (await reply.content.read(4096)).lower()
            ):
                return reply.status, reply.headers.get("Retry-After")
        return await self._post(nudge, with_topic=False)

    def _payload(self, nudge: Nudge) -> bytes:
        """Declarative Web Push, which the inbox's service worker reads too."""
        slug, count = nudge.workspace.slug, nudge.count
        notification: dict[str, object] = (
            {
                "title": "holdhub",
                "body": "Notifications work on this device.",
                "navigate": links.account(self._public_url),
                "tag": "test",
            }
            if nudge.is_test
            else {
                "title": nudge.workspace.name,
                "body": f"{count} {'item is' if count == 1 else 'items are'} waiting for you.",
                "navigate": links.queue(self._public_url, slug),
                "tag": f"workspace:{slug}",
                "data": {"workspace": slug, "count": count},
            }
        )
        # Safari has read the badge from inside the notification, and the standard puts it outside.
        notification["app_badge"] = str(nudge.total)
        return orjson.dumps({"web_push": 8030, "notification": notification, "app_badge": nudge.total})

    def _token(self, service: str) -> str:
        token, renew_at = self._tokens.get(service, ("", 0))
        if (now := time.time()) >= renew_at:
            claims = {"aud": service, "sub": self._contact, "exp": int(now) + _TOKEN_SECONDS}
            token = self._vapid.sign(claims)["Authorization"]
            self._tokens[service] = token, now + _TOKEN_SECONDS / 2
        return token
