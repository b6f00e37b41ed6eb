"""Serving the one client that started the gateway, on stdin and stdout."""

import asyncio
import os
import signal
import sys
import threading
from contextlib import suppress

import anyio
from mcp.server.stdio import stdio_server

from holdhub_client.gateway.gating import Gatekeeper
from holdhub_client.gateway.relay import Relay
from holdhub_client.gateway.transports import Connect
from holdhub_client.hubs import AsyncHub


class _Stdin(anyio.AsyncFile[str]):
    """A read by the SDK's own cannot be interrupted, so the gateway could not exit before its client."""

    def __init__(self) -> None:
        super().__init__(sys.stdin)
        self._lines = asyncio.Queue[str]()
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._read, daemon=True).start()

    async def readline(self) -> str:
        return await self._lines.get()

    def end(self) -> None:
        self._put("")

    def _read(self) -> None:
        try:
            # Not `sys.stdin`, because Python aborts at exit if a thread still holds its lock.
            with open(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False) as lines:
                for line in lines:
                    self._put(line)
        finally:
            self.end()

    def _put(self, line: str) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._lines.put_nowait, line)


async def serve(gatekeeper: Gatekeeper, connect: Connect) -> bool:
    """Returns false if it was the upstream server that ended it."""
    stdin = _Stdin()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stdin.end())
    async with (
        AsyncHub() as hub,
        stdio_server(stdin) as (reader, writer),
        reader,
        writer,
        connect() as server,
    ):
        try:
            caller = os.environ.get("HUB_TOKEN", "").strip()
            return await Relay((reader, writer), server, gatekeeper, hub, caller).run()
        finally:
            stdin.end()
            await gatekeeper.close()
