"""The commands that maintain a hub's data: `backup`, `restore`, `mark-restored` and `prune`."""

import asyncio
import os
import re
import tempfile
import zlib
from collections import Counter
from datetime import timedelta
from pathlib import Path
from time import monotonic
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import asyncpg
import click

from holdhub.app.processes import startup
from holdhub.app.settings import Settings
from holdhub.db.core.database import Database
from holdhub.db.core.errors import SetupError
from holdhub.db.upkeep import backups, migrations, pruning, restored
from holdhub.db.upkeep.restored import Restored

_UNITS = {"s": "seconds", "h": "hours", "d": "days", "w": "weeks"}


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def backup(file: Path, force: bool) -> None:
    """Write the whole hub to one file. The hub may be running."""
    if file.exists() and not force:
        raise SetupError(f"{file} exists. Choose another name, or pass --force.")
    settings = Settings()
    try:
        # Under another name until it is complete, and readable only by its owner, since it holds keys.
        with (
            tempfile.TemporaryDirectory(dir=file.parent, prefix=".holdhub-") as folder,
            startup.existing_database(settings) as url,
        ):
            (partial := Path(folder, "backup")).touch(0o600)
            with partial.open("wb") as written:
                with ZipFile(written, "w", ZIP_DEFLATED, compresslevel=3) as archive:
                    asyncio.run(backups.write(settings.direct(url), archive, _report))
                written.flush()
                os.fsync(written.fileno())
            partial.replace(file)
    except OSError as error:
        raise SetupError(f"Cannot write {file}: {error.strerror}.") from None
    click.echo(f"Wrote {file}. It holds the hub's keys, so keep it private.", err=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--no-pause", is_flag=True, help="Do not pause agents. Only for a hub that has not run since the backup."
)
def restore(file: Path, no_pause: bool) -> None:
    """Load a backup into an empty database, embedded or not.

    If it holds unspent approvals, open items or a policy, the platform is paused, since they may be outdated.
    """
    settings = Settings()
    try:
        with ZipFile(file) as archive, startup.any_database(settings) as url:
            result = asyncio.run(backups.restore(settings.direct(url), archive, _report, pause=not no_pause))
    except (BadZipFile, zlib.error, KeyError, TypeError, ValueError, asyncpg.PostgresError) as error:
        reason = " ".join(str(error).split())[:200]
        raise SetupError(f"{file} is not a whole holdhub backup ({reason}). Nothing was changed.") from None
    click.echo("The hub is restored.", err=True)
    _warn(result)


@click.command()
def mark_restored() -> None:
    """Run this before serving data that pg_restore, a snapshot or a copied folder brought back.

    As restore does, it pauses the platform if the data holds unspent approvals, open items or a policy.
    """
    settings = Settings()
    with startup.existing_database(settings) as url:
        result = asyncio.run(restored.mark(settings.direct(url)))
    click.echo("The restore is recorded.", err=True)
    _warn(result)


def _warn(result: Restored) -> None:
    counts = f"Unspent approvals: {len(result.unspent):,}. Open items: {result.open_items:,}."
    if result.paused:
        for item_id in result.unspent:
            click.echo(item_id)
        click.echo(
            f"Warning: the platform is paused, so no agent can go on. {counts}\n"
            "If the hub ran after the backup was made, some of these may have run already, and would run "
            "a second time. Start the hub. In the inbox, revoke each approval that has run (standard output "
            "lists their items) and dismiss each item that was already answered. Then release the pause as "
            "an operator.",
            err=True,
        )
    elif result.unspent or result.open_items:
        click.echo(
            f"Not paused, because of --no-pause. {counts} "
            "If the hub ran after the backup was made, any of these could run a second time.",
            err=True,
        )
    if result.policies:
        click.echo(
            f"Workspaces with a policy: {result.policies:,}. Check that each has the right version. "
            "Their limits have forgotten what was allowed after the backup was made.",
            err=True,
        )


def _report(table: str, rows: int) -> None:
    if rows:
        click.echo(f"{table}: {rows:,}", err=True)


def _parse_age(_: click.Context, __: click.Parameter, value: str) -> timedelta:
    if parts := re.fullmatch(r"(\d{1,4})\s*([a-z]+)", value.strip().lower()):
        for letter, unit in _UNITS.items():
            if parts[2] in (letter, unit, unit[:-1]):
                return timedelta(**{unit: int(parts[1])})
    raise click.BadParameter("Give a number and a unit, like 90d. The units are s, h, d and w.")


@click.command()
@click.option(
    "--older-than", "age", required=True, metavar="AGE", callback=_parse_age, help="Such as 90d, 12w or 36h."
)
@click.option("--dry-run", is_flag=True, help="Only count what would go.")
def prune(age: timedelta, dry_run: bool) -> None:
    """Delete old settled items, finished turns, released holds and events. The hub may be running."""

    async def work(db: Database) -> Counter[str]:
        if await migrations.stored_format(db) != migrations.formats()[0]:
            raise SetupError("The database is empty, or of an older format. Run this holdhub's serve first.")
        counts, reported_at = Counter[str](), 0.0
        async for name, count in pruning.prune(db, age, dry_run=dry_run):
            counts[name] += count
            if monotonic() - reported_at > 1:
                click.echo(f"{name}: {counts[name]:,} so far", err=True)
                reported_at = monotonic()
        return counts

    with startup.existing_database(Settings()) as url:
        counts = startup.run(url, work)
    listed = ", ".join(f"{counts[name]:,} {name}" for name in pruning.NAMES)
    click.echo(f"{'Would delete' if dry_run else 'Deleted'} {listed}.")
