"""Stand-ins for the parts of push that are a browser maker's: the service, and subscribing to it."""

import asyncio
import json
import os
from base64 import urlsafe_b64encode
from contextlib import asynccontextmanager

import http_ece
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.harness.waiting import PATIENCE, eventually

_PUSH_MANAGER = """({ url, keys }) => {
    const current = (endpoint = localStorage.endpoint) => endpoint ? {
        endpoint,
        toJSON: () => ({ endpoint, keys }),
        unsubscribe: async () => delete localStorage.endpoint,
    } : null;
    PushManager.prototype.getSubscription = async () => current();
    PushManager.prototype.subscribe = async () =>
        current(localStorage.endpoint ??= url + crypto.randomUUID());
}"""


class Service:
    """A push service on loopback, which also holds the browser's keys."""

    def __init__(self):
        self.status = 201
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._auth = os.urandom(16)
        self._payloads = {}

    @classmethod
    @asynccontextmanager
    async def running(cls):
        service, app = cls(), web.Application()
        app.router.add_post("/{name}", service._receive)
        async with TestServer(app) as server:
            service.origin = f"http://127.0.0.1:{server.port}"
            yield service

    async def adopt(self, page):
        """From its next load, the page's browser may show notifications, and subscribes here."""
        point = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        keys = {"p256dh": urlsafe_b64encode(point).decode(), "auth": urlsafe_b64encode(self._auth).decode()}
        settings = json.dumps({"url": f"{self.origin}/", "keys": keys})
        await page.context.add_init_script(f"({_PUSH_MANAGER})({settings})")
        await page.context.grant_permissions(["notifications"])

    async def next_for(self, endpoint):
        return await asyncio.wait_for(self._queue(endpoint.rpartition("/")[2]).get(), PATIENCE)

    def _queue(self, name):
        return self._payloads.setdefault(name, asyncio.Queue())

    async def _receive(self, request):
        payload = http_ece.decrypt(await request.read(), private_key=self._key, auth_secret=self._auth)
        self._queue(request.match_info["name"]).put_nowait(payload.decode())
        return web.Response(status=self.status)


class Worker:
    """The inbox's real service worker."""

    @classmethod
    async def of(cls, page):
        await page.wait_for_function("() => navigator.serviceWorker.controller")
        worker, registrations = cls(), asyncio.Queue()
        [worker.scope] = page.context.service_workers
        worker._devtools = await page.context.new_cdp_session(page)
        worker._devtools.on(
            "ServiceWorker.workerRegistrationUpdated",
            lambda event: [registrations.put_nowait(one) for one in event["registrations"]],
        )
        await worker._devtools.send("ServiceWorker.enable")
        found = await asyncio.wait_for(registrations.get(), PATIENCE)
        worker._address = {"origin": found["scopeURL"], "registrationId": found["registrationId"]}
        # Chromium forgets a notification that is asked for while it is being shown, so note when that ends.
        # And it lets only a real click keep the worker alive, or focus or open a window.
        await worker.scope.evaluate("""() => {
            Object.assign(self, { badges: [], focused: 0, opened: [] });
            const setBadge = navigator.setAppBadge?.bind(navigator);
            navigator.setAppBadge = async (count) => { badges.push(count); await setBadge?.(count) };
            WindowClient.prototype.focus = async function () { focused++; return this };
            clients.openWindow = async (address) => void opened.push(address);
        }""")
        return worker

    async def deliver(self, payload):
        before = await self.scope.evaluate("badges.length")
        await self._devtools.send("ServiceWorker.deliverPushMessage", self._address | {"data": payload})
        await eventually(lambda: self.scope.evaluate(f"badges.length > {before}"))
        await asyncio.sleep(0.3)

    async def shown(self):
        return sorted(
            await self.scope.evaluate(
                "async () => (await registration.getNotifications()).map(({ title, body }) => [title, body])"
            )
        )

    async def click(self, title):
        await self.scope.evaluate(
            """async (title) => {
                const shown = await registration.getNotifications();
                const notification = shown.find((one) => one.title === title);
                const click = new NotificationEvent("notificationclick", { notification });
                await new Promise((waitUntil) => dispatchEvent(Object.assign(click, { waitUntil })));
            }""",
            title,
        )
