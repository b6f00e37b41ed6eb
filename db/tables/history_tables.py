"""What lists and searches of settled items read. All of it is derived from the items."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    ColumnElement,
    Computed,
    DateTime,
    Index,
    Integer,
    SmallInteger,
    Table,
    Text,
    Uuid,
    cast,
    column,
    func,
)

from holdhub.db.tables.columns import in_workspace, key, metadata, partial_index, required

_NARROWINGS = ("agent", "session")


def list_key_name(narrowed_by: Mapping[str, object] | tuple[str, ...]) -> str:
    return "_".join(["list", *narrowed_by])


def list_key(
    reader_id: ColumnElement[Any], kind: ColumnElement[Any], narrowed_by: Mapping[str, ColumnElement[Any]]
) -> ColumnElement[int]:
    """Stands for a reader's settled items of one kind: all of them, or those of an `agent` or a `session`."""
    name = cast(reader_id, Text).concat(kind)
    for value in narrowed_by.values():
        name = name.concat(cast(value, Text))
    return func.hashtextextended(name, 0, type_=BigInteger)


# An agent's own list needs no narrowing to that agent, so those keys are null and in no index.
_values = {"agent": func.nullif(column("agent_id"), column("reader_id")), "session": column("session")}
_KEYS = {
    list_key_name(names): list_key(column("reader_id"), column("kind"), {n: _values[n] for n in names})
    for count in range(len(_NARROWINGS) + 1)
    for names in combinations(_NARROWINGS, count)
}

# A row for each reader of each settled item: the roles that it targets, and its agent. Each filter has a key
# of its own, so only one index fits a query, and statistics cannot lead a plan to another.
settled_items = Table(
    "settled_items",
    metadata,
    key("workspace_id"),
    key("item_id"),
    key("reader_id"),
    required("agent_id", Uuid),
    required("settled_at", DateTime(timezone=True)),
    required("kind", Text),  # The item's, or AUTOMATIC: see `items/history.py`.
    required("session", Text),
    *(Column(name, BigInteger, Computed(value, persisted=True)) for name, value in _KEYS.items()),
    in_workspace("item_id", "items"),
    *(
        partial_index(f"settled_items_{name}", name, "settled_at", "item_id", where=f"{name} IS NOT NULL")
        for name in _KEYS
    ),
)

# Settled items whose search terms are missing or old. A foreign key would need a second index, for pruning.
search_backlog = Table(
    "search_backlog",
    metadata,
    key("workspace_id"),
    Column("settled_at", DateTime(timezone=True), primary_key=True),
    key("item_id"),
    # A row for each change, so that a redemption never waits for a process that is indexing its item.
    Column("stage", SmallInteger, primary_key=True, server_default="0"),
)

# A period is 2 ** shift seconds long. Its number is its start in those units, times PERIOD_STEP, plus shift.
PERIOD_SHIFTS = range(0, 32, 4)
PERIOD_STEP = 32
_SECOND = "floor(extract(epoch FROM settled_at - to_timestamp(0)))::bigint"
_PERIODS = ", ".join(f"({_SECOND} >> {shift}) * {PERIOD_STEP} + {shift}" for shift in PERIOD_SHIFTS)

# A GIN index gives rows in no order. The periods let a search ask it for the recent ones first.
search_terms = Table(
    "search_terms",
    metadata,
    key("workspace_id"),
    key("item_id"),
    required("settled_at", DateTime(timezone=True)),
    required("terms", ARRAY(Integer)),
    required("stage", SmallInteger, server_default="0"),  # See `items/history.py`.
    required("periods", ARRAY(BigInteger), Computed(f"ARRAY[{_PERIODS}]", persisted=True)),
    in_workspace("item_id", "items"),
    Index(
        "search_terms_index",
        "periods",  # First, or Postgres would compare the terms of items outside the periods too.
        "terms",
        postgresql_using="gin",
        postgresql_with={"gin_pending_list_limit": 1024},
    ),
)

# The tools and actors of each role's settled items: see `items/choices.py`.
filter_choices = Table(
    "filter_choices",
    metadata,
    key("workspace_id"),
    key("role_id"),
    Column("kind", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    required("last_at", DateTime(timezone=True)),
)
