"""The two ways to reach the upstream server. Each connection is one MCP session."""

import logging
import os
import socket
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TypeAlias

import httpx
import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from holdhub_client import connections
from holdhub_client.gateway.messages import Streams

_log = logging.getLogger(__name__)

Connect: TypeAlias = Callable[[], AbstractAsyncContextManager[Streams]]

# A minute of silence in all. macOS calls the first TCP_KEEPALIVE.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


def start_command(command: Sequence[str]) -> AbstractAsyncContextManager[Streams]:
    """The server gets the gateway's environment, without the token that could redeem approvals."""
    environment = {name: value for name, value in os.environ.items() if name != "HUB_TOKEN"}
    return stdio_client(StdioServerParameters(command=command[0], args=list(command[1:]), env=environment))


@asynccontextmanager
async def connect_to_url(url: str, headers: Mapping[str, str]) -> AsyncIterator[Streams]:
    async with (
        http_client(url, headers) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def http_client(url: str, headers: Mapping[str, str]) -> httpx2.AsyncClient:
    """How long a tool may take is for the MCP client to decide. TCP finds a connection that has died."""
    keepalive = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
        (socket.IPPROTO_TCP, getattr(socket, name), value)
        for name, value in _KEEPALIVE.items()
        if hasattr(socket, name)
    ]
    return httpx2.AsyncClient(
        headers=headers,
        timeout=httpx2.Timeout(30, read=None),
        event_hooks={"response": [_log_refusal]},
        transport=httpx2.AsyncHTTPTransport(
            limits=httpx2.Limits(max_connections=None),
            socket_options=keepalive,
            **connections.http_options(httpx.URL(url)),
        ),
    )


async def _log_refusal(response: httpx2.Response) -> None:
    """The error that the SDK makes of it for the client does not have the status."""
    if response.status_code in (401, 403):
        _log.warning(
            "The server at --url answered %s. Check the credential in --header.", response.status_code
        )
