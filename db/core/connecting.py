"""Opening a connection to Postgres. Every connection of the hub is opened here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import asyncpg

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


async def open_connection(
    url: str, *, name: str = "holdhub", kept_statements: int = 0, statement_seconds: float | None = None
) -> Connection:
    """`name` shows in pg_stat_activity. Behind a pooler, no prepared statement may be kept."""
    return await asyncpg.connect(
        url,
        timeout=CONNECT_SECONDS,
        command_timeout=statement_seconds,
        statement_cache_size=kept_statements,
        max_cacheable_statement_size=0,
        max_cached_statement_lifetime=0,
        server_settings={"application_name": name},
    )


@contextmanager
def connection_errors_explained() -> Iterator[None]:
    """Turn a failure to connect at start-up into one line, which never holds the password."""
    try:
        yield
    except (*CONNECTION_ERRORS, asyncpg.PostgresError, ValueError) as error:
        reason = " ".join(str(error).split()) or "no answer in time"
        raise SetupError(f"Cannot use the database ({reason}). Check HUB_DATABASE_URL.") from error
