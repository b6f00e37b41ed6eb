"""Ends the sockets and waits of a credential that is revoked or expires."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID

from holdhub.db.core import credential_checks
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.dispatcher import Dispatcher
from holdhub.db.pubsub.timer import set_within

# New waits and sockets are checked together, a moment after they arrive. Most short waits are over by then.
_BATCH_SECONDS = 0.2


class Revocations:
    def __init__(self, db: Database, dispatcher: Dispatcher) -> None:
        self._db = db
        self._dispatcher = dispatcher
        self._callbacks: defaultdict[UUID, set[Callable[[], None]]] = defaultdict(set)
        self._deadlines: dict[UUID, float] = {}
        self._unchecked: set[UUID] = set()
        self._wake = asyncio.Event()

    @contextmanager
    def watching(self, caller: Caller, on_end: Callable[[], None]) -> Iterator[None]:
        """Call `on_end` if the caller's credential ends during the block."""
        credential_id = caller.credential_id
        self._callbacks[credential_id].add(on_end)
        # It may have been revoked between the caller's authentication and now.
        self._on_notification(keys.credential(credential_id))
        try:
            yield
        finally:
            self._callbacks[credential_id].discard(on_end)
            if not self._callbacks[credential_id]:
                del self._callbacks[credential_id]
                self._deadlines.pop(credential_id, None)

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        with self._dispatcher.listening([keys.ANY_CREDENTIAL], self._on_notification):
            self._on_notification(keys.EVERYTHING)
            while True:
                soonest = min(self._deadlines.values(), default=None)
                await set_within(self._wake, soonest and soonest - clock())
                await asyncio.sleep(_BATCH_SECONDS)
                self._wake.clear()
                due = {credential for credential, deadline in self._deadlines.items() if deadline <= clock()}
                unchecked, self._unchecked = (self._unchecked | due) & self._callbacks.keys(), set()
                alive = await credential_checks.life_left(self._db, unchecked) if unchecked else {}
                for credential_id in unchecked & self._callbacks.keys():
                    self._deadlines.pop(credential_id, None)
                    if credential_id not in alive:
                        for on_end in self._callbacks[credential_id]:
                            on_end()
                    elif (left := alive[credential_id]) is not None:
                        self._deadlines[credential_id] = clock() + left.total_seconds()

    def _on_notification(self, key: str) -> None:
        self._unchecked.update(self._callbacks if key == keys.EVERYTHING else [keys.id_in(key)])
        self._wake.set()
