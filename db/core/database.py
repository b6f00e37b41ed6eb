"""The connection pool, and the one place that commits."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, TypeAlias
from uuid import UUID

import asyncpg
import orjson

from holdhub.db import ids, journal, topics
from holdhub.db.actors import Actor
from holdhub.db.convoys import Convoys
from holdhub.db.errors import Internal, SetupError, Unavailable
from holdhub.db.journal import Audience, Entry

Row: TypeAlias = asyncpg.Record
Connection: TypeAlias = "asyncpg.pool.PoolConnectionProxy[Row]"

POOL_SIZE = 10
CONNECT_SECONDS = 5
STATEMENT_SECONDS = 30

AWAY = (
    OSError,  # Timeouts too.
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.ObjectNotInPrerequisiteStateError,
)


class Queries:
    """Runs SQL whose parameters have names, as in `WHERE id = $item`."""

    async def _fetch(self, statement: str, arguments: list[object]) -> list[Row]:
        raise NotImplementedError

    async def rows(self, sql: str, /, **parameters: object) -> list[Row]:
        statement, names = _numbered(sql)
        return await self._fetch(statement, [parameters[name] for name in names])

    async def row(self, sql: str, /, **parameters: object) -> Row | None:
        return next(iter(await self.rows(sql, **parameters)), None)

    async def one(self, sql: str, /, **parameters: object) -> Row:
        (row,) = await self.rows(sql, **parameters)
        return row

    async def value(self, sql: str, /, **parameters: object) -> Any:
        row = await self.row(sql, **parameters)
        return None if row is None else row[0]

    async def column(self, sql: str, /, **parameters: object) -> list[Any]:
        return [row[0] for row in await self.rows(sql, **parameters)]

    async def run(self, sql: str, /, **parameters: object) -> None:
        await self.rows(sql, **parameters)


class Transaction(Queries):
    """One operation's writes, and what it has to tell the other processes."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._begun = False
        self._topics: set[str] = set()
        self._workspaces: set[UUID] = set()
        self._entries: list[Entry] = []

    async def _fetch(self, statement: str, arguments: list[object]) -> list[Row]:
        if not self._begun:
            await self.script("")
        return await self._connection.fetch(statement, *arguments)

    async def script(self, sql: str) -> None:
        """Run statements that have no parameters. As the first step, they share a round trip with BEGIN."""
        # The lock protocol relies on each statement seeing what committed before it.
        opening, self._begun = "" if self._begun else "BEGIN ISOLATION LEVEL READ COMMITTED;", True
        await self._connection.execute(opening + sql)

    def announce(self, *changed: str, within: UUID | None = None) -> None:
        """Tell every process, on commit, that these topics are worth reading again."""
        self._topics.update(changed)
        if within:
            self._workspaces.add(within)

    def record(
        self,
        kind: str,
        by: Actor,
        workspace_id: UUID,
        did: str,
        audience: Audience = Audience.MANAGERS,
        *,
        subject: UUID | None = None,
        item: UUID | None = None,
        calls: Sequence[UUID] | None = None,
        body: str | None = None,
    ) -> None:
        """Add an event that reads as the actor's name followed by what they did.

        `calls` are roles whose people the event calls to its item, with a nudge.
        """
        summary = f"{by.signature} {did}"
        self.append(
            Entry(
                workspace_id, ids.in_time_order(), kind, by.id, summary, audience, subject, item, calls, body
            )
        )

    def append(self, entry: Entry) -> None:
        """Add an event to the feed, as this transaction's last step."""
        assert entry.kind in journal.KINDS, "A webhook can only ask for the kinds that are listed"
        self._entries.append(entry)
        self.announce(topics.feed(entry.workspace_id), within=entry.workspace_id)
        if entry.subject_id:
            self.announce(topics.feed(entry.subject_id))

    async def _finish(self) -> None:
        if self._topics:
            appended = f"WITH appended AS ({journal.APPEND})" if self._entries else ""
            await self.run(
                f"{appended} SELECT pg_notify($channel, $payload)",
                entries=journal.as_json(self._entries),
                channel=topics.CHANNEL,
                payload=topics.payload(self._topics, self._workspaces),
            )
        if self._begun and await self._connection.execute("COMMIT") != "COMMIT":
            raise Internal("The transaction had failed, and was rolled back.")

    async def _abandon(self) -> None:
        with suppress(*AWAY):  # A connection that is gone has rolled back.
            if self._begun:
                await self._connection.execute("ROLLBACK")


class Database(Queries):
    """A query made on it directly borrows a connection for just that long."""

    def __init__(self, pool: "asyncpg.Pool[Row]") -> None:
        self._pool = pool
        self.convoys = Convoys()

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[Connection]:
        try:
            async with self._pool.acquire(timeout=STATEMENT_SECONDS) as connection:
                yield connection
        except asyncpg.DataError:
            raise  # A parameter of the wrong type is our bug, although it is an InterfaceError.
        except asyncpg.DeadlockDetectedError as error:
            raise Unavailable("The request met another one and changed nothing. Try again.") from error
        except AWAY as error:
            raise Unavailable("The database is away. Try again in a moment.") from error

    async def _fetch(self, statement: str, arguments: list[object]) -> list[Row]:
        async with self._connection() as connection:
            return await connection.fetch(statement, *arguments)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._connection() as connection:
            transaction = Transaction(connection)
            try:
                yield transaction
                await transaction._finish()
            except BaseException:
                await transaction._abandon()
                raise


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[Database]:
    with explained():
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
            reset=_keep,
            server_settings={"application_name": "holdhub"},
        )
    try:
        yield Database(pool)
    finally:
        pool.terminate()


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failure to connect at start-up into one line, which never holds the password."""
    try:
        yield
    except (*AWAY, asyncpg.PostgresError, ValueError) as error:
        reason = " ".join(str(error).split()) or "no answer in time"
        raise SetupError(f"Cannot use the database ({reason}). Check HUB_DATABASE_URL.") from error


async def _is_pooled(url: str) -> bool:
    """A pooler makes up the process id that it gives a client. Behind one, no session is ours to keep."""
    connection = await asyncpg.connect(url, timeout=CONNECT_SECONDS, statement_cache_size=0)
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


async def _keep(connection: "asyncpg.Connection[Row]") -> None:
    """Nothing of ours outlives a transaction, so the pool's reset would be a wasted round trip."""


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> tuple[str, tuple[str, ...]]:
    numbers: dict[str, int] = {}
    statement = re.sub(r"\$([a-z_]+)", lambda m: f"${numbers.setdefault(m[1], len(numbers) + 1)}", sql)
    return statement, tuple(numbers)
