"""The clients that are connected over HTTP. Each has an upstream connection of its own."""

import asyncio
import logging
import time
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from starlette.types import Receive, Scope, Send

from holdhub_client.gateway.admission import Agent
from holdhub_client.gateway.gating import Gatekeeper
from holdhub_client.gateway.messages import Streams
from holdhub_client.gateway.relay import DISCONNECTED, Relay
from holdhub_client.gateway.transports import Connect

_log = logging.getLogger(__name__)

MOST_FOR_AN_AGENT = 32
_IDLE_SECONDS = 1800
_RECHECK_SECONDS = 10


class Transport(Protocol):
    """What the SDK's transport for a session shares with ours for stateless requests."""

    def connect(self) -> AbstractAsyncContextManager[Streams]: ...
    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None: ...
    async def terminate(self) -> None: ...


class Session:
    def __init__(self, agent: Agent, transport: Transport, gatekeeper: Gatekeeper, connect: Connect) -> None:
        self.agent = agent
        self.requests = 0
        self.last_used = time.monotonic()
        self._transport = transport
        self._connected = asyncio.Event()
        self._ending = asyncio.Event()
        self.task = asyncio.create_task(self._run(gatekeeper, connect))

    @property
    def is_over(self) -> bool:
        return self._ending.is_set()

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        disconnected = asyncio.get_running_loop().create_future()
        self.requests += 1
        try:
            await self._connected.wait()
            await self._transport.handle_request(
                {**scope, "state": {DISCONNECTED: disconnected}}, receive, send
            )
        finally:
            disconnected.set_result(None)
            self.requests -= 1
            self.last_used = time.monotonic()

    def end(self) -> None:
        self._ending.set()

    async def _run(self, gatekeeper: Gatekeeper, connect: Connect) -> None:
        try:
            async with self._transport.connect() as client, connect() as server:
                self._connected.set()
                relay = Relay(client, server, gatekeeper, self.agent.hub, self.agent.token)
                watching = asyncio.create_task(self._terminate_when_over())
                if not await relay.run():
                    _log.warning("The server closed its connection for %s.", self.agent.name)
                self.end()
                await watching
        except Exception:
            _log.exception("A session of %s failed.", self.agent.name)
        finally:
            self.end()
            await self._transport.terminate()
            self._connected.set()

    async def _terminate_when_over(self) -> None:
        """An open stream makes no new request, so its token is checked from time to time."""
        while self.requests or time.monotonic() < self.last_used + _IDLE_SECONDS:
            try:
                await asyncio.wait_for(self._ending.wait(), _RECHECK_SECONDS)
                break
            except TimeoutError:
                if self.requests and await self.agent.is_revoked():
                    break
        self.end()
        await self._transport.terminate()


class Sessions:
    """By token and id, so that nobody else can use one. An agent's stateless requests share the id None."""

    def __init__(self, gatekeeper: Gatekeeper, connect: Connect) -> None:
        self._gatekeeper, self._connect = gatekeeper, connect
        self._by_id: dict[tuple[str, str | None], Session] = {}
        self._running: set[Session] = set()

    def find(self, agent: Agent, session_id: str | None) -> Session | None:
        session = self._by_id.get((agent.token, session_id))
        return None if session is None or session.is_over else session

    def open(self, agent: Agent, session_id: str | None, transport: Transport) -> Session | None:
        """None if the agent has too many in use. Many clients never end theirs, so an idle one makes room."""
        own = [each for each in self._running if each.agent.token == agent.token and not each.is_over]
        if len(own) >= MOST_FOR_AN_AGENT:
            if not (idle := [each for each in own if not each.requests]):
                return None
            min(idle, key=lambda each: each.last_used).end()
        key = agent.token, session_id
        session = self._by_id[key] = Session(agent, transport, self._gatekeeper, self._connect)
        self._running.add(session)
        session.task.add_done_callback(lambda _: self._forget(key, session))
        return session

    async def close(self) -> None:
        for session in self._running:
            session.end()
        await asyncio.gather(*(session.task for session in self._running))

    def _forget(self, key: tuple[str, str | None], session: Session) -> None:
        self._running.remove(session)
        if self._by_id.get(key) is session:
            del self._by_id[key]
