"""How the two sides of a measure take turns."""

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from bench.results import Goal, Result
from bench.stage import Stage

TIMEOUT_SECONDS = 60  # A round that takes this long is stuck.

# Runs one short round on one side, and returns its figure.
Round: TypeAlias = Callable[[], Awaitable[float]]


@dataclass(slots=True)
class _Side:
    """One side's figure for each round, and how busy they kept the load client."""

    run: Round
    figures: list[float] = field(default_factory=list)
    seconds: float = 0
    client_seconds: float = 0

    async def add_round(self) -> None:
        gc.collect()
        gc.disable()  # A pause in the client would count against the server.
        try:
            started, spent = time.perf_counter(), time.process_time()
            self.figures.append(round(await asyncio.wait_for(self.run(), TIMEOUT_SECONDS), 3))
            self.seconds += time.perf_counter() - started
            self.client_seconds += time.process_time() - spent
        finally:
            gc.enable()


async def compare(stage: Stage, goal: Goal, hub: Round, baseline: Round) -> Result:
    for warm_up in (hub, baseline):
        await asyncio.wait_for(warm_up(), TIMEOUT_SECONDS)
    await stage.analyze()
    own, other = _Side(hub), _Side(baseline)
    for number in range(stage.rounds):
        for side in (other, own) if number % 2 else (own, other):
            await side.add_round()
    shares = [round(side.client_seconds / side.seconds, 2) for side in (own, other)]
    return Result(goal, own.figures, other.figures, shares)
