"""The two ways to reach the upstream server. Each connection is one MCP session."""

import logging
import os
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


def start_command(command: Sequence[str]) -> AbstractAsyncContextManager[Streams]:
    """The server gets the gateway's environment, without the token that could redeem approvals."""
    environment = {name: value for name, value in os.environ.items() if name != "HUB_TOKEN"}
    return stdio_client(StdioServerParameters(command=command[0], args=list(command[1:]), env=environment))


@asynccontextmanager
async def connect_to_url(url: str, headers: Mapping[str, str]) -> AsyncIterator[Streams]:
    """How long a tool may take, and how much it may return, is for the client to decide."""
    async with (
        httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(30, read=None),
            limits=httpx2.Limits(max_connections=None),
            event_hooks={"response": [_log_refusal]},
            **connections.http_options(httpx.URL(url)),
        ) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


async def _log_refusal(response: httpx2.Response) -> None:
    """The error that the SDK makes of it for the client does not have the status."""
    if response.status_code in (401, 403):
        _log.warning(
            "The server at --url answered %s. Check the credential in --header.", response.status_code
        )
