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
from holdhub.db.items import unattended
from holdhub.db.live import badges
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.waiting import PubSub, when_available
from holdhub.db.workspaces import access, roles

_SHORTEST_REST_SECONDS = 0.05
_LONGEST_REST_SECONDS = 2


@dataclass(frozen=True, slots=True)
class QueueChange:
    revision: str


async def follow(pubsub: PubSub, caller: Caller) -> AsyncGenerator[QueueChange, None]:
    sent, rests_until = None, 0.0

    async def read() -> QueueChange:
        """Changes gather during a rest. The longer a read takes, the longer the rest after it."""
        nonlocal rests_until
        await asyncio.sleep(rests_until - monotonic())
        started = monotonic()
        change = await _read(pubsub.db, caller)
        rest = min(max(2 * (monotonic() - started), _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)
        rests_until = monotonic() + rest
        return change

    while True:
        # Gaining a role or a workspace to look after changes the revision, so the keys are renewed in time.
        wanted = await when_available(partial(_notification_keys, pubsub.db, caller))
        async with aclosing(pubsub.follow(wanted, read)) as changes:
            async for change in changes:
                if change != sent:
                    break
        yield (sent := change)


async def _notification_keys(db: Database, caller: Caller) -> list[str]:
    own = await feed.notification_keys(db, caller)
    if not await access.is_operator(db, caller):
        return own
    # Any workspace can lose its last manager.
    return [*own, keys.ANY_WORKSPACE, *map(keys.member_feeds, await unattended.workspace_ids(db, caller))]


async def _read(db: Database, caller: Caller) -> QueueChange:
    """Whatever happens to an item is an event for its roles. The badge tells of one that has left them.

    A change to a role is an event for managers only, but it renames targets and changes who can answer.
    An unattended item is in no manager's feed or badge, unless they hold one of its roles.
    """
    position = await feed.newest_position(db, caller)
    badge = await badges.read(db, caller)
    digest = await roles.revision(db, caller) ^ await unattended.revision(db, caller)
    return QueueChange(f"{badge.revision}{digest:016x}{position:x}")
