"""Running an agent as a process of its own, which prints what happens to it as a JSON line each."""

import asyncio
import json
import signal
from asyncio.subprocess import PIPE
from contextlib import AsyncExitStack, suppress

from scripts.node import with_node


class Program:
    def __init__(self, process):
        self.process = process

    async def next(self, name):
        """The value of the next line, which must have this name."""
        line = await asyncio.wait_for(self.process.stdout.readline(), 60)
        assert line, f"It ended before {name!r}."
        printed = json.loads(line)
        assert list(printed) == [name], printed
        return printed[name]

    async def rest(self):
        """All further lines. The program must end by itself, and without a crash."""
        output = await asyncio.wait_for(self.process.stdout.read(), 60)
        assert await self.process.wait() == 0
        return [json.loads(line) for line in output.splitlines()]

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    async def kill(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()


class Programs(AsyncExitStack):
    """Kills those that still run when it closes."""

    async def start(self, command, url, token, cwd=None):
        env = {"PATH": with_node()["PATH"], "HUB_URL": url, "HUB_TOKEN": token}
        process = await asyncio.create_subprocess_exec(*command, env=env, cwd=cwd, stdout=PIPE, limit=2**24)
        program = Program(process)
        self.push_async_callback(program.kill)
        return program


async def interrupted(program, proxy):
    """Interrupt it once the proxy has left a request unanswered, and return its further lines."""
    await asyncio.wait_for(proxy.unanswered.wait(), 20)
    program.interrupt()
    return await program.rest()


async def result_of(agent, item):
    return (await agent.item(item, "result { succeeded text }"))["result"]
