"""Opening a connection to Postgres. Every connection of the hub is opened here."""

import asyncio
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import asyncpg

from holdhub.db.core import connection_options
from holdhub.db.core.connection_options import ConnectionOptions
from holdhub.db.core.database_url import ENCODING_ADVICE
from holdhub.db.core.errors import SetupError

Connection: TypeAlias = "asyncpg.Connection[asyncpg.Record]"

CONNECT_SECONDS = 5

CONNECTION_ERRORS = (
    OSError,  # Timeouts too.
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.ObjectNotInPrerequisiteStateError,
)


# After these, as in libpq, the URL's next host is tried.
_TRY_NEXT_HOST = (OSError, asyncpg.CannotConnectNowError, asyncpg.TargetServerAttributeNotMatched)


class _WithSocket(asyncpg.Connection):
    """asyncpg has no other way to reach the socket, on which keepalives are set."""

    def __init__(self, protocol: Any, transport: Any, *rest: Any) -> None:
        super().__init__(protocol, transport, *rest)
        self.socket: socket.socket = transport.get_extra_info("socket")


async def open_connection(
    url: str, *, name: str = "holdhub", kept_statements: int = 0, statement_seconds: float | None = None
) -> Connection:
    """`name` shows in pg_stat_activity. Behind a pooler, no prepared statement may be kept."""
    options = connection_options.of(url)
    try:
        return await _first_that_answers(
            options,
            ssl=await asyncio.to_thread(options.system_tls) if options.trusts_system else None,
            timeout=options.connect_seconds or CONNECT_SECONDS,
            command_timeout=statement_seconds,
            statement_cache_size=kept_statements,
            max_cacheable_statement_size=0,
            max_cached_statement_lifetime=0,
            server_settings=options.server_settings | {"application_name": name},
        )
    except (*CONNECTION_ERRORS, asyncpg.PostgresError, ValueError) as error:
        if options.ambiguous:
            # The same class, since callers tell a full server from a dead one by it.
            kind = ValueError if isinstance(error, UnicodeError) else type(error)
            withheld = f"{kind.__name__}, whose text might show part of the password. {ENCODING_ADVICE}"
            raise (ConnectionError if issubclass(kind, ssl.SSLError) else kind)(withheld) from None
        if isinstance(error, ssl.SSLError) and options.parameters.get("channel_binding") == "require":
            raise ConnectionError(
                "in place of channel_binding=require, holdhub checks the server's certificate and name, "
                f"against sslrootcert or else the system's authorities: {error}"
            ) from error
        raise


async def _first_that_answers(options: ConnectionOptions, **arguments: Any) -> Connection:
    """Given all the hosts, asyncpg would spend its whole timeout on a first one that is silent."""
    *others, last = options.addresses
    for address in others:
        with suppress(*_TRY_NEXT_HOST):
            return await _connect(options, *address, **arguments)
    return await _connect(options, *last, **arguments)


async def _connect(options: ConnectionOptions, host: str | None, port: int, **arguments: Any) -> Connection:
    connection: _WithSocket = await asyncpg.connect(
        options.dsn, host=host, port=port, connection_class=_WithSocket, **arguments
    )
    try:
        if connection.socket.family != socket.AF_UNIX:
            for option in options.socket_options:
                connection.socket.setsockopt(*option)
    except OSError as error:
        connection.terminate()
        raise OSError(f"the system refuses the keepalives or tcp_user_timeout: {error.strerror}") from error
    return connection


@contextmanager
def connection_errors_explained() -> Iterator[None]:
    """Turn a failure to connect at start-up into one line, which never holds the password."""
    try:
        yield
    except (*CONNECTION_ERRORS, asyncpg.PostgresError, ValueError) as error:
        reason = " ".join(str(error).split()) or "no answer in time"
        raise SetupError(f"Cannot use the database ({reason}). Check HUB_DATABASE_URL.") from error
