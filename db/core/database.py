"""The connection pool, and the one place that commits."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeAlias
from uuid import UUID

import asyncpg
import orjson

from holdhub.db.core import ids, notifications, recording
from holdhub.db.core.actors import Actor, Caller
from holdhub.db.core.batching import Batcher
from holdhub.db.core.connecting import (
    CONNECT_SECONDS,
    CONNECTION_ERRORS,
    connection_errors_explained,
    open_connection,
)
from holdhub.db.core.errors import Internal, Unavailable
from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.core.locks import Lock
from holdhub.db.core.recording import NewEvent
from holdhub.db.core.statements import Statement
from holdhub.db.core.timings import Timings
from holdhub.db.tables.enums import Audience

Row: TypeAlias = asyncpg.Record
Connection: TypeAlias = "asyncpg.pool.PoolConnectionProxy[Row]"

POOL_SIZE = 10
STATEMENT_SECONDS = 30


NOTIFY = Statement("SELECT pg_notify($channel, $payload)")
_TRY_LOCK_SHARED = Statement("SELECT pg_try_advisory_xact_lock_shared($key)")
# The order of locks relies on each statement seeing what committed before it.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED;"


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

    def __init__(self, connection: "asyncpg.Connection[Row]") -> None:
        self._connection = connection

    async def _fetch(self, sql: str, arguments: list[object]) -> list[Row]:
        return await self._connection.fetch(sql, *arguments)


class Transaction(Queries):
    """One operation's writes, with its events and its notification."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._begun = False
        self._keys: set[str] = set()
        self._workspaces: set[UUID] = set()
        self._events: list[NewEvent] = []

    async def _fetch(self, sql: str, arguments: list[object]) -> list[Row]:
        if not self._begun:
            self._begun = True
            await self._connection.execute(_BEGIN)
        return await self._connection.fetch(sql, *arguments)

    async def lock(self, *wanted: Lock) -> None:
        """Take locks, in this order, until the transaction ends. As its first step, this also sends BEGIN."""
        calls = (
            f"pg_advisory_xact_lock{'' if lock.exclusive else '_shared'}({lock.key:d})" for lock in wanted
        )
        opening, self._begun = "" if self._begun else _BEGIN, True
        await self._connection.execute(f"{opening}SELECT {', '.join(calls)}")

    async def try_lock_shared(self, wanted: Lock) -> bool:
        """Take a lock only if it is free. Since this never waits, it may come out of order."""
        return bool(await self.value(_TRY_LOCK_SHARED, key=wanted.key))

    def announce(self, *changed: str, within: UUID | None = None) -> None:
        """Tell every process, on commit, to read again what these keys stand for."""
        self._keys.update(changed)
        if within:
            self._workspaces.add(within)

    def record(
        self,
        details: EventDetails,
        by: Actor,
        workspace_id: UUID,
        *,
        subject: UUID | None = None,
        item: UUID | None = None,
        body: str | None = None,
        audience: Audience | None = None,
        audience_roles: Sequence[UUID] | None = None,
        called_roles: Sequence[UUID] | None = None,
        event_id: UUID | None = None,
    ) -> None:
        """Add an event, to be written as this transaction's last step. The subject is whom it is about.

        The audience, which is the kind's own unless it is given, is shown the event in the feed.
        The people in `called_roles` are nudged about its item.
        """
        delegated = isinstance(by, Caller) and by.delegated
        self._events.append(
            NewEvent(
                workspace_id=workspace_id,
                id=event_id or ids.in_time_order(),
                kind=details.kind,
                actor_id=by.id,
                delegated=delegated,
                summary=details.summary(by.name, to_self=by.id == subject, delegated=delegated),
                details=details,
                body=body,
                subject_id=subject,
                item_id=item,
                audience=audience or details.audience,
                audience_role_ids=audience_roles,
                called_role_ids=called_roles,
            )
        )
        self.announce(notifications.feed(workspace_id), within=workspace_id)
        if subject:
            self.announce(notifications.feed(subject))

    async def _commit(self) -> None:
        if self._keys:
            await self.run(
                recording.APPEND_AND_NOTIFY if self._events else NOTIFY,
                events=recording.as_json(self._events),
                channel=notifications.CHANNEL,
                payload=notifications.payload(self._keys, self._workspaces),
            )
        if self._begun and await self._connection.execute("COMMIT") != "COMMIT":
            raise Internal("The transaction had failed, and was rolled back.")

    async def _roll_back(self) -> None:
        with suppress(*CONNECTION_ERRORS):  # A connection that is gone has rolled back.
            if self._begun:
                await self._connection.execute("ROLLBACK")


class Database(Queries):
    """A query made on it directly borrows a connection for just that long."""

    def __init__(self, pool: "asyncpg.Pool[Row]", timings: Timings) -> None:
        self._pool = pool
        self.timings = timings
        self.batcher = Batcher()

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[Connection]:
        try:
            async with self._pool.acquire(timeout=STATEMENT_SECONDS) as connection:
                yield connection
        except asyncpg.DataError:
            raise  # A parameter of the wrong type is our bug, although it is an InterfaceError.
        except asyncpg.DeadlockDetectedError as error:
            raise Unavailable("The request met another one and changed nothing. Try again.") from error
        except CONNECTION_ERRORS as error:
            raise Unavailable("The database is away. Try again in a moment.") from error

    async def _fetch(self, sql: str, arguments: list[object]) -> list[Row]:
        async with self._connection() as connection:
            return await connection.fetch(sql, *arguments)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._connection() as connection:
            transaction = Transaction(connection)
            try:
                yield transaction
                await transaction._commit()
            except BaseException:
                await transaction._roll_back()
                raise


@asynccontextmanager
async def connect(url: str, timings: Timings | None = None) -> AsyncIterator[Database]:
    with connection_errors_explained():
        pooled = await _is_pooled(url)
        pool = await asyncpg.create_pool(
            url,
            min_size=0,  # Above zero, asyncpg logs a traceback for each try while Postgres is away.
            max_size=POOL_SIZE,
            timeout=CONNECT_SECONDS,
            command_timeout=STATEMENT_SECONDS,
            statement_cache_size=0 if pooled else 500,
            max_cacheable_statement_size=0,
            max_cached_statement_lifetime=0,
            init=partial(_prepare, pooled=pooled),
            reset=_skip_reset,
            server_settings={"application_name": "holdhub"},
        )
    try:
        yield Database(pool, timings or Timings())
    finally:
        pool.terminate()


async def _is_pooled(url: str) -> bool:
    """A pooler makes up the process id that it gives a client. Behind one, no session is ours to keep."""
    connection = await open_connection(url)
    try:
        return bool(connection.get_server_pid() != await connection.fetchval("SELECT pg_backend_pid()"))
    finally:
        await connection.close(timeout=CONNECT_SECONDS)


async def _prepare(connection: "asyncpg.Connection[Row]", *, pooled: bool) -> None:
    await connection.set_type_codec("json", schema="pg_catalog", encoder=str, decoder=orjson.loads)
    if not pooled:
        # Compiling a query, or planning it anew for each call, takes longer than running any of ours.
        # Each has an index, and a plan that is kept must not scan a table just because it is small today.
        # A machine that vanishes in mid-transaction would otherwise keep its locks for hours.
        await connection.execute(
            "SET jit = off; SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; "
            f"SET idle_in_transaction_session_timeout = '{STATEMENT_SECONDS}s'"
        )


async def _skip_reset(connection: "asyncpg.Connection[Row]") -> None:
    """Nothing of ours outlives a transaction, so the pool's reset would be a wasted round trip."""
