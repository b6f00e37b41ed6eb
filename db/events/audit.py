"""The audit trail: all of a workspace's events, each with its item. It is for the workspace's managers."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from sqlalchemy import BigInteger, ColumnElement, CompoundSelect, Select, func, select

from holdhub.db import tables
from holdhub.db.core import large_text, paging, validation
from holdhub.db.core.actors import Actor, Caller
from holdhub.db.core.byte_shares import MEDIUM_BYTES
from holdhub.db.core.database import Database, Queries
from holdhub.db.core.statements import CALLER, WORKSPACE, Statement, Variants, array_param
from holdhub.db.events import audit_filters, reading
from holdhub.db.events.positions import (
    hidden,
    merged,
    of_events_for_everyone,
    of_events_with,
    page_walk,
    within_horizon,
)
from holdhub.db.events.reading import Event, EventPage
from holdhub.db.items import filters, outcomes
from holdhub.db.items import reading as items
from holdhub.db.items.filters import Filter
from holdhub.db.items.outcomes import DetailedOutcome
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import ActorKind
from holdhub.db.workspaces import access

_EXPORT_BATCH = 100
_FOUND_AT_ONCE = 5000  # Finding can cost the same for a few events as for many.


@dataclass(frozen=True, slots=True)
class Identity:
    """What tells two people of one name apart. Like the name, it is as it was at the time."""

    id: UUID
    email: str | None
    external_id: str | None


@dataclass(frozen=True, slots=True)
class Mention:
    """A person whom a trail identifies, and the moment whose identity it gives."""

    person_id: UUID
    at: datetime | None = None
    voted_on: UUID | None = None  # In place of `at`: the moment of their vote on this item.


@dataclass(frozen=True, slots=True)
class ExportRecord:
    event: Event
    item: Item[str] | None
    outcome: DetailedOutcome | None
    identities: Mapping[UUID, Identity]


def positions(
    workspace_id: ColumnElement[Any],
    *conditions: ColumnElement[bool],
    newest_first: bool = False,
    limit: ColumnElement[int] | int,
) -> CompoundSelect[int]:
    """The first events of a workspace's trail that meet the conditions. Platform holds are in every trail."""
    key = tables.events.c.workspace_id
    own = of_events_with(key, workspace_id, *conditions, newest_first=newest_first, limit=limit)
    shared = of_events_for_everyone(*conditions, newest_first=newest_first, limit=limit)
    return merged(own, shared, newest_first=newest_first, limit=limit)


def _select_at(wanted: Select[int], newest_first: bool) -> Select[*tuple[Any, ...]]:
    return reading.select_unscoped_at(wanted, newest_first).where(access.manages(CALLER, WORKSPACE))


@Variants
def _trail(newest_first: bool) -> Select[*tuple[Any, ...]]:
    walk = page_walk(newest_first)
    beyond_start = walk.beyond_start(tables.events.c.position)
    wanted = positions(hidden(WORKSPACE), beyond_start, newest_first=newest_first, limit=walk.limit)
    return _select_at(within_horizon(wanted), newest_first)


@Variants
def _at_positions(newest_first: bool) -> Select[*tuple[Any, ...]]:
    return _select_at(select(func.unnest(array_param("positions", BigInteger))), newest_first)


async def _read(
    db: Database, caller: Caller, workspace_id: UUID, statement: Statement, **parameters: object
) -> list[Event]:
    rows = await db.rows(statement, caller=caller.id, workspace=workspace_id, **parameters)
    # After the read, so that someone who has just lost access is refused, and does not get a short trail.
    await access.require_manager(db, caller, workspace_id)
    return [reading.from_row(row, audited=True) for row in rows]


async def _unfiltered(
    db: Database, caller: Caller, workspace_id: UUID, start: int, limit: int, newest_first: bool
) -> list[Event]:
    horizon = await db.horizon()
    return await _read(
        db, caller, workspace_id, _trail(newest_first), start=start, horizon=horizon, limit=limit
    )


async def _filtered(
    db: Database,
    caller: Caller,
    workspace_id: UUID,
    start: int,
    limit: int,
    newest_first: bool,
    wanted: Filter,
) -> list[Event]:
    await access.require_manager(db, caller, workspace_id)  # Or any member could time a search.
    criteria, end = filters.check(wanted), await db.horizon() + 1
    span = range(min(start, end)) if newest_first else range(min(start + 1, end), end)
    found = await audit_filters.find(db, workspace_id, criteria, span, limit, newest_first)
    return await _read(db, caller, workspace_id, _at_positions(newest_first), positions=found)


async def page(
    db: Database,
    caller: Caller,
    workspace_id: UUID,
    first: int,
    after: str | None,
    newest_first: bool,
    wanted: Filter,
) -> EventPage:
    read = _unfiltered if wanted == Filter() else partial(_filtered, wanted=wanted)
    start = reading.start_of(after, newest_first)
    events = await read(db, caller, workspace_id, start, paging.limit(first), newest_first)
    again = partial(page, db, caller, workspace_id, newest_first=newest_first, wanted=wanted)
    return reading.page_of(events, first, after, again)


async def each_item(db: Queries, caller: Caller, ids: Sequence[UUID]) -> list[Item | None]:
    return await items.each(db, caller, ids, or_managed=True)


async def find_item(db: Database, caller: Caller, workspace_id: UUID, item_id: str) -> Item:
    [item] = await each_item(db, caller, [validation.identifier(item_id, "item")])
    await access.require_manager(db, caller, workspace_id)
    if item is None or item.workspace.id != workspace_id:
        raise validation.unknown("item")
    return item


def people_in(event: Event, item: Item | None) -> list[Mention]:
    """Whom a trail identifies with this event: its actor and subject, and those who decided its item.

    Not the item's requester, since an agent can name anyone in the hub as that.
    """
    mentions: dict[UUID, Mention] = {}

    def mention(actor: Actor | None, *, at: datetime | None = None, voted_on: UUID | None = None) -> None:
        if actor and actor.kind is ActorKind.PERSON:
            mentions.setdefault(actor.id, Mention(actor.id, at, voted_on))

    mention(event.actor, at=event.at)
    mention(event.subject, at=event.at)
    if item:
        for voter in item.votes:
            mention(voter, voted_on=item.id)
        mention(item.hold.released_by, at=item.hold.released_at)
        mention(item.revoked_by, at=item.revoked_at)
    return list(mentions.values())


_IDENTITIES = Statement("""
    SELECT people.id, email, CASE WHEN until IS NULL THEN people.external_id ELSE former.external_id END
    FROM unnest($people::uuid[], $times::timestamptz[], $items::uuid[])
        WITH ORDINALITY AS mention (person, moment, item, number)
    JOIN people ON people.id = person
    LEFT JOIN LATERAL (
        SELECT until, external_id FROM former_external_ids
        WHERE person_id = person
          AND until > coalesce(moment, (SELECT at FROM votes WHERE (item_id, person_id) = (item, person)))
        ORDER BY until LIMIT 1
    ) AS former ON true
    ORDER BY number
""")


async def identities_unscoped(db: Queries, _: Caller, mentions: Sequence[Mention]) -> list[Identity]:
    """For the `people_in` an event that the caller has read in a trail."""
    rows = await db.rows(
        _IDENTITIES,
        people=[mention.person_id for mention in mentions],
        times=[mention.at for mention in mentions],
        items=[mention.voted_on for mention in mentions],
    )
    return [Identity(*row) for row in rows]


async def export(
    db: Database, caller: Caller, workspace_id: UUID, wanted: Filter
) -> AsyncIterator[list[ExportRecord]]:
    """The trail as far as it went at the start, in batches. The first may be empty.

    It holds no connection between batches, and checks the caller again for each.
    """
    await access.require_manager(db, caller, workspace_id)
    criteria, last, end = filters.check(wanted), 0, await db.horizon()
    while True:
        found = await audit_filters.find(
            db, workspace_id, criteria, range(last + 1, end + 1), _FOUND_AT_ONCE, False
        )
        for start in range(0, len(found) or 1, _EXPORT_BATCH):
            batch = found[start : start + _EXPORT_BATCH]
            events = await _read(db, caller, workspace_id, _at_positions(False), positions=batch)
            # Unscoped, since the events were read as a manager: losing that role must not blank their items.
            its_items = await items.by_ids_unscoped(
                db, caller, {event.item_id for event in events if event.item_id}
            )
            by_id: dict[UUID | None, Item] = {item.id: item for item in its_items}
            for part in _parts(events, by_id):
                yield await _records(db, caller, part, by_id)
        if len(found) < _FOUND_AT_ONCE:
            return
        last = found[-1]


def _parts(events: Sequence[Event], by_id: Mapping[UUID | None, Item]) -> Iterator[list[Event]]:
    """A batch with long texts is loaded a part at a time."""

    def size_of(event: Event) -> int:
        return large_text.size_in(event) + large_text.size_in(by_id.get(event.item_id))

    return large_text.split_by_size(events, size_of, MEDIUM_BYTES)


async def _records(
    db: Queries, caller: Caller, events: Sequence[Event], read: Mapping[UUID | None, Item]
) -> list[ExportRecord]:
    found = [read[item_id] for item_id in read.keys() & {event.item_id for event in events}]
    by_id: dict[UUID | None, Item[str]] = {item.id: item for item in await items.with_texts(db, found)}
    settled = [item.id for item in found if not item.open]
    outcome_of: dict[UUID | None, DetailedOutcome | None] = dict(
        zip(settled, await outcomes.each_unscoped(db, caller, settled), strict=True)
    )
    events = await large_text.load_all_in(db, events)
    people = [people_in(event, by_id.get(event.item_id)) for event in events]
    mentions = list(set().union(*people))
    known = dict(zip(mentions, await identities_unscoped(db, caller, mentions), strict=True))
    return [
        ExportRecord(
            event,
            by_id.get(event.item_id),
            outcome_of.get(event.item_id),
            {each.person_id: known[each] for each in own},
        )
        for event, own in zip(events, people, strict=True)
    ]
