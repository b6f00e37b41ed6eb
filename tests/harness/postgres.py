"""A real Postgres, and ways to watch it and take it away."""

import asyncio
import os
import signal
import tempfile
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit
from uuid import uuid4

import asyncpg

from holdhub.app import embedded
from holdhub.app.embedded import binaries
from tests.harness.waiting import eventually


@asynccontextmanager
async def connected(url):
    connection = await asyncpg.connect(url)
    try:
        yield connection
    finally:
        await connection.close()


def sessions_blocked_by(connection):
    """How many sessions are waiting for a lock that this connection holds.

    The search indexer is left out, since it wakes at any time. Only it locks rows of the backlog for update.
    """
    return connection.fetchval("""
        SELECT count(*) FROM pg_locks
        WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid)) AND pid NOT IN (
            SELECT pid FROM pg_locks WHERE relation = to_regclass('search_backlog') AND mode = 'RowShareLock'
        )
    """)


class Postgres:
    def __init__(self, url):
        self.url = url

    @classmethod
    @asynccontextmanager
    async def running(cls):
        with tempfile.TemporaryDirectory(prefix="holdhub-test-") as folder:
            os.chmod(folder, 0o711)  # Under root, Postgres runs as another user.
            # A download runs an event loop of its own, so it cannot happen in this thread.
            await asyncio.to_thread(binaries.find, Path(folder))
            with embedded.running(Path(folder)) as url:
                async with connected(url) as sql:
                    await sql.execute("ALTER SYSTEM SET fsync = off")  # No test cuts the power.
                    await sql.execute("SELECT pg_reload_conf()")
                yield cls(url)

    async def create_database(self, template="DEFAULT"):
        """The URL of a new database: an empty one, or a copy of the one with this name."""
        name = f"test_{uuid4().hex}"
        async with connected(self.url) as sql:
            await sql.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url.replace("/postgres?", f"/{name}?", 1)

    async def restart(self):
        """Shut Postgres down, and return once its keeper has started it again."""
        before = await self._pid()
        os.kill(before, signal.SIGINT)

        async def is_back():
            with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
                return await self._pid() != before
            return False

        await eventually(is_back)

    async def _pid(self):
        async with connected(self.url) as sql:
            return int((await sql.fetchval("SELECT pg_read_file('postmaster.pid')")).split()[0])


# How often these are sent depends on how busy the machine is, so `Proxy` does not count them.
_SENT_BY_THE_CLOCK = (b"DELETE FROM pending_notifications", b"credentials.expires_at - clock_timestamp()")


class Proxy:
    """Stands between a server and its database, at `url`. It counts what passes, and can be cut."""

    def __init__(self, database):
        self.statements = self.bytes_read = 0
        self.withhold = None  # A connection goes silent at the first message that has these bytes.
        self.stalled = False  # New connections are accepted, and then silent.
        address = urlsplit(database)
        query = {name: value for name, [value] in parse_qs(address.query).items()}
        self._folder = tempfile.TemporaryDirectory(prefix="holdhub-test-")
        self._writers = set()
        self.silent = set()
        if address.port:  # A pooler.
            port, self._connect = (
                address.port,
                partial(asyncio.open_connection, address.hostname, address.port),
            )
            self.url = (
                f"postgresql://{address.username}@{address.path}?host={quote(self._folder.name)}&port={port}"
            )
        else:
            port = query["port"]
            self._connect = partial(asyncio.open_unix_connection, f"{query['host']}/.s.PGSQL.{port}")
            self.url = database.replace(quote(query["host"]), quote(self._folder.name))
        self._path = f"{self._folder.name}/.s.PGSQL.{port}"

    async def restore(self):
        self.withhold, self.stalled = None, False
        self._listener = await asyncio.start_unix_server(self._relay, self._path)

    def cut(self):
        self._listener.close()
        for writer in self._writers:
            writer.close()

    def silence(self):
        """Nothing more passes on the connections that are open, and neither end is told."""
        self.silent |= self._writers

    async def __aenter__(self):
        await self.restore()
        return self

    async def __aexit__(self, *_):
        self.cut()
        self._folder.cleanup()

    async def _relay(self, from_hub, to_hub):
        from_postgres, to_postgres = await self._connect()
        self._writers |= {to_hub, to_postgres}
        if self.stalled:
            self.silent |= {to_hub, to_postgres}
        await asyncio.gather(
            self._pipe(self._requests(from_hub), to_postgres),
            self._pipe(self._replies(from_postgres), to_hub),
        )
        self._writers -= {to_hub, to_postgres} - self.silent

    async def _pipe(self, chunks, writer):
        with suppress(OSError, EOFError):
            async for chunk in chunks:
                if self.withhold and self.withhold in chunk:
                    self.silent.add(writer)
                if writer not in self.silent:
                    writer.write(chunk)
                    await writer.drain()
        if writer not in self.silent:
            writer.close()

    async def _requests(self, reader):
        kind, prepared = b"", {}  # Only the start-up message has no type byte.
        while True:
            length = await reader.readexactly(4)
            body = await reader.readexactly(int.from_bytes(length) - 4)
            first, second, *_ = *body.split(b"\0", 2), b"", b""
            if kind == b"P":  # Parse: a name and its SQL.
                prepared[first] = second
            elif kind in (b"Q", b"B"):  # Query: SQL. Bind: a portal and a name.
                sql = first if kind == b"Q" else prepared[second]
                self.statements += not any(mark in sql for mark in _SENT_BY_THE_CLOCK)
            yield kind + length + body
            kind = await reader.readexactly(1)

    async def _replies(self, reader):
        while chunk := await reader.read(65536):
            self.bytes_read += len(chunk)
            yield chunk
