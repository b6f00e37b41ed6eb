"""How far the events can be read without skipping one.

Transactions commit side by side, so an event can become visible while one with a lower position is still on
its way. Each writer therefore takes a shared lock first, whose key is the highest position that it can see,
and all that it writes comes after that. A reader notes the highest position, and waits for the writers whose
keys are below it. Readers only look at these locks and never take one, so no writer waits for anyone.
"""

import asyncio
from time import monotonic

from holdhub.db.core.errors import Unavailable
from holdhub.db.core.queries import Queries
from holdhub.db.core.statements import Statement

# The key is given as two halves, which Postgres keeps apart from the single numbers of our other locks.
_FIRST_KEY = int.from_bytes(b"feed") << 32
_HIGHEST = "(SELECT coalesce(max(position), 0) FROM events)"
_PATIENCE_SECONDS = 2

TAKE_WRITERS_LOCK = f"""
    SELECT pg_advisory_xact_lock_shared((key >> 32)::int, key::bit(32)::int)
    FROM (SELECT {_FIRST_KEY} + {_HIGHEST} AS key OFFSET 0) AS own
"""

# The statement's snapshot is older than its look at the locks, as it has to be.
_HIGHEST_AND_WRITERS = Statement(f"""
    SELECT highest, EXISTS (
        SELECT FROM pg_locks
        WHERE locktype = 'advisory' AND objsubid = 2
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND (classid::bigint << 32 | objid::bigint) BETWEEN {_FIRST_KEY} AND {_FIRST_KEY} + highest - 1
    )
    FROM coalesce($highest, {_HIGHEST}) AS highest
""")


async def find(db: Queries) -> int:
    """A position that covers every event committed so far, and up to which no other can still appear.

    It is always that of a committed event, since a crash can make Postgres give out any other again.
    """
    give_up, pause = monotonic() + _PATIENCE_SECONDS, 0.002
    highest, writers = await db.one(_HIGHEST_AND_WRITERS, highest=None)
    while writers:
        if monotonic() > give_up:
            raise Unavailable("The events are waiting for a commit that has stalled. Try again in a moment.")
        await asyncio.sleep(pause)
        pause = min(1.5 * pause, 0.1)
        _, writers = await db.one(_HIGHEST_AND_WRITERS, highest=highest)
    return int(highest)
