"""A TCP relay in front of an HTTP server, which fails as networks do."""

import asyncio
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(eq=False)
class _Connection:
    writers: list
    silent: bool = False
    loses_reply: bool = False

    def close(self):
        for writer in self.writers:
            writer.close()


class Relay:
    def __init__(self, target):
        self._target = urlsplit(target)
        self._connections = set()
        self._new = "relayed"
        self._losing = None
        self.lost_replies = 0

    def cut(self):
        """Close the connections that are open. New ones work."""
        for connection in self._connections:
            connection.close()

    def silence(self):
        """The connections that are open carry nothing from now on, and are never closed. New ones work."""
        for connection in self._connections:
            connection.silent = True

    @contextmanager
    def down(self):
        """Every connection is closed, and new ones as soon as they come."""
        self.cut()
        with self._new_connections("closed"):
            yield

    @contextmanager
    def unanswered(self):
        """Every connection goes silent for good, new ones too."""
        self.silence()
        with self._new_connections("silent"):
            yield

    @contextmanager
    def losing_replies(self, to):
        """A request that holds this text reaches the server. Its connection closes in place of the reply."""
        self._losing = to.encode()
        yield
        self._losing = None

    @contextmanager
    def _new_connections(self, fate):
        self._new = fate
        yield
        self._new = "relayed"

    async def serve(self, from_client, to_client):
        connection = _Connection([to_client], silent=self._new == "silent")
        self._connections.add(connection)
        with suppress(OSError):
            if self._new != "closed":
                from_server, to_server = await asyncio.open_connection(
                    self._target.hostname, self._target.port
                )
                connection.writers.append(to_server)
                await asyncio.gather(
                    self._pipe(connection, from_client, to_server, is_request=True),
                    self._pipe(connection, from_server, to_client, is_request=False),
                )
        connection.close()
        self._connections.discard(connection)

    async def _pipe(self, connection, reader, writer, *, is_request):
        with suppress(OSError):
            while chunk := await reader.read(2**16):
                if is_request:
                    connection.loses_reply |= bool(self._losing) and self._losing in chunk
                elif connection.loses_reply:
                    self.lost_replies += 1
                    break
                if not connection.silent:
                    writer.write(chunk)
                    await writer.drain()
        if is_request or not connection.silent:  # The server gives up on a silent one, and nobody hears that.
            connection.close()


@asynccontextmanager
async def relay(target):
    """Its address is `url`."""
    wire = Relay(target)
    server = await asyncio.start_server(wire.serve, "127.0.0.1", 0)
    wire.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    try:
        yield wire
    finally:
        server.close()
        wire.cut()
