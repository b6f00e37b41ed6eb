"""Running gateways, the servers behind them, and clients."""

import asyncio
import json
import os
import re
import signal
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from scripts import mcp_programs
from scripts.node import node
from tests.harness import eventually
from tests.harness.process import free_port
from tests.harness.waiting import TIMEOUT

ALLOW_ALL = "rules: [{ name: all, then: allow }]"
SECRET = "upstream-secret"
CREDENTIAL = ("--header", "Authorization: Bearer ${UPSTREAM_SECRET}")


@dataclass
class Target:
    """An MCP server: a `command` with `env`, or a `url` with a `token`."""

    command: list | None = None
    env: dict | None = None
    url: str | None = None
    token: str | None = None
    log: Path | None = None
    process: asyncio.subprocess.Process | None = None

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.token}"}

    @asynccontextmanager
    async def client(self, **options):
        """The official Python client."""
        async with Client(self._transport(), read_timeout_seconds=2 * TIMEOUT, **options) as client:
            yield client

    @asynccontextmanager
    async def _transport(self):
        if self.url:
            async with (
                httpx2.AsyncClient(headers=self.headers, timeout=None, trust_env=False) as http,
                streamable_http_client(self.url, http_client=http, max_sse_event_size=None) as streams,
            ):
                yield streams
        else:
            server = StdioServerParameters(command=self.command[0], args=self.command[1:], env=self.env)
            with (self.log or Path(os.devnull)).open("a") as log:
                async with stdio_client(server, log) as streams:
                    yield streams

    @asynccontextmanager
    async def typescript(self, script, *arguments):
        """A program on the official TypeScript client. Gives its stdout."""
        stdio = self.command and {"command": self.command[0], "args": self.command[1:], "env": self.env}
        given = map(json.dumps, [stdio or {"url": self.url, "headers": self.headers}, *arguments])
        async with running(node(mcp_programs.FOLDER / script, *given), stdout=PIPE) as process:
            yield process.stdout

    @asynccontextmanager
    async def raw(self):
        """A client that sends lines as they are written, after the handshake."""
        with self.log.open("a") as log:
            async with running(self.command, self.env, stdin=PIPE, stdout=PIPE, stderr=log) as process:
                client = RawClient(process)
                await client.ask(INITIALIZE)
                client.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
                yield client


def request(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}}


def tool_call(name, arguments=None, id=1):
    return request("tools/call", {"name": name, "arguments": arguments or {}}, id)


INITIALIZE = request(
    "initialize",
    {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}},
    id=0,
)


class RawClient:
    def __init__(self, process):
        self.process = process

    def send(self, message):
        self.process.stdin.write(f"{message if isinstance(message, str) else json.dumps(message)}\n".encode())

    async def response(self):
        async with asyncio.timeout(TIMEOUT):
            while "method" in (message := json.loads(await self.process.stdout.readline())):
                pass
        return message

    async def ask(self, message):
        self.send(message)
        return await self.response()


@asynccontextmanager
async def running(command, env=None, stdin=DEVNULL, **streams):
    process = await asyncio.create_subprocess_exec(*command, env=env, stdin=stdin, limit=2**24, **streams)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await asyncio.wait_for(process.wait(), TIMEOUT)


class Gateways:
    """The gateways of one test, which share a log and a state folder. Their name is `t`."""

    def __init__(self, hub, team, agent, folder):
        self.team, self.agent, self.folder = team, agent, folder
        self.log = folder / "gateway.log"
        self.log.touch()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("HUB_")}
        self.env = inherited | {"HUB_URL": hub.url, "XDG_STATE_HOME": str(folder), "UPSTREAM_SECRET": SECRET}
        self.bank = [sys.executable, str(Path(__file__).with_name("bank.py")), str(folder)]

    def command(self, server, *flags):
        """`server` is a command, or a URL."""
        upstream = ["--url", server] if isinstance(server, str) else ["--", *server]
        return [sys.executable, "-m", "holdhub_client.cli", "gateway", "--name", "t", *flags, *upstream]

    def stdio(self, server, *flags, **env):
        env = self.env | {"HUB_TOKEN": self.agent.token} | env
        return Target(self.command(server, *flags), env, log=self.log)

    @asynccontextmanager
    async def listening(self, server, *flags, **env):
        command = self.command(server, "--listen", "0", "--workspace", self.team.slug, *flags)
        async with self._serving(command, self.env | env) as (process, url):
            yield Target(url=url, token=self.agent.token, process=process)
        assert process.returncode in (-signal.SIGTERM, -signal.SIGKILL)

    @asynccontextmanager
    async def either(self, how, server, *flags):
        if how == "stdio":
            yield self.stdio(server, *flags)
        else:
            async with self.listening(server, *flags) as gateway:
                yield gateway

    @asynccontextmanager
    async def everything_over_http(self, port=0):
        command = node(mcp_programs.FOLDER / "everything_over_http.mjs", port)
        async with self._serving(command, self.env) as (_, url):
            yield url

    @asynccontextmanager
    async def bank_over_http(self):
        port = free_port()

        async def accepts():
            with suppress(OSError):
                (await asyncio.open_connection("127.0.0.1", port))[1].close()
                return True

        async with running([*self.bank, str(port)], stdout=DEVNULL, stderr=DEVNULL):
            await eventually(accepts, 60)
            yield f"http://127.0.0.1:{port}/mcp"

    @asynccontextmanager
    async def _serving(self, command, env):
        start = len(self.log.read_text())

        async def address():
            assert process.returncode is None, self.log.read_text()
            return re.search(r"serving at (\S+)\n", self.log.read_text()[start:])

        with self.log.open("a") as log:
            async with running(command, env, stdout=log, stderr=log) as process:
                yield process, (await eventually(address, 60))[1]

    def done(self):
        """What the bank has done."""
        path = self.folder / "done"
        return path.read_text().splitlines() if path.exists() else []

    async def has_done(self, *lines):
        async def check():
            return self.done() == list(lines)

        await eventually(check)

    def finish_slow(self):
        (self.folder / "go").touch()

    async def items(self, select="id"):
        """All that the agent has raised, oldest first."""
        page = await self.agent.call(
            "raisedItems", f"nodes {{ at: raisedAt {select} }}", filter={"open": None}, first=200
        )
        nodes = sorted(page["nodes"], key=lambda node: node["at"])
        return [{name: value for name, value in node.items() if name != "at"} for node in nodes]

    async def result(self, item):
        """Once it is reported."""

        async def reported():
            return (await self.agent.item(item, "result { succeeded text }"))["result"]

        return await eventually(reported)


def text_of(result):
    return "\n".join(part.text for part in result.content)


def is_still_waiting(result):
    text = text_of(result)
    return (
        result.is_error
        and text.startswith("Still waiting")
        and text.endswith("again with the same arguments.")
    )


async def until(client, words, tool, arguments=None):
    """Calls again until the reply has these words. On a busy machine, a short wait can end at any step."""
    async with asyncio.timeout(TIMEOUT):
        while words not in text_of(result := await client.call_tool(tool, arguments)):
            assert is_still_waiting(result), text_of(result)
    return result


async def until_asked(client, tool, arguments=None):
    """The id of the item that the call waits for."""
    result = await until(client, "for a person", tool, arguments)
    assert is_still_waiting(result)
    return re.search(r"[0-9a-f-]{36}", text_of(result))[0]
