"""Counting what a read costs Postgres, under each way in which its plan can be made."""

from contextlib import asynccontextmanager

import orjson

from holdhub.db.core.database import SingleConnection
from tests.harness.postgres import connected

# What a hub sets on a connection of its own, and what it is left with behind a pooler.
KEPT_PLANS = "SET jit = off; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off"
POOLED = "SET plan_cache_mode = force_custom_plan"

_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int, sum(pg_stat_get_xact_blocks_fetched(oid))::int
    FROM pg_class WHERE relnamespace = 'public'::regnamespace
"""


class Meter(SingleConnection):
    """Stands in for the `db` of a read."""

    @asynccontextmanager
    async def rolled_back(self):
        await (transaction := self._connection.transaction()).start()
        try:
            yield
        finally:
            await transaction.rollback()

    async def cost(self, read):
        """What the read returns, how many rows of tables and indexes it took, and how many buffers."""
        async with self._connection.transaction():
            before = await self._connection.fetchrow(_READ)
            result = await read
            after = await self._connection.fetchrow(_READ)
        return result, after[0] - before[0], after[1] - before[1]


@asynccontextmanager
async def metered(database, settings):
    async with connected(database) as sql:
        await sql.set_type_codec("json", schema="pg_catalog", encoder=str, decoder=orjson.loads)
        await sql.execute(settings)
        yield Meter(sql)


async def stop_autovacuum(sql):
    """So that the statistics stay as stale as a test leaves them."""
    for [table] in await sql.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        await sql.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
