"""`holdhub serve --workers`: several server processes on one port."""

import asyncio
import json
import os
import re
import signal
from contextlib import contextmanager

import httpx
import pytest

from tests.harness import (
    eventually,
    serving,
    unique,
)


@contextmanager
def frozen(pid):
    """Whatever is answered meanwhile is answered by another process."""
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


async def answering_process(hub):
    request_id = unique("request")
    async with httpx.AsyncClient(trust_env=False, verify=False, timeout=60) as fresh:
        assert (await fresh.get(f"{hub.url}/readyz", headers={"x-request-id": request_id})).is_success

    async def logged():
        return re.search(f"^.*{request_id}.*\n", hub.log, re.MULTILINE)

    return json.loads((await eventually(logged))[0])["process"]


async def test_a_killed_worker_returns_and_all_end_with_their_parent(database):
    async with serving(database, "--workers", 2, HUB_LOG_LEVEL="debug") as hub:
        parent = hub.process.pid
        with frozen(parent):
            first = await answering_process(hub)
        os.kill(first, signal.SIGKILL)
        assert await answering_process(hub) == parent

        async def replaced():
            return "The worker ended with status -9" in hub.log

        await eventually(replaced)
        await hub.reaches_processes(2)
        with frozen(parent):
            assert await answering_process(hub) not in (parent, first)

        await hub.kill()
        await hub.reaches_processes(0)
        with pytest.raises(ConnectionRefusedError):
            await asyncio.open_connection("127.0.0.1", hub.port)
