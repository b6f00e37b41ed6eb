"""How long from a person sending an answer to the waiting agent having it."""

import asyncio
import time
from functools import partial
from statistics import median

from bench import teams
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import Team

_SAMPLES = 30
# Nothing tells a client that its long poll has begun to wait, so it is given ample time to.
_SETTLE_SECONDS = 0.015


async def sample(team: Team) -> float:
    item_id = await team.raise_item(0)
    waiting = asyncio.create_task(team.wait(0, item_id))
    await asyncio.sleep(_SETTLE_SECONDS)
    started = time.perf_counter()
    answering = asyncio.create_task(team.approve(item_id))
    outcome = await waiting
    seconds = time.perf_counter() - started
    await answering
    if outcome != "APPROVED":
        raise RuntimeError(f"The agent got {outcome}, not APPROVED.")
    return seconds


async def median_ms(team: Team) -> float:
    return 1000 * median([await sample(team) for _ in range(_SAMPLES)])


async def run(stage: Stage) -> list[Result]:
    goal = Goal("Answer to waiting agent, median", " ms", "at most", 2.5)
    async with teams.pair(stage) as (hub, floor):
        return [await compare(stage, goal, partial(median_ms, hub), partial(median_ms, floor))]
