"""Whether a busy workspace slows the answers and stops of a quiet one."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, closing
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import TypeAlias

from bench import busy, teams
from bench.busy import Busy
from bench.measures import answers
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import HubTeam

_Sample: TypeAlias = Callable[[HubTeam], Awaitable[float]]

_SECONDS = 2
_LEAD_SECONDS = 0.1  # For the busy workspace to get going.


async def stop(team: HubTeam) -> float:
    return await _timed_hold(team, scope="WORKSPACE", strength="STOPPED", workspace=team.slug)


async def platform_pause(team: HubTeam) -> float:
    return await _timed_hold(team, scope="PLATFORM", strength="SUSPENDED")


async def _timed_hold(team: HubTeam, **hold: str) -> float:
    started = time.perf_counter()
    taken = await team.manage(
        "mutation($hold: HoldInput!) { takeHold(input: $hold) { id } }", hold=hold | {"reason": "Bench"}
    )
    seconds = time.perf_counter() - started
    await team.manage("mutation($id: ID!) { releaseHold(id: $id) { id } }", id=taken["id"])
    return seconds


async def form_answer(team: HubTeam) -> float:
    form = await team.raise_form({"type": "string"})
    started = time.perf_counter()
    await team.fill_in(form, "Yes")
    return time.perf_counter() - started


@dataclass(frozen=True, slots=True)
class _Scene:
    title: str
    set_up: Callable[[Stage], AbstractAsyncContextManager[Busy]]
    samples: dict[str, _Sample]
    interval: float = 0.1


_USUAL: dict[str, _Sample] = {"Answer": answers.sample, "Stop": stop}
_SCENES = {
    "key": _Scene("9,900 turns behind one key", busy.turns_behind_a_key, _USUAL),
    "search": _Scene("a search of 300,000 items", busy.typing_a_search, _USUAL),
    "large": _Scene("30 turns of 8 MB", busy.large_turns, _USUAL),
    "archive": _Scene(
        "archiving 20,000 approvals", busy.archiving, _USUAL | {"Platform pause": platform_pause}
    ),
    "forms": _Scene(
        "4 backtracking forms", busy.backtracking_forms, {"Form": form_answer, "Stop": stop}, 0.3
    ),
}


async def median_ms(
    sample: Callable[[], Awaitable[float]], interval: float, over: Callable[[], bool]
) -> float:
    """Samples start by the clock, so that a stall counts for as long as it lasts, and not as one sample."""
    samples: list[asyncio.Future[float]] = []
    while not samples or (len(samples) * interval < _SECONDS and not over()):
        samples.append(asyncio.ensure_future(sample()))
        await asyncio.sleep(interval)
    return 1000 * median(await asyncio.gather(*samples))


async def beside(neighbour: Busy, sample: Callable[[], Awaitable[float]], interval: float) -> float:
    done = asyncio.Event()
    working = asyncio.ensure_future(neighbour.work(done))
    await asyncio.sleep(_LEAD_SECONDS)
    figure = await median_ms(sample, interval, working.done)
    done.set()
    await working
    await neighbour.reset()
    return figure


async def _run(scene: _Scene, stage: Stage) -> list[Result]:
    results = []
    async with scene.set_up(stage) as neighbour:
        quiet = HubTeam(neighbour.hub.port, "quiet")
        with closing(quiet.http):
            await quiet.set_up(neighbour.database_url, people=1)
            await teams.raise_backlog(quiet)
            for name, sample in scene.samples.items():
                goal = Goal(f"{name} beside {scene.title}, against none, median", " ms", "at most", 3)
                own = partial(sample, quiet)
                alone = partial(median_ms, own, scene.interval, lambda: False)
                results.append(
                    await compare(stage, goal, partial(beside, neighbour, own, scene.interval), alone)
                )
    return results


MEASURES = {f"beside-{name}": partial(_run, scene) for name, scene in _SCENES.items()}
