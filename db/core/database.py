"""The database as operations use it, and the one place that commits."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from functools import partial
from time import monotonic
from typing import TypeVar
from uuid import UUID

import asyncpg
import orjson

from holdhub.db.core import credential_checks, horizon, requester
from holdhub.db.core.background import in_background
from holdhub.db.core.batching import Batcher, Work
from holdhub.db.core.connecting import (
    CONNECT_SECONDS,
    CONNECTION_ERRORS,
    connection_errors_explained,
    open_connection,
)
from holdhub.db.core.errors import Refusal, Unavailable, credential_ended
from holdhub.db.core.notifier import Notifier
from holdhub.db.core.pool import Pool, database_away
from holdhub.db.core.pooled import Pooled
from holdhub.db.core.queries import Queries, Row, SingleConnection
from holdhub.db.core.timings import Timings
from holdhub.db.core.transaction import Transaction
from holdhub.db.core.watchdog import IDLE_TRANSACTION_SECONDS, Watchdog

__all__ = ["Database", "Queries", "Row", "SingleConnection", "Transaction", "connect"]

R = TypeVar("R")
T = TypeVar("T")

STATEMENT_SECONDS = 30

# The order of locks relies on each statement seeing what committed before it.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED;"
_IDLE_LIMIT = f"idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'"
# Compiling a query, or planning it anew for each call, takes longer than running any of ours.
# Each has an index, and a plan that is kept must not scan a table just because it is small today.
_PLANNING = ("jit = off", "plan_cache_mode = force_generic_plan", "enable_seqscan = off")
# Preparing a statement ahead of BEGIN starts the transaction, at the default level.
_SETTINGS = (*_PLANNING, _IDLE_LIMIT, "default_transaction_isolation = 'read committed'")


class Database(Queries):
    """A query made on it directly borrows a connection for just that long.

    Whatever it gives to a request has been checked against that request's credential.
    """

    def __init__(self, pool: Pool, timings: Timings, *, behind_pooler: bool) -> None:
        self._pool = pool
        self._batcher = Batcher()
        self._begin = f"{_BEGIN}SET LOCAL {_IDLE_LIMIT};" if behind_pooler else _BEGIN
        self.timings = timings
        self.notifier = Notifier(self)

    async def _fetch(self, sql: str, arguments: list[object]) -> list[Row]:
        connection = await self._pool.acquire(requester.current())
        try:
            rows = await connection.fetch(sql, arguments)
        except BaseException as error:
            raise self._release_after(error, connection)  # noqa: B904
        self._pool.release(connection)
        await self.check_credential()
        return rows

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        connection = await self._pool.acquire(requester.current())
        transaction = Transaction(connection, self._begin)
        try:
            try:
                yield transaction
                await _check_credential_before_commit(transaction)
            except Refusal:
                await transaction._roll_back()
                raise
            notification = await transaction._commit()
        except Refusal:
            self._pool.release(connection)
            await self.check_credential()  # A refusal can tell of what was read, too.
            raise
        except BaseException as error:
            raise self._release_after(error, connection)  # noqa: B904
        self._pool.release(connection)
        if notification:
            self.notifier.committed(*notification)
            await asyncio.sleep(0)  # Those who waited for this change read first.
        if transaction.ended_credentials:
            await _acknowledge_revocation(transaction)

    async def batched(
        self, key: Hashable, work: Work[R, T], argument: R, *, share: UUID | None = None, size: int = 1000
    ) -> T:
        """Run `work` for this argument with others: see `batching`. It uses this share, if any."""
        try:
            result = await self._batcher.submit(key, work, argument, share, size)
        except Refusal:
            await self.check_credential()
            raise
        await self.check_credential()
        return result

    async def check_credential(self) -> None:
        """Refuse if the requester's credential ended before what has been read for it so far."""
        caller = requester.current().caller
        if caller and caller.check.trusted_until < monotonic():
            check = partial(credential_checks.check_each, self)
            if not await self._batcher.submit("credentials", check, caller):
                raise credential_ended()

    async def horizon(self) -> int:
        """The position up to which events may be read. See `horizon`."""

        async def find(readers: list[None]) -> list[int]:
            return [await horizon.find(self)] * len(readers)

        return await self._batcher.submit("horizon", find, None)

    def _release_after(self, error: BaseException, connection: Pooled) -> BaseException:
        """Give back a connection whose work failed, and return the error to raise."""
        if isinstance(error, asyncpg.ReadOnlySQLTransactionError):
            # A session stays read-only after its database has stopped being so, or has been replaced.
            connection.connection.terminate()
            self._pool.close_idle()
        self._pool.release_interrupted(connection)
        if isinstance(error, asyncpg.ReadOnlySQLTransactionError):
            return Unavailable("The database is read-only at the moment. Try again later.")
        if isinstance(error, asyncpg.DeadlockDetectedError):
            return Unavailable("The request met another one and changed nothing. Try again.")
        # A parameter of the wrong type is our bug, although it is an InterfaceError.
        if isinstance(error, CONNECTION_ERRORS) and not isinstance(error, asyncpg.DataError):
            return database_away(error)
        return error


async def _check_credential_before_commit(transaction: Transaction) -> None:
    caller = requester.current().caller
    if caller is None or caller.credential_id in transaction.ended_credentials:
        return
    if not await credential_checks.check_due(transaction, [caller]):
        raise credential_ended()


async def _acknowledge_revocation(transaction: Transaction) -> None:
    await credential_checks.outlast_trust()
    caller = requester.current().caller
    if caller and caller.credential_id in transaction.ended_credentials:
        # The request ended its own credential. Its reply is the acknowledgement, and may still be read.
        caller.check.trusted_until = credential_checks.trusted_until(monotonic(), None)


@asynccontextmanager
async def connect(url: str, timings: Timings | None = None) -> AsyncIterator[Database]:
    with connection_errors_explained():
        behind_pooler = await _is_pooler(url)
    timings = timings or Timings()
    pool = Pool(partial(_open, url, behind_pooler=behind_pooler))
    db = Database(pool, timings, behind_pooler=behind_pooler)
    watchdog = Watchdog(pool, url, timings, behind_pooler=behind_pooler)
    try:
        async with in_background(watchdog.run, db.notifier.run):
            yield db
    finally:
        await db.notifier.finish()
        pool.close()


async def _is_pooler(url: str) -> bool:
    """A pooler makes up the process id that it gives a client. Behind one, no session is ours to keep."""
    connection = await open_connection(url, statement_seconds=CONNECT_SECONDS)
    try:
        return bool(connection.get_server_pid() != await connection.fetchval("SELECT pg_backend_pid()"))
    finally:
        await connection.close(timeout=CONNECT_SECONDS)


async def _open(url: str, *, behind_pooler: bool) -> Pooled:
    connection = await open_connection(
        url, kept_statements=0 if behind_pooler else 500, statement_seconds=STATEMENT_SECONDS
    )
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            await connection.set_type_codec("json", schema="pg_catalog", encoder=str, decoder=orjson.loads)
            if not behind_pooler:
                await connection.execute(";".join(f"SET {setting}" for setting in _SETTINGS))
    except BaseException:
        connection.terminate()
        raise
    return Pooled(connection, keeps_statements=not behind_pooler)
