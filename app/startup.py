"""Getting a database ready, for any command."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from holdhub.app import embedded
from holdhub.app.settings import Settings
from holdhub.db import database, migrate, push_keys, workspaces
from holdhub.db.database import Database

T = TypeVar("T")


@contextmanager
def ready_database(settings: Settings, *, serving: bool = False) -> Iterator[str]:
    """Yield the URL of a migrated database: the one in the settings, or else the embedded one."""
    own = embedded.running if serving else embedded.borrowed
    with nullcontext(settings.database_url) if settings.database_url else own(settings.data_dir) as url:
        asyncio.run(migrate.upgrade(url))
        run(url, _furnish)
        yield url


async def _furnish(db: Database) -> None:
    await workspaces.found_hub(db)
    await push_keys.ensure(db)


def run(url: str, work: Callable[[Database], Awaitable[T]]) -> T:
    async def connected() -> T:
        async with database.connect(url) as db:
            return await work(db)

    return asyncio.run(connected())
