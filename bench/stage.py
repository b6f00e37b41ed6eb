"""One Postgres, with the hub and the floor running on it."""

import asyncio
import os
import re
import resource
import secrets
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from holdhub.app import embedded
from holdhub.app.embedded import signals
from holdhub.db.core import database
from holdhub.db.core.statements import Statement

_OPEN_FILES = 16_384


@dataclass(frozen=True, slots=True)
class Server:
    port: int
    pid: int

    def resident_kb(self) -> int:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * resource.getpagesize() // 1024

    def processor_seconds(self) -> float:
        clock = ~self.pid << 3 | 2  # Linux's id for a process's CPU clock: see clock_getcpuclockid(3).
        return time.clock_gettime(clock)


@dataclass(frozen=True, slots=True)
class Stage:
    database_url: str
    hub: Server
    floor: Server
    rounds: int

    async def analyze(self) -> None:
        """Give the planner its statistics now, or autovacuum would change the plans between two rounds."""
        async with database.connect(self.database_url) as db:
            await db.run(Statement("ANALYZE"))

    @asynccontextmanager
    async def slow_commits(self, milliseconds: int) -> AsyncIterator[None]:
        """Each flush waits this long first, as it would for a standby in another zone."""

        async def set_delay(microseconds: int) -> None:
            async with database.connect(self.database_url) as db:
                await db.run(Statement("ALTER SYSTEM SET commit_siblings = 0"))
                await db.run(Statement(f"ALTER SYSTEM SET commit_delay = {microseconds}"))
                await db.run(Statement("SELECT pg_reload_conf()"))
                while (
                    await db.value(Statement("SELECT current_setting('commit_delay')::int")) != microseconds
                ):
                    await asyncio.sleep(0.01)

        await set_delay(1000 * milliseconds)
        try:
            yield
        finally:
            await set_delay(0)

    @asynccontextmanager
    async def another_hub(self, **settings: str) -> AsyncIterator[tuple[str, Server]]:
        """The URL of a new database and a hub on it, for data that must not slow other measures."""
        name = f"bench_{secrets.token_hex(4)}"
        url = self.database_url.replace("/postgres?", f"/{name}?", 1)
        async with database.connect(self.database_url) as db:
            await db.run(Statement(f"CREATE DATABASE {name}"))
        with hub_on(url, **settings) as hub:
            yield url, hub


@contextmanager
def running(rounds: int) -> Iterator[Stage]:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard) if hard > 0 else _OPEN_FILES, hard)
        )
    with (
        signals.unwinding(),
        TemporaryDirectory(prefix="holdhub-bench-") as folder,
        embedded.running(Path(folder)) as url,
        hub_on(url) as hub,
        server(url, "bench.floor") as floor,
    ):
        yield Stage(url, hub, floor, rounds)


def hub_on(database_url: str, **settings: str) -> AbstractContextManager[Server]:
    return server(database_url, "holdhub.app", "serve", "--port", "0", "--no-sender", **settings)


@contextmanager
def server(database_url: str, module: str, *arguments: str, **settings: str) -> Iterator[Server]:
    with _process(database_url, [module, *arguments], settings, r"at http://127\.0\.0\.1:(\d+)") as (
        said,
        pid,
    ):
        yield Server(int(said[1]), pid)


@contextmanager
def sender(database_url: str, **settings: str) -> Iterator[None]:
    with _process(database_url, ["holdhub.app", "sender"], settings, "The sender is running"):
        yield


def holdhub(database_url: str, *arguments: str, **settings: str) -> list[str]:
    """Run a command to its end, and return the lines that it printed."""
    command = [sys.executable, "-m", "holdhub.app", *arguments]
    return subprocess.check_output(command, env=_environment(database_url, settings), text=True).splitlines()


def _environment(database_url: str, settings: dict[str, str]) -> dict[str, str]:
    """Every other setting keeps its default, whatever the shell has."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HUB_")}
    return inherited | settings | {"HUB_DATABASE_URL": database_url}


@contextmanager
def _process(
    database_url: str, command: list[str], settings: dict[str, str], greeting: str
) -> Iterator[tuple[re.Match[str], int]]:
    with subprocess.Popen(
        [sys.executable, "-m", *command],
        env=_environment(database_url, settings),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout
            said = re.search(greeting, process.stdout.readline())
            if said is None:
                raise RuntimeError(f"{' '.join(command)} did not start.")
            yield said, process.pid
        finally:
            process.terminate()
