"""A proxy in front of Postgres. Every statement of a run passes it, so it parses as little as it can."""

import asyncio
import re
import tempfile
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import parse_qs, quote, urlsplit

_SENDS_NOTIFICATIONS = b"DELETE FROM pending_notifications"
_STATEMENT_NAME = re.compile(rb"__asyncpg_stmt_\w+")


class FaultyProxy:
    def __init__(self, database, folder):
        query = {name: value for name, [value] in parse_qs(urlsplit(database).query).items()}
        self.upstream = f"{query['host']}/.s.PGSQL.{query['port']}"
        self.path = f"{folder}/.s.PGSQL.{query['port']}"
        self.url = database.replace(quote(query["host"]), quote(folder))
        self.connections = set()
        self.holding_back = self.refusing = False

    @classmethod
    @asynccontextmanager
    async def running(cls, database):
        with tempfile.TemporaryDirectory(prefix="holdhub-test-") as folder:
            proxy = cls(database, folder)
            server = await asyncio.get_running_loop().create_unix_server(lambda: _HubEnd(proxy), proxy.path)
            try:
                yield proxy
            finally:
                server.close()
                proxy._close_all()

    def _close_all(self):
        for connection in list(self.connections):
            connection.close()
            connection.postgres.close()

    @contextmanager
    def cut(self):
        """Today's connections are closed, and so is each new one."""
        self.refusing = True
        self._close_all()
        yield
        self.refusing = False

    @contextmanager
    def silenced(self):
        """Today's connections carry nothing more, not even a close. New ones work.

        Postgres learns of it when the block ends, or a long run would use up its connections.
        The hub is never told.
        """
        for connection in (silent := list(self.connections)):
            connection.silent = True
        yield
        for connection in silent:
            connection.postgres.close()

    @contextmanager
    def notifications_held_back(self):
        """No process can send a stored notification. One that dies meanwhile never does."""
        self.holding_back = True
        yield
        self.holding_back = False
        for connection in self.connections:
            connection.flush()


class _End(asyncio.Protocol):
    transport = None

    def connection_made(self, transport):
        self.transport = transport

    def is_open(self):
        return self.transport and not self.transport.is_closing()

    def close(self):
        if self.transport:
            self.transport.close()


class _HubEnd(_End):
    def __init__(self, proxy):
        self.postgres = _PostgresEnd(self)
        self.silent = False
        self._proxy = proxy
        self._unsent = b""
        self._notifying = set()  # A prepared statement's text is sent once, and after that only its name.
        self._held_back = False

    def connection_made(self, transport):
        super().connection_made(transport)
        if self._proxy.refusing:
            self.close()
            return
        self._proxy.connections.add(self)
        self._connecting = asyncio.create_task(self._connect())

    async def _connect(self):
        try:
            loop = asyncio.get_running_loop()
            await loop.create_unix_connection(lambda: self.postgres, self._proxy.upstream)
        except OSError:  # Postgres is away.
            self.close()
        self.flush()
        if not self.is_open():
            self.postgres.close()

    def data_received(self, data):
        if notifies := _SENDS_NOTIFICATIONS in data:
            self._notifying.update(_STATEMENT_NAME.findall(data))
        if self._proxy.holding_back and (notifies or any(name in data for name in self._notifying)):
            self._held_back = True
        self._unsent += data
        self.flush()

    def flush(self):
        self._held_back &= self._proxy.holding_back
        if self.postgres.is_open() and not (self.silent or self._held_back):
            self.postgres.transport.write(self._unsent)
            self._unsent = b""

    def connection_lost(self, _):
        self._proxy.connections.discard(self)
        if not self.silent:
            self.postgres.close()


class _PostgresEnd(_End):
    def __init__(self, hub):
        self._hub = hub

    def data_received(self, data):
        if self._hub.is_open() and not self._hub.silent:
            self._hub.transport.write(data)

    def connection_lost(self, _):
        if not self._hub.silent:
            self._hub.close()
