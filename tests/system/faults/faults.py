"""The faults. Each has the quiet workspace's open item answered where a notification is most at risk."""

import asyncio

from tests.harness import refused

_LEFT_OVER = """
    SELECT count(*) FROM pending_notifications, workspaces
    WHERE slug = $1 AND strpos(payload, workspaces.id::text) > 0
"""


def _during(harm):
    async def fault(run, quiet, rng):
        async with harm(run):
            await quiet.answer()
            await asyncio.sleep(rng.uniform(0, 0.5))

    return fault


async def _commits_slow(run, quiet, _):
    async with run.cluster.commits_slow():
        await quiet.answer()
        await asyncio.sleep(2)


async def _killed_in_slow_commits(run, quiet, rng):
    """With more commits under way, more clients are left not knowing whether theirs took effect."""
    async with run.cluster.commits_slow():
        await asyncio.sleep(rng.uniform(0.2, 0.5))
        await run.cluster.kill(1)
        await quiet.answer()
    await run.cluster.start(1)


async def _killed_before_notify(run, quiet, rng):
    killed, other = rng.sample(range(2), 2)
    with run.cluster.pools.notifications_held_back():
        await quiet.answer(on=killed)
        await run.cluster.kill(killed)
        async with run.cluster.hub.sql() as sql:
            assert await sql.fetchval(_LEFT_OVER, quiet.team.slug), "The kill left no notification unsent."
    await quiet.catch_up(on=other)  # Before a restart can make up for it.
    await run.cluster.start(killed)


async def _pools_silenced(run, quiet, _):
    with run.cluster.pools.silenced():
        await quiet.answer()
        await quiet.catch_up()


async def _read_only(run, quiet, rng):
    async with run.cluster.read_only():
        for person in quiet.person:
            with refused("unavailable"):
                await person.answer(quiet.item)
        await asyncio.sleep(rng.uniform(1, 1.5))  # Long enough for each process's own loops to meet it.
    await quiet.answer()


FAULTS = {
    "kill -9 of server and sender 1": _during(lambda run: run.cluster.killed(0)),
    "kill -9 of server and sender 2, in slow commits": _killed_in_slow_commits,
    "kill -9 between a commit and its NOTIFY": _killed_before_notify,
    "Postgres restarted": _during(lambda run: run.cluster.postgres_restarted()),
    "Postgres crashed": _during(lambda run: run.cluster.postgres_crashed()),
    "Postgres read-only": _read_only,
    "commits slow": _commits_slow,
    "pools cut silently": _pools_silenced,
    "listeners cut loudly": _during(lambda run: run.cluster.listeners_cut()),
    "listeners cut silently": _during(lambda run: run.cluster.listeners_silenced()),
    "clients stalled": _during(lambda run: run.clients.stalled()),
}
