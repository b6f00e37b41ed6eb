"""Multiplying rows that the API wrote, so that a large database has the API's own shape and fills quickly."""

import asyncio
from collections.abc import Mapping

import asyncpg

from holdhub.db import tables

_SETTINGS = {
    "session_replication_role": "replica",  # No triggers, and so no checks of foreign keys.
    "maintenance_work_mem": "256MB",
    "max_parallel_maintenance_workers": "0",  # The tables already fill side by side.
    "jit": "off",
}

# The copies of events have positions of their own, so their entries cannot be copied.
_LIST_IN_FEEDS = """
    INSERT INTO feed_entries (workspace_id, feed_id, position)
    SELECT workspace_id, role_id, position FROM events JOIN targets USING (workspace_id, item_id)
    WHERE audience = 'ITEM' ORDER BY position ON CONFLICT DO NOTHING
"""


def numbered(column: str) -> str:
    """SQL for the id that replaces this one in the nth copy, whichever table it is in."""
    return f"md5(uuid_send({column}) || int4send(n))::uuid"


def renumbered(*columns: str) -> dict[str, str]:
    return {column: numbered(column) for column in columns}


async def multiply(database_url: str, changes: Mapping[str, Mapping[str, str]], times: int) -> None:
    """Copy these tables' rows until each exists `times` times. Of the events, only those about items.

    `changes` has the columns in which a table's copies differ, as SQL in which `n` is the copy's number.
    Nothing else may write meanwhile.
    """
    async with asyncpg.create_pool(database_url, min_size=1, server_settings=_SETTINGS) as pool:
        await asyncio.gather(*(_fill(pool, table, own, times) for table, own in changes.items()))
        await pool.execute(_LIST_IN_FEEDS)
        if await pool.fetchval("SELECT count(*) FROM pg_index WHERE NOT (indisready AND indisvalid)"):
            raise RuntimeError("An index was not rebuilt.")
        # Do these now, or Postgres would do them during a round.
        await pool.execute("VACUUM ANALYZE " + ", ".join(tables.metadata.tables.keys() - changes.keys()))
        await pool.execute("CHECKPOINT")


async def _fill(
    pool: "asyncpg.Pool[asyncpg.Record]", table: str, changes: Mapping[str, str], times: int
) -> None:
    columns = [c.name for c in tables.metadata.tables[table].columns if not (c.computed or c.identity)]
    wanted = "item_id IS NOT NULL" if table == "events" else "true"
    # Building an index on a full table is far faster than updating it row by row. OFFSET 0 keeps the
    # copies in the order of their numbers.
    await pool.execute(f"""
        UPDATE pg_index SET indisready = false, indisvalid = false WHERE indrelid = '{table}'::regclass;
        WITH original AS MATERIALIZED (SELECT * FROM {table} WHERE {wanted})
        INSERT INTO {table} ({", ".join(columns)})
        SELECT copy.* FROM generate_series(1, {times - 1}) AS n, LATERAL (
            SELECT {", ".join(changes.get(column, column) for column in columns)} FROM original OFFSET 0
        ) AS copy
    """)
    await pool.execute(f"REINDEX TABLE {table}")
    await pool.execute(f"VACUUM ANALYZE {table}")
