"""`python -m bench.limits`: what a whole cycle costs one Postgres and one server, and how many they make."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from statistics import median

import click
import uvloop

from bench import stage, teams
from bench.measures.commits import SLOW_COMMIT_MS, cycle
from bench.stage import Server, Stage
from bench.teams import HubTeam
from holdhub.db.core import database
from holdhub.db.core.database import Database
from holdhub.db.core.statements import Statement

_AGENTS = 32
_EACH = 15
_COLUMNS = "workspaces", "commit ms", "cycles/s", "server ms", "Postgres ms", "log KB", "stored KB"

_PROCESSES = Statement("SELECT pid FROM pg_stat_activity")
_BYTES = Statement("SELECT (pg_current_wal_lsn() - '0/0')::bigint, pg_database_size(current_database())")


async def _round(base: Stage, db: Database, workspaces: Sequence[HubTeam]) -> list[float]:
    """The rate, and then each cost for one cycle."""
    processes = [Server(0, pid) for pid in await db.column(_PROCESSES)]

    async def spent() -> list[float]:
        postgres = sum(process.processor_seconds() for process in processes)
        return [
            1000 * base.hub.processor_seconds(),
            1000 * postgres,
            *(n / 1024 for n in await db.one(_BYTES)),
        ]

    async def work(number: int) -> None:
        for _ in range(_EACH):
            await cycle(workspaces[number % len(workspaces)], number // len(workspaces))

    before, started, cycles = await spent(), time.perf_counter(), _AGENTS * _EACH
    await asyncio.gather(*map(work, range(_AGENTS)))
    rate = cycles / (time.perf_counter() - started)
    return [rate, *((now - then) / cycles for now, then in zip(await spent(), before, strict=True))]


async def _measure(base: Stage) -> None:
    click.echo("".join(f"{column:>13}" for column in _COLUMNS))
    async with database.connect(base.database_url) as db:
        # A worker that ends during a round would take its processor time with it.
        await db.run(Statement("ALTER SYSTEM SET autovacuum = off"))
        for count in (_AGENTS, 1):
            with ExitStack() as cleanup:
                workspaces = await teams.many(base.database_url, base.hub.port, count, _AGENTS // count)
                for team in workspaces:
                    cleanup.enter_context(closing(team.http))
                for commit_ms in (0, SLOW_COMMIT_MS):
                    async with base.slow_commits(commit_ms):
                        await asyncio.sleep(0.5)  # For the sessions that set the delay to end.
                        _, *rounds = [await _round(base, db, workspaces) for _ in range(1 + base.rounds)]
                    figures = "".join(f"{median(column):13.1f}" for column in zip(*rounds, strict=True))
                    click.echo(f"{count:13}{commit_ms:13}{figures}")


@click.command()
@click.option("--rounds", default=7, show_default=True, type=click.IntRange(1, 100))
def main(rounds: int) -> None:
    """32 agents each raise, get an answer, redeem and report, over and over. Costs are for one such cycle."""
    with stage.running(rounds) as base:
        uvloop.run(_measure(base))


if __name__ == "__main__":
    main(prog_name="python -m bench.limits")
