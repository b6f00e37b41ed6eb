"""One connection of the pool."""

from collections.abc import Awaitable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar
from uuid import UUID

import asyncpg

from holdhub.db.core.connecting import Connection
from holdhub.db.core.shares import Shares
from holdhub.db.core.statements import Statement, Value, literal_of

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class Pooled:
    connection: Connection
    keeps_statements: bool  # Not behind a pooler.
    idle_since: float = 0
    sent_at: float | None = None  # Of the statement whose reply it is waiting for.
    lent_to: tuple[Shares, UUID] | None = None
    _prepared: dict[Statement, "asyncpg.prepared_stmt.PreparedStatement[Any]"] = field(default_factory=dict)

    def fetch(self, sql: str, arguments: list[object]) -> Awaitable[list[asyncpg.Record]]:
        return self._reply(self.connection.fetch(sql, *arguments))

    def execute(self, sql: str) -> Awaitable[str]:
        return self._reply(self.connection.execute(sql))

    async def as_text(self, statement: Statement, **parameters: Value) -> str:
        """SQL that runs the statement, for `execute`. Only in that form can several share a round trip."""
        sql, names = statement.compiled
        values = [literal_of(parameters[name]) for name in names]
        if not self.keeps_statements:
            return statement.with_values(values)
        if statement not in self._prepared:
            self._prepared[statement] = await self._reply(self.connection.prepare(sql))
        return f"EXECUTE {self._prepared[statement].get_name()}({', '.join(values)})"

    async def _reply(self, request: Awaitable[T]) -> T:
        self.sent_at = monotonic()
        try:
            return await request
        finally:
            self.sent_at = None
