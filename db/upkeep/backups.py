"""Backups: one zip file with a manifest and each table in COPY's text format.

It needs no program but the hub, and moves between major versions of Postgres. A backup of any earlier
format is restored at that format and then migrated.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from graphlib import TopologicalSorter
from typing import BinaryIO, TypeAlias, cast
from uuid import UUID
from zipfile import ZipFile

import asyncpg
from alembic import command
from alembic.config import Config
from sqlalchemy import select

from holdhub.db import tables
from holdhub.db.core import locks
from holdhub.db.core.actors import HUB, PLATFORM
from holdhub.db.core.connecting import connection_errors_explained, open_connection
from holdhub.db.core.database import (
    Database,
    Row,
    SingleConnection,
    connect,
)
from holdhub.db.core.errors import SetupError
from holdhub.db.core.statements import Statement
from holdhub.db.holds import holds
from holdhub.db.items import approvals
from holdhub.db.pubsub import listener
from holdhub.db.tables.enums import HoldScope, Strength
from holdhub.db.upkeep import migrations

Progress: TypeAlias = Callable[[str, int], None]
_Connection: TypeAlias = "asyncpg.Connection[Row]"

_MANIFEST = "holdhub.json"
_COPY_SETTINGS = "SET LOCAL DateStyle = ISO; SET LOCAL statement_timeout = 0"
# Readers may hold cursors from after the backup was made, even from after an earlier restore of it. New
# events must come after all of them, and no hub writes an event each microsecond.
_PAST_ALL_CURSORS = "(extract(epoch FROM clock_timestamp()) * 1e6)::bigint"

# Of those of `$tables` that exist: the columns that can be written, and the tables that each refers to.
_DESCRIBE = Statement("""
    SELECT name, ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = own AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum
    ), ARRAY(SELECT confrelid::regclass::text FROM pg_constraint WHERE conrelid = own AND contype = 'f')
    FROM unnest($tables::text[]) AS name, to_regclass(name) AS own WHERE own IS NOT NULL
""")
_IDENTITY_COLUMNS = Statement("""
    SELECT attrelid::regclass::text, quote_ident(attname) FROM pg_attribute
    WHERE attidentity != '' AND attrelid IN (SELECT to_regclass(unnest($tables::text[])))
""")
_ANY_PERSON = Statement("SELECT FROM people LIMIT 1")
_UNSPENT = Statement(
    select(tables.answers.c.item_id).outerjoin_from(tables.answers, tables.grants).where(approvals.UNSPENT)
)


@dataclass(frozen=True, slots=True)
class _Manifest:
    format: str
    live: bool  # A hub was running, so things may have happened afterwards.
    tables: dict[str, list[str]]  # Their columns, each table after those that it refers to.


async def write(url: str, archive: ZipFile, progress: Progress) -> None:
    """A snapshot of one moment. The hub can keep running."""
    async with connect(url) as db:
        live = bool(await listener.running(db, "server"))
    with connection_errors_explained():
        connection = await open_connection(url)
        try:
            async with connection.transaction(isolation="repeatable_read", readonly=True):
                await connection.execute(_COPY_SETTINGS)
                manifest = await _describe(connection, live)
                archive.writestr(_MANIFEST, json.dumps(asdict(manifest)))
                for table, columns in manifest.tables.items():
                    with archive.open(f"{table}.tsv", "w", force_zip64=True) as member:
                        status = await connection.copy_from_table(
                            table, columns=columns, output=cast(BinaryIO, member)
                        )
                    progress(table, _count(status))
        finally:
            await connection.close()


async def restore(url: str, archive: ZipFile, progress: Progress) -> bool:
    """All or nothing, into a database in which nobody has an account. Returns whether the backup was live."""
    manifest = _Manifest(**json.loads(archive.read(_MANIFEST)))
    migrations.require_known(manifest.format, "backup")
    async with connect(url) as db:
        if await listener.running(db, "server", "sender"):
            raise SetupError("A hub is running on this database. Stop it, then restore.")

    def work(config: Config) -> None:
        connection = config.attributes["connection"].connection.dbapi_connection
        connection.run_async(_clear)
        command.upgrade(config, manifest.format)
        connection.run_async(lambda driver: _load(driver, manifest, archive, progress))
        command.upgrade(config, "head")

    await migrations.with_alembic(url, work)
    return manifest.live


async def pause_if_unspent(db: Database) -> list[UUID]:
    """The items whose approval could be spent a second time. If there are any, no agent can redeem."""
    async with db.transaction() as tx:
        await tx.lock(*locks.scope(PLATFORM, exclusive=True))
        if unspent := await tx.column(_UNSPENT):
            reason = "Restored from a backup. Approvals in it may have been spent since."
            await holds.take(tx, HUB, HoldScope.PLATFORM, Strength.SUSPENDED, reason, workspace_id=PLATFORM)
    return unspent


async def _describe(connection: _Connection, live: bool) -> _Manifest:
    db = SingleConnection(connection)
    if (stored := await migrations.stored_format(db)) is None:
        raise SetupError("This database holds no hub. Check HUB_DATABASE_URL or HUB_DATA_DIR.")
    rows = await db.rows(_DESCRIBE, tables=list(tables.metadata.tables))
    columns = {name: own for name, own, _ in rows}
    order = TopologicalSorter({name: needs for name, _, needs in rows}).static_order()
    return _Manifest(stored, live, {name: columns[name] for name in order})


async def _clear(connection: _Connection) -> None:
    """A hub that was started but never used has tables, and nothing in them to lose."""
    db = SingleConnection(connection)
    if await migrations.table_exists(db, "people") and await db.rows(_ANY_PERSON):
        raise SetupError("This database is in use. Restore into an empty one, or into a new HUB_DATA_DIR.")
    if await migrations.table_exists(db, "alembic_version"):
        if not await migrations.table_exists(db, "holds"):
            raise SetupError("This database belongs to another program. Restore into an empty one.")
        await connection.execute(f"DROP TABLE IF EXISTS alembic_version, {', '.join(tables.metadata.tables)}")


async def _load(connection: _Connection, manifest: _Manifest, archive: ZipFile, progress: Progress) -> None:
    await connection.execute(_COPY_SETTINGS)
    for table, columns in manifest.tables.items():
        with archive.open(f"{table}.tsv") as member:
            status = await connection.copy_to_table(table, columns=columns, source=cast(BinaryIO, member))
        progress(table, _count(status))
    for table, column in await SingleConnection(connection).rows(
        _IDENTITY_COLUMNS, tables=list(manifest.tables)
    ):
        last = f"greatest(max({column}), {_PAST_ALL_CURSORS})"
        await connection.execute(
            f"SELECT setval(pg_get_serial_sequence($1, $2), {last}) FROM {table}", table, column.strip('"')
        )
    await connection.execute(
        "ANALYZE " + ", ".join(name for name in tables.metadata.tables if name in manifest.tables)
    )


def _count(status: str) -> int:
    return int(status.rpartition(" ")[2])
