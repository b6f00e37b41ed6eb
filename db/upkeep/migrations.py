"""Bringing a database up to this release's format."""

import logging
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import TypeVar

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, NullPool, func, select, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import create_async_engine

from holdhub.db.core import connecting, locks
from holdhub.db.core.connecting import connection_errors_explained, open_connection
from holdhub.db.core.database import Queries, SingleConnection
from holdhub.db.core.errors import SetupError
from holdhub.db.core.statements import Statement

logger = logging.getLogger(__name__)

T = TypeVar("T")

_OLDEST_POSTGRES = 14
# Every format has these. They tell a hub from another user of Alembic, whose revisions may have our names.
_OWN_TABLES = ("actors", "holds", "items", "workspaces")


async def upgrade(url: str, revision: str = "head") -> None:
    """Migrate in one transaction. Processes that start together take turns."""
    await with_alembic(url, lambda config: command.upgrade(config, revision))


async def with_alembic(url: str, work: Callable[[Config], T]) -> T:
    """Do the work in one transaction, which holds the migration lock."""
    with connection_errors_explained():
        opened = await open_connection(url, name="holdhub-migration")

    async def already_opened() -> connecting.Connection:
        return opened

    engine = create_async_engine("postgresql+asyncpg://", async_creator=already_opened, poolclass=NullPool)
    try:
        async with engine.begin() as connection:
            return await connection.run_sync(_locked, work)
    except DBAPIError as error:
        reason = str(error.orig).splitlines()[0]
        raise SetupError(f"Cannot migrate the database ({reason}). Nothing was changed.") from error
    finally:
        await engine.dispose()


def on_driver(config: Config, work: Callable[[connecting.Connection], Awaitable[T]]) -> T:
    """Inside `with_alembic`: work on the asyncpg connection itself, in the same transaction."""
    result: T = config.attributes["connection"].connection.dbapi_connection.run_async(work)
    return result


def formats() -> list[str]:
    """The formats that this release knows, newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


_TABLE_EXISTS = Statement("SELECT to_regclass($table) IS NOT NULL")
_FORMAT = Statement("SELECT version_num FROM alembic_version")


async def table_exists(db: Queries, table: str) -> bool:
    return bool(await db.value(_TABLE_EXISTS, table=table))


async def stored_format(db: Queries) -> str | None:
    """None for an empty database. A newer one is refused, and so is another program's."""
    if not await table_exists(db, "alembic_version"):
        return None
    if not all([await table_exists(db, table) for table in _OWN_TABLES]):
        raise SetupError(
            "This database's alembic_version table belongs to another program, not to an older or newer "
            "holdhub. Nothing was changed. Give holdhub a database of its own in HUB_DATABASE_URL."
        )
    stored: str | None = await db.value(_FORMAT)
    require_known(stored)
    return stored


async def require_format(db: Queries) -> str:
    if (stored := await stored_format(db)) is None:
        raise SetupError("This database holds no hub. Check HUB_DATABASE_URL or HUB_DATA_DIR.")
    return stored


def require_known(stored: str | None, what: str = "database") -> None:
    if stored is not None and stored not in formats():
        raise SetupError(f"The {what} (format {stored}) is newer than this holdhub. Upgrade holdhub.")


def _config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("holdhub") / "migrations").replace("%", "%%"))
    return config


def _locked(connection: Connection, work: Callable[[Config], T]) -> T:
    _check_server(connection)
    connection.execute(select(func.pg_advisory_xact_lock(locks.MIGRATION)))
    config = _config(connection)
    stored = on_driver(config, lambda driver: stored_format(SingleConnection(driver)))
    if stored not in (None, formats()[0]):
        logger.info("Migrating the database from format %s. With a long history this takes minutes.", stored)
    return work(config)


def _check_server(connection: Connection) -> None:
    if (connection.dialect.server_version_info or ()) < (_OLDEST_POSTGRES,):
        raise SetupError(f"holdhub needs Postgres {_OLDEST_POSTGRES} or newer. Check HUB_DATABASE_URL.")
    if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise SetupError(f"The database's encoding is {encoding}. Create it with ENCODING 'UTF8'.")
