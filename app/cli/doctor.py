"""`holdhub doctor`: what is wrong with a hub's set-up, and what to do about it. It changes nothing."""

import asyncio
import sys
from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

import click

from holdhub.app import settings, startup
from holdhub.app.sender import setup
from holdhub.app.settings import Settings
from holdhub.db import database, listener, migrate, topics
from holdhub.db.database import Database
from holdhub.db.errors import HubError


class Finding(NamedTuple):
    level: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str


@click.command()
def doctor() -> None:
    """Check the database, the listener, the public address and push. It exits with 1 if one fails."""
    chosen = settings.load()

    async def report(url: str) -> bool:
        sound = True
        async for level, subject, text in _findings(chosen, url):
            click.echo(f"{level:<5} {subject}: {text}")
            sound &= level != "FAIL"
        return sound

    with startup.existing_database(chosen) as url:
        sound = asyncio.run(report(url))
    sys.exit(0 if sound else 1)


async def _findings(chosen: Settings, url: str) -> AsyncIterator[Finding]:
    try:
        async with database.connect(url) as db:
            yield (stored := await _database(db))
            yield await _listener(db, chosen.direct(url))
            yield await _push(db, chosen) if stored.level == "ok" else _push_settings(chosen)
    except HubError as error:
        yield Finding("FAIL", "Database", str(error))
    yield await _public_url(chosen.public_url)


async def _database(db: Database) -> Finding:
    version, durable = await db.one(
        """
        SELECT split_part(current_setting('server_version'), ' ', 1),
               current_setting('fsync') = 'on' AND current_setting('synchronous_commit') != 'off'
        """
    )
    stored = await migrate.stored_format(db)
    if not durable:
        return Finding(
            "FAIL", "Database", "A crash could lose answers. Turn fsync and synchronous_commit on."
        )
    if stored != migrate.formats()[0]:
        return Finding("warn", "Database", f"Postgres {version} answers. The next holdhub serve migrates it.")
    return Finding("ok", "Database", f"Postgres {version}, format {stored}, durable commits.")


async def _listener(db: Database, url: str) -> Finding:
    probe = listener.Listener(url, db, "doctor")
    await probe.subscribe(topics.CHANNEL)
    await probe.disconnect()
    if probe.trouble:
        return Finding("FAIL", "Listener", probe.trouble)
    return Finding(
        "ok", "Listener", f"It hears notifications. Servers running: {await listener.running(db, 'server')}."
    )


def _push_settings(chosen: Settings) -> Finding:
    if trouble := setup.trouble(chosen, chosen.public_url or ""):
        return Finding("warn", "Push", trouble)
    return Finding("ok", "Push", "The settings can work.")


async def _push(db: Database, chosen: Settings) -> Finding:
    devices, failing = await db.one("SELECT count(*), count(failure) FROM devices")
    if await listener.running(db, "server") and not await listener.running(db, "sender"):
        return Finding(
            "FAIL", "Push", "No sender is running, so no push or webhook leaves. Run holdhub sender."
        )
    if failing:
        return Finding(
            "warn", "Push", f"The last push failed on {failing} of {devices} devices. The log says why."
        )
    return _push_settings(chosen)


async def _public_url(url: str | None) -> Finding:
    import httpx  # Only this command pays for loading it.

    if url is None:
        return Finding("warn", "Public URL", "HUB_PUBLIC_URL is not set, so links work only on this machine.")
    try:
        async with httpx.AsyncClient(timeout=5) as http:
            status = (await http.get(f"{url}/readyz")).json()
        if status["status"] == "ok":
            return Finding("ok", "Public URL", f"A hub is ready at {url}.")
        return Finding("FAIL", "Public URL", f"The hub at {url} is not ready: {status['reason']!r}")
    except httpx.HTTPError as error:
        return Finding(
            "FAIL",
            "Public URL",
            f"{url} cannot be reached ({error or type(error).__name__}). Check the proxy.",
        )
    except (ValueError, KeyError, TypeError):
        return Finding("FAIL", "Public URL", f"What answers at {url} is not a hub. Check HUB_PUBLIC_URL.")
