"""The badge: how many open items are asked of a person, read once or kept live."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from dataclasses import dataclass, field
from uuid import UUID

from holdhub.db import holds, topics
from holdhub.db.database import Database, Queries
from holdhub.db.items import HELD_ITEMS
from holdhub.db.switchboard import Switchboard
from holdhub.db.visibility import asked_of


@dataclass(frozen=True, slots=True)
class WorkspaceCount:
    slug: str
    count: int


@dataclass(frozen=True, slots=True)
class Badge:
    count: int
    workspaces: tuple[WorkspaceCount, ...]
    revision: str
    # Where the person holds a role, with or without open items: changes there may move this badge.
    places: frozenset[UUID] = field(compare=False)


# People with the same roles in a workspace have the same count there, so one of them is counted for all.
# The exceptions are those who are excused from an item, whom a single reader need not look for.
_RECOUNT = f"""
    WITH seats AS (
        SELECT person_id, workspace_id, array_agg(role_id ORDER BY role_id) AS roles
        FROM memberships WHERE person_id = ANY($people) GROUP BY person_id, workspace_id
    ), excused AS (
        SELECT unnest(ARRAY[requested_by, votes.person_id]) AS person_id
        FROM {HELD_ITEMS} LEFT JOIN votes ON (votes.workspace_id, item_id) = (item.workspace_id, item.id)
        WHERE cardinality($people) > 1
          AND hold.workspace_id = ANY(ARRAY(SELECT DISTINCT workspace_id FROM seats))
          AND {holds.OPEN_ITEM} AND (requested_by IS NOT NULL OR approvals_required > 1)
    ), alike AS (
        SELECT workspace_id, array_agg(person_id) AS people FROM seats
        GROUP BY workspace_id, roles, CASE WHEN person_id IN (SELECT * FROM excused) THEN person_id END
    )
    SELECT people, workspaces.id, slug, waiting.count, waiting.digest
    FROM alike JOIN workspaces ON workspaces.id = alike.workspace_id, LATERAL (
        SELECT count(*), coalesce(bit_xor(uuid_hash_extended(item.id, 0)), 0) AS digest FROM {HELD_ITEMS}
        WHERE hold.workspace_id = alike.workspace_id AND {holds.OPEN_ITEM}
          AND {asked_of("item", "alike.people[1]")}
    ) AS waiting
    ORDER BY slug
"""


async def read_all(db: Queries, people: Collection[UUID]) -> dict[UUID, Badge]:
    """Everyone's badge, in one query."""
    rows = await db.rows(_RECOUNT, people=list(people))
    shares: dict[UUID, tuple[int, ...]] = dict.fromkeys(people, ())
    for number, row in enumerate(rows):
        for person_id in row["people"]:
            shares[person_id] += (number,)

    def badge(numbers: tuple[int, ...]) -> Badge:
        own = [rows[number] for number in numbers]
        counts = tuple(WorkspaceCount(row["slug"], row["count"]) for row in own if row["count"])
        revision = f"{sum(row['digest'] for row in own) % 2**64:016x}"
        return Badge(sum(row["count"] for row in own), counts, revision, frozenset(row["id"] for row in own))

    built = {numbers: badge(numbers) for numbers in set(shares.values())}
    return {person_id: built[numbers] for person_id, numbers in shares.items()}


async def read(db: Database, person_id: UUID) -> Badge:
    async def together(people: list[UUID]) -> list[Badge]:
        return list(map((await read_all(db, set(people))).__getitem__, people))

    return await db.convoys.join("badge", together, person_id)


@dataclass(eq=False, slots=True)
class _Watcher:
    """Holds only the newest badge, so a slow reader skips the ones in between."""

    badge: Badge | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Badges:
    """Keeps the badges of this process's connected people current.

    Changes pile up while one recount runs, and the next recount covers them all.
    """

    def __init__(self, db: Database, switchboard: Switchboard) -> None:
        self._db = db
        self._switchboard = switchboard
        self._watchers: defaultdict[UUID, set[_Watcher]] = defaultdict(set)
        self._places: dict[UUID, frozenset[UUID]] = {}
        self._stale_people: set[UUID] = set()
        self._stale_places: set[UUID] = set()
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
                self._places.pop(person_id, None)

    async def next_after(self, person_id: UUID, revision: str) -> None:
        """Return once the person's badge has another revision."""
        async with aclosing(self.follow(person_id)) as badges:
            async for badge in badges:
                if badge.revision != revision:
                    return

    async def run(self) -> None:
        wanted = [topics.ANY_QUEUE, topics.ANY_WORKSPACE, topics.ANY_PERSON]
        with self._switchboard.listening(wanted, self._hear):
            self._hear(topics.EVERYTHING)
            while True:
                await self._wake.wait()
                self._wake.clear()
                if touched := self._take_touched():
                    await self._recount(touched)

    def _hear(self, topic: str) -> None:
        if topic == topics.EVERYTHING:
            self._stale_people.update(self._watchers)
        elif topic.startswith(topics.ANY_PERSON):
            self._stale_people.add(topics.subject(topic))
        else:
            self._stale_places.add(topics.subject(topic))
        self._wake.set()

    def _take_touched(self) -> set[UUID]:
        people, self._stale_people = self._stale_people, set()
        places, self._stale_places = self._stale_places, set()
        if places:
            people.update(person for person, own in self._places.items() if not own.isdisjoint(places))
        return people & self._watchers.keys()

    async def _recount(self, people: set[UUID]) -> None:
        # Whoever arrives during the query waits for the next one, which is sure to be newer than they are.
        waiting = {person_id: tuple(self._watchers[person_id]) for person_id in people}
        for person_id, badge in (await read_all(self._db, people)).items():
            if person_id in self._watchers:
                self._places[person_id] = badge.places
                for watcher in waiting[person_id]:
                    if badge != watcher.badge:
                        watcher.badge = badge
                        watcher.changed.set()
