"""A stand-in for subscribing to a browser maker's push service, and a way to drive the service worker."""

import asyncio
import json

from tests.harness.waiting import TIMEOUT, eventually

_PUSH_MANAGER = """(offered) => {
    const current = () => {
        if (!localStorage.endpoint) return null;
        const { endpoint, ...keys } = offered.find((one) => one.endpoint === localStorage.endpoint);
        const unsubscribe = async () => delete localStorage.endpoint;
        return { endpoint, toJSON: () => ({ endpoint, keys }), unsubscribe };
    };
    PushManager.prototype.getSubscription = async () => current();
    PushManager.prototype.subscribe = async () => {
        localStorage.used ??= 0;
        localStorage.endpoint ??= offered[localStorage.used++].endpoint;
        return current();
    };
}"""


async def until_controlled(page):
    """Wait for the service worker to take over the page. It misses one that is loading just as it starts."""
    await page.wait_for_function("() => navigator.serviceWorker.controller")


async def allow_push(page, service, person):
    """From its next load, the page's browser may show notifications, and subscribes at this service.

    Returns the phone of its first subscription.
    """
    await until_controlled(page)  # So that the next load is the worker's too.
    server_key = await person.call("pushKey")
    phones = [service.register(server_key) for _ in range(10)]
    offered = json.dumps([phone.subscription for phone in phones])
    await page.context.add_init_script(f"({_PUSH_MANAGER})({offered})")
    await page.context.grant_permissions(["notifications"])
    return phones[0]


class Worker:
    """The inbox's real service worker."""

    @classmethod
    async def of(cls, page):
        await until_controlled(page)
        worker, registrations = cls(), asyncio.Queue()
        [worker.scope] = page.context.service_workers
        worker._devtools = await page.context.new_cdp_session(page)
        worker._devtools.on(
            "ServiceWorker.workerRegistrationUpdated",
            lambda event: [registrations.put_nowait(one) for one in event["registrations"]],
        )
        await worker._devtools.send("ServiceWorker.enable")
        found = await asyncio.wait_for(registrations.get(), TIMEOUT)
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
        await asyncio.sleep(0.3)  # Chromium goes on showing it after the worker is done, and sends no signal.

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
