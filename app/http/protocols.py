"""uvicorn's protocols, with bounds on what they buffer before the application sees any of it.

They override methods that are not documented, so pyproject.toml pins uvicorn's version.
"""

from typing import Any, cast

from uvicorn._types import ASGIReceiveEvent
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from holdhub.db.core.byte_shares import SMALL_BYTES

MAX_HEADER_BYTES = 256 * 1024
# In place of a message: how many bytes of it have come so far. No more is read until the next `receive`.
UNFINISHED = "holdhub.unfinished"


class Http(HttpToolsProtocol):
    """Refuses headers, or trailers, that never end."""

    _header_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over {MAX_HEADER_BYTES // 1024} KB. Send less.")

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()


class WebSockets(WebSocketsSansIOProtocol):
    """Reads a large message only as fast as the application asks for it."""

    _unfinished = 0

    def data_received(self, data: bytes) -> None:
        if self.close_sent and self._unfinished > SMALL_BYTES:
            self.transport.write_eof()  # The client's own close frame is behind what is dropped here.
            return
        self._unfinished += len(data)
        super().data_received(data)
        if self._unfinished > SMALL_BYTES and self.handshake_initiated and not self.close_sent:
            event = {"type": "websocket.receive", UNFINISHED: self._unfinished}
            self.queue.put_nowait(cast(ASGIReceiveEvent, event))
            if not self.read_paused:
                self.read_paused = True
                self.transport.pause_reading()

    def send_receive_event_to_app(self) -> None:
        self._unfinished = 0
        super().send_receive_event_to_app()

    def handle_ping(self) -> None:
        self._after_control_frame()
        if self.writable.is_set():
            super().handle_ping()
        else:
            self.conn.data_to_send()  # Drop the pong, or they would pile up for a client that does not read.

    def handle_pong(self, event: Any) -> None:
        self._after_control_frame()
        super().handle_pong(event)

    def _after_control_frame(self) -> None:
        if not self.frames:
            self._unfinished = 0

    async def receive(self) -> ASGIReceiveEvent:
        """uvicorn reads on as it hands a message over. This waits until the next one is wanted."""
        if self.read_paused and self.queue.empty():
            self.read_paused = False
            self.transport.resume_reading()
        return await self.queue.get()

    async def run_asgi(self) -> None:
        await super().run_asgi()
        # A transport that is closed keeps what it has yet to write, for as long as the client does not read.
        if not self.writable.is_set():
            self.transport.abort()
