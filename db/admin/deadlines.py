"""The timer that releases overdue holds, ends overdue leases and escalates. Every server runs it."""

from holdhub.db import claims, escalation, holds, locks, topics
from holdhub.db.actors import HUB
from holdhub.db.alarm import Alarm
from holdhub.db.database import Database
from holdhub.db.live import Live

_BATCH = 500
_OVERDUE = "expires_at <= now() AND released_at IS NULL"


async def run(live: Live) -> None:
    """Sleep until the next deadline. Whoever sets one announces it, so nothing is polled."""
    alarm = Alarm()
    with live.switchboard.listening(
        [topics.ANY_DEADLINE], lambda topic: alarm.ring_in(topics.seconds(topic))
    ):
        while True:
            await alarm.wait()
            await _release_overdue(live.db)
            await claims.lapse_overdue(live.db)
            await escalation.fire_due(live.db)
            alarm.ring_again_in(await _next_deadline(live.db))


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
            (SELECT min(lease_ends_at) FROM turns),
            (SELECT min(due_at) FROM escalations)
        ) - clock_timestamp())::float
        """
    )
    return left
