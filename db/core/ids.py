"""Ids for rows that are written all the time."""

import secrets
import time
from uuid import UUID


def in_time_order() -> UUID:
    """A version 7 UUID. Neighbours in time share index pages, so a long history does not slow a write.

    Not for ids that people type, since they tell those apart by their first letters.
    """
    milliseconds = time.time_ns() // 1_000_000
    return UUID(
        int=milliseconds << 80 | 7 << 76 | secrets.randbits(12) << 64 | 2 << 62 | secrets.randbits(62)
    )
