"""Serving over HTTP, to callers who each bring an agent's token."""

import secrets
import socket

import uvicorn
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER, StreamableHTTPServerTransport
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.types import INVALID_REQUEST, ErrorData
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holdhub_client import errors
from holdhub_client.gateway import messages
from holdhub_client.gateway.admission import Agent, admit
from holdhub_client.gateway.gating import Gatekeeper
from holdhub_client.gateway.sessions import MOST_FOR_AN_AGENT, Sessions
from holdhub_client.gateway.stateless import StatelessTransport
from holdhub_client.gateway.transports import Connect
from holdhub_client.hubs import AsyncHub

PATH = "/mcp"
_MOST_BYTES = 10 * 1024 * 1024


class _Endpoint:
    def __init__(self, workspace: str, sessions: Sessions) -> None:
        self._workspace, self._sessions = workspace, sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self._route(Request(scope)))(scope, receive, send)

    async def _route(self, request: Request) -> ASGIApp:
        """No body is read until the caller is known."""
        if request.scope["path"].rstrip("/") != PATH:
            return _refusal(404, f"The gateway serves MCP at {PATH}.")
        if "origin" in request.headers:
            return _refusal(403, "The gateway does not serve web pages. Send no Origin header.")
        try:
            agent = await admit(request.headers.get("authorization", ""), self._workspace)
        except errors.Unauthenticated as error:
            return _refusal(401, str(error), {"WWW-Authenticate": "Bearer"})
        except errors.HubError as error:
            return _refusal(403 if isinstance(error, errors.Forbidden) else 503, str(error))
        return RequestBodyLimitMiddleware(self._handler(agent, request), _MOST_BYTES)

    def _handler(self, agent: Agent, request: Request) -> ASGIApp:
        version = request.headers.get(MCP_PROTOCOL_VERSION_HEADER)
        if version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS:
            session = self._sessions.find(agent, None) or self._sessions.open(
                agent, None, StatelessTransport()
            )
            return session.handle if session else _too_many()
        if (session_id := request.headers.get(MCP_SESSION_ID_HEADER)) is not None:
            session = self._sessions.find(agent, session_id)
            return session.handle if session else _refusal(404, "No such session. Initialize a new one.")

        async def initialize(scope: Scope, receive: Receive, send: Send) -> None:
            """Only the transport can tell whether this opens a session."""
            new_id, statuses = secrets.token_hex(16), []
            if not (session := self._sessions.open(agent, new_id, StreamableHTTPServerTransport(new_id))):
                return await _too_many()(scope, receive, send)

            async def noting_status(message: Message) -> None:
                statuses.append(message.get("status"))
                await send(message)

            try:
                await session.handle(scope, receive, noting_status)
            finally:
                if 200 not in statuses:
                    session.end()

        return initialize


def _too_many() -> Response:
    return _refusal(429, f"This agent has {MOST_FOR_AN_AGENT} sessions in use. Close one first.")


def _refusal(status: int, text: str, headers: dict[str, str] | None = None) -> Response:
    error = messages.response(None, ErrorData(code=INVALID_REQUEST, message=text))
    return JSONResponse(error.model_dump(exclude_unset=True), status, headers)


async def serve(gatekeeper: Gatekeeper, connect: Connect, workspace: str, listener: socket.socket) -> None:
    """Until SIGINT or SIGTERM."""
    sessions = Sessions(gatekeeper, connect)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            """Streams stay open for as long as their sessions, so those end first."""
            await sessions.close()
            await gatekeeper.close()
            await super().shutdown(sockets)

    async with AsyncHub():  # Every agent's client shares its connections.
        endpoint = _Endpoint(workspace, sessions)
        options = uvicorn.Config(
            endpoint,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=2,
        )
        await Server(options).serve([listener])
