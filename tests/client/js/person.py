"""Driving `connect()` of client-js, in Node."""

import asyncio
import json
from asyncio.subprocess import PIPE
from collections import defaultdict
from contextlib import asynccontextmanager, suppress

from scripts import client_js
from scripts.node import node
from tests.harness import eventually, unique


class Followed:
    """A store, with every snapshot that it has had."""

    def __init__(self, snapshots):
        self.snapshots = snapshots

    async def until(self, status="current", check=lambda data: True, timeout=20):
        """The newest snapshot, once it has this status and its data passes the check."""

        async def reached():
            newest = self.snapshots[-1] if self.snapshots else {}
            return newest.get("status") == status and check(newest.get("data")) and newest

        return await eventually(reached, timeout)


class Person:
    def __init__(self, process):
        self._process = process
        self.printed = defaultdict(list)

    def follow(self, method, *given):
        return Followed(self._send(method, given))

    async def call(self, method, *given):
        """`data` or `error`."""
        results = self._send(method, given)

        async def result():
            return results

        return (await eventually(result))[0]

    def _send(self, method, given):
        name = unique(method)
        self._process.stdin.write(
            json.dumps({"name": name, "method": method, "given": given}).encode() + b"\n"
        )
        return self.printed[name]

    async def listen(self):
        async for line in self._process.stdout:
            printed = json.loads(line)
            self.printed[printed["name"]].append(printed["value"])


@asynccontextmanager
async def connected(url, **credential):
    """Give `token`, or `tokenFile` for a token function. The program must end by itself afterwards."""
    command = node(client_js.FOLDER / "tests/person.mjs", json.dumps({"url": url, **credential}, default=str))
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, limit=2**24)
    person = Person(process)
    listening = asyncio.create_task(person.listen())
    try:
        yield person
        process.stdin.close()
        assert await asyncio.wait_for(process.wait(), 20) == 0
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await asyncio.gather(process.wait(), listening)
