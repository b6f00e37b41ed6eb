"""Who is looking at their badge, shared among processes so that the sender can hold pushes back.

An open socket proves nothing, since it may have died silently. So there are two facts: that a person seems
to be looking, which only delays a nudge, and the time until which they provably were, which cancels it.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID, uuid4

from holdhub.db.core.database import Database
from holdhub.db.core.statements import Statement
from holdhub.db.pubsub.timer import set_within

_UPSERT = Statement("""
    INSERT INTO sightings AS old (person_id, process_id, seen_until, looking_until)
    SELECT person, $process, now() - make_interval(secs => ago), now() + make_interval(secs => lasts)
    FROM unnest($people::uuid[], $ago::float[], $lasts::float[]) AS seen (person, ago, lasts)
    ON CONFLICT (person_id, process_id) DO UPDATE
    SET seen_until = greatest(old.seen_until, excluded.seen_until), looking_until = excluded.looking_until
""")
_DELETE_SUPERSEDED = Statement("""
    DELETE FROM sightings WHERE (person_id, process_id) IN (
        SELECT person_id, process_id FROM sightings AS old WHERE looking_until < now()
        AND seen_until < (SELECT max(seen_until) FROM sightings WHERE person_id = old.person_id)
        FOR UPDATE SKIP LOCKED
    )
""")


@dataclass(eq=False, slots=True)
class Link:
    """A socket, and when its client last said anything."""

    heard_at: float = field(default_factory=time.monotonic)

    def heard(self) -> None:
        self.heard_at = time.monotonic()


class Presence:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._process_id = uuid4()
        self._links: defaultdict[UUID, list[Link]] = defaultdict(list)
        self._changed: dict[UUID, float] = {}
        self._wake = asyncio.Event()

    @contextmanager
    def looking(self, person_id: UUID, link: Link) -> Iterator[None]:
        self._links[person_id].append(link)
        self._note(person_id, self._alive_at(link))
        try:
            yield
        finally:
            self._links[person_id].remove(link)
            if not self._links[person_id]:
                del self._links[person_id]
            self._note(person_id, self._alive_at(link))

    async def run(self) -> None:
        await self._db.run(_DELETE_SUPERSEDED)
        renew_at = 0.0
        while True:
            if time.monotonic() >= renew_at:
                renew_at = time.monotonic() + self._db.timings.presence_renewal
                for person_id, links in self._links.items():
                    self._note(person_id, max(self._alive_at(link) for link in links))
            self._wake.clear()
            changed, self._changed = self._changed, {}
            if changed:
                await self._write(changed)
            await set_within(self._wake, renew_at - time.monotonic() if self._links else None)

    def _alive_at(self, link: Link) -> float:
        """A socket that is still open has answered a recent ping."""
        timings = self._db.timings
        return max(link.heard_at, time.monotonic() - (timings.ping_interval + timings.ping_timeout + 2))

    def _note(self, person_id: UUID, alive_at: float) -> None:
        self._changed[person_id] = max(alive_at, self._changed.get(person_id, alive_at))
        self._wake.set()

    async def _write(self, seen: dict[UUID, float]) -> None:
        """What a failed write drops can only cause a push that was not needed."""
        await self._db.run(
            _UPSERT,
            process=self._process_id,
            people=list(seen),
            ago=[time.monotonic() - alive_at for alive_at in seen.values()],
            lasts=[
                self._db.timings.presence_lifetime if person_id in self._links else 0 for person_id in seen
            ],
        )
