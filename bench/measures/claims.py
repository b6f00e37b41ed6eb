"""Whether finding the one ready turn slows down as parked turns pile up ahead of it."""

import time
from functools import partial
from statistics import median

from bench import parked
from bench.rounds import Measure
from bench.teams import HubTeam

_SAMPLES = 50
_CLAIM = "mutation { claimTurn { lease turn { id state } } }"
_FINISH = "mutation($lease: String!) { finishTurn(lease: $lease) { id } }"


async def sample(team: HubTeam) -> float:
    ready = await team.park("ready", asking=False)
    started = time.perf_counter()
    claim = await team.as_agent(_CLAIM)
    seconds = time.perf_counter() - started
    if claim is None or claim["turn"]["id"] != ready["id"]:
        raise RuntimeError(f"The claim should be of turn {ready['id']}, but is {claim}.")
    await team.as_agent(_FINISH, lease=claim["lease"])
    return seconds


async def median_ms(team: HubTeam) -> float:
    return 1000 * median([await sample(team) for _ in range(_SAMPLES)])


MEASURE = Measure(
    f"`claimTurn`, {parked.TITLE}, median", " ms", "at most", 1.5, partial(parked.sides, median_ms)
)
