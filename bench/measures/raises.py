"""How fast agents can raise items into one workspace, where they all contend for one cap."""

import asyncio
import time
from functools import partial

from bench import teams
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import AGENTS, Team

# With the standing backlog, a burst ends at 840 open items: under the default cap of 1,000.
EACH = 40
# The hub indexes what was dismissed for search a second later, which would slow whichever side came next.
INDEXING_SECONDS = 2


async def burst(team: Team) -> float:
    async def raise_all(agent: int) -> list[object]:
        return [await team.raise_item(agent) for _ in range(EACH)]

    started = time.perf_counter()
    raised = await asyncio.gather(*map(raise_all, range(AGENTS)))
    seconds = time.perf_counter() - started
    await team.dismiss([item_id for own in raised for item_id in own])
    await asyncio.sleep(INDEXING_SECONDS)
    return AGENTS * EACH / seconds


async def run(stage: Stage) -> list[Result]:
    goal = Goal(f"Raises a second, {AGENTS} agents, caps on", "/s", "at least", 0.4)
    async with teams.pair(stage) as (hub, floor):
        return [await compare(stage, goal, partial(burst, hub), partial(burst, floor))]
