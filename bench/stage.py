"""One Postgres, with the hub and the floor running on it."""

import os
import re
import resource
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from holdhub.app import embedded
from holdhub.app.embedded import signals
from holdhub.db import database

_OPEN_FILES = 8192
_SERVE = ("holdhub.app", "serve", "--port", "0", "--no-sender")


@dataclass(frozen=True, slots=True)
class Server:
    port: int
    pid: int


@dataclass(frozen=True, slots=True)
class Stage:
    database_url: str
    hub: Server
    floor: Server

    async def analyze(self) -> None:
        """Give the planner its statistics now, or autovacuum would change the plans between two rounds."""
        async with database.connect(self.database_url) as db:
            await db.run("ANALYZE")

    @asynccontextmanager
    async def another_hub(self, **settings: str) -> AsyncIterator[tuple[str, Server]]:
        """The URL of a new database and a hub on it, for data that must not weigh on anything else."""
        name = f"bench_{secrets.token_hex(4)}"
        url = self.database_url.replace("/postgres?", f"/{name}?", 1)
        async with database.connect(self.database_url) as db:
            await db.run(f"CREATE DATABASE {name}")
        with _server(url, *_SERVE, **settings) as hub:
            yield url, hub


@contextmanager
def running() -> Iterator[Stage]:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard) if hard > 0 else _OPEN_FILES, hard)
        )
    with (
        signals.unwinding(),
        TemporaryDirectory(prefix="holdhub-bench-") as folder,
        embedded.running(Path(folder)) as url,
        _server(url, *_SERVE) as hub,
        _server(url, "bench.floor") as floor,
    ):
        yield Stage(url, hub, floor)


@contextmanager
def _server(database_url: str, module: str, *arguments: str, **settings: str) -> Iterator[Server]:
    # Every other setting keeps its default, whatever the shell has.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HUB_")}
    with subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        env=environment | settings | {"HUB_DATABASE_URL": database_url},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout
            greeting = re.search(r"serving at http://127\.0\.0\.1:(\d+)", process.stdout.readline())
            if greeting is None:
                raise RuntimeError(f"{module} did not start.")
            yield Server(int(greeting[1]), process.pid)
        finally:
            process.terminate()
