"""Finding pooled connections that have died silently, as after a failover.

To a client, such a connection looks like a slow statement. So when a reply is late, the watchdog asks
Postgres over a new connection whether it is working on one.
"""

import asyncio
import logging
from collections.abc import Collection
from time import monotonic

import asyncpg

from holdhub.db.core.connecting import CONNECTION_ERRORS, Connection, open_connection
from holdhub.db.core.pool import Pool
from holdhub.db.core.pooled import Pooled
from holdhub.db.core.statements import Statement
from holdhub.db.core.timings import Timings

logger = logging.getLogger(__name__)

# A connection that dies silently in mid-transaction would otherwise keep its locks for hours.
IDLE_TRANSACTION_SECONDS = 5

_OURS = "datname = current_database() AND usename = current_user AND application_name = 'holdhub'"
# A statement that has been parsed and awaits its values counts as active, although nothing is running.
_AWAITS_VALUES = "state = 'active' AND wait_event IS NOT DISTINCT FROM 'ClientRead'"

_WORKING = Statement(f"""
    SELECT pid, clock_timestamp() - query_start AS age FROM pg_stat_activity
    WHERE {_OURS} AND state NOT LIKE 'idle%' AND NOT ({_AWAITS_VALUES})
""")
# Postgres's own limit on idle transactions misses these, so they would keep their locks.
_END_ABANDONED = Statement(f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE {_OURS} AND {_AWAITS_VALUES}
      AND query_start < clock_timestamp() - interval '{IDLE_TRANSACTION_SECONDS} s'
""")


class Watchdog:
    def __init__(self, pool: Pool, url: str, timings: Timings, *, behind_pooler: bool) -> None:
        self._pool = pool
        self._url = url
        self._interval = timings.watchdog_interval
        self._behind_pooler = behind_pooler
        self._probe: Connection | None = None  # Open only while some reply is late.

    async def run(self) -> None:
        suspects: dict[Pooled, float] = {}
        try:
            while True:
                await asyncio.sleep(self._interval)
                self._pool.close_unused()
                late = self._late()
                if not late:
                    self._close_probe()
                unattended = {pooled: late[pooled] for pooled in await self._not_worked_on(late)}
                # A reply may have been on its way, so it takes two checks of the same statement.
                self._close([one for one, at in unattended.items() if suspects.get(one) == at == one.sent_at])
                suspects = unattended
        finally:
            self._close_probe()

    def _late(self) -> dict[Pooled, float]:
        before = monotonic() - self._interval
        return {one: one.sent_at for one in self._pool.lent if one.sent_at and one.sent_at < before}

    async def _not_worked_on(self, late: Collection[Pooled]) -> Collection[Pooled]:
        if not late:
            return ()
        try:
            self._probe = self._probe or await open_connection(
                self._url, name="holdhub-watchdog", statement_seconds=2 * self._interval
            )
            await self._probe.execute(_END_ABANDONED.compiled.sql)
            working = {row["pid"]: row["age"] for row in await self._probe.fetch(_WORKING.compiled.sql)}
        except (*CONNECTION_ERRORS, asyncpg.PostgresError) as error:
            self._close_probe()
            # A refusal, as at the connection limit, says nothing of ours. Nor does a pooler's queue.
            unreachable = isinstance(error, OSError) and not self._behind_pooler
            return late if unreachable else ()
        if self._behind_pooler:
            # It makes up process ids. But it serves in order, so a statement that was late at the last check
            # had started by then. If none has run for long, ours are not running.
            longest = max((age.total_seconds() for age in working.values() if age), default=0)
            return () if longest > self._interval / 2 else late
        return [one for one in late if one.connection.get_server_pid() not in working]

    def _close(self, dead: list[Pooled]) -> None:
        if dead:
            logger.warning("%d database connections stopped answering, and are being replaced.", len(dead))
            self._pool.close_idle()  # Whatever ended those has most likely ended these too.
        for pooled in dead:
            pooled.connection.terminate()

    def _close_probe(self) -> None:
        if self._probe:
            self._probe.terminate()
        self._probe = None
