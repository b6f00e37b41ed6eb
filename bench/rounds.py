"""What a measure is, and how its two sides take turns."""

import asyncio
import gc
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from statistics import median
from typing import Literal, TypeAlias

from bench.stage import Stage

_PATIENCE_SECONDS = 30  # A round that takes this long is waiting for something that will not come.

# Runs one short round on one side, and returns its figure.
Round: TypeAlias = Callable[[], Awaitable[float]]


@dataclass(frozen=True, slots=True)
class Measure:
    """`prepare` yields a round of the subject and a round of the baseline. `target` bounds their ratio."""

    title: str
    unit: str
    bound: Literal["at least", "at most"]
    target: float
    prepare: Callable[[Stage], AbstractAsyncContextManager[tuple[Round, Round]]]


@dataclass(slots=True)
class Series:
    """One side's figures, a round each, and how busy they kept the load client."""

    figures: list[float] = field(default_factory=list)
    seconds: float = 0
    client_seconds: float = 0

    async def add(self, run: Round) -> None:
        gc.collect()
        gc.disable()  # A pause in the client would count against the server.
        try:
            started, spent = time.perf_counter(), time.process_time()
            self.figures.append(await run())
            self.seconds += time.perf_counter() - started
            self.client_seconds += time.process_time() - spent
        finally:
            gc.enable()


@dataclass(frozen=True, slots=True)
class Result:
    measure: Measure
    subject: Series
    baseline: Series

    @property
    def ratios(self) -> list[float]:
        """Each round against its neighbour in time, which met much the same machine."""
        return [own / other for own, other in zip(self.subject.figures, self.baseline.figures, strict=True)]

    @property
    def met(self) -> bool:
        ratio, target = median(self.ratios), self.measure.target
        return ratio >= target if self.measure.bound == "at least" else ratio <= target


async def compare(measure: Measure, stage: Stage, rounds: int) -> Result:
    result = Result(measure, Series(), Series())
    async with (
        asyncio.timeout(_PATIENCE_SECONDS * (rounds + 2)),
        measure.prepare(stage) as (subject, baseline),
    ):
        sides = [(result.subject, subject), (result.baseline, baseline)]
        for _, warm_up in sides:
            await warm_up()
        await stage.analyze()
        for _ in range(rounds):
            for series, run in sides:
                await series.add(run)
            sides.reverse()
    return result
