"""Getting a database ready, for any command."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeVar

from holdhub.app import embedded
from holdhub.app.settings import Settings
from holdhub.db.core import database
from holdhub.db.core.database import Database
from holdhub.db.core.errors import SetupError
from holdhub.db.delivery import push_keys
from holdhub.db.upkeep import migrations
from holdhub.db.workspaces import workspaces

T = TypeVar("T")


def any_database(settings: Settings, *, serving: bool = False) -> AbstractContextManager[str]:
    """Yield the URL of the configured database, or else of the embedded one, without migrating it."""
    embedded_database = embedded.running if serving else embedded.borrowed
    return (
        nullcontext(settings.database_url) if settings.database_url else embedded_database(settings.data_dir)
    )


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
        asyncio.run(migrations.upgrade(settings.direct(url)))
        run(url, _bootstrap)
        yield url


async def _bootstrap(db: Database) -> None:
    await workspaces.bootstrap(db)
    await push_keys.ensure(db)


def run(url: str, work: Callable[[Database], Awaitable[T]]) -> T:
    async def connected() -> T:
        async with database.connect(url) as db:
            return await work(db)

    return asyncio.run(connected())
