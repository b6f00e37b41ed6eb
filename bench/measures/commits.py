"""Whether slow commits, as on a managed Postgres across zones, limit what many workspaces get done."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

from bench import teams
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import HubTeam

_WORKSPACES = 32
_EACH = 10
SLOW_COMMIT_MS = 8


async def cycle(team: HubTeam, agent: int = 0) -> None:
    item_id = await team.raise_item(agent)
    await team.approve(item_id)
    await team.redeem(agent, item_id)
    await team.report(agent, item_id)


async def burst(stage: Stage, workspaces: Sequence[HubTeam], commit_ms: int) -> float:
    async def work(team: HubTeam) -> None:
        for _ in range(_EACH):
            await cycle(team)

    async with stage.slow_commits(commit_ms):
        started = time.perf_counter()
        await asyncio.gather(*map(work, workspaces))
        return len(workspaces) * _EACH / (time.perf_counter() - started)


async def run(stage: Stage) -> list[Result]:
    title = f"Whole cycles a second in {_WORKSPACES} workspaces, {SLOW_COMMIT_MS} ms commits against none"
    with ExitStack() as cleanup:
        workspaces = await teams.many(stage.database_url, stage.hub.port, _WORKSPACES)
        for team in workspaces:
            cleanup.enter_context(closing(team.http))
        side = partial(burst, stage, workspaces)
        goal = Goal(title, "/s", "at least", 0.7)
        return [await compare(stage, goal, partial(side, SLOW_COMMIT_MS), partial(side, 0))]
