"""Getting a database ready, for any command."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from holdhub.app import embedded
from holdhub.app.settings import Settings
from holdhub.db import database, migrate, push_keys, workspaces
from holdhub.db.database import Database
from holdhub.db.errors import SetupError

T = TypeVar("T")


def any_database(settings: Settings, *, serving: bool = False) -> AbstractContextManager[str]:
    """Gives the URL of the database in the settings, or else of the embedded one, as it is."""
    own = embedded.running if serving else embedded.borrowed
    return nullcontext(settings.database_url) if settings.database_url else own(settings.data_dir)


def existing_database(settings: Settings) -> AbstractContextManager[str]:
    """The same, for commands to which a mistyped data directory must not look like an empty hub."""
    if not settings.database_url and not embedded.exists(settings.data_dir):
        raise SetupError(
            f"There is no hub in {settings.data_dir}. Check HUB_DATA_DIR, or set HUB_DATABASE_URL."
        )
    return any_database(settings)


@contextmanager
def ready_database(settings: Settings, *, serving: bool = False) -> Iterator[str]:
    """Any database, once it is migrated."""
    with any_database(settings, serving=serving) as url:
        asyncio.run(migrate.upgrade(settings.direct(url)))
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
