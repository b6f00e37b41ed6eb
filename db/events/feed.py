"""The feed: the events that a caller is shown. Reading one settles nothing."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, CompoundSelect, Select, any_, case, func, or_, select, true

from holdhub.db import tables
from holdhub.db.core import paging
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Queries
from holdhub.db.core.statements import CALLER, Statement, Variants, param, row_exists
from holdhub.db.events import reading
from holdhub.db.events.reading import Event, EventPage
from holdhub.db.items import visibility
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.waiting import PubSub, when_available
from holdhub.db.tables.enums import Audience
from holdhub.db.workspaces import access, role_match, workspaces

MAX_UNREAD = 10_000


def _shown_positions(beyond: ColumnElement[bool], newest_first: bool) -> CompoundSelect[int]:
    """The first `$limit` events that `$caller` is shown. They have three sources, each with its own index."""
    event, item = tables.events.c, tables.items
    first = partial(reading.first_positions, beyond, newest_first=newest_first)
    ids = access.workspaces_of(CALLER).distinct().subquery("own")
    own = (
        select(ids, access.manages(CALLER, ids.c.workspace_id).label("manages"))
        .cte("own_workspaces")
        .prefix_with("MATERIALIZED")
    )
    shown_to_member = case(
        {
            Audience.ITEM.value: row_exists(
                item, item.c.id == event.item_id, visibility.addressed_to(item, CALLER)
            ),
            Audience.ROLES.value: role_match.holds_role(
                CALLER, event.workspace_id, any_(event.audience_role_ids)
            ),
            Audience.MANAGERS.value: own.c.manages,
        },
        value=event.audience,
        else_=event.audience.in_([Audience.MEMBERS, Audience.WORKSPACE, Audience.EVERYONE]),
    )
    as_member = first(event.workspace_id == own.c.workspace_id, shown_to_member).lateral("as_member")
    as_subject = first(event.subject_id == CALLER, event.audience != Audience.AUDIT_ONLY)
    as_anyone = first(
        event.audience.in_([Audience.WORKSPACE, Audience.EVERYONE]),
        or_(event.audience == Audience.EVERYONE, event.workspace_id == param("agent_workspace")),
    )
    in_own_workspaces = select(as_member.c.position).join_from(own, as_member, true())
    return reading.merged(in_own_workspaces, as_subject, as_anyone, newest_first=newest_first)


@Variants
def _shown(newest_first: bool) -> Select[*tuple[Any, ...]]:
    return reading.select_unscoped_at(
        _shown_positions(reading.beyond_start(newest_first), newest_first), newest_first
    )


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
    wanted = await _keys(pubsub.db, caller) if seconds > 0 else []
    nothing_can_come = newest_first and bool(after)
    found = await pubsub.until(caller, wanted, read, lambda found: bool(found) or nothing_can_come, seconds)
    return reading.page_of(found, first, after)


async def follow(pubsub: PubSub, caller: Caller, after: str | None) -> AsyncGenerator[Event, None]:
    db = pubsub.db
    last = reading.position_of(after) if after else await when_available(db.horizon)
    while True:
        # Gaining a role is an event for whoever gains it, so the keys are renewed in time.
        wanted = await when_available(partial(_keys, db, caller))
        read = partial(_read, db, caller, last, paging.MAX_FIRST)
        async with aclosing(pubsub.follow(wanted, read, last=bool)) as pages:
            async for found in pages:
                for event in found:
                    yield event
                    last = event.position


async def _keys(db: Queries, caller: Caller) -> list[str]:
    if caller.agent_workspace:
        return [keys.feed(caller.id), keys.workspace(caller.agent_workspace)]
    own = await workspaces.ids_of_member(db, caller.id)
    return [*map(keys.feed, [caller.id, *own]), *map(keys.workspace, own), keys.person(caller.id)]


_unread = _shown_positions(tables.events.c.position > reading.READ_MARK, newest_first=False)
_COUNT_UNREAD = Statement(select(func.count()).select_from(_unread.subquery("unread")))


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
    await db.run(_MOVE_MARK, caller=caller.id, position=position)
    return await unread(db, caller)
