"""The feed: the events that a caller is shown. Reading one settles nothing."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any

from sqlalchemy import (
    FromClause,
    Select,
    Uuid,
    any_,
    case,
    cast,
    false,
    func,
    literal,
    or_,
    select,
    true,
    union,
    union_all,
)
from sqlalchemy.dialects.postgresql import array

from holdhub.db import tables
from holdhub.db.core import paging
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Queries
from holdhub.db.core.statements import CALLER, LIMIT, Statement, Variants, nested, param, per_row
from holdhub.db.events import positions, reading
from holdhub.db.events.positions import Walk, hidden
from holdhub.db.events.reading import Event, EventPage
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.waiting import PubSub, when_available
from holdhub.db.tables.enums import Audience, Authority
from holdhub.db.tables.event_tables import WORKSPACE_FEEDS
from holdhub.db.workspaces import access, role_match, workspaces

MAX_UNREAD = 10_000


def _own_feeds() -> FromClause:
    """`workspace_id` and `feed_id` of the feeds that `$caller` reads today."""
    role, agent_workspace = tables.roles.c, param("agent_workspace")
    feed_of = {audience: cast(literal(feed_id), Uuid) for audience, feed_id in WORKSPACE_FEEDS.items()}
    own = access.workspaces_of(CALLER).distinct().subquery("own")
    held = per_row(
        nested(tables.roles, role.id, role.authorities).where(
            role.workspace_id == own.c.workspace_id, role_match.holds_role(CALLER, role.workspace_id, role.id)
        )
    ).lateral("held")
    # What `access.manages` says, which for each workspace can read all of the caller's roles again.
    manages = or_(any_(held.c.authorities) == Authority.WORKSPACES_MANAGE.value, access.operates(CALLER))
    through_role = array(
        [
            held.c.id,
            feed_of[Audience.MEMBERS],
            feed_of[Audience.WORKSPACE],
            case((manages, feed_of[Audience.MANAGERS])),
        ]
    )
    feed = union(
        select(own.c.workspace_id, func.unnest(through_role).label("id")).join_from(own, held, true()),
        select(agent_workspace.label("workspace_id"), feed_of[Audience.WORKSPACE]),
    ).subquery("feed")
    # Through arrays, whose length the planner takes for ten. Behind a pooler, an estimate that grew with the
    # feeds would have it compile the query, which takes far longer than running it.
    arrays = (
        select(*(func.array_agg(each).label(each.name) for each in feed.c))
        .where(*(each.is_not(None) for each in feed.c))
        .subquery("arrays")
    )
    rows = func.unnest(*arrays.c).table_valued("workspace_id", "feed_id").render_derived("own_feed")
    return select(rows).join_from(arrays, rows, true()).subquery("own_feeds")


def _outside_feeds(walk: Walk) -> list[Select[int]]:
    """The events about `$caller`, and those for everyone."""
    event, (_, limit, newest_first) = tables.events.c, walk
    beyond_start = walk.beyond_start(event.position)
    in_some_feed = event.audience != Audience.AUDIT_ONLY
    return [
        positions.of_events_with(
            event.subject_id,
            hidden(CALLER),
            beyond_start,
            in_some_feed,
            newest_first=newest_first,
            limit=limit,
        ),
        positions.of_events_for_everyone(beyond_start, newest_first=newest_first, limit=limit),
    ]


@Variants
def _shown(newest_first: bool) -> Select[*tuple[Any, ...]]:
    walk = positions.page_walk(newest_first)
    sources = positions.of_feeds_together(_own_feeds(), walk), *_outside_feeds(walk)
    found = positions.merged(*sources, newest_first=newest_first, limit=LIMIT)
    return reading.select_unscoped_at(positions.within_horizon(found), newest_first)


async def _read(
    db: Database, caller: Caller, start: int, limit: int, newest_first: bool = False
) -> list[Event]:
    rows = await db.rows(
        _shown(newest_first),
        caller=caller.id,
        agent_workspace=caller.agent_workspace,
        start=start,
        horizon=await db.horizon(),
        limit=limit,
    )
    return list(map(reading.from_row, rows))


async def page(
    pubsub: PubSub, caller: Caller, first: int, after: str | None, newest_first: bool, seconds: int
) -> EventPage:
    start = reading.start_of(after, newest_first)
    read = partial(_read, pubsub.db, caller, start, paging.limit(first), newest_first)
    wanted = await notification_keys(pubsub.db, caller) if seconds > 0 else []
    nothing_can_come = newest_first and bool(after)
    found = await pubsub.until(caller, wanted, read, lambda found: bool(found) or nothing_can_come, seconds)
    return reading.page_of(
        found, first, after, partial(page, pubsub, caller, newest_first=newest_first, seconds=0)
    )


async def follow(pubsub: PubSub, caller: Caller, after: str | None) -> AsyncGenerator[Event, None]:
    db = pubsub.db
    last = reading.position_of(after) if after else await when_available(db.horizon)
    while True:
        # Gaining a role is an event for whoever gains it, so the keys are renewed in time.
        wanted = await when_available(partial(notification_keys, db, caller))
        read = partial(_read, db, caller, last, paging.MAX_FIRST)
        async with aclosing(pubsub.follow(wanted, read, last=bool)) as pages:
            async for found in pages:
                for event in found:
                    yield event
                    last = event.position


async def newest_position(db: Database, caller: Caller) -> int:
    """Of the events that the caller is shown. 0 if there are none."""
    newest = await _read(db, caller, reading.END, 1, newest_first=True)
    return newest[0].position if newest else 0


async def notification_keys(db: Queries, caller: Caller) -> list[str]:
    """What tells of a new event for the caller, for as long as they are in the same workspaces."""
    if caller.agent_workspace:
        return [keys.feed(caller.id), keys.workspace(caller.agent_workspace)]
    own = await workspaces.ids_of_member(db, caller.id)
    return [
        keys.feed(caller.id),
        keys.person(caller.id),
        *map(keys.member_feeds, own),
        *map(keys.workspace, own),
    ]


def _count_unread() -> Select[int]:
    walk = Walk(reading.READ_MARK, hidden(LIMIT))
    repeated = union_all(positions.of_each_feed(_own_feeds(), walk), *_outside_feeds(walk)).subquery()
    # Only a recursive UNION drops repeats as it goes, so that the limit ends the reading. It never recurses.
    unread = select(repeated).cte("unread", recursive=True)
    unread = unread.union(select(unread).where(false()))
    return select(func.count()).select_from(select(unread).limit(LIMIT).subquery())


_COUNT_UNREAD = Statement(_count_unread())


async def unread(db: Queries, caller: Caller) -> int:
    return int(
        await db.value(
            _COUNT_UNREAD, caller=caller.id, agent_workspace=caller.agent_workspace, limit=MAX_UNREAD
        )
    )


_MOVE_MARK = Statement("""
    INSERT INTO read_marks AS old (reader_id, position) VALUES ($caller, $position)
    ON CONFLICT (reader_id) DO UPDATE SET position = greatest(old.position, $position)
""")


async def mark_read(db: Database, caller: Caller, cursor: str) -> int:
    """The mark never moves back, nor past the newest event. Returns how many are still unread."""
    position = min(reading.position_of(cursor), await db.horizon())
    async with db.transaction() as tx:
        await tx.run(_MOVE_MARK, caller=caller.id, position=position)
        tx.announce(keys.read_mark(caller.id))
    return await unread(db, caller)


_MARK = Statement(select(reading.READ_MARK))


async def follow_mark(pubsub: PubSub, caller: Caller) -> AsyncGenerator[int, None]:
    """How many events are unread, now and whenever the caller's mark moves."""
    read = partial(pubsub.db.value, _MARK, caller=caller.id)
    async with aclosing(pubsub.follow([keys.read_mark(caller.id)], read)) as marks:
        async for _ in marks:
            yield await when_available(partial(unread, pubsub.db, caller))
