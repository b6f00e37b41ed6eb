"""Each reader's settled items, in the order in which they were settled.

A reader is a role or an agent. Who holds a role is still joined at each read.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import (
    CTE,
    ColumnElement,
    DateTime,
    FromClause,
    Insert,
    Select,
    Text,
    and_,
    case,
    func,
    insert,
    select,
    true,
    tuple_,
    union_all,
)

from holdhub.db import tables
from holdhub.db.core.database import Transaction
from holdhub.db.core.statements import LIMIT, Statement, array_param, nested, param, per_row
from holdhub.db.items import filters, outcomes
from holdhub.db.tables.enums import ItemKind
from holdhub.db.tables.history_tables import list_key, list_key_name

# Automatically answered items can far outnumber the rest, so they are listed as a kind of their own.
AUTOMATIC = "AUTOMATIC"

_entry, _target = tables.settled_items.c, tables.targets.c


def listed_kinds(kinds: Sequence[ItemKind], automatic: bool | None) -> list[str]:
    """For `entries`. Only an approval is ever answered automatically."""
    with_automatic = automatic is not False and ItemKind.APPROVAL in kinds
    return [*(() if automatic else kinds), *([AUTOMATIC] if with_automatic else [])]


def recording(settled: CTE) -> list[CTE]:
    """Lists newly settled items, and queues them for the search index.

    Their targets must be final, so their holds' rows must have been locked in an earlier statement.
    """
    item = settled.c
    readers = union_all(
        nested(tables.targets, _target.role_id.label("id")).where(
            _target.workspace_id == item.workspace_id, _target.item_id == item.item_id
        ),
        select(item.agent_id).correlate(settled),
    ).lateral("reader")
    place = ("workspace_id", "settled_at", "item_id")
    facts = (*place, "agent_id", "kind", "session")
    entries = select(*item[facts], readers.c.id).join_from(settled, readers, true())
    return [
        insert(tables.settled_items).from_select([*facts, "reader_id"], entries).cte("listed"),
        insert(tables.search_backlog).from_select(place, select(*item[place])).cte("queued"),
    ]


def stage(item: FromClause) -> ColumnElement[int]:
    """How far an approval has got: 0, then 1 once redeemed or revoked, then 2 if its run failed."""
    reached = case((tables.grants.c.succeeded.is_(False), 2), else_=1)
    return func.coalesce(outcomes.row_of(tables.grants, item, reached).scalar_subquery(), 0)


def _queue_again() -> Insert:
    changed = func.unnest(array_param("ids")).table_valued("id").render_derived("changed")
    item, hold = outcomes.item_and_hold(changed.c.id)
    rows = select(item.c.workspace_id, hold.c.released_at, item.c.id, stage(item))
    source = changed.join(item, true()).join(hold, true())
    return insert(tables.search_backlog).from_select(tables.search_backlog.c.keys(), rows.select_from(source))


_QUEUE_AGAIN = Statement(_queue_again())


def record_next_stage(tx: Transaction, item_ids: Collection[UUID]) -> None:
    """These approvals have another detailed outcome now, which the search index must learn."""
    if item_ids:
        tx.run_with_commit(_QUEUE_AGAIN, ids=item_ids)


def in_range(row: FromClause, *, one_page: bool) -> ColumnElement[bool]:
    """A page's cursor is never after `$until`. Given both, an index scan could start at the wrong one."""
    if one_page:
        return and_(_before_cursor(row), row.c.settled_at >= filters.SINCE)
    return filters.within_dates(row.c.settled_at)


def _before_cursor(row: FromClause) -> ColumnElement[bool]:
    cursor = tuple_(param("time", DateTime(timezone=True)), param("id"))
    return tuple_(row.c.settled_at, row.c.item_id) < cursor


def newest_first(row: FromClause) -> tuple[ColumnElement[Any], ...]:
    return row.c.settled_at.desc(), row.c.item_id.desc()


def entries(
    readers: FromClause,
    narrowed_by: Mapping[str, ColumnElement[Any]],
    *conditions: ColumnElement[bool],
    one_page: bool,
) -> Select[Any, Any]:
    """`settled_at` and `item_id` of these readers' items of `$kinds`: all, or `$limit` from the cursor on."""
    kinds = func.unnest(array_param("kinds", Text)).table_valued("kind").render_derived("kinds")
    its_list = nested(tables.settled_items, _entry.settled_at, _entry.item_id).where(
        _entry[list_key_name(narrowed_by)] == list_key(readers.c.id, kinds.c.kind, narrowed_by),
        in_range(tables.settled_items, one_page=one_page),
        *conditions,
    )
    if one_page:
        # A planner that knew the limit, and expected fewer rows than that, would fetch them all and sort.
        in_order = (
            its_list.order_by(*newest_first(tables.settled_items))
            .limit(select(LIMIT).scalar_subquery())
            .lateral("in_order")
        )
        # But its estimate of the cost must know it, or behind a pooler a long list would turn JIT on.
        its_list = nested(in_order, in_order).limit(LIMIT)
    found = per_row(its_list).lateral("entry")
    merged = select(found).select_from(readers.join(kinds, true()).join(found, true())).distinct()
    return merged.order_by(*newest_first(found)).limit(LIMIT) if one_page else merged


def listed_kind(item: FromClause) -> ColumnElement[str]:
    return case((item.c.automatic_at.is_not(None), AUTOMATIC), else_=item.c.kind)
