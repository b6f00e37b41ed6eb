"""Webhook receivers on loopback."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web
from standardwebhooks import Webhook

from tests.harness.hub import unique
from tests.harness.process import free_port
from tests.harness.waiting import eventually


class Hook:
    """One webhook and its receiving end. `replies` are given first, and `flowing` holds requests back."""

    def __init__(self, team, url):
        self.team, self.url = team, url
        self.requests, self.accepted, self.replies = [], [], []
        self.flowing = asyncio.Event()
        self.flowing.set()

    async def create(self, **arguments):
        vars(self).update(await self.team.manage("createWebhook", "id secret", url=self.url, **arguments))
        return self

    async def receive(self, request):
        self.requests.append(delivery := (await request.read(), dict(request.headers)))
        await self.flowing.wait()
        if self.replies:
            return self.replies.pop(0)
        self.accepted.append(delivery)
        return web.Response(status=204)

    async def events(self, count=1):
        """All that it has accepted, verified, once there are so many."""
        await at_least(count, self.accepted)
        return [Webhook(self.secret).verify(*delivery) for delivery in self.accepted]

    async def read(self, select):
        return await self.team.hub.operator.call("webhook", select, id=self.id)

    async def log(self, count=1):
        async def enough():
            nodes = (await self.read("deliveries { nodes { eventId status failure } }"))["deliveries"][
                "nodes"
            ]
            return len(nodes) >= count and nodes

        return await eventually(enough)

    async def redeliver(self, **arguments):
        await self.team.hub.operator.call("redeliverWebhook", id=self.id, **arguments)


class Receiver:
    def __init__(self):
        self.port = free_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        self._hooks = {}

    async def hook(self, team, host="127.0.0.1", **arguments):
        path = f"/{unique('hook')}"
        self._hooks[path] = Hook(team, f"http://{host}:{self.port}{path}")
        return await self._hooks[path].create(**arguments)

    @asynccontextmanager
    async def listening(self):
        server = web.Server(lambda request: self._hooks[request.path].receive(request), access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", self.port, backlog=1024).start()
        try:
            yield self
        finally:
            await runner.cleanup()


async def at_least(count, things):
    async def enough():
        return len(things) >= count

    await eventually(enough)
