"""Limits on how often something may be tried, shared by all processes."""

import hashlib
import math
from dataclasses import dataclass
from datetime import timedelta

from holdhub.db.core.database import Queries
from holdhub.db.core.errors import TooManyRequests
from holdhub.db.core.statements import Statement

_COUNT = Statement("""
    INSERT INTO throttles AS old (key, used, ends_at) VALUES ($key, 1, now() + $window)
    ON CONFLICT (key) DO UPDATE SET
        used = CASE WHEN old.ends_at > now() THEN least(old.used, $allowed) + 1 ELSE 1 END,
        ends_at = CASE WHEN old.ends_at > now() THEN old.ends_at ELSE excluded.ends_at END
    RETURNING used, ends_at - now()
""")
_REFUND = Statement("UPDATE throttles SET used = used - 1 WHERE key = $key")
_RESET = Statement("DELETE FROM throttles WHERE key = $key")
_DELETE_EXPIRED = Statement("""
    DELETE FROM throttles
    WHERE key IN (SELECT key FROM throttles WHERE ends_at < now() FOR UPDATE SKIP LOCKED)
""")


@dataclass(frozen=True, slots=True)
class Throttle:
    name: str
    allowed: int
    window: timedelta
    message: str

    async def spend(self, db: Queries, subject: object) -> None:
        """Count an attempt before it is made, so that parallel ones cannot slip past the limit."""
        used, left = await db.one(
            _COUNT, key=_key(self.name, subject), window=self.window, allowed=self.allowed
        )
        if used > self.allowed:
            raise TooManyRequests(self.message, math.ceil(left.total_seconds()))

    async def refund(self, db: Queries, subject: object) -> None:
        await db.run(_REFUND, key=_key(self.name, subject))

    async def reset(self, db: Queries, subject: object) -> None:
        await db.run(_RESET, key=_key(self.name, subject))


async def first_in_window(db: Queries, name: str, subject: object, window: timedelta) -> bool:
    """For what should happen at most once in so long."""
    return bool(await db.value(_COUNT, key=_key(name, subject), window=window, allowed=1) == 1)


def _key(name: str, subject: object) -> str:
    # A stranger may choose the subject, so it could be of any length.
    return f"{name}:{hashlib.sha256(ascii(subject).encode()).hexdigest()}"


async def delete_expired(db: Queries) -> None:
    await db.run(_DELETE_EXPIRED)
