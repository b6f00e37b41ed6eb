"""Whether an agent that hammers its cap slows the answers in another workspace."""

import asyncio
from contextlib import closing
from functools import partial

from bench import teams
from bench.measures.answers import median_ms
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import HubTeam, Refused

_CONNECTIONS = 16


async def is_refused(runaway: HubTeam) -> bool:
    try:
        await runaway.raise_item(0)
    except Refused as refusal:
        if refusal.code != "rate_limited":
            raise
        return True
    return False


async def under_flood(quiet: HubTeam, runaway: HubTeam) -> float:
    async def hammer() -> None:
        while not answers.done():
            if not await is_refused(runaway):
                raise RuntimeError("An item got past the cap.")

    answers = asyncio.create_task(median_ms(quiet))
    await asyncio.gather(*(hammer() for _ in range(_CONNECTIONS)))
    return await answers


async def run(stage: Stage) -> list[Result]:
    goal = Goal("Answer during a flood in another workspace, against none, median", " ms", "at most", 3)
    quiet, runaway = (HubTeam(stage.hub.port, teams.new_slug()) for _ in range(2))
    with closing(quiet.http), closing(runaway.http):
        await quiet.set_up(stage.database_url, people=1)
        await teams.raise_backlog(quiet)
        await runaway.set_up(stage.database_url, people=1, agents=1)
        while not await is_refused(runaway):
            pass
        return [await compare(stage, goal, partial(under_flood, quiet, runaway), partial(median_ms, quiet))]
