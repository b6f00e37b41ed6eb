"""HTTP and websocket clients that do as little as they can, since they share the cores with the servers."""

import asyncio
import time
from typing import Any, cast

import orjson
from websockets import Subprotocol
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

HOST = "127.0.0.1"
_STALE_SECONDS = 2  # The first release closes a connection that has been idle for five.


class Http:
    """Posts JSON over kept-alive connections, one for each request in flight."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[float, asyncio.StreamReader, asyncio.StreamWriter]] = []  # Oldest first.

    async def _connection(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if self._idle and time.monotonic() - self._idle[-1][0] < _STALE_SECONDS:
            return self._idle.pop()[1:]
        self.close()
        return await asyncio.open_connection(HOST, self._port)

    async def post(self, path: str, sent: object, token: str = "") -> Any:
        reader, writer = await self._connection()
        body = sent if isinstance(sent, bytes) else orjson.dumps(sent)
        request = (
            f"POST {path} HTTP/1.1\r\nhost: {HOST}:{self._port}\r\nauthorization: Bearer {token}\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
        )
        writer.writelines([request.encode(), body])
        try:
            head = await reader.readuntil(b"\r\n\r\n")
        except asyncio.CancelledError:
            writer.close()
            raise
        except EOFError as error:  # click would report it as the user pressing Ctrl-D.
            raise RuntimeError(f"The server closed the connection during {path}.") from error
        reply = await reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r")[0]))
        self._idle.append((time.monotonic(), reader, writer))
        if not head.startswith((b"HTTP/1.1 200", b"HTTP/1.1 429")):  # The body of a 429 has the error.
            raise RuntimeError(f"{path} answered {head.splitlines()[0].decode()}: {reply.decode()}")
        return orjson.loads(reply)

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[2].close()


class Socket(asyncio.Protocol):
    """A websocket that notes when each message arrives, and leaves reading it for later."""

    def __init__(self, uri: str) -> None:
        self._protocol = ClientProtocol(parse_uri(uri), subprotocols=[Subprotocol("graphql-transport-ws")])
        self.pings = 0
        self._opened = asyncio.Event()
        self._arrivals: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._protocol.send_request(self._protocol.connect())
        self._flush()

    def data_received(self, data: bytes) -> None:
        self._protocol.receive_data(data)
        for event in self._protocol.events_received():
            if not isinstance(event, Frame):
                self._opened.set()
            elif event.opcode is Opcode.TEXT:
                self._arrivals.put_nowait((time.perf_counter(), bytes(event.data)))
            elif event.opcode is Opcode.PING:
                self.pings += 1  # The protocol has queued the pong.
        self._flush()

    def send(self, message: object) -> None:
        self._protocol.send_text(orjson.dumps(message))
        self._flush()

    async def receive(self) -> tuple[float, bytes]:
        """The next message, with the moment of its arrival."""
        return await self._arrivals.get()

    def close(self) -> None:
        self._transport.close()

    def _flush(self) -> None:
        for data in self._protocol.data_to_send():
            self._transport.write(data)

    @classmethod
    async def open(cls, port: int, path: str) -> "Socket":
        socket = cls(f"ws://{HOST}:{port}{path}")
        await asyncio.get_running_loop().create_connection(lambda: socket, HOST, port)
        await socket._opened.wait()
        return socket
