"""The `holdhub` command, run as a user runs it."""

import asyncio
import json
import os
import random
import re
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, CompletedProcess

import httpx

from holdhub.db.core.timings import VARIABLE as TIMINGS_VARIABLE
from tests.harness.client import Client
from tests.harness.forking import ForkedProcess
from tests.harness.waiting import TIMEOUT, eventually

# Every server and sender has these, unless it is given `timings` of its own. Shortening them only brings work
# forward. A short timeout could fail a test on a busy machine, so only the tests of timeouts set one.
SHORT_TIMINGS = {"push_grace": 0.5, "push_recheck": 0.25, "first_backoff": 0.5}

_BUG = re.compile(r"Traceback|\binternal\b", re.IGNORECASE)
_START_SECONDS = 120  # A first start may have to install Postgres.


def free_port():
    # Below the range that outgoing connections draw from, so that it stays free across a restart.
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", random.SystemRandom().randrange(15000, 32000)))
            return probe.getsockname()[1]


def living_processes():
    """The parent of each living process, by id."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent, *_ = stat.read_text().rpartition(")")[2].split()
            if state != "Z":
                parents[int(stat.parent.name)] = int(parent)
    return parents


def _environment(settings):
    assert {"HUB_DATABASE_URL", "HUB_DATA_DIR"} & settings.keys(), "That would use your own data directory."
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HUB_")}
    return inherited | {name: str(value) for name, value in settings.items()}


async def _spawn(arguments, settings, **streams):
    command = [sys.executable, "-m", "holdhub.app", *map(str, arguments)]
    environment = _environment(settings)
    return await asyncio.create_subprocess_exec(*command, env=environment, start_new_session=True, **streams)


async def holdhub(*arguments, stdin="", **settings):
    """Run a command to its end."""
    process = await _spawn(arguments, settings, stdin=PIPE, stdout=PIPE, stderr=PIPE)
    try:
        output, errors = await asyncio.wait_for(process.communicate(stdin.encode()), _START_SECONDS)
    finally:
        if process.returncode is None:
            process.terminate()
    return CompletedProcess(arguments, process.returncode, output.decode(), errors.decode())


class _Process:
    """A long-running command. Leaving its `async with` stops it, and fails if it logged a bug."""

    def __init__(self, settings, timings):
        self.settings = settings
        self.timings = SHORT_TIMINGS | (timings or {})
        self.process = None
        self._folder = tempfile.TemporaryDirectory(prefix="holdhub-test-")
        self._log = Path(self._folder.name, "process.log")

    @property
    def log(self):
        """All that it has printed, across restarts."""
        return self._log.read_text(errors="replace")

    async def children(self):
        return [pid for pid, parent in living_processes().items() if parent == self.process.pid]

    async def start(self):
        settings = self.settings | {TIMINGS_VARIABLE: json.dumps(self.timings)}
        if self._can_fork():
            self.process = ForkedProcess(self._arguments(), _environment(settings), self._log)
        else:
            with self._log.open("ab") as log:
                self.process = await _spawn(
                    self._arguments(), settings, stdin=DEVNULL, stdout=log, stderr=log
                )
        await eventually(self.ready, _START_SECONDS)

    def _can_fork(self):
        """Not with a Postgres of its own, or a variable such as PYTHONPATH that needs a new interpreter."""
        return "HUB_DATABASE_URL" in self.settings and all(name.startswith("HUB_") for name in self.settings)

    async def ready(self):
        assert self.process.returncode is None, f"The process has exited:\n{self.log}"
        return await self._answers()

    async def stop(self, how=signal.SIGTERM):
        """Returns the exit status. SIGINT goes to the whole process group, as Ctrl-C does."""
        if self.process.returncode is None:
            (os.kill if how == signal.SIGTERM else os.killpg)(self.process.pid, how)
        try:
            return await asyncio.wait_for(self.process.wait(), TIMEOUT)
        except TimeoutError:
            await self.kill()
            raise AssertionError(f"The process did not stop:\n{self.log}") from None

    async def kill(self):
        await self.stop(signal.SIGKILL)

    async def __aenter__(self):
        try:
            await self.start()
        except BaseException:
            if self.process:
                await self.stop()
            raise
        return self

    async def __aexit__(self, *_):
        with self._folder:
            await self.stop()
            if bug := _BUG.search(self.log):
                start = self.log.rfind("\n", 0, bug.start()) + 1
                raise AssertionError(f"The process logged a bug:\n{self.log[start : start + 10_000]}")


class Server(_Process):
    """A `holdhub serve` process."""

    def __init__(self, *flags, sender=False, timings=None, **settings):
        super().__init__(settings, timings)
        self.flags = flags if sender else (*flags, "--no-sender")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        # Idle connections are dropped before the server would drop them, so that none dies in use.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2)
        self.transport = httpx.AsyncHTTPTransport(limits=limits, verify=False)

    def client(self, token=None, **headers):
        return Client(self, token, headers)

    def browser(self):
        """A client with no token that sends the hub's own Origin, as its pages do."""
        return self.client(origin=self.url)

    def _can_fork(self):
        """Only a server with no child processes, so that supervising them is tested as users run it."""
        return self.flags == ("--no-sender",) and super()._can_fork()

    def _arguments(self):
        return ["serve", "--port", self.port, *self.flags]

    async def _answers(self):
        with suppress(httpx.TransportError):
            return (await self.client().http.get("/readyz")).is_success
        return False

    async def __aexit__(self, *_):
        await self.transport.aclose()
        await super().__aexit__()


class Sender(_Process):
    """A `holdhub sender` process, with the settings and timings of a server."""

    READY = "The sender is running."

    def __init__(self, server, timings=None, **settings):
        super().__init__(
            {"HUB_PUBLIC_URL": server.url, **server.settings, **settings}, server.timings | (timings or {})
        )
        self._starts = 0

    async def start(self):
        self._starts += 1
        await super().start()

    def _arguments(self):
        return ["sender"]

    async def _answers(self):
        return self.log.count(self.READY) == self._starts
