"""The timer that releases overdue holds and ends overdue leases. Any number of processes may run it."""

import asyncio
import math

from holdhub.db import claims, holds, locks, topics
from holdhub.db.actors import HUB
from holdhub.db.database import Database
from holdhub.db.listener import set_within
from holdhub.db.live import Live

_BATCH = 500
# What is still overdue after a sweep was locked by someone else, who will be done in a moment.
_SHORTEST_SLEEP = 0.05
# This process's clock stands still while the machine sleeps, and the database's does not.
_LONGEST_SLEEP = 60

_OVERDUE = "expires_at <= now() AND released_at IS NULL"


async def run(live: Live) -> None:
    """Sleep until the next deadline. Whoever sets one announces it, so nothing is polled."""
    clock, wake, due = asyncio.get_running_loop().time, asyncio.Event(), 0.0

    def due_in(seconds: float) -> None:
        nonlocal due
        due = min(due, clock() + min(seconds, _LONGEST_SLEEP))
        wake.set()

    with live.switchboard.listening([topics.ANY_DEADLINE], lambda topic: due_in(topics.seconds(topic))):
        while True:
            while due > clock():
                wake.clear()
                await set_within(wake, None if due == math.inf else due - clock())
            due = math.inf
            await _release_overdue(live.db)
            await claims.lapse_overdue(live.db)
            if (left := await _next_deadline(live.db)) is not None:
                due_in(max(left, _SHORTEST_SLEEP))


async def _release_overdue(db: Database) -> None:
    for workspace_id in await db.column(f"SELECT DISTINCT workspace_id FROM holds WHERE {_OVERDUE}"):
        async with db.transaction() as tx:
            await locks.take(tx, *locks.scope(workspace_id))
            ids = await tx.column(
                f"""
                SELECT id FROM holds WHERE workspace_id = $workspace AND {_OVERDUE}
                ORDER BY expires_at LIMIT {_BATCH} FOR NO KEY UPDATE SKIP LOCKED
                """,
                workspace=workspace_id,
            )
            await holds.release(tx, HUB, workspace_id, ids, None)


async def _next_deadline(db: Database) -> float | None:
    left: float | None = await db.value(
        """
        SELECT extract(epoch FROM least(
            (SELECT min(expires_at) FROM holds WHERE released_at IS NULL),
            (SELECT min(lease_ends_at) FROM turns)
        ) - clock_timestamp())::float
        """
    )
    return left
