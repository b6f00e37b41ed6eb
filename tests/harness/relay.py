"""A TCP relay in front of an HTTP server, to cut its connections."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, target):
        self._target = urlsplit(target)
        self._writers = set()

    def cut(self):
        """Close the connections that are open. New ones work."""
        for writer in self._writers:
            writer.close()

    async def serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection(self._target.hostname, self._target.port)
        self._writers |= {to_client, to_server}
        await asyncio.gather(self._pipe(from_client, to_server), self._pipe(from_server, to_client))

    async def _pipe(self, reader, writer):
        with suppress(OSError):
            while chunk := await reader.read(2**16):
                writer.write(chunk)
                await writer.drain()
        writer.close()
        self._writers.discard(writer)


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
