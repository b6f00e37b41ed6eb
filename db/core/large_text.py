"""Columns that can be large. A read brings a short value along, and a long one is loaded only if wanted."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeAlias, TypeVar
from uuid import UUID

from sqlalchemy import Column, ColumnElement, FromClause, Text, any_, case, cast, func, literal, select

from holdhub.db.core import byte_shares
from holdhub.db.core.database import Queries, Row
from holdhub.db.core.errors import NotFound
from holdhub.db.core.statements import Statement, array_param

# Up to this size, sending a value that nobody wants costs less than a second round trip for one that is.
INLINE_BYTES = 2048
# The driver holds a query's whole result beside the values that it makes of it.
_BYTES_PER_QUERY = 4 * 2**20

T = TypeVar("T")


class LargeColumn:
    """A text column of `source`, whose rows are found by `key`."""

    def __init__(self, name: str, column: ColumnElement[Any], source: FromClause, key: Column[Any]) -> None:
        # A long value's length, which Postgres knows without reading it, or else a space and the value.
        size = func.octet_length(column)
        self.selected = case((size > INLINE_BYTES, cast(size, Text)), else_=literal(" ") + column).label(name)
        self.load = Statement(select(key, column).select_from(source).where(key == any_(array_param("ids"))))

    def read(self, row: Row) -> "LargeText | None":
        """From a row that has `selected`, and the key as `id`."""
        value: str | None = row[self.selected.name]
        if value is None:
            return None
        return value[1:] if value[0] == " " else Deferred(self, row["id"], int(value))


@dataclass(frozen=True, slots=True)
class Deferred:
    """A long value in a row that its holder was allowed to read."""

    column: LargeColumn
    id: UUID
    size: int  # In bytes.


LargeText: TypeAlias = str | Deferred


async def load(db: Queries, text: LargeText | None) -> str | None:
    return (await load_each(db, [text]))[0] if isinstance(text, Deferred) else text


async def load_each(db: Queries, wanted: Sequence[Deferred]) -> list[str]:
    """One query for each column, or more for much text."""
    by_column: defaultdict[LargeColumn, list[Deferred]] = defaultdict(list)
    for text in wanted:
        by_column[text.column].append(text)
    loaded: dict[tuple[LargeColumn, UUID], str] = {}
    for column, texts in by_column.items():
        for part in split_by_size(texts, lambda text: text.size, _BYTES_PER_QUERY):
            ids = [text.id for text in part]
            loaded |= {(column, row_id): value for row_id, value in await db.rows(column.load, ids=ids)}
    try:
        return [loaded[text.column, text.id] for text in wanted]
    except KeyError:
        raise NotFound("This was pruned while it was being read.") from None


def split_by_size(values: Iterable[T], size_of: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """In order, in parts of at most this size. A larger value is alone, and no values give one part."""
    part: list[T] = []
    size = 0
    for value in values:
        size += (own := size_of(value))
        if part and size > most:
            yield part
            part, size = [], own
        part.append(value)
    yield part


async def load_all_in(db: Queries, records: Sequence[T]) -> list[T]:
    """Copies of these dataclasses, with every deferred value in them loaded, once the reply has room."""
    wanted = list({text for record in records for text in _deferred_in(record)})
    if not wanted:
        return list(records)
    await byte_shares.add_to_reply(sum(text.size for text in wanted))
    loaded = dict(zip(wanted, await load_each(db, wanted), strict=True))
    return [_filled(record, loaded) for record in records]


def size_in(record: object) -> int:
    """How many bytes `load_all_in` would load for it."""
    return sum(text.size for text in set(_deferred_in(record)))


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
