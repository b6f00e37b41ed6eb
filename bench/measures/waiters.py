"""Whether waiting agents hold database connections."""

import asyncio
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from bench.results import Goal, Result
from bench.rounds import TIMEOUT_SECONDS
from bench.stage import Stage, hub_on
from bench.teams import NO_CAPS, HubTeam
from holdhub.db.core import database
from holdhub.db.core.statements import Statement

_MANY, _FEW = 2000, 20
_RAISED_AT_ONCE = 100
_DISMISSED_AT_ONCE = 500
_CONNECTIONS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid != pg_backend_pid()
"""


async def waits_open(team: HubTeam) -> float:
    families = text_string_to_metric_families(await team.metrics())
    return next(family.samples[0].value for family in families if family.name == "holdhub_waits")


async def raise_each(url: str, team: HubTeam, agents: int) -> list[str]:
    item_ids: list[str] = []
    async with database.connect(url) as db:
        for first in range(0, agents, _RAISED_AT_ONCE):
            batch = range(first, min(first + _RAISED_AT_ONCE, agents))
            item_ids += await asyncio.gather(*map(team.raise_item, batch))
            await db.run(
                Statement("ANALYZE holds, items, targets, agents, actors")
            )  # They outgrow autovacuum here.
    return item_ids


async def connections(url: str, team: HubTeam, item_ids: list[str]) -> float:
    """The most that a new hub has while an agent waits on each of these items, or just after."""
    with hub_on(url) as hub:
        team.move_to(hub.port)
        async with database.connect(url) as db, asyncio.timeout(TIMEOUT_SECONDS):
            waits = asyncio.gather(*(team.wait(agent, item_id) for agent, item_id in enumerate(item_ids)))
            while await waits_open(team) < len(item_ids) and not waits.done():
                await asyncio.sleep(0.2)
            waiting = await db.value(Statement(_CONNECTIONS))
            for first in range(0, len(item_ids), _DISMISSED_AT_ONCE):
                await team.dismiss(item_ids[first : first + _DISMISSED_AT_ONCE])
            if (outcomes := set(await waits)) != {"DISMISSED"}:
                raise RuntimeError(f"The agents got {outcomes}, not DISMISSED.")
            team.http.close()
            return float(max(waiting, await db.value(Statement(_CONNECTIONS))))


async def run(stage: Stage) -> list[Result]:
    # Another hub creates the items, since that would fill the measured hub's pool.
    async with stage.another_hub(**NO_CAPS) as (url, hub):
        team = HubTeam(hub.port, "bench")
        with closing(team.http):
            await team.set_up(url, people=1, agents=_MANY)
            sides = [await raise_each(url, team, count) for count in (_MANY, _FEW)]
    many, few = [await connections(url, team, item_ids) for item_ids in sides]
    goal = Goal(f"Database connections, {_MANY:,} waiting agents against {_FEW}", "", "at most", 1)
    return [Result(goal, [many], [few])]
