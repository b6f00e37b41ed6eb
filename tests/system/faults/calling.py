"""How the run's clients reach the hub, and outlast a lost connection or `unavailable`.

A caller is a list of one harness client for each server that it may use.
"""

import asyncio
import itertools
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

import aiohttp
import orjson
from websockets.exceptions import WebSocketException

from tests.harness import Refused
from tests.harness.api import data_of, document

_RETRY_SECONDS = 0.2
_document = cache(document)


class Reply(NamedTuple):
    """The times are those of the attempt that got this reply, and not of the ones that were lost."""

    value: Any
    refusal: Refused | None
    began: float
    ended: float


class Calls:
    def __init__(self, session, retries):
        self._session = session
        self._retries = retries
        self._sockets = set()

    @classmethod
    @asynccontextmanager
    async def opened(cls, retries):
        """With the harness's httpx, the clients would take more processor time than the hub."""
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
        async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(70)) as session:
            yield cls(session, retries)

    async def reply(self, caller, field, select, *expected, **arguments):
        """A refusal whose code is not expected ends the run."""
        body = orjson.dumps({"query": _document(field, select, tuple(arguments)), "variables": arguments})
        for client in itertools.cycle(caller):
            url = f"{client.server.url}/graphql"
            headers = {"authorization": f"Bearer {client.token}", "content-type": "application/json"}
            async with self._outlasting(aiohttp.ClientError, TimeoutError):
                began = time.time()
                async with self._session.post(url, data=body, headers=headers) as response:
                    result = orjson.loads(await response.read())
                try:
                    return Reply(data_of(result)[field], None, began, time.time())
                except Refused as refusal:
                    if refusal.code not in expected:
                        raise
                    return Reply(None, refusal, began, time.time())

    async def value(self, caller, field, select, **arguments):
        return (await self.reply(caller, field, select, **arguments)).value

    async def subscribed(self, caller, protocol, field, select, arguments):
        for client in itertools.cycle(caller):
            async with (
                self._outlasting(OSError, WebSocketException),
                client.subscribe(field, select, protocol=protocol, **arguments) as socket,
            ):
                self._sockets.add(transport := socket.connection.transport)
                try:
                    while True:
                        # Connecting again after a silence would hide a lost update.
                        with suppress(TimeoutError):
                            yield await socket.next()
                finally:
                    self._sockets.discard(transport)

    @contextmanager
    def sockets_unread(self):
        for transport in (paused := set(self._sockets)):
            transport.pause_reading()
        yield
        for transport in paused:
            transport.resume_reading()

    @asynccontextmanager
    async def _outlasting(self, *errors):
        try:
            yield
        except (Refused, *errors) as error:
            if isinstance(error, Refused) and error.code != "unavailable":
                raise
            self._retries["unavailable" if isinstance(error, Refused) else "no connection"] += 1
            await asyncio.sleep(_RETRY_SECONDS)
