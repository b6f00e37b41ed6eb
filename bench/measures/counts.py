"""How fast people can read their badges."""

import asyncio
import time
from functools import partial

from bench import teams
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import BACKLOG, Team

_CLIENTS = 16
_EACH = 150


async def burst(team: Team) -> float:
    async def read_all(person: int) -> None:
        for _ in range(_EACH):
            if (count := await team.badge_count(person)) != BACKLOG:
                raise RuntimeError(f"The badge should show {BACKLOG}, but shows {count}.")

    started = time.perf_counter()
    await asyncio.gather(*map(read_all, range(_CLIENTS)))
    return _CLIENTS * _EACH / (time.perf_counter() - started)


async def run(stage: Stage) -> list[Result]:
    goal = Goal(f"`badgeCount` a second, {_CLIENTS} clients", "/s", "at least", 0.45)
    async with teams.pair(stage, _CLIENTS) as (hub, floor):
        return [await compare(stage, goal, partial(burst, hub), partial(burst, floor))]
