"""How fast agents can raise items into one workspace, where they all contend for one cap."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from bench import teams
from bench.rounds import Measure, Round
from bench.stage import Stage
from bench.teams import AGENTS, Team

# With the standing backlog, a burst ends at 840 open items: under the default cap of 1,000.
_EACH = 40


async def burst(team: Team) -> float:
    async def raise_all(agent: int) -> list[object]:
        return [await team.raise_item(agent) for _ in range(_EACH)]

    started = time.perf_counter()
    raised = await asyncio.gather(*map(raise_all, range(AGENTS)))
    seconds = time.perf_counter() - started
    await team.dismiss([item_id for own in raised for item_id in own])
    return AGENTS * _EACH / seconds


@asynccontextmanager
async def prepare(stage: Stage) -> AsyncIterator[tuple[Round, Round]]:
    async with teams.pair(stage) as (hub, floor):
        yield partial(burst, hub), partial(burst, floor)


MEASURE = Measure(f"Raises a second, {AGENTS} agents, caps on", "/s", "at least", 0.2, prepare)
