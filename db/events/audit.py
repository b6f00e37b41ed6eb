"""The audit trail: a workspace's whole feed with every item in it, for its managers and their webhooks."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from holdhub.db import access, credentials, feed, items, paging
from holdhub.db.access import Authority
from holdhub.db.actors import Actor, Caller
from holdhub.db.database import Queries
from holdhub.db.feed import Event, EventPage
from holdhub.db.items import Item

_EXPORTED_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class Line:
    event: Event
    item: Item | None


def positions(workspace: str, beyond: str, order: str = "position", limit: str = "$limit") -> str:
    """SQL for the next events of a workspace's trail, in which holds on the whole platform belong too."""
    first = f"AND {beyond} ORDER BY {order} LIMIT {limit}"
    return f"""(
        (SELECT position FROM events WHERE workspace_id = {workspace} {first})
        UNION (SELECT position FROM events WHERE audience = 'EVERYONE' {first})
        ORDER BY {order} LIMIT {limit}
    )"""


async def page(
    db: Queries, caller: Caller, workspace_id: UUID, first: int, after: str | None, newest_first: bool
) -> EventPage:
    start = feed.start_of(after, newest_first)
    found = await _beyond(db, caller, workspace_id, start, paging.limit(first), newest_first)
    return feed.page_of(found, first, after)


async def lines(db: Queries, caller: Caller, workspace_id: UUID) -> AsyncIterator[list[Line]]:
    """The trail as far as it went at the start. It holds no connection between batches, and checks the
    caller again before each. The first batch may be empty."""
    last, end = 0, await feed.newest(db)
    while True:
        if not await credentials.life_left(db, [caller.credential_id]):
            raise credentials.ended()
        found = await _beyond(db, caller, workspace_id, last, _EXPORTED_AT_ONCE)
        found = [event for event in found if event.position <= end]
        yield await with_items(db, caller, found)
        if len(found) < _EXPORTED_AT_ONCE:
            return
        last = found[-1].position


async def with_items(db: Queries, reader: Actor, events: Sequence[Event]) -> list[Line]:
    """For a reader who is known to manage the events' workspace."""
    found = await items.select(db, reader, "item.id = ANY($ids)", ids=[event.item_id for event in events])
    by_id: dict[UUID | None, Item] = {item.id: item for item in found}
    return [Line(event, by_id.get(event.item_id)) for event in events]


async def each_item(db: Queries, caller: Caller, ids: Sequence[UUID]) -> list[Item | None]:
    """As `items.each`, but a manager gets the items too."""
    found = await items.select(db, caller, "item.id = ANY($ids)", ids=ids)
    return list(map({item.id: item for item in found if item.visible or item.may_manage}.get, ids))


async def _beyond(
    db: Queries, caller: Caller, workspace_id: UUID, start: int, limit: int, newest_first: bool = False
) -> list[Event]:
    await access.require(db, caller, Authority.WORKSPACES_MANAGE, workspace_id)
    beyond, order = feed.direction(newest_first)
    tail = f"position = ANY(ARRAY{positions('$workspace', beyond, order)}) ORDER BY {order}"
    found = await feed.select(db, caller.id, tail, workspace=workspace_id, start=start, limit=limit)
    return [replace(event, audited=True) for event in found]
