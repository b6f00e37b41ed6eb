"""The ways to run a statement, which the pool, a transaction and a single connection all have."""

from typing import Any, TypeAlias

import asyncpg

from holdhub.db.core.connecting import Connection
from holdhub.db.core.statements import Statement

Row: TypeAlias = asyncpg.Record


class Queries:
    """Runs statements."""

    async def _fetch(self, sql: str, arguments: list[object]) -> list[Row]:
        raise NotImplementedError

    async def rows(self, statement: Statement, /, **parameters: object) -> list[Row]:
        sql, names = statement.compiled
        return await self._fetch(sql, [parameters[name] for name in names])

    async def row(self, statement: Statement, /, **parameters: object) -> Row | None:
        return next(iter(await self.rows(statement, **parameters)), None)

    async def one(self, statement: Statement, /, **parameters: object) -> Row:
        (row,) = await self.rows(statement, **parameters)
        return row

    async def value(self, statement: Statement, /, **parameters: object) -> Any:
        row = await self.row(statement, **parameters)
        return None if row is None else row[0]

    async def column(self, statement: Statement, /, **parameters: object) -> list[Any]:
        return [row[0] for row in await self.rows(statement, **parameters)]

    async def run(self, statement: Statement, /, **parameters: object) -> None:
        await self.rows(statement, **parameters)


class SingleConnection(Queries):
    """For work that has a connection of its own, outside the pool."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def _fetch(self, sql: str, arguments: list[object]) -> list[Row]:
        return await self._connection.fetch(sql, *arguments)
