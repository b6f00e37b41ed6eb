"""Ends the sockets and waits of a credential that is revoked or runs out."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID

from holdhub.db import credentials, topics
from holdhub.db.actors import Caller
from holdhub.db.database import Database
from holdhub.db.listener import set_within
from holdhub.db.switchboard import Switchboard

# Newcomers are checked together, a moment after they arrive. Most short waits are over by then.
_GATHER_SECONDS = 0.2


class Sentry:
    def __init__(self, db: Database, switchboard: Switchboard) -> None:
        self._db = db
        self._switchboard = switchboard
        self._endings: defaultdict[UUID, set[Callable[[], None]]] = defaultdict(set)
        self._deadlines: dict[UUID, float] = {}
        self._doubtful: set[UUID] = set()
        self._wake = asyncio.Event()

    @contextmanager
    def guarding(self, caller: Caller, end: Callable[[], None]) -> Iterator[None]:
        """Call `end` if the caller's credential dies during the block."""
        credential_id = caller.credential_id
        self._endings[credential_id].add(end)
        # It may have been revoked between the caller's authentication and now.
        self._hear(topics.credential(credential_id))
        try:
            yield
        finally:
            self._endings[credential_id].discard(end)
            if not self._endings[credential_id]:
                del self._endings[credential_id]
                self._deadlines.pop(credential_id, None)

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        with self._switchboard.listening([topics.ANY_CREDENTIAL], self._hear):
            self._hear(topics.EVERYTHING)
            while True:
                soonest = min(self._deadlines.values(), default=None)
                await set_within(self._wake, soonest and soonest - clock())
                await asyncio.sleep(_GATHER_SECONDS)
                self._wake.clear()
                due = {credential for credential, deadline in self._deadlines.items() if deadline <= clock()}
                doubtful, self._doubtful = (self._doubtful | due) & self._endings.keys(), set()
                alive = await credentials.life_left(self._db, doubtful) if doubtful else {}
                for credential_id in doubtful & self._endings.keys():
                    self._deadlines.pop(credential_id, None)
                    if credential_id not in alive:
                        for end in self._endings[credential_id]:
                            end()
                    elif (left := alive[credential_id]) is not None:
                        self._deadlines[credential_id] = clock() + left.total_seconds()

    def _hear(self, topic: str) -> None:
        self._doubtful.update(self._endings if topic == topics.EVERYTHING else [topics.subject(topic)])
        self._wake.set()
