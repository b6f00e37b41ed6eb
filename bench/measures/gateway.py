"""What `hold gateway` adds to an allowed call of server-everything's `echo`."""

import asyncio
import os
import re
import secrets
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from functools import partial
from itertools import count
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import aiohttp
import orjson

from bench.measures.history import timed
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import HubTeam
from bench.wire import HOST
from scripts import mcp_programs

# Sends one message, and returns the result if it is a request.
Send: TypeAlias = Callable[[dict[str, Any]], Awaitable[Any]]

_ALLOW = """mutation($slug: String!) {
    setPolicy(workspace: $slug, source: "rules: [{name: all, then: allow, limit: {calls: 0}}]") { version }
}"""
_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}
_ids = count()


@asynccontextmanager
async def _process(command: list[str], env: dict[str, str], stderr: int) -> AsyncIterator[Any]:
    process = await asyncio.create_subprocess_exec(
        *command, env=env, stdin=PIPE, stdout=PIPE, stderr=stderr, limit=2**20
    )
    try:
        yield process
    finally:
        process.terminate()
        await process.wait()


@asynccontextmanager
async def _over_stdio(command: list[str], env: dict[str, str]) -> AsyncIterator[Send]:
    async def send(message: dict[str, Any]) -> Any:
        process.stdin.write(orjson.dumps(message) + b"\n")
        while "id" in message:
            if "id" in (reply := orjson.loads(await process.stdout.readline())):
                return reply["result"]

    async with _process(command, env, DEVNULL) as process:
        yield await _initialized(send)


@asynccontextmanager
async def _over_http(command: list[str], env: dict[str, str]) -> AsyncIterator[Send]:
    async def send(message: dict[str, Any]) -> Any:
        async with http.post(url, json=message, headers=headers, raise_for_status=True) as response:
            headers["mcp-session-id"] = response.headers["mcp-session-id"]
            if event := re.search(r"^data: (.*)", await response.text(), re.MULTILINE):
                return orjson.loads(event[1])["result"]

    headers = {"authorization": f"Bearer {env['HUB_TOKEN']}", "accept": "application/json, text/event-stream"}
    async with _process(command, env, PIPE) as process, aiohttp.ClientSession() as http:
        url = (await process.stderr.readline()).decode().split()[-1]
        yield await _initialized(send)


async def _initialized(send: Send) -> Send:
    await send({"jsonrpc": "2.0", "id": next(_ids), "method": "initialize", "params": _HELLO})
    await send({"jsonrpc": "2.0", "method": "notifications/initialized"})
    return send


async def _echo(send: Send) -> None:
    call = {"name": "echo", "arguments": {"message": "Refund order 1042"}}
    result = await send({"jsonrpc": "2.0", "id": next(_ids), "method": "tools/call", "params": call})
    if result.get("isError"):
        raise RuntimeError(f"The call should have run: {result}")


async def _added(gateway: Send, direct: Send) -> float:
    """Calls follow each other at once, so each one competes with the report of the one before."""
    return (await timed(partial(_echo, gateway)))[0] - (await timed(partial(_echo, direct)))[0]


async def _bare(team: HubTeam) -> float:
    return (await timed(lambda: team.raise_and_redeem(0, secrets.token_hex(16))))[0]


async def run(stage: Stage) -> list[Result]:
    mcp_programs.install()
    team, server = HubTeam(stage.hub.port, "gateway"), mcp_programs.server("everything")
    with closing(team.http), TemporaryDirectory() as state:
        await team.set_up(stage.database_url, people=1, agents=1)
        await team.manage(_ALLOW)
        env = os.environ | {"HUB_URL": f"http://{HOST}:{stage.hub.port}", "HUB_TOKEN": team.agent_token}
        gateway = [sys.executable, "-m", "holdhub_client.cli", "gateway", "--name", "bench", "--state", state]
        async with (
            _over_stdio(server, env) as direct,
            _over_stdio([*gateway, "--", *server], env) as stdio,
            _over_http(
                [*gateway, "--listen", "0", "--workspace", team.slug, "--", *server], env
            ) as listening,
        ):
            return [
                await compare(
                    stage,
                    Goal(
                        f"Added by the gateway {how}, against `raiseAndRedeem`, median", " ms", "at most", 3
                    ),
                    partial(_added, send, direct),
                    partial(_bare, team),
                )
                for how, send in {"over stdio": stdio, "with `--listen`": listening}.items()
            ]
