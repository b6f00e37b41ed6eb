"""Telling a person that something in their lists of items has changed."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from time import monotonic

from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.events import feed
from holdhub.db.live import badges
from holdhub.db.pubsub.waiting import PubSub, when_available
from holdhub.db.workspaces import roles

_SHORTEST_REST_SECONDS = 0.05
_LONGEST_REST_SECONDS = 2


@dataclass(frozen=True, slots=True)
class QueueChange:
    revision: str


async def follow(pubsub: PubSub, caller: Caller) -> AsyncGenerator[QueueChange, None]:
    read, sent = partial(_read, pubsub.db, caller), None
    while True:
        started = monotonic()
        # Gaining a role is an event for whoever gains it, so the keys are renewed in time.
        wanted = await when_available(partial(feed.notification_keys, pubsub.db, caller))
        # Changes gather meanwhile. The busier the database is, the longer a query takes, and so the rest.
        rest = min(max(4 * (monotonic() - started), _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)
        async with aclosing(pubsub.follow(wanted, read)) as changes:
            async for change in changes:
                if change != sent:
                    break
        yield (sent := change)
        await asyncio.sleep(rest)


async def _read(db: Database, caller: Caller) -> QueueChange:
    """Whatever happens to an item is an event for its roles. The badge tells of one that has left them.

    A change to a role is an event for managers only, but it renames targets and changes who can answer.
    """
    position = await feed.newest_position(db, caller)
    badge = await badges.read(db, caller)
    return QueueChange(f"{badge.revision}{await roles.revision(db, caller):016x}{position:x}")
