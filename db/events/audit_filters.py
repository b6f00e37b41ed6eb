"""Finding the events of an audit trail that pass a filter. Whoever calls this checks for a manager.

There are two ways, and neither suits every filter. Reading events in order soon finds what is common. The
search index soon finds what is rare, but in no order. So they take turns, each with a bound on its work.
"""

from dataclasses import replace
from enum import Enum, auto
from typing import Any
from uuid import UUID

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    FromClause,
    Integer,
    Select,
    and_,
    case,
    func,
    literal,
    or_,
    select,
    true,
    union,
    union_all,
)

from holdhub.db import tables
from holdhub.db.core.actors import Caller, actor_from, actor_json
from holdhub.db.core.database import Queries
from holdhub.db.core.statements import (
    LIMIT,
    WORKSPACE,
    Statement,
    Variants,
    array_of,
    nested,
    param,
    per_row,
    row_exists,
)
from holdhub.db.events.positions import hidden, merged, of_events_for_everyone, of_events_with
from holdhub.db.events.reading import in_order
from holdhub.db.items import choices, filters, outcomes, search_index, search_words
from holdhub.db.items.choices import Choices
from holdhub.db.items.filters import AGENT, PERSON, Criteria
from holdhub.db.tables.enums import Audience, EventKind
from holdhub.db.tables.hold_tables import OPEN_ITEM
from holdhub.db.workspaces import access

# For each turn: how many events to read in order, and then the most items to take from the index.
_TURNS = ((250, 2000), (4000, None))
# Times and positions are in nearly the same order: commits overtake each other, and a clock can be set back.
_DISORDER = 10_000

_event, _hold, _item = tables.events.c, tables.holds.c, tables.items.c
_FIRST, _LAST = param("first", BigInteger), param("last", BigInteger)
_ITEMS_ONLY = param("items_only", Boolean)
_IS_COMMENT_OR_VOTE = _event.kind.in_([EventKind.ITEM_COMMENTED, EventKind.ITEM_VOTED])


class _Of(Enum):
    """Whose events are read in order."""

    WORKSPACE = auto()
    AGENT = auto()
    PERSON = auto()


async def find(
    db: Queries, workspace_id: UUID, wanted: Criteria, span: range, limit: int, newest_first: bool
) -> list[int]:
    """The first positions in the span whose events pass."""
    items_only = bool(wanted.tool or wanted.outcome)
    parameters = wanted.parameters | {"workspace": workspace_id, "items_only": items_only}
    parameters |= {"first": span.start, "last": span.stop - 1}
    if wanted.has_dates:
        parameters |= await db.one(_WITHIN_DATES, **parameters)
        if parameters["first"] is None:
            return []
    # The person is an event's actor here, which the index does not know.
    facts = replace(wanted, person=None).facts
    parameters |= search_index.term_parameters(wanted.words, facts, None) | search_index.window_parameters()
    whose = _Of.PERSON if wanted.person else _Of.AGENT if wanted.agent else _Of.WORKSPACE

    found: list[int] = []
    for events, items in _TURNS if wanted.words or items_only else ():
        passed, read, reached = await db.one(
            _in_order(whose, newest_first), limit=limit - len(found), events=events, **parameters
        )
        found += passed
        if len(found) == limit or read < events:
            return found
        parameters |= {"last": reached - 1} if newest_first else {"first": reached + 1}
        rest = await db.value(_by_index(newest_first), limit=limit - len(found), items=items, **parameters)
        if rest is not None:
            return [*found, *rest]
    return list(await db.column(_all_in_order(whose, newest_first), limit=limit, **parameters))


def _is_in_span() -> ColumnElement[bool]:
    return _event.position.between(hidden(_FIRST), hidden(_LAST))


def _is_in_trail() -> ColumnElement[bool]:
    return or_(_event.workspace_id == WORKSPACE, _event.audience == Audience.EVERYONE)


def _agent_or_subject() -> ColumnElement[Any]:
    """A comment has no subject, since an event is shown to its subject."""
    its_items_agent = nested(tables.items, _item.agent_id).where(_item.id == _event.item_id)
    return func.coalesce(_event.subject_id, its_items_agent.scalar_subquery())


def _passes_itself() -> ColumnElement[bool]:
    """Whatever needs no text and no outcome. With IS TRUE, no plan starts from these."""
    return and_(
        filters.within_dates(_event.at),
        or_(PERSON.is_(None), _event.actor_id == PERSON),
        or_(AGENT.is_(None), _agent_or_subject() == AGENT),
    ).is_(True)


def _select_within_dates() -> Select[*tuple[Any, ...]]:
    """Narrows `$first` and `$last` to the dates. Both are null if nothing happened between those."""

    def at_one_end(newest_first: bool) -> Select[Any]:
        own = nested(tables.events, _event.position).where(
            _event.at >= hidden(filters.SINCE),
            _event.at < hidden(filters.UNTIL),
            _event.workspace_id == hidden(WORKSPACE),
        )
        return own.order_by(in_order(_event.at, newest_first)).limit(hidden(literal(_DISORDER)))

    shared = nested(tables.events, _event.position).where(
        _event.audience == Audience.EVERYONE, filters.within_dates(_event.at).is_(True)
    )
    position = union_all(at_one_end(False), at_one_end(True), shared).subquery("ends").c.position
    return select(
        case((func.count() > 0, func.greatest(_FIRST, func.min(position)))).label("first"),
        func.least(_LAST, func.max(position)).label("last"),
    )


_WITHIN_DATES = Statement(_select_within_dates())


def _positions(whose: _Of, newest_first: bool, limit: ColumnElement[int]) -> Select[Any]:
    """The first positions whose events pass in themselves. No other workspace's events are read."""
    workspace_id, conditions = hidden(WORKSPACE), [_is_in_span(), _passes_itself()]
    if whose is _Of.PERSON:
        key, value = _event.actor_id, hidden(PERSON)
        own = [_event.workspace_id == workspace_id]
    elif whose is _Of.AGENT:
        key, value, agent = _event.subject_id, hidden(AGENT), tables.agents.c
        own = [row_exists(tables.agents, agent.id == AGENT, agent.workspace_id == WORKSPACE)]
        own.append((_event.workspace_id == WORKSPACE).is_(True))
    else:
        key, value, own = _event.workspace_id, workspace_id, []
    sources = [
        of_events_with(key, value, *own, *conditions, newest_first=newest_first, limit=limit),
        of_events_for_everyone(*conditions, newest_first=newest_first, limit=limit),
    ]
    if whose is _Of.AGENT:
        sources.append(_of_comments_and_votes(*conditions, newest_first=newest_first, limit=limit))
    return select(merged(*sources, newest_first=newest_first, limit=limit).subquery("in_order"))


def _of_comments_and_votes(
    *conditions: ColumnElement[bool], newest_first: bool, limit: ColumnElement[int]
) -> Select[int]:
    """People write these, so they are few enough to read in order."""
    key, value = _event.workspace_id, hidden(WORKSPACE)
    return of_events_with(
        key, value, _IS_COMMENT_OR_VOTE, *conditions, newest_first=newest_first, limit=limit
    )


@Variants
def _all_in_order(whose: _Of, newest_first: bool) -> Select[Any]:
    return _positions(whose, newest_first, hidden(LIMIT))


def _sentence_matches() -> ColumnElement[bool]:
    return and_(~_ITEMS_ONLY, search_words.text_matches(_event.summary))


def _says_the_words() -> ColumnElement[bool]:
    return and_(_IS_COMMENT_OR_VOTE, ~search_words.NO_WORDS, search_words.text_matches(_event.body))


def _its_item_matches() -> ColumnElement[Any]:
    item, hold = outcomes.item_and_hold(_event.item_id)
    matches = filters.matches(item, hold, _says_the_words())
    return nested(item.join(hold, true()), matches).scalar_subquery()


def _first_that_match(ordered: FromClause) -> ColumnElement[Any]:
    """An array of `$limit` of these positions. The lookups keep their order, and stop once it is full."""
    matches = case((_event.item_id.is_(None), _sentence_matches()), else_=_its_item_matches())
    event = per_row(nested(tables.events, 1).where(_event.position == ordered.c.position, matches))
    matching = nested(ordered.join(event.lateral("matching"), true()), ordered.c.position)
    return array_of(matching.limit(LIMIT))


@Variants
def _in_order(whose: _Of, newest_first: bool) -> Select[*tuple[Any, ...]]:
    """Of the next `$events` events: those that match, how many there were, and the furthest position."""
    read = _positions(whose, newest_first, hidden(param("events", Integer))).cte("read")
    again = read.alias("all_read").c.position
    return select(_first_that_match(read), func.count(), (func.min if newest_first else func.max)(again))


@Variants
def _by_index(newest_first: bool) -> Select[Any]:
    """The positions that match, or null if the index offers more than `$items` items."""
    most = param("items", Integer)
    workspace = select(WORKSPACE.label("workspace_id")).subquery("listed")
    roles = nested(tables.roles, tables.roles.c.id).where(tables.roles.c.workspace_id == WORKSPACE)
    settled = search_index.candidates(roles.subquery("reader"), workspace, distinct=False)
    its_item = nested(tables.items, _item.id).where(_item.hold_id == _hold.id).scalar_subquery()
    offered = (
        nested(search_index.WINDOWS.join(settled, true()), settled.c.item_id)
        .limit(hidden(most + 1))
        .cte("offered")
    )
    candidates = union(
        select(offered.c.item_id),
        nested(tables.holds, its_item).where(_hold.workspace_id == hidden(WORKSPACE), OPEN_ITEM),
    ).subquery("candidate_item")
    passes = and_(_is_in_span(), _passes_itself(), _is_in_trail()).is_(True)
    its_events = per_row(
        nested(tables.events, _event.position).where(_event.item_id == candidates.c.item_id, passes)
    ).lateral("its_event")
    without_item = [_is_in_span(), _passes_itself(), _sentence_matches()]
    said = [_is_in_span(), _passes_itself(), case((_says_the_words(), _its_item_matches()))]
    limit = hidden(LIMIT)
    found = union(
        nested(candidates.join(its_events, true()), its_events.c.position),
        of_events_with(
            _event.workspace_id,
            hidden(WORKSPACE),
            _event.item_id.is_(None),
            *without_item,
            newest_first=newest_first,
            limit=limit,
        ),
        of_events_for_everyone(*without_item, newest_first=newest_first, limit=limit),
        _of_comments_and_votes(*said, newest_first=newest_first, limit=limit),
    ).subquery("found")
    ordered = per_row(select(found).order_by(in_order(found.c.position, newest_first))).subquery("ordered")
    too_many = nested(offered, func.count()).scalar_subquery() > most
    return select(case((too_many.is_not(True), _first_that_match(ordered))))


def _select_actors() -> Select[Any]:
    """The workspace's agents, revoked ones too, and the people who did anything in its trail."""
    agent, person = tables.agents.c, tables.people.c
    first_act = of_events_with(
        _event.actor_id, person.id, _event.workspace_id == hidden(WORKSPACE), newest_first=False, limit=1
    )
    ids = union(
        select(agent.id).where(agent.workspace_id == WORKSPACE),
        select(person.id).where(first_act.scalar_subquery().is_not(None)),
        select(_event.actor_id).where(_event.audience == Audience.EVERYONE),
    ).subquery("acting")
    return select(actor_json(ids.c.id)).select_from(ids)


_ACTORS = Statement(_select_actors())


async def choices_in(db: Queries, caller: Caller, workspace_id: UUID) -> Choices:
    await access.require_manager(db, caller, workspace_id)
    actors = map(actor_from, await db.column(_ACTORS, workspace=workspace_id))
    return choices.of(actors, await choices.managed_tools(db, caller, workspace_id))
