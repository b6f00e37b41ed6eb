"""The index that searches of settled items read, and the loop that fills it.

Settling only puts an item in the backlog, so an answer does not wait for its terms. A search reads the
backlog too, so it finds the item at once. The same goes for a later change of its detailed outcome.
Each role has its own terms, so a word that is common in one role's items costs another role nothing.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    ColumnElement,
    DateTime,
    FromClause,
    Integer,
    Select,
    SmallInteger,
    Text,
    Uuid,
    and_,
    any_,
    cast,
    column,
    delete,
    func,
    literal,
    select,
    true,
    union,
    union_all,
)
from sqlalchemy.dialects.postgresql import BIT, Insert, array, insert

from holdhub.db import tables
from holdhub.db.core.database import Database, Queries, Row
from holdhub.db.core.statements import Statement, array_of, array_param, nested, param, per_row
from holdhub.db.items import choices, history, outcomes, search_terms, search_words
from holdhub.db.items.outcomes import item_and_hold
from holdhub.db.items.search_terms import Fact
from holdhub.db.items.search_words import Word
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.timer import Timer
from holdhub.db.pubsub.waiting import PubSub
from holdhub.db.tables.history_tables import PERIOD_SHIFTS, PERIOD_STEP

_BATCH_ITEMS, _BATCH_BYTES = 200, 2**20
# The index takes many items for much less than it takes each alone, and a short backlog is quick to search.
_PATIENT_SECONDS, _BUSY_SECONDS, _BUSY_CHANGES = 30, 1, 100

_WINDOW_GROWTH = 8
_MOST_PERIODS = 16
_EPOCH, _SECOND = datetime.fromtimestamp(0, UTC), timedelta(seconds=1)
_END_OF_TIME = _EPOCH + _SECOND * 2**32
_TIME = DateTime(timezone=True)

_PLACE = ("workspace_id", "settled_at", "item_id")
_target = tables.targets.c
_backlog, _indexed = tables.search_backlog.c, tables.search_terms.c


def _for_role(term: ColumnElement[Any], role_id: ColumnElement[Any]) -> ColumnElement[int]:
    last_bytes = literal("x").concat(func.right(cast(role_id, Text), 8))
    return term.bitwise_xor(cast(cast(last_bytes, BIT(32)), Integer))


def _each(terms: ColumnElement[Any]) -> FromClause:
    return func.unnest(terms).table_valued("term").render_derived("each")


def _targets_of(workspace_id: ColumnElement[Any], item_id: ColumnElement[Any], *columns: Any) -> Select[Any]:
    return nested(tables.targets, *columns).where(
        _target.workspace_id == workspace_id, _target.item_id == item_id
    )


def _select_batch() -> Select[*tuple[Any, ...]]:
    rows = (
        select(tables.search_backlog)
        .order_by(*tables.search_backlog.primary_key)
        .limit(select(literal(_BATCH_ITEMS)).scalar_subquery())
        .with_for_update(skip_locked=True)
        .subquery("claimed_row")
    )
    claimed = (
        select(*rows.c[_PLACE], func.array_agg(rows.c.stage).label("stages"))
        .group_by(*rows.c[_PLACE])
        .subquery("claimed")
    )
    item, hold = item_and_hold(claimed.c.item_id)
    size = sum(func.coalesce(func.octet_length(text), 0) for text in search_words.texts_of(item, hold))
    bytes_before = func.coalesce(func.sum(size).over(rows=(None, -1)), 0)
    fitting = (
        select(claimed, (bytes_before < _BATCH_BYTES).label("fits"))
        .select_from(claimed.join(item, true()).join(hold, true()))
        .subquery("fitting")
    )
    item, hold = item_and_hold(fitting.c.item_id)
    return (
        select(
            *fitting.c[*_PLACE, "stages"],
            *item.c["kind", "agent_id", "tool"],
            history.stage(item).label("stage"),
            outcomes.filed_under(item, hold).label("outcomes"),
            outcomes.deciders(item, hold).label("deciders"),
            item.c.automatic_at.is_not(None).label("automatic"),
            hold.c.session,
            search_words.text_of(item, hold).label("text"),
            array(search_words.ids_of(item, hold)).label("ids"),
            _targets_of(item.c.workspace_id, item.c.id, func.count()).label("roles"),
        )
        .select_from(fitting.join(item, true()).join(hold, true()))
        .where(fitting.c.fits)
    )


def _store() -> Insert:
    place = [column("workspace_id", Uuid), column("settled_at", _TIME), column("item_id", Uuid)]
    stages = (column("stage", SmallInteger), column("stages", ARRAY(SmallInteger)))
    new = (
        func.json_to_recordset(param("items", JSON))
        .table_valued(*place, *stages, column("terms", ARRAY(Integer)))
        .render_derived("new", with_types=True)
    )
    each = _each(new.c.terms)
    roles = per_row(_targets_of(new.c.workspace_id, new.c.item_id, _target.role_id)).lateral("role")
    terms = array_of(nested(roles.join(each, true()), _for_role(each.c.term, roles.c.role_id)))
    # By address, so that each row is one lookup. As a join this could scan a long backlog for each batch.
    rows = per_row(
        nested(tables.search_backlog, column("ctid")).where(
            *(_backlog[name] == new.c[name] for name in _PLACE),
            (_backlog.stage == any_(new.c.stages)).is_(True),
        )
    ).lateral("claimed")
    done = delete(tables.search_backlog).where(
        column("ctid") == func.any(array_of(select(rows.c.ctid).select_from(new.join(rows, true()))))
    )
    # Two processes can have one item at different stages. The later one wins. The order avoids a deadlock.
    stored = insert(tables.search_terms).from_select(
        [*_PLACE, "stage", "terms"], select(*new.c[*_PLACE, "stage"], terms).order_by(new.c.item_id)
    )
    return stored.on_conflict_do_update(
        index_elements=tables.search_terms.primary_key,
        set_={"stage": stored.excluded.stage, "terms": stored.excluded.terms},
        where=stored.excluded.stage > _indexed.stage,
    ).add_cte(done.cte("done"))


_STORED = (*_PLACE, "stage", "stages")
_BATCH = Statement(_select_batch())
_STORE = Statement(_store())
# New entries wait in a list that every search reads whole. Only the index's owner may merge them in.
_MERGE_NEW_ENTRIES = Statement("""
    SELECT gin_clean_pending_list(oid) FROM pg_class
    WHERE oid = 'search_terms_index'::regclass AND pg_has_role(relowner, 'USAGE')
""")


async def index_batch(tx: Queries) -> int:
    """Index some of the backlog, and count them. Their rows stay locked until the transaction ends."""
    items = []
    for row in await tx.rows(_BATCH):
        terms = await search_terms.of_item(
            row["text"], filter(None, row["ids"]), _facts_of(row), row["roles"]
        )
        items.append(
            {"terms": search_terms.kept_apart(terms, automatic=row["automatic"])}
            | {name: row[name] for name in _STORED}
        )
    if items:
        await tx.run(_STORE, items=orjson.dumps(items, default=str).decode())
        await tx.run(choices.NOTE, ids=[item["item_id"] for item in items])
    return len(items)


def _facts_of(row: Row) -> Iterator[Fact]:
    yield from (("kind", row["kind"]), ("agent", row["agent_id"]), ("session", row["session"]))
    yield from (("outcome", outcome) for outcome in row["outcomes"])
    yield from (("person", actor_id) for actor_id in row["deciders"])
    if row["tool"]:
        yield "tool", search_words.fold_name(row["tool"])


async def catch_up(db: Database) -> None:
    """Index the whole backlog, except what another process is indexing."""
    while True:
        async with db.transaction() as tx:
            if not await index_batch(tx):
                break
    await db.run(_MERGE_NEW_ENTRIES)


async def run(pubsub: PubSub) -> None:
    """Every server runs this loop."""
    timer, changes = Timer(), 0

    def changed(key: str) -> None:
        nonlocal changes
        # A workspace's key stands in for more items than a notification can list.
        changes += 1 if key.startswith(keys.ANY_ITEM) else _BUSY_CHANGES
        timer.wake_in(_BUSY_SECONDS if changes >= _BUSY_CHANGES else _PATIENT_SECONDS)

    with pubsub.dispatcher.listening([keys.ANY_ITEM, keys.ANY_WORKSPACE], changed):
        while True:
            await timer.wait()
            changes = 0
            await catch_up(pubsub.db)


WINDOWS = (
    func.unnest(
        param("sinces", ARRAY(_TIME)),
        param("untils", ARRAY(_TIME)),
        array_param("first_periods", BigInteger),
        array_param("last_periods", BigInteger),
    )
    .table_valued("since", "until", "first_period", "last_period")
    .render_derived("time_window")
)


def candidates(roles: FromClause, workspaces: FromClause, *, distinct: bool = True) -> FromClause:
    """`settled_at` and `item_id` of what may match in these roles' items, within one row of `WINDOWS`.

    It can include anyone's items, so the caller must check who may see them.
    """
    wanted = func.unnest(array_param("term_lists", Text)).table_valued("terms").render_derived("term_list")
    each = _each(cast(wanted.c.terms, ARRAY(Integer)))
    probes = (
        select(array_of(nested(each, _for_role(each.c.term, roles.c.id))).label("terms"))
        .select_from(roles.join(wanted, true()))
        .cte("probes")
        .prefix_with("MATERIALIZED")
    )

    def in_window(time: ColumnElement[Any]) -> ColumnElement[bool]:
        return and_(time >= WINDOWS.c.since, time < WINDOWS.c.until)

    periods = func.generate_series(WINDOWS.c.first_period, WINDOWS.c.last_period, PERIOD_STEP)
    indexed = per_row(
        nested(tables.search_terms, _indexed.settled_at, _indexed.item_id).where(
            in_window(_indexed.settled_at),
            _indexed.terms.op("@>")(probes.c.terms),
            _indexed.periods.op("&&")(array_of(select(periods).correlate(WINDOWS))),
        )
    ).lateral("indexed")
    waiting = per_row(
        nested(tables.search_backlog, _backlog.settled_at, _backlog.item_id).where(
            _backlog.workspace_id == workspaces.c.workspace_id, in_window(_backlog.settled_at)
        )
    ).lateral("waiting")
    return (union if distinct else union_all)(
        nested(probes.join(indexed, true()), indexed), nested(workspaces.join(waiting, true()), waiting)
    ).lateral("candidate")


def term_parameters(words: list[Word], facts: list[Fact], automatic: bool | None) -> dict[str, object]:
    """For `candidates`. The facts are those that an item must have."""
    lists = [
        search_terms.kept_apart(terms, automatic=each)
        for terms in search_terms.of_search(words, facts)
        for each in (False, True)
        if automatic in (None, each)
    ]
    return {"term_lists": ["{" + ",".join(map(str, terms)) + "}" for terms in lists]}


def window_parameters(
    newest: datetime = _END_OF_TIME, recent: datetime = _EPOCH, *, older: bool = False
) -> dict[str, object]:
    """For `WINDOWS`: first from `newest` back to `recent` and then, with `older`, ever longer ones.

    A search stops at the window that fills its page. So a common word costs a few pages' worth of items, and
    a rare one costs a few lookups.
    """
    windows = [(since, until, *_periods(since, until)) for since, until in _windows(newest, recent, older)]
    return dict(
        zip(("sinces", "untils", "first_periods", "last_periods"), zip(*windows, strict=True), strict=True)
    )


def _windows(newest: datetime, recent: datetime, older: bool) -> Iterator[tuple[datetime, datetime]]:
    since, length = recent, max(newest - recent, _SECOND)
    yield since, newest + timedelta.resolution
    while older and since > _EPOCH:
        length = min(length * _WINDOW_GROWTH, since - _EPOCH)
        yield since - length, since
        since -= length


def _periods(since: datetime, until: datetime) -> tuple[int, int]:
    """The first and the last of the shortest periods of which a few cover the window."""
    first, last = (since - _EPOCH) // _SECOND, (until - _EPOCH) // _SECOND
    fitting = (shift for shift in PERIOD_SHIFTS if (last - first) >> shift < _MOST_PERIODS)
    shift = next(fitting, PERIOD_SHIFTS[-1])
    return (first >> shift) * PERIOD_STEP + shift, (last >> shift) * PERIOD_STEP + shift
