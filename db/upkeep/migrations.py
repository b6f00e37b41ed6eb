"""Bringing a database up to this release's format."""

import logging
from collections.abc import Callable
from importlib.resources import files

import asyncpg
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, NullPool, func, select, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import create_async_engine

from holdhub.db.core import locks
from holdhub.db.core.connecting import connection_errors_explained, open_connection
from holdhub.db.core.database import Queries
from holdhub.db.core.errors import SetupError
from holdhub.db.core.statements import Statement

logger = logging.getLogger(__name__)

_OLDEST_POSTGRES = 14


async def upgrade(url: str, revision: str = "head") -> None:
    """Migrate in one transaction. Processes that start together take turns."""
    await with_alembic(url, lambda config: command.upgrade(config, revision))


async def with_alembic(url: str, work: Callable[[Config], object]) -> None:
    with connection_errors_explained():
        opened = await open_connection(url)

    async def already_opened() -> "asyncpg.Connection[asyncpg.Record]":
        return opened

    engine = create_async_engine("postgresql+asyncpg://", async_creator=already_opened, poolclass=NullPool)
    try:
        async with engine.begin() as connection:
            await connection.run_sync(_locked, work)
    except DBAPIError as error:
        reason = str(error.orig).splitlines()[0]
        raise SetupError(f"Cannot migrate the database ({reason}). Nothing was changed.") from error
    finally:
        await engine.dispose()


def formats() -> list[str]:
    """The formats that this release knows, newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


_TABLE_EXISTS = Statement("SELECT to_regclass($table) IS NOT NULL")
_FORMAT = Statement("SELECT version_num FROM alembic_version")


async def table_exists(db: Queries, table: str) -> bool:
    return bool(await db.value(_TABLE_EXISTS, table=table))


async def stored_format(db: Queries) -> str | None:
    """None for an empty database. A newer one is refused."""
    stored: str | None = await db.value(_FORMAT) if await table_exists(db, "alembic_version") else None
    require_known(stored)
    return stored


def require_known(stored: str | None, what: str = "database") -> None:
    if stored is not None and stored not in formats():
        raise SetupError(f"The {what} (format {stored}) is newer than this holdhub. Upgrade holdhub.")


def _config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("holdhub") / "migrations").replace("%", "%%"))
    return config


def _locked(connection: Connection, work: Callable[[Config], object]) -> None:
    _check_server(connection)
    connection.execute(select(func.pg_advisory_xact_lock(locks.MIGRATION)))
    require_known(stored := MigrationContext.configure(connection).get_current_revision())
    if stored not in (None, formats()[0]):
        logger.info("Migrating the database from format %s. With a long history this takes minutes.", stored)
    work(_config(connection))


def _check_server(connection: Connection) -> None:
    if (connection.dialect.server_version_info or ()) < (_OLDEST_POSTGRES,):
        raise SetupError(f"holdhub needs Postgres {_OLDEST_POSTGRES} or newer. Check HUB_DATABASE_URL.")
    if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise SetupError(f"The database's encoding is {encoding}. Create it with ENCODING 'UTF8'.")
