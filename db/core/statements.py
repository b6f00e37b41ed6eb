"""Statements, and shorthand for building them with SQLAlchemy Core.

The database runs nothing but a `Statement`. Each is a module's constant, or one of a function's `Variants`,
so it is compiled once and a test can prepare them all. Values are parameters, or pass `literal_of`.
"""

import re
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, ParamSpec, TypeAlias
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    ClauseElement,
    ColumnElement,
    Double,
    Exists,
    FromClause,
    Integer,
    Select,
    SelectBase,
    Uuid,
    any_,
    cast,
    extract,
    func,
    literal_column,
    select,
)
from sqlalchemy.dialects import registry
from sqlalchemy.types import TypeEngine

P = ParamSpec("P")

_DIALECT = registry.load("postgresql.asyncpg")()


class Compiled(NamedTuple):
    sql: str
    parameters: tuple[str, ...]  # The names of $1, $2 and so on.


class Statement:
    """Plain SQL or a Core statement. Parameters have names, as in `WHERE id = $item` or `param("item")`."""

    def __init__(self, source: str | ClauseElement) -> None:
        self._source = source

    @cached_property
    def compiled(self) -> Compiled:
        sql = self._source
        if not isinstance(sql, str):
            # Postgres matches a partial index to a kept plan only if the constants are in the text.
            sql = str(sql.compile(dialect=_DIALECT, compile_kwargs={"literal_binds": True}))
        if re.search(r"\$\d", sql):  # SQLAlchemy leaves the constants in a RETURNING clause as parameters.
            raise ValueError(f"This statement has a parameter with no name: {sql}")
        numbers: dict[str, int] = {}
        sql = re.sub(r"\$([a-z_]+)", lambda name: f"${numbers.setdefault(name[1], len(numbers) + 1)}", sql)
        return Compiled(sql, tuple(numbers))

    def with_values(self, values: Sequence[str]) -> str:
        """The SQL with these expressions in place of its parameters."""
        return re.sub(r"\$(\d+)", lambda number: values[int(number[1]) - 1], self.compiled.sql)


# What `literal_of` can write.
Value: TypeAlias = str | UUID | Collection[str | UUID | None]


def literal_of(value: Value) -> str:
    """A constant that Postgres reads as its parameter's type. No text can end it early and be read as SQL."""
    text = str(value) if isinstance(value, str | UUID) else "{" + ",".join(map(_element, value)) + "}"
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def _element(value: str | UUID | None) -> str:
    return "NULL" if value is None else '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


class Variants(Generic[P]):
    """Decorates a function that builds a statement from a few choices, each a bool or an enum."""

    def __init__(self, build: Callable[P, ClauseElement]) -> None:
        self.build = build
        self._built: dict[Hashable, Statement] = {}

    def __call__(self, *choices: P.args, **named: P.kwargs) -> Statement:
        if (key := (choices, *named.items())) not in self._built:
            self._built[key] = Statement(self.build(*choices, **named))
        return self._built[key]


def param(name: str, type_: type[TypeEngine[Any]] | TypeEngine[Any] = Uuid) -> ColumnElement[Any]:
    return cast(literal_column(f"${name}"), type_)


def array_param(name: str, type_: type[TypeEngine[Any]] = Uuid) -> ColumnElement[Any]:
    return param(name, ARRAY(type_))


CALLER = param("caller")
WORKSPACE = param("workspace")
LIMIT = param("limit", Integer)


def numbered_ids(name: str) -> FromClause:
    """A parameter's ids as rows of `id` and `number`, for giving results in the same order."""
    return (
        func.unnest(array_param(name)).table_valued("id", with_ordinality="number").render_derived("wanted")
    )


def nested(source: FromClause, *columns: Any) -> Select[*tuple[Any, ...]]:
    """A subquery over `source`. Any other table that it names is the enclosing query's current row."""
    return select(*columns).select_from(source).correlate_except(source)


def per_row(subquery: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Make Postgres run a subquery for each outer row, by index, however it guesses the tables' sizes.

    It does not turn a subquery that has an OFFSET into a join.
    """
    return subquery.offset(0)


def row_exists(source: FromClause, *conditions: ColumnElement[bool]) -> Exists:
    return per_row(nested(source, 1).where(*conditions)).exists()


def seconds_until(time: ColumnElement[Any]) -> ColumnElement[float]:
    """By the database's clock, which all processes share."""
    return cast(extract("epoch", time - func.clock_timestamp()), Double)


def array_of(subquery: SelectBase) -> ColumnElement[Any]:
    return func.array(subquery.scalar_subquery())


def any_of(subquery: SelectBase) -> ColumnElement[Any]:
    """Unlike IN, this runs the subquery first and then looks each value up."""
    return any_(array_of(subquery))
