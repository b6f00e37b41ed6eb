"""How long from an agent sending an item to the last of its approvers seeing the badge move."""

import asyncio
import time
from contextlib import ExitStack
from itertools import count
from statistics import median

import orjson

from bench import teams
from bench.results import Goal, Result
from bench.rounds import Round, compare
from bench.stage import Stage
from bench.teams import BACKLOG, Team
from bench.wire import Socket

_PEOPLE = 1000
_SAMPLES = 7


async def last_arrival(sockets: list[Socket], expected: int) -> float:
    """When the last of the sockets got its next badge. Each must show the expected count."""
    arrivals = [await socket.receive() for socket in sockets]
    for message in {message for _, message in arrivals}:
        if orjson.loads(message)["payload"] != {"data": {"badgeChanged": {"count": expected}}}:
            raise RuntimeError(f"A badge should show {expected}, but the message is {message.decode()}")
    return max(moment for moment, _ in arrivals)


async def connect(team: Team, cleanup: ExitStack) -> Round:
    sockets = await asyncio.gather(*map(team.watch, range(_PEOPLE)))
    for socket in sockets:
        cleanup.callback(socket.close)
    counts = count(BACKLOG)
    await last_arrival(sockets, next(counts))

    async def sample() -> float:
        expected = next(counts)
        started = time.perf_counter()
        await team.raise_item(expected % teams.AGENTS)
        return await last_arrival(sockets, expected) - started

    async def median_ms() -> float:
        return 1000 * median([await sample() for _ in range(_SAMPLES)])

    return median_ms


async def run(stage: Stage) -> list[Result]:
    goal = Goal(f"Raise to the last of {_PEOPLE:,} people's badges, median", " ms", "at most", 2)
    async with teams.pair(stage, _PEOPLE) as (hub, floor):
        with ExitStack() as cleanup:
            return [await compare(stage, goal, await connect(hub, cleanup), await connect(floor, cleanup))]
