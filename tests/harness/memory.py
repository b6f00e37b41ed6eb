"""Measuring a server's memory, and being a client that is slow."""

import asyncio
import json
import re
import socket
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.harness import Proxy, serving
from tests.harness.api import document

MB = 2**20


@contextmanager
def growth(server):
    """After the block, `peak` is how far the server's resident memory rose in it, in MB."""
    folder, measured = Path(f"/proc/{server.process.pid}"), SimpleNamespace()

    def highest():
        return int(re.search(r"VmHWM:\s+(\d+)", (folder / "status").read_text())[1]) // 1024

    (folder / "clear_refs").write_text("5")  # Sets the highest to the present.
    before = highest()
    yield measured
    measured.peak = highest() - before


def request(field, select="", /, **arguments):
    return json.dumps({"query": document(field, select, arguments), "variables": arguments}).encode()


async def send(client, body):
    response = await client.http.post("/graphql", content=body, headers={"content-type": "application/json"})
    return response.json()


async def small_window(server):
    """A connection whose kernel buffers little of what is not read."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 * 1024)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setblocking(False)
    await asyncio.get_running_loop().sock_connect(connection, ("127.0.0.1", server.port))
    return connection


@asynccontextmanager
async def raw_post(client, body, length=None):
    """Sends a body that may be shorter than its declared length, and reads only what the test asks for."""
    reader, writer = await asyncio.open_connection(sock=await small_window(client.server))
    bearer = f"authorization: Bearer {client.token}\r\n" if client.token else ""
    head = f"POST /graphql HTTP/1.1\r\nhost: hub\r\n{bearer}content-type: application/json\r\n"
    writer.write(f"{head}content-length: {length or len(body)}\r\n\r\n".encode() + body)
    try:
        await writer.drain()
        yield reader
    finally:
        writer.transport.abort()


@asynccontextmanager
async def measured_hub(postgres):
    """One whose memory no other test has grown, and whose reads are counted by `hub.proxy`."""
    database = await postgres.create_database()
    async with Proxy(database) as proxy, serving(database, HUB_DATABASE_URL=proxy.url) as hub:
        hub.proxy = proxy
        yield hub
