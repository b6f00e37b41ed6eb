"""Lists of items: open ones by priority and age, then settled ones from the most recent."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from enum import Enum, Flag, StrEnum, auto
from functools import partial, reduce
from operator import add
from typing import Any
from uuid import UUID

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    DateTime,
    FromClause,
    Select,
    Subquery,
    Text,
    and_,
    any_,
    case,
    false,
    func,
    select,
    true,
    tuple_,
    union_all,
)

from holdhub.db import tables
from holdhub.db.core import exact_json, large_text, paging, requester, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database, Row
from holdhub.db.core.paging import Page
from holdhub.db.core.shares import Shares
from holdhub.db.core.statements import (
    CALLER,
    LIMIT,
    WORKSPACE,
    Variants,
    array_of,
    array_param,
    nested,
    param,
    per_row,
    row_exists,
)
from holdhub.db.items import eligibility, filters, history, outcomes, reading, search_index, visibility
from holdhub.db.items.reading import HOLDS_WITH_ITEMS, ITEM_OF_HOLD
from holdhub.db.items.records import Item
from holdhub.db.items.search_terms import Fact
from holdhub.db.items.unattended import looked_after
from holdhub.db.tables.enums import ActorKind, ItemKind
from holdhub.db.tables.hold_tables import OPEN_ITEM
from holdhub.db.workspaces import access, role_match

# Counting a long history keeps one of Postgres's cores busy, so a workspace counts one at a time.
_counting_history = Shares(total=sys.maxsize, each=1)


@dataclass(frozen=True)
class Filter(filters.Filter):
    open: bool | None = True
    kind: ItemKind | None = None
    session: str | None = None
    automatic: bool | None = None
    abandoned: bool | None = None


class _Listing(Enum):
    ADDRESSED_ANYWHERE = auto()
    ADDRESSED_HERE = auto()
    RAISED = auto()
    UNATTENDED_ANYWHERE = auto()
    UNATTENDED_HERE = auto()


class _Section(StrEnum):
    """The values are part of cursors."""

    OPEN = "open"
    SETTLED = "settled"


class _FilteredBy(Flag):
    AGENT = auto()
    SESSION = auto()
    TERMS = auto()  # Words, a tool, an outcome or a person: what only the search index finds.
    ABANDONMENT = auto()


_UNATTENDED = (_Listing.UNATTENDED_ANYWHERE, _Listing.UNATTENDED_HERE)
_SECTIONS = {True: [_Section.OPEN], False: [_Section.SETTLED], None: [_Section.OPEN, _Section.SETTLED]}
_SEARCHED_FIRST = 50  # Beyond a page's worth of items.
_MOST_ARGUMENTS_BYTES = paging.MAX_FIRST * exact_json.MAX_BYTES  # Of a page that is read whole.


async def addressed(
    db: Database,
    caller: Caller,
    wanted: Filter,
    first: int,
    after: str | None,
    workspace_id: UUID | None = None,
) -> Page[Item]:
    """What is asked of the caller, in one workspace or in all where they hold a role."""
    listing = _Listing.ADDRESSED_HERE if workspace_id else _Listing.ADDRESSED_ANYWHERE
    return await _page(db, caller, listing, workspace_id, wanted, first, after)


async def addressed_whole(db: Database, caller: Caller, first: int, after: str | None) -> Page[Item[str]]:
    """The caller's open items with all their texts. The page ends early if its arguments are very long."""
    page = await addressed(db, caller, Filter(), first, after)
    fitting = next(large_text.split_by_size(page.nodes, _deferred_arguments, _MOST_ARGUMENTS_BYTES))
    page_info = page.page_info
    if len(fitting) < len(page.nodes):
        page_info = replace(page_info, has_next_page=True, end_cursor=page.cursor_of(fitting[-1]))
    return Page(await reading.with_texts(db, fitting), page_info, partial(_cursor, Filter()), page.count)


def _deferred_arguments(item: Item) -> int:
    return large_text.size_in(item.arguments)


async def raised(db: Database, caller: Caller, wanted: Filter, first: int, after: str | None) -> Page[Item]:
    workspace_id = caller.as_agent("list the items that it raised")
    return await _page(db, caller, _Listing.RAISED, workspace_id, wanted, first, after)


async def unattended(
    db: Database, caller: Caller, first: int, after: str | None, workspace_id: UUID | None = None
) -> Page[Item]:
    """What too few people can answer, in one workspace or in all that the caller looks after."""
    if workspace_id:
        await access.require_manager(db, caller, workspace_id)
    listing = _Listing.UNATTENDED_HERE if workspace_id else _Listing.UNATTENDED_ANYWHERE
    return await _page(db, caller, listing, workspace_id, Filter(), first, after)


async def _page(
    db: Database,
    caller: Caller,
    listing: _Listing,
    workspace_id: UUID | None,
    wanted: Filter,
    first: int,
    after: str | None,
) -> Page[Item]:
    limit = paging.limit(first)
    criteria = filters.check(wanted)
    filtered_by, parameters = _filters(wanted, criteria, caller if listing is _Listing.RAISED else None)
    parameters |= {"caller": caller.id, "workspace": workspace_id}
    sections, resumed, position = _SECTIONS[wanted.open], None, {}
    if after:
        readers = partial(_section_named, sections), paging.whole_number, paging.timestamp, UUID
        resumed, *parts = paging.position(after, f"items {wanted.open}", *readers)
        position = dict(zip(("priority", "time", "id"), parts, strict=True))
        sections = sections[sections.index(resumed) :]

    found: dict[UUID, Item] = {}  # By id, since an item that is settled between two reads is in both.
    for section in sections:
        if len(found) >= limit:
            break
        if section is _Section.OPEN:
            statement = _open_page(listing, filtered_by, section is resumed)
            rows = await db.rows(statement, limit=limit, **parameters, **position)
        else:
            goes_on = section is resumed and position["time"] < criteria.until
            start = position if goes_on else {"time": criteria.until, "id": UUID(int=0)}
            rows = await _read_settled(db, listing, filtered_by, limit, parameters | start)
        for item in map(reading.from_row, rows):
            found.pop(item.id, None)
            found[item.id] = item

    only = None if wanted.open is None else _SECTIONS[wanted.open][0]

    async def count() -> int:
        everything = search_index.window_parameters()
        async with nullcontext() if only is _Section.OPEN else _counting_history.holding(requester.share()):
            return int(await db.value(_count(listing, only, filtered_by), **parameters, **everything))

    read = partial(_page, db, caller, listing, workspace_id, wanted)
    return paging.page(list(found.values()), first, after, partial(_cursor, wanted), count, read)


async def _read_settled(
    db: Database, listing: _Listing, filtered_by: _FilteredBy, limit: int, parameters: dict[str, object]
) -> list[Row]:
    if _FilteredBy.TERMS in filtered_by:
        # How long the latest items took to come shows how far back a search should look at first.
        span = _span_of_page(listing, filtered_by & ~_FilteredBy.TERMS)
        newest, recent, listed = await db.one(span, limit=limit + _SEARCHED_FIRST, **parameters)
        if not listed:
            return []
        parameters |= search_index.window_parameters(newest, recent, older=listed == limit + _SEARCHED_FIRST)
    return await db.rows(_settled_page(listing, filtered_by), limit=limit, **parameters)


def _cursor(wanted: Filter, item: Item[Any]) -> str:
    section, time = (_Section.SETTLED, item.answer.at) if item.answer else (_Section.OPEN, item.raised_at)
    return paging.cursor(f"items {wanted.open}", section, item.priority.value, time, item.id)


def _section_named(sections: list[_Section], name: str) -> _Section:
    return sections[sections.index(_Section(name))]


def _filters(
    wanted: Filter, criteria: filters.Criteria, raised_by: Caller | None
) -> tuple[_FilteredBy, dict[str, object]]:
    used = _FilteredBy.AGENT if criteria.agent else _FilteredBy(0)
    kinds = list(ItemKind) if wanted.kind is None else [wanted.kind]
    parameters = criteria.parameters | {"kinds": history.listed_kinds(kinds, wanted.automatic)}
    facts: list[Fact] = [*criteria.facts, *([("agent", raised_by.id)] if raised_by else [])]
    if wanted.kind is not None:
        facts.append(("kind", wanted.kind))
    if wanted.session is not None:
        used, parameters["session"] = used | _FilteredBy.SESSION, validation.line(wanted.session, "session")
        facts.append(("session", parameters["session"]))
    if wanted.abandoned is not None:
        used, parameters["abandoned"] = used | _FilteredBy.ABANDONMENT, wanted.abandoned
    if criteria.words or criteria.tool or criteria.outcome or criteria.person:
        used |= _FilteredBy.TERMS
        parameters |= search_index.term_parameters(criteria.words, facts, wanted.automatic)
    return used, parameters


_hold, _item, _role = tables.holds.c, ITEM_OF_HOLD.c, tables.roles.c
_AGENT, _SESSION, _ABANDONED = filters.AGENT, param("session", Text), param("abandoned", Boolean)


def _passes(
    belongs: ColumnElement[bool], filtered_by: _FilteredBy, item: FromClause, hold: FromClause
) -> ColumnElement[bool]:
    """The item belongs in the list, and passes the filters. Its text is read only if all else holds."""
    cheap = and_(
        belongs,
        history.listed_kind(item) == any_(array_param("kinds", Text)),
        hold.c.agent_id == _AGENT if _FilteredBy.AGENT in filtered_by else true(),
        hold.c.session == _SESSION if _FilteredBy.SESSION in filtered_by else true(),
        item.c.abandoned_at.is_not(None) == _ABANDONED if _FilteredBy.ABANDONMENT in filtered_by else true(),
    )
    if _FilteredBy.TERMS in filtered_by:
        return case(
            (and_(cheap, filters.decided_by_person(item, hold)), filters.matches(item, hold)), else_=false()
        )
    return cheap


def _workspaces(listing: _Listing) -> Subquery:
    if listing is _Listing.ADDRESSED_ANYWHERE:
        return access.workspaces_of(CALLER).distinct().subquery("listed")
    if listing is _Listing.UNATTENDED_ANYWHERE:
        return looked_after().subquery("listed")
    return select(WORKSPACE.label("workspace_id")).subquery("listed")


def _caller_kind(listing: _Listing) -> ActorKind:
    return ActorKind.AGENT if listing is _Listing.RAISED else ActorKind.PERSON


def _whole(listing: _Listing, ids: Select[Any]) -> Select[*tuple[Any, ...]]:
    or_managed = listing in _UNATTENDED
    return reading.select_visible_among(_caller_kind(listing), array_of(ids), or_managed=or_managed)


# Open items. The caps bound how many a workspace has.


def _open_in(listed: Subquery, listing: _Listing, filtered_by: _FilteredBy) -> Select[*tuple[Any, ...]]:
    belongs: ColumnElement[bool]
    if listing is _Listing.RAISED:
        belongs = _hold.agent_id == CALLER
    elif listing in _UNATTENDED:
        belongs = and_(access.manages(CALLER, listed.c.workspace_id), eligibility.unattended(ITEM_OF_HOLD))
    else:
        belongs = eligibility.asked_of(ITEM_OF_HOLD, CALLER)
    return nested(HOLDS_WITH_ITEMS, _item.id, _item.priority, _hold.taken_at).where(
        _hold.workspace_id == listed.c.workspace_id,
        OPEN_ITEM,
        filters.within_dates(_hold.taken_at),
        _passes(belongs, filtered_by, ITEM_OF_HOLD, tables.holds),
    )


def _most_urgent_first(item: Any, hold: Any) -> Sequence[ColumnElement[Any]]:
    return item.priority.desc(), hold.taken_at, item.id


@Variants
def _open_page(listing: _Listing, filtered_by: _FilteredBy, resumed: bool) -> Select[*tuple[Any, ...]]:
    """Each workspace gives its best rows, and only the best of those are read whole."""
    listed = _workspaces(listing)
    cursor = tuple_(-param("priority", BigInteger), param("time", DateTime(timezone=True)), param("id"))
    best = (
        _open_in(listed, listing, filtered_by)
        .where(tuple_(-_item.priority, _hold.taken_at, _item.id) > cursor if resumed else true())
        .order_by(*_most_urgent_first(_item, _hold))
        .limit(LIMIT)
        .lateral("best")
    )
    ids = nested(listed.join(best, true()), best.c.id).order_by(*_most_urgent_first(best.c, best.c))
    whole = _whole(listing, ids.limit(LIMIT))
    return whole.order_by(*_most_urgent_first(whole.selected_columns, whole.selected_columns))


# Settled items, of which there is no end.


def _roles(listing: _Listing) -> Subquery:
    """The roles that a person holds, or all that an agent can ask."""
    listed = _workspaces(listing)
    held = (
        true() if listing is _Listing.RAISED else role_match.holds_role(CALLER, _role.workspace_id, _role.id)
    )
    its_roles = per_row(
        nested(tables.roles, _role.id).where(_role.workspace_id == listed.c.workspace_id, held)
    ).lateral("listed_role")
    return nested(listed.join(its_roles, true()), its_roles.c.id).subquery("reader")


def _settled(listing: _Listing, filtered_by: _FilteredBy, *, one_page: bool) -> Subquery:
    """Rows with `settled_at` and `item_id`."""
    if _FilteredBy.TERMS in filtered_by:
        return _searched(listing, filtered_by, one_page=one_page)
    narrowed_by = {}
    if listing is _Listing.RAISED:
        is_wanted = CALLER == _AGENT if _FilteredBy.AGENT in filtered_by else true()
        readers = select(CALLER.label("id")).where(is_wanted).subquery("reader")
    else:
        readers = _roles(listing)
        if _FilteredBy.AGENT in filtered_by:
            narrowed_by["agent"] = _AGENT
    if _FilteredBy.SESSION in filtered_by:
        narrowed_by["session"] = _SESSION
    if _FilteredBy.ABANDONMENT not in filtered_by:
        return history.entries(readers, narrowed_by, one_page=one_page).subquery("settled")
    # `$abandoned` leaves one of the two halves to run.
    was_abandoned = row_exists(
        tables.items, tables.items.c.id == tables.settled_items.c.item_id, _IS_ABANDONED
    )
    others = history.entries(readers, narrowed_by, ~_ABANDONED, ~was_abandoned, one_page=one_page)
    return union_all(others, _settled_abandoned(listing, filtered_by, one_page=one_page)).subquery("settled")


_IS_ABANDONED = tables.items.c.abandoned_at.is_not(None)


def _settled_abandoned(listing: _Listing, filtered_by: _FilteredBy, *, one_page: bool) -> Select[Any]:
    """They are few in a long history, so they are found by their own index."""
    listed = _workspaces(listing)
    item = per_row(
        nested(tables.items, tables.items).where(
            tables.items.c.workspace_id == listed.c.workspace_id, _IS_ABANDONED, _ABANDONED
        )
    ).lateral("item")
    hold = per_row(nested(tables.holds, tables.holds).where(_hold.id == item.c.hold_id)).lateral("hold")
    belongs = and_(hold.c.released_at.is_not(None), visibility.visible(item, _caller_kind(listing)))
    found = (
        select(hold.c.released_at.label("settled_at"), item.c.id.label("item_id"))
        .select_from(listed.join(item, true()).join(hold, true()))
        .where(_passes(belongs, filtered_by, item, hold))
        .subquery("abandoned")
    )
    in_range = select(found).where(history.in_range(found, one_page=one_page))
    return in_range.order_by(*history.newest_first(found)).limit(LIMIT) if one_page else in_range


def _searched(listing: _Listing, filtered_by: _FilteredBy, *, one_page: bool) -> Subquery:
    """Lateral joins keep the order of the windows, and of each one's candidates. So there is no sort at the
    end, and Postgres stops reading as soon as the page is full."""
    found = search_index.candidates(_roles(listing), _workspaces(listing))
    in_order = per_row(
        nested(found, found)
        .where(history.in_range(found, one_page=one_page))
        .order_by(*history.newest_first(found))
    ).lateral("in_order")
    item, hold = outcomes.item_and_hold(in_order.c.item_id)
    belongs = and_(
        true() if listing is _Listing.ADDRESSED_ANYWHERE else item.c.workspace_id == WORKSPACE,
        visibility.visible(item, _caller_kind(listing)),
    )
    matching = nested(
        search_index.WINDOWS.join(in_order, true()).join(item, true()).join(hold, true()), in_order
    ).where(_passes(belongs, filtered_by, item, hold))
    return (matching.limit(LIMIT) if one_page else matching).subquery("settled")


@Variants
def _settled_page(listing: _Listing, filtered_by: _FilteredBy) -> Select[*tuple[Any, ...]]:
    settled = _settled(listing, filtered_by, one_page=True)
    whole = _whole(listing, nested(settled, settled.c.item_id))
    return whole.order_by(whole.selected_columns.released_at.desc(), whole.selected_columns.id.desc())


@Variants
def _span_of_page(listing: _Listing, filtered_by: _FilteredBy) -> Select[*tuple[Any, ...]]:
    settled = _settled(listing, filtered_by, one_page=True).c
    return select(func.max(settled.settled_at), func.min(settled.settled_at), func.count())


@Variants
def _count(listing: _Listing, section: _Section | None, filtered_by: _FilteredBy) -> Select[Any]:
    """Of a section or, with None, of both at one moment."""
    listed = _workspaces(listing)
    sources = {
        _Section.OPEN: listed.join(per_row(_open_in(listed, listing, filtered_by)).lateral("open"), true()),
        _Section.SETTLED: _settled(listing, filtered_by, one_page=False),
    }
    counts = (select(func.count()).select_from(sources[each]) for each in _Section if section in (each, None))
    return select(reduce(add, (count.scalar_subquery() for count in counts)))
