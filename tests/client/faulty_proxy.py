"""A proxy that goes wrong on purpose, and one way to drive both clients."""

import asyncio
import json
import re
from contextlib import asynccontextmanager, suppress

from holdhub_client import AsyncHub, Hub

LOSE = "lose"  # The hub gets the request and commits, and the caller gets a closed connection.
SWALLOW = "swallow"  # The hub gets the request and commits, and the caller hears nothing.
STALL = "stall"  # The request goes no further, and the caller hears nothing.


class Threaded:
    """The blocking client, with each call awaited in a thread."""

    def __init__(self, *settings, **options):
        self._hub = Hub(*settings, **options)

    def __getattr__(self, name):
        return lambda *args, **kwargs: asyncio.to_thread(getattr(self._hub, name), *args, **kwargs)


CLIENTS = {"sync": Threaded, "async": AsyncHub}


class FaultyProxy:
    """`faults[field]` lists what happens to its next requests: LOSE, SWALLOW, STALL or (status, body).

    With an `asyncio.Event`, the hub gets the request, and the response waits for the event.
    """

    def __init__(self, hub):
        self._http = hub.client().http
        self.faults = {}
        self.requests = []
        self.unanswered = asyncio.Event()
        self.connections = 0
        self.closed = 0

    def count(self, field):
        return sum(f"{field}(" in request for request in self.requests)

    async def sent(self, field, times=1):
        async with asyncio.timeout(20):
            while self.count(field) < times:
                await asyncio.sleep(0.02)

    async def serve(self, reader, writer):
        self.connections += 1
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while response := await self._respond(reader):
                status, body = response
                writer.write(b"HTTP/1.1 %d -\r\ncontent-length: %d\r\n\r\n%s" % (status, len(body), body))
        writer.close()
        self.closed += 1

    async def _respond(self, reader):
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        headers = {name.lower(): value for name, value in re.findall(r"(\S+): (.*)\r", head)}
        body = (await reader.readexactly(int(headers["content-length"]))).decode()
        self.requests.append(head + body)
        fault = next((due.pop(0) for field, due in self.faults.items() if due and f"{field}(" in body), None)
        if isinstance(fault, tuple):
            return fault
        if fault != STALL:
            response = await self._http.post("/graphql", content=body, headers=headers)
            if isinstance(fault, asyncio.Event):
                await fault.wait()
                fault = None
            if fault is None:
                return response.status_code, response.content
            assert "errors" not in response.json()
        if fault != LOSE:
            self.unanswered.set()
            await reader.read()
        return None


def refusing(status, code, **details):
    error = {"message": "No.", "extensions": {"code": code, **details}}
    return status, json.dumps({"errors": [error]}).encode()


@asynccontextmanager
async def faulty_proxy(hub):
    proxy = FaultyProxy(hub)
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    proxy.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        yield proxy
    finally:
        server.close()


async def times_raised(agent):
    """Open and settled items alike."""
    return (await agent.call("events", "nodes { kind }"))["nodes"].count({"kind": "item.raised"})
