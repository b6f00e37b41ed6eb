"""Finding the positions of a page of events, at a cost that follows the page.

These plans must hold with any statistics, and without the planner settings that a pooler drops. So each
subquery leaves the planner one sensible way, and values are hidden from it: see `hidden`.
"""

from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    CompoundSelect,
    FromClause,
    Select,
    column,
    func,
    literal,
    select,
    true,
    union,
)

from holdhub.db import tables
from holdhub.db.core.statements import LIMIT, nested, param
from holdhub.db.events.reading import END, HORIZON, in_order
from holdhub.db.tables.enums import Audience

_event, _entry = tables.events.c, tables.feed_entries.c


def hidden(value: ColumnElement[Any]) -> ColumnElement[Any]:
    """The value, out of the planner's sight.

    Given a key or a position, stale statistics tell it to expect no rows. Given a limit above what it
    expects, it fetches every row and sorts.
    """
    return select(value).scalar_subquery()


class Walk(NamedTuple):
    """At most `limit` positions beyond `start`, in one direction."""

    start: ColumnElement[int]
    limit: ColumnElement[int]
    newest_first: bool = False

    def beyond_start(self, position: ColumnElement[int]) -> ColumnElement[bool]:
        return position < self.start if self.newest_first else position > self.start

    def up_to(self, position: ColumnElement[int], last: ColumnElement[int]) -> ColumnElement[bool]:
        return position >= last if self.newest_first else position <= last

    @property
    def end(self) -> ColumnElement[int]:
        return literal(0 if self.newest_first else END, BigInteger)


def page_walk(newest_first: bool) -> Walk:
    """`$limit` positions beyond `$start`. Oldest first, it is `within_horizon` that cuts off the end."""
    start = param("start", BigInteger)
    return Walk(
        hidden(func.least(start, HORIZON + 1) if newest_first else start), hidden(LIMIT), newest_first
    )


def within_horizon(found: CompoundSelect[int]) -> Select[int]:
    position = found.subquery("found").c.position
    return select(position).where(position <= HORIZON)


def merged(*sources: Select[int], newest_first: bool, limit: ColumnElement[int] | int) -> CompoundSelect[int]:
    return union(*sources).order_by(in_order(column("position"), newest_first)).limit(limit)


def of_events_with(
    key: ColumnElement[Any],
    value: ColumnElement[Any],
    *conditions: ColumnElement[bool],
    newest_first: bool,
    limit: ColumnElement[int] | int,
) -> Select[int]:
    """The first events that have this value in `key`, a column that leads an index with `position`.

    With `key = value`, the index on `position` alone would give the same order, and a planner that takes
    the value for a common one would walk all events.
    """
    found = nested(tables.events, _event.position).where(key.between(value, value), *conditions)
    return found.order_by(in_order(key, newest_first), in_order(_event.position, newest_first)).limit(limit)


def of_events_for_everyone(
    *conditions: ColumnElement[bool], newest_first: bool, limit: ColumnElement[int] | int
) -> Select[int]:
    found = nested(tables.events, _event.position).where(_event.audience == Audience.EVERYONE, *conditions)
    return found.order_by(in_order(_event.position, newest_first)).limit(limit)


def _of_feed(feed: FromClause, walk: Walk, last: ColumnElement[int]) -> Select[int]:
    found = nested(tables.feed_entries, _entry.position).where(
        _entry.workspace_id == feed.c.workspace_id,
        _entry.feed_id == feed.c.feed_id,
        walk.beyond_start(_entry.position),
        walk.up_to(_entry.position, last),
    )
    return found.order_by(in_order(_entry.position, walk.newest_first)).limit(walk.limit)


def of_each_feed(feeds: FromClause, walk: Walk, last: ColumnElement[int] | None = None) -> Select[int]:
    """The walk in one feed after another. An event that is in several of them comes several times."""
    entry = _of_feed(feeds, walk, hidden(walk.end) if last is None else last).lateral()
    return select(entry.c.position).join_from(feeds, entry, true())


def of_feeds_together(feeds: FromClause, walk: Walk) -> Select[int]:
    """Positions among which are the first `$limit` of all these feeds, without a page from each of them.

    The feeds are ranked by their first entry, and the nth gives a sample of `$limit / n`. Once the sample
    fills a page, nothing beyond that page's end can be wanted.
    """
    newest_first = walk.newest_first
    head = _of_feed(feeds, walk._replace(limit=literal(1)), hidden(walk.end)).lateral("head")
    rank = func.row_number().over(order_by=in_order(head.c.position, newest_first))
    ranked = (
        select(feeds, head.c.position.label("head"), rank.label("rank"))
        .join_from(feeds, head, true())
        .cte("ranked")
    )
    sample = of_each_feed(ranked, walk._replace(limit=LIMIT // ranked.c.rank)).distinct()
    in_sample = in_order(sample.selected_columns.position, newest_first)
    page_end = sample.order_by(in_sample).offset(LIMIT - 1).limit(1).correlate(None).scalar_subquery()
    last = hidden(select(func.coalesce(page_end, walk.end).label("position")).cte("last").c.position)
    return of_each_feed(ranked, walk, last).where(walk.up_to(ranked.c.head, last))
