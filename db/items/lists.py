"""Lists of items: open ones by priority and age, then settled ones from the most recent."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, Flag, StrEnum, auto
from functools import partial
from typing import Any
from uuid import UUID

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Select,
    Subquery,
    Text,
    all_,
    and_,
    case,
    func,
    select,
    true,
    tuple_,
)

from holdhub.db import tables
from holdhub.db.core import paging, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.paging import Page
from holdhub.db.core.statements import (
    CALLER,
    LIMIT,
    WORKSPACE,
    Variants,
    any_of,
    array_of,
    array_param,
    nested,
    param,
)
from holdhub.db.items import eligibility, reading, visibility
from holdhub.db.items.reading import HOLDS_WITH_ITEMS, ITEM_OF_HOLD
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import ActorKind, ItemKind
from holdhub.db.tables.hold_tables import HELD, OPEN_ITEM, SETTLED_ITEM
from holdhub.db.workspaces import access


@dataclass(frozen=True)
class Filter:
    open: bool | None = True
    kind: ItemKind | None = None
    agent_id: str | None = None
    session: str | None = None
    search: str | None = None


class _Listing(Enum):
    ADDRESSED_ANYWHERE = auto()
    ADDRESSED_HERE = auto()
    RAISED = auto()
    UNATTENDED = auto()


class _Section(StrEnum):
    """The values are part of cursors."""

    OPEN = "open"
    SETTLED = "settled"


class _FilteredBy(Flag):
    KIND = auto()
    AGENT = auto()
    SESSION = auto()
    WORDS = auto()


_SECTIONS = {True: [_Section.OPEN], False: [_Section.SETTLED], None: [_Section.OPEN, _Section.SETTLED]}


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


async def raised(db: Database, caller: Caller, wanted: Filter, first: int, after: str | None) -> Page[Item]:
    workspace_id = caller.as_agent("list the items that it raised")
    return await _page(db, caller, _Listing.RAISED, workspace_id, wanted, first, after)


async def unattended(
    db: Database, caller: Caller, workspace_id: UUID, first: int, after: str | None
) -> Page[Item]:
    await access.require_manager(db, caller, workspace_id)
    return await _page(db, caller, _Listing.UNATTENDED, workspace_id, Filter(), first, after)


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
    filtered_by, parameters = _filters(wanted)
    parameters |= {"caller": caller.id, "workspace": workspace_id}
    sections, resumed = _SECTIONS[wanted.open], None
    if after:
        readers = partial(_section_named, sections), paging.whole_number, paging.timestamp, UUID
        resumed, *position = paging.position(after, f"items {wanted.open}", *readers)
        parameters |= zip(("priority", "time", "id"), position, strict=True)
        sections = sections[sections.index(resumed) :]

    found: dict[UUID, Item] = {}  # By id, since an item that is settled between two reads is in both.
    for section in sections:
        if len(found) < limit:
            statement = _one_page(listing, section, filtered_by, section is resumed)
            for item in map(reading.from_row, await db.rows(statement, limit=limit, **parameters)):
                found.pop(item.id, None)
                found[item.id] = item

    only = None if wanted.open is None else _SECTIONS[wanted.open][0]
    count = partial(db.value, _count(listing, only, filtered_by), **parameters)
    return paging.page(list(found.values()), first, partial(_cursor, wanted), count)


def _cursor(wanted: Filter, item: Item) -> str:
    section, time = (_Section.SETTLED, item.answer.at) if item.answer else (_Section.OPEN, item.raised_at)
    return paging.cursor(f"items {wanted.open}", section, item.priority.value, time, item.id)


def _section_named(sections: list[_Section], name: str) -> _Section:
    return sections[sections.index(_Section(name))]


_LIKE_ESCAPES = str.maketrans({"%": r"\%", "_": r"\_", "\\": "\\\\"})


def _filters(wanted: Filter) -> tuple[_FilteredBy, dict[str, object]]:
    used = _FilteredBy(0)
    parameters: dict[str, object] = {}
    if wanted.kind is not None:
        used, parameters["kind"] = used | _FilteredBy.KIND, wanted.kind
    if wanted.agent_id is not None:
        used, parameters["agent"] = used | _FilteredBy.AGENT, validation.identifier(wanted.agent_id, "agent")
    if wanted.session is not None:
        used, parameters["session"] = used | _FilteredBy.SESSION, validation.line(wanted.session, "session")
    if wanted.search and wanted.search.strip():
        words = validation.line(wanted.search, "search").translate(_LIKE_ESCAPES).split()
        used, parameters["words"] = used | _FilteredBy.WORDS, [f"%{word}%" for word in words]
    return used, parameters


_hold, _item, _actor = tables.holds.c, ITEM_OF_HOLD.c, tables.actors.c
_agent_name = nested(tables.actors, _actor.name).where(_actor.id == _item.agent_id).scalar_subquery()
_searched = func.lower(func.concat_ws(" ", _item.title, _item.body, _item.tool, _item.arguments, _agent_name))
_CONDITIONS = {
    _FilteredBy.KIND: _item.kind == param("kind", Text),
    _FilteredBy.AGENT: _hold.agent_id == param("agent"),
    _FilteredBy.SESSION: _hold.session == param("session", Text),
    _FilteredBy.WORDS: _searched.like(
        all_(array_of(select(func.lower(func.unnest(array_param("words", Text))))))
    ),
}

_time, _id = param("time", DateTime(timezone=True)), param("id")
_AFTER_CURSOR = {
    _Section.OPEN: tuple_(-_item.priority, _hold.taken_at, _item.id)
    > tuple_(-param("priority", BigInteger), _time, _id),
    # The first comparison is the one that the index can use.
    _Section.SETTLED: and_(
        _hold.released_at <= _time, tuple_(_hold.released_at, _item.id) < tuple_(_time, _id)
    ),
}


def _order(section: _Section, item: Any, hold: Any) -> Sequence[ColumnElement[Any]]:
    if section is _Section.OPEN:
        return item.priority.desc(), hold.taken_at, item.id
    return hold.released_at.desc(), item.id.desc()


def _workspaces(listing: _Listing) -> Subquery:
    if listing is _Listing.ADDRESSED_ANYWHERE:
        return access.workspaces_of(CALLER).distinct().subquery("listed")
    return select(WORKSPACE.label("workspace_id")).subquery("listed")


def _in_list(
    listing: _Listing, section: _Section | None, filtered_by: _FilteredBy
) -> list[ColumnElement[bool]]:
    """What puts an item in a section of a list or, with None, in either."""
    belongs: ColumnElement[bool]
    if listing is _Listing.RAISED:
        belongs = _hold.agent_id == CALLER
    elif listing is _Listing.UNATTENDED:
        belongs = and_(access.manages(CALLER, WORKSPACE), eligibility.unattended(ITEM_OF_HOLD))
    else:
        asked, was_asked = (
            eligibility.asked_of(ITEM_OF_HOLD, CALLER),
            visibility.addressed_to(ITEM_OF_HOLD, CALLER),
        )
        either = case((HELD, asked), else_=was_asked)
        belongs = {_Section.OPEN: asked, _Section.SETTLED: was_asked, None: either}[section]
    state = {_Section.OPEN: OPEN_ITEM, _Section.SETTLED: SETTLED_ITEM, None: true()}[section]
    return [belongs, state, *(_CONDITIONS[each] for each in filtered_by)]


@Variants
def _one_page(
    listing: _Listing, section: _Section, filtered_by: _FilteredBy, resumed: bool
) -> Select[*tuple[Any, ...]]:
    """Each workspace walks its own index as far as one page, and only the best rows are read whole."""
    listed = _workspaces(listing)
    best = (
        nested(HOLDS_WITH_ITEMS, _item.id, _item.priority, _hold.taken_at, _hold.released_at)
        .where(_hold.workspace_id == listed.c.workspace_id, *_in_list(listing, section, filtered_by))
        .where(_AFTER_CURSOR[section] if resumed else true())
        .order_by(*_order(section, _item, _hold))
        .limit(LIMIT)
        .lateral("best")
    )
    ids = nested(listed.join(best, true()), best.c.id).order_by(*_order(section, best.c, best.c)).limit(LIMIT)
    caller = ActorKind.AGENT if listing is _Listing.RAISED else ActorKind.PERSON
    return (
        reading.select_visible(caller, or_managed=listing is _Listing.UNATTENDED)
        .where(tables.items.c.id == any_of(ids))
        .order_by(*_order(section, tables.items.c, _hold))
    )


@Variants
def _count(listing: _Listing, section: _Section | None, filtered_by: _FilteredBy) -> Select[int]:
    listed = _workspaces(listing)
    return (
        select(func.count())
        .select_from(listed, HOLDS_WITH_ITEMS)
        .where(_hold.workspace_id == listed.c.workspace_id, *_in_list(listing, section, filtered_by))
    )
