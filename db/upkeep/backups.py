"""Backups: one zip file with a manifest and each table in COPY's text format.

It needs no program but the hub, and moves between major versions of Postgres. A backup of any earlier
format is restored at that format and then migrated.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from graphlib import TopologicalSorter
from typing import BinaryIO, TypeAlias, cast
from zipfile import ZipFile

from alembic import command
from alembic.config import Config

from holdhub.db import tables
from holdhub.db.core.connecting import Connection, connection_errors_explained, open_connection
from holdhub.db.core.database import SingleConnection, connect
from holdhub.db.core.errors import SetupError
from holdhub.db.core.statements import Statement
from holdhub.db.pubsub import listener
from holdhub.db.upkeep import migrations, restored
from holdhub.db.upkeep.restored import Restored

Progress: TypeAlias = Callable[[str, int], None]

_MANIFEST = "holdhub.json"
_COPY_SETTINGS = "SET LOCAL DateStyle = ISO; SET LOCAL statement_timeout = 0"

# Of those of `$tables` that exist: the columns that can be written, and the tables that each refers to.
_DESCRIBE = Statement("""
    SELECT name, ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = own AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum
    ), ARRAY(SELECT confrelid::regclass::text FROM pg_constraint WHERE conrelid = own AND contype = 'f')
    FROM unnest($tables::text[]) AS name, to_regclass(name) AS own WHERE own IS NOT NULL
""")
_ANY_PERSON = Statement("SELECT FROM people LIMIT 1")


@dataclass(frozen=True, slots=True)
class _Manifest:
    format: str
    live: bool  # A hub was running. False proves nothing, since one may have been started afterwards.
    tables: dict[str, list[str]]  # Their columns, each table after those that it refers to.


async def write(url: str, archive: ZipFile, progress: Progress) -> None:
    """A snapshot of one moment. The hub can keep running."""
    async with connect(url) as db:
        live = bool(await listener.running(db, "server"))
    with connection_errors_explained():
        connection = await open_connection(url, name="holdhub-backup")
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


async def restore(url: str, archive: ZipFile, progress: Progress, *, pause: bool) -> Restored:
    """Into a database in which nobody has an account. The pause commits with the data."""
    manifest = _Manifest(**json.loads(archive.read(_MANIFEST)))
    migrations.require_known(manifest.format, "backup")
    await restored.require_no_hub_running(url)

    def work(config: Config) -> Restored:
        migrations.on_driver(config, _clear)
        command.upgrade(config, manifest.format)
        migrations.on_driver(config, lambda connection: _load(connection, manifest, archive, progress))
        command.upgrade(config, "head")
        return migrations.on_driver(config, lambda connection: restored.make_safe(connection, pause=pause))

    return await migrations.with_alembic(url, work)


async def _describe(connection: Connection, live: bool) -> _Manifest:
    db = SingleConnection(connection)
    stored = await migrations.require_format(db)
    rows = await db.rows(_DESCRIBE, tables=list(tables.metadata.tables))
    columns = {name: own for name, own, _ in rows}
    order = TopologicalSorter({name: needs for name, _, needs in rows}).static_order()
    return _Manifest(stored, live, {name: columns[name] for name in order})


async def _clear(connection: Connection) -> None:
    """A hub that was started but never used has tables, and nothing in them to lose."""
    db = SingleConnection(connection)
    if await migrations.table_exists(db, "people") and await db.rows(_ANY_PERSON):
        raise SetupError("This database is in use. Restore into an empty one, or into a new HUB_DATA_DIR.")
    if await migrations.table_exists(db, "alembic_version"):
        await connection.execute(f"DROP TABLE IF EXISTS alembic_version, {', '.join(tables.metadata.tables)}")


async def _load(connection: Connection, manifest: _Manifest, archive: ZipFile, progress: Progress) -> None:
    await connection.execute(_COPY_SETTINGS)
    for table, columns in manifest.tables.items():
        with archive.open(f"{table}.tsv") as member:
            status = await connection.copy_to_table(table, columns=columns, source=cast(BinaryIO, member))
        progress(table, _count(status))
    await restored.pass_all_cursors(connection)  # Already now, since a migration may add rows.
    await connection.execute(
        "ANALYZE " + ", ".join(name for name in tables.metadata.tables if name in manifest.tables)
    )


def _count(status: str) -> int:
    return int(status.rpartition(" ")[2])
