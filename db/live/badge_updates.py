"""Keeping the badges of connected people current."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from uuid import UUID

from holdhub.db.core import credential_checks, requester
from holdhub.db.core.actors import Caller
from holdhub.db.core.background import until_it_succeeds
from holdhub.db.core.database import Database
from holdhub.db.core.errors import credential_ended
from holdhub.db.core.requester import Requester
from holdhub.db.live import badges
from holdhub.db.live.badges import Badge
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.dispatcher import Dispatcher

_LONGEST_REST_SECONDS = 0.5


@dataclass(eq=False, slots=True)
class _Watcher:
    """Holds only the newest badge, so a slow reader skips the ones in between."""

    caller: Caller
    badge: Badge | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(eq=False, slots=True)
class _Person:
    id: UUID
    share: UUID
    watchers: set[_Watcher] = field(default_factory=set)
    # None while a change of roles has not been recounted. A change in any workspace counts until then.
    workspace_ids: frozenset[UUID] | None = None


class BadgeUpdates:
    """Keeps the badges of this process's connected people current.

    The people of each share are recounted together, and apart from all others. Changes accumulate while one
    recount runs, and the next covers them all.
    """

    def __init__(self, db: Database, dispatcher: Dispatcher) -> None:
        self._db = db
        self._dispatcher = dispatcher
        self._people: dict[UUID, _Person] = {}
        self._changed_workspaces: set[UUID] = set()
        self._stale: defaultdict[UUID, set[_Person]] = defaultdict(set)  # By share.
        self._recounting: set[UUID] = set()
        self._wake = asyncio.Event()

    async def follow(self, caller: Caller) -> AsyncGenerator[Badge, None]:
        watcher, sent = _Watcher(caller), None
        person = self._people.setdefault(caller.id, _Person(caller.id, caller.share))
        person.watchers.add(watcher)
        self._mark_stale([person])
        try:
            while True:
                await watcher.changed.wait()
                watcher.changed.clear()
                if caller.check.ended:
                    raise credential_ended()
                if watcher.badge and watcher.badge != sent:
                    yield (sent := watcher.badge)
        finally:
            person.watchers.discard(watcher)
            if not person.watchers:
                del self._people[person.id]

    async def next_after(self, caller: Caller, revision: str) -> None:
        """Return once the caller's badge has another revision."""
        async with aclosing(self.follow(caller)) as changes:
            async for badge in changes:
                if badge.revision != revision:
                    return

    async def run(self) -> None:
        wanted = [keys.ANY_QUEUE, keys.ANY_WORKSPACE, keys.ANY_PERSON]
        with self._dispatcher.listening(wanted, self._on_notification):
            self._on_notification(keys.EVERYTHING)
            async with asyncio.TaskGroup() as recounts:
                while True:
                    await self._wake.wait()
                    self._wake.clear()
                    self._mark_people_of_changed_workspaces()
                    for share in self._stale.keys() - self._recounting:
                        self._recounting.add(share)
                        recounts.create_task(self._recount_while_stale(share))

    def _on_notification(self, key: str) -> None:
        if key == keys.EVERYTHING:
            self._forget_workspaces(self._people.values())
        elif key.startswith(keys.ANY_PERSON):
            if person := self._people.get(keys.id_in(key)):
                self._forget_workspaces([person])
        elif self._people:
            self._changed_workspaces.add(keys.id_in(key))
            self._wake.set()

    def _forget_workspaces(self, people: Iterable[_Person]) -> None:
        for person in people:
            person.workspace_ids = None
            self._mark_stale([person])

    def _mark_stale(self, people: Iterable[_Person]) -> None:
        for person in people:
            self._stale[person.share].add(person)
        self._wake.set()

    def _mark_people_of_changed_workspaces(self) -> None:
        changed, self._changed_workspaces = self._changed_workspaces, set()
        for person in self._people.values() if changed else ():
            if person.workspace_ids is None or not person.workspace_ids.isdisjoint(changed):
                self._stale[person.share].add(person)

    async def _recount_while_stale(self, share: UUID) -> None:
        try:
            with requester.working_for(Requester(share=share)):
                while people := self._stale.pop(share, None):
                    started = monotonic()
                    await until_it_succeeds(partial(self._recount, share, people))
                    # Resting as long as it took leaves a busy workspace half of one connection.
                    await asyncio.sleep(min(monotonic() - started, _LONGEST_REST_SECONDS))
        finally:
            self._recounting.discard(share)

    async def _recount(self, share: UUID, people: set[_Person]) -> None:
        # A watcher that arrives during the query waits for the next one, which cannot be out of date for it.
        watchers = [watcher for person in people for watcher in person.watchers]
        # A check beside the count usually covers it, and then the one after it has nothing to ask.
        counted, _ = await asyncio.gather(
            badges.read_all(self._db, [person.id for person in people]),
            credential_checks.check_due(self._db, (each.caller for each in watchers)),
        )
        moved = [watcher for watcher in watchers if counted[watcher.caller.id] != watcher.badge]
        await credential_checks.check_due(self._db, (each.caller for each in moved))
        for person in people:
            if person.workspace_ids is not None or person not in self._stale.get(share, ()):
                person.workspace_ids = counted[person.id].workspace_ids
        for watcher in moved:
            watcher.badge = counted[watcher.caller.id]
            watcher.changed.set()
