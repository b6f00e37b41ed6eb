"""Sending a transaction's notification after its commit.

A NOTIFY inside a transaction would make all commits reach the disk one at a time. So the transaction stores
its notification as a row, and its process sends and deletes that row afterwards. If the process dies between
the two, another one finds the row.
"""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID

from holdhub.db.core.errors import Unavailable
from holdhub.db.core.notifications import CHANNEL
from holdhub.db.core.queries import Queries
from holdhub.db.core.statements import Statement

# A lone notification goes at once. Under load, those of this long share a statement.
_GATHER_SECONDS = 0.005
_LAST_SEND_SECONDS = 1

STORE = Statement("INSERT INTO pending_notifications (id, payload) VALUES ($id, $payload)")


def _sending(ids: str) -> str:
    """Nothing is lost if this commit is, so it does not wait for the disk while it holds NOTIFY's lock."""
    return f"""
        WITH sent AS (DELETE FROM pending_notifications WHERE id = ANY({ids}) RETURNING payload)
        SELECT pg_notify('{CHANNEL}', $prefix || payload), set_config('synchronous_commit', 'off', true)
        FROM sent
    """


_SEND_OWN = Statement(_sending("$ids"))
_SEND_LEFT_OVER = Statement(_sending("ARRAY(SELECT id FROM pending_notifications FOR UPDATE SKIP LOCKED)"))


class Notifier:
    def __init__(self, db: Queries) -> None:
        self._db = db
        self._unsent: list[UUID] = []
        self._wake = asyncio.Event()
        # This process is told of its own commits directly. The prefix lets its listener skip them.
        self.tell_own_process: Callable[[str], None] = lambda _: None
        self.own_prefix = f"from-{secrets.token_hex(8)} "

    def committed(self, notification_id: UUID, payload: str) -> None:
        self.tell_own_process(payload)
        self._unsent.append(notification_id)
        self._wake.set()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            await self._send()
            await asyncio.sleep(_GATHER_SECONDS)

    async def finish(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_SEND_SECONDS):
                await self._send()

    async def send_left_over(self, interval: float) -> None:
        """A loop. It may also take a row whose process was about to send it, which does no harm."""
        while True:
            await asyncio.sleep(interval)
            await self._db.run(_SEND_LEFT_OVER, prefix="")

    async def _send(self) -> None:
        if ids := list(self._unsent):
            with suppress(Unavailable):  # Their rows stay, for `send_left_over`.
                await self._db.run(_SEND_OWN, ids=ids, prefix=self.own_prefix)
            del self._unsent[: len(ids)]
