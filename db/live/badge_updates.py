"""Keeping the badges of connected people current."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field
from uuid import UUID

from holdhub.db.core.database import Database
from holdhub.db.live import badges
from holdhub.db.live.badges import Badge
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.dispatcher import Dispatcher


@dataclass(eq=False, slots=True)
class _Watcher:
    """Holds only the newest badge, so a slow reader skips the ones in between."""

    badge: Badge | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class BadgeUpdates:
    """Keeps the badges of this process's connected people current.

    Changes accumulate while one recount runs, and the next recount covers them all.
    """

    def __init__(self, db: Database, dispatcher: Dispatcher) -> None:
        self._db = db
        self._dispatcher = dispatcher
        self._watchers: defaultdict[UUID, set[_Watcher]] = defaultdict(set)
        self._workspaces: dict[UUID, frozenset[UUID]] = {}
        self._stale_people: set[UUID] = set()
        self._stale_workspaces: set[UUID] = set()
        self._wake = asyncio.Event()

    async def follow(self, person_id: UUID) -> AsyncGenerator[Badge, None]:
        watcher, sent = _Watcher(), None
        self._watchers[person_id].add(watcher)
        self._stale_people.add(person_id)
        self._wake.set()
        try:
            while True:
                await watcher.changed.wait()
                watcher.changed.clear()
                if watcher.badge and watcher.badge != sent:
                    yield (sent := watcher.badge)
        finally:
            self._watchers[person_id].discard(watcher)
            if not self._watchers[person_id]:
                del self._watchers[person_id]
                self._workspaces.pop(person_id, None)

    async def next_after(self, person_id: UUID, revision: str) -> None:
        """Return once the person's badge has another revision."""
        async with aclosing(self.follow(person_id)) as changes:
            async for badge in changes:
                if badge.revision != revision:
                    return

    async def run(self) -> None:
        wanted = [keys.ANY_QUEUE, keys.ANY_WORKSPACE, keys.ANY_PERSON]
        with self._dispatcher.listening(wanted, self._on_notification):
            self._on_notification(keys.EVERYTHING)
            while True:
                await self._wake.wait()
                self._wake.clear()
                if touched := self._take_touched():
                    await self._recount(touched)

    def _on_notification(self, key: str) -> None:
        if key == keys.EVERYTHING:
            self._stale_people.update(self._watchers)
        elif key.startswith(keys.ANY_PERSON):
            self._stale_people.add(keys.id_in(key))
        else:
            self._stale_workspaces.add(keys.id_in(key))
        self._wake.set()

    def _take_touched(self) -> set[UUID]:
        people, self._stale_people = self._stale_people, set()
        workspaces, self._stale_workspaces = self._stale_workspaces, set()
        if workspaces:
            people.update(
                person for person, own in self._workspaces.items() if not own.isdisjoint(workspaces)
            )
        return people & self._watchers.keys()

    async def _recount(self, people: set[UUID]) -> None:
        # A watcher that arrives during the query waits for the next one, which cannot be out of date for it.
        waiting = {person_id: tuple(self._watchers[person_id]) for person_id in people}
        for person_id, badge in (await badges.read_all(self._db, people)).items():
            if person_id in self._watchers:
                self._workspaces[person_id] = badge.workspace_ids
                for watcher in waiting[person_id]:
                    if badge != watcher.badge:
                        watcher.badge = badge
                        watcher.changed.set()
