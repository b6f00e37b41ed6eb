"""Columns that can be large. A read brings a short value along, and a long one is loaded only if wanted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeAlias, TypeVar
from uuid import UUID

from sqlalchemy import Column, FromClause, any_, case, func, select

from holdhub.db.core.database import Queries, Row
from holdhub.db.core.errors import NotFound
from holdhub.db.core.statements import Statement, array_param

# Up to this size, sending a value that nobody wants costs less than a second round trip for one that is.
INLINE_BYTES = 2048

T = TypeVar("T")


class LargeColumn:
    """A text column of `source`, whose rows are found by `key`. It never holds the empty string."""

    def __init__(self, name: str, column: Column[Any], source: FromClause, key: Column[Any]) -> None:
        # Postgres knows a value's length without reading it.
        self.selected = case((func.octet_length(column) > INLINE_BYTES, ""), else_=column).label(name)
        self.load = Statement(select(key, column).select_from(source).where(key == any_(array_param("ids"))))

    def read(self, row: Row) -> "LargeText | None":
        """From a row that has `selected`, and the key as `id`."""
        value: str | None = row[self.selected.name]
        return Deferred(self, row["id"]) if value == "" else value


@dataclass(frozen=True, slots=True)
class Deferred:
    """A long value in a row that its holder was allowed to read."""

    column: LargeColumn
    id: UUID


LargeText: TypeAlias = str | Deferred


async def load(db: Queries, text: LargeText | None) -> str | None:
    return (await load_each(db, [text]))[0] if isinstance(text, Deferred) else text


async def load_each(db: Queries, wanted: Sequence[Deferred]) -> list[str]:
    """One query for each column."""
    ids: defaultdict[LargeColumn, list[UUID]] = defaultdict(list)
    for text in wanted:
        ids[text.column].append(text.id)
    loaded = {
        Deferred(column, row_id): value
        for column in ids
        for row_id, value in await db.rows(column.load, ids=ids[column])
    }
    if loaded.keys() != set(wanted):
        raise NotFound("This was pruned while it was being read.")
    return [loaded[text] for text in wanted]


async def load_all_in(db: Queries, records: Sequence[T]) -> list[T]:
    """Copies of these dataclasses, with every deferred value in them loaded."""
    wanted = list({text for record in records for text in _deferred_in(record)})
    if not wanted:
        return list(records)
    loaded = dict(zip(wanted, await load_each(db, wanted), strict=True))
    return [_filled(record, loaded) for record in records]


def _deferred_in(value: Any) -> Iterator[Deferred]:
    if isinstance(value, Deferred):
        yield value
    elif is_dataclass(value):
        for field in fields(value):
            yield from _deferred_in(getattr(value, field.name))


def _filled(value: Any, loaded: dict[Deferred, str]) -> Any:
    if isinstance(value, Deferred):
        return loaded[value]
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _filled(getattr(value, f.name), loaded) for f in fields(value)})
    return value
