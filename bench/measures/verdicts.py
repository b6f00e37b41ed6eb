"""Whether a checkpoint slows down as an agent's parked turns pile up."""

import time
from functools import partial
from statistics import median

from bench import parked
from bench.rounds import Measure
from bench.teams import HubTeam

_PAIRS = 100
_VERDICT = "query($session: String) { verdict(session: $session) { kind holds { reason } } }"


async def sample(team: HubTeam, session: str, expected: str) -> float:
    started = time.perf_counter()
    verdict = await team.as_agent(_VERDICT, session=session)
    seconds = time.perf_counter() - started
    if verdict["kind"] != expected:
        raise RuntimeError(f"The verdict on {session} is {verdict['kind']}, not {expected}.")
    return seconds


async def median_ms(team: HubTeam) -> float:
    seconds = []
    for number in range(_PAIRS):
        seconds.append(await sample(team, f"{parked.SESSION}{number}", "SUSPENDED"))
        seconds.append(await sample(team, f"free-{number}", "PROCEED"))
    return 1000 * median(seconds)


MEASURE = Measure(
    f"`verdict`, {parked.TITLE}, median", " ms", "at most", 1.5, partial(parked.sides, median_ms)
)
