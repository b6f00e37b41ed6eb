"""One process's notifications, together with all that it keeps current from them."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AbstractContextManager, aclosing, asynccontextmanager, nullcontext
from functools import partial

from broadcaster import Broadcast

from holdhub.db.core.actors import Caller
from holdhub.db.core.background import in_background
from holdhub.db.core.database import Database
from holdhub.db.core.notifications import CHANNEL
from holdhub.db.live import badges
from holdhub.db.live.badge_updates import BadgeUpdates
from holdhub.db.live.badges import Badge
from holdhub.db.live.presence import Link, Presence
from holdhub.db.live.revocations import Revocations
from holdhub.db.pubsub.limits import PerCredential
from holdhub.db.pubsub.listener import Listener
from holdhub.db.pubsub.waiting import PubSub
from holdhub.db.tables.enums import ActorKind


class Live(PubSub):
    def __init__(self, db: Database, listener: Listener, allowed: PerCredential) -> None:
        super().__init__(db, listener, allowed)
        self.revocations = Revocations(db, self.dispatcher)
        self.badges = BadgeUpdates(db, self.dispatcher)
        self.presence = Presence(db)

    def watch_credential(self, caller: Caller, on_end: Callable[[], None]) -> AbstractContextManager[None]:
        return self.revocations.watching(caller, on_end)

    async def follow_badge(self, caller: Caller, looking_over: Link | None) -> AsyncGenerator[Badge, None]:
        person = caller.kind is ActorKind.PERSON
        with self.presence.looking(caller.id, looking_over) if looking_over and person else nullcontext():
            async with aclosing(self.badges.follow(caller)) as changes:
                async for badge in changes:
                    yield badge

    async def badge_after(self, caller: Caller, revision: str | None, seconds: int) -> Badge:
        """The caller's badge once it differs from this revision, or as it stands when the time is up."""
        if revision is None or seconds <= 0:
            return await badges.read(self.db, caller)
        moved = f"badge:{id(asyncio.current_task())}"
        watching = asyncio.create_task(self.badges.next_after(caller, revision))

        def on_moved(_: object) -> None:
            if not watching.cancelled():
                watching.exception()  # A credential that has ended, which the next read reports.
            self.dispatcher.dispatch(moved)

        watching.add_done_callback(on_moved)
        try:
            return await self.until(
                caller,
                [moved],
                lambda: badges.read(self.db, caller),
                lambda badge: badge.revision != revision or watching.done(),
                seconds,
            )
        finally:
            watching.cancel()


@asynccontextmanager
async def listening(db: Database, url: str, role: str, allowed: PerCredential) -> AsyncIterator[Live]:
    live = Live(db, Listener(url, db, role), allowed)
    db.notifier.tell_own_process = live.dispatcher.dispatch
    poll = partial(db.notifier.send_left_over, db.timings.notification_poll)
    async with Broadcast(backend=live.listener) as broadcast, broadcast.subscribe(CHANNEL) as received:

        async def relay() -> None:
            while True:
                live.dispatcher.dispatch((await received.get()).message)

        async with in_background(relay, poll, live.revocations.run, live.badges.run, live.presence.run):
            yield live
