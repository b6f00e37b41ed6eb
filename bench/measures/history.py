"""Whether everyday calls slow down as settled items pile up."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from statistics import median
from typing import TypeVar

from bench.history import team_with
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import BACKLOG, HubTeam

T = TypeVar("T")

_MANY, _FEW = 1_000_000, 10_000
_SAMPLES = 60
_PAGE_SIZE = 50
_PAGE = """
    query($first: Int!) {
        actionItems(first: $first) { totalCount nodes { id title tool arguments raisedAt raisedBy { name } } }
    }
"""


async def timed(call: Callable[[], Awaitable[T]]) -> tuple[float, list[T]]:
    """The median in milliseconds, and what the calls returned."""
    seconds, replies = [], []
    for _ in range(_SAMPLES):
        started = time.perf_counter()
        replies.append(await call())
        seconds.append(time.perf_counter() - started)
    return 1000 * median(seconds), replies


async def badge(team: HubTeam) -> float:
    figure, counts = await timed(partial(team.badge_count, 0))
    if set(counts) != {BACKLOG}:
        raise RuntimeError(f"The badge should show {BACKLOG}, but shows {set(counts)}.")
    return figure


async def first_page(team: HubTeam) -> float:
    figure, pages = await timed(partial(team.as_person, _PAGE, first=_PAGE_SIZE))
    if (sizes := {(len(page["nodes"]), page["totalCount"]) for page in pages}) != {(_PAGE_SIZE, BACKLOG)}:
        raise RuntimeError(f"A page should have {_PAGE_SIZE} items of {BACKLOG}, but has {sizes}.")
    return figure


async def raise_item(team: HubTeam) -> float:
    figure, item_ids = await timed(partial(team.raise_item, 0))
    await team.dismiss(item_ids)
    return figure


async def run(stage: Stage) -> list[Result]:
    results = []
    async with team_with(stage, _MANY) as (*_, many), team_with(stage, _FEW) as (*_, few):
        for name, calls in {"Badge": badge, "First page": first_page, "Raise": raise_item}.items():
            goal = Goal(f"{name}, {_MANY:,} settled items against {_FEW:,}, median", " ms", "at most", 1.3)
            results.append(await compare(stage, goal, partial(calls, many), partial(calls, few)))
    return results
