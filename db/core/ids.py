"""Ids for rows that are written all the time."""

from uuid import UUID

from uuid_utils.compat import uuid7


def in_time_order() -> UUID:
    """A version 7 UUID. Neighbours in time share index pages, so a long history does not slow a write.

    Not for ids that people type, since they tell those apart by their first letters.
    """
    return uuid7()
