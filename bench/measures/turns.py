"""Whether checkpoints and claims slow down as an agent's parked turns pile up."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from statistics import median

from bench import copies
from bench.copies import numbered, renumbered
from bench.results import Goal, Result
from bench.rounds import compare
from bench.stage import Stage
from bench.teams import NO_CAPS, HubTeam
from holdhub.db.core import database
from holdhub.db.core.statements import Statement

_MANY, _FEW = 100_000, 1_000
_PAIRS = 100
_CLAIMS = 50
_VERDICT = "query($session: String) { verdict(session: $session) { kind holds { reason } } }"
_CLAIM = "mutation { claimTurn { lease turn { id state } } }"
_FINISH = "mutation($lease: String!) { finishTurn(lease: $lease) { id } }"

_SESSION = "'parked-' || n"
_CHANGES = {
    "holds": renumbered("id") | {"session": _SESSION},
    "items": renumbered("id", "hold_id"),
    "targets": renumbered("item_id"),
    "events": renumbered("id", "item_id"),
    "turns": renumbered("id", "blocked_by")
    | {
        "session": _SESSION,
        "serial_key": _SESSION,
        "item_ids": f"ARRAY[{numbered('item_ids[1]')}]",
        "parked_at": "clock_timestamp()",
    },
}


@asynccontextmanager
async def team_with(stage: Stage, parked: int) -> AsyncIterator[HubTeam]:
    # A database each, or a query that scanned a whole table would slow both sides alike.
    async with stage.another_hub(**NO_CAPS) as (url, hub), database.connect(url) as db:
        team = HubTeam(hub.port, "bench")
        with closing(team.http):
            await team.set_up(url, people=1)
            await team.park("parked-0", asking=True)
            await copies.multiply(url, _CHANGES, parked)
            if (found := await db.value(Statement("SELECT count(*) FROM turns"))) != parked:
                raise RuntimeError(f"There should be {parked:,} turns, but there are {found:,}.")
            yield team


async def verdict(team: HubTeam, session: str, expected: str) -> float:
    started = time.perf_counter()
    given = await team.as_agent(_VERDICT, session=session)
    seconds = time.perf_counter() - started
    if given["kind"] != expected:
        raise RuntimeError(f"The verdict on {session} is {given['kind']}, not {expected}.")
    return seconds


async def verdicts(team: HubTeam) -> float:
    seconds = []
    for number in range(_PAIRS):
        seconds.append(await verdict(team, f"parked-{number}", "SUSPENDED"))
        seconds.append(await verdict(team, f"free-{number}", "PROCEED"))
    return 1000 * median(seconds)


async def claim(team: HubTeam) -> float:
    ready = await team.park("ready", asking=False)
    started = time.perf_counter()
    claimed = await team.as_agent(_CLAIM)
    seconds = time.perf_counter() - started
    if claimed is None or claimed["turn"]["id"] != ready["id"]:
        raise RuntimeError(f"The claim should be of turn {ready['id']}, but is {claimed}.")
    await team.as_agent(_FINISH, lease=claimed["lease"])
    return seconds


async def claims(team: HubTeam) -> float:
    return 1000 * median([await claim(team) for _ in range(_CLAIMS)])


async def run(stage: Stage) -> list[Result]:
    results = []
    async with team_with(stage, _MANY) as many, team_with(stage, _FEW) as few:
        for name, calls in {"`verdict`": verdicts, "`claimTurn`": claims}.items():
            goal = Goal(f"{name}, {_MANY:,} parked turns against {_FEW:,}, median", " ms", "at most", 1.5)
            results.append(await compare(stage, goal, partial(calls, many), partial(calls, few)))
    return results
