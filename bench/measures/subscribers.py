"""What it costs one process to keep many idle subscribers."""

import asyncio
import time
from contextlib import ExitStack, closing

from bench.measures.badges import last_arrival
from bench.results import Goal, Result
from bench.rounds import TIMEOUT_SECONDS
from bench.stage import Server, Stage
from bench.teams import HubTeam
from bench.wire import Socket
from holdhub.db.core.timings import Timings

_SUBSCRIBERS = 10_000
_PEOPLE = 1000
_AT_ONCE = 100


async def subscribe(team: HubTeam, numbers: range, cleanup: ExitStack) -> list[Socket]:
    async with asyncio.timeout(TIMEOUT_SECONDS):
        sockets = await asyncio.gather(*(team.watch(number % _PEOPLE) for number in numbers))
        for socket in sockets:
            cleanup.callback(socket.close)
        await last_arrival(sockets, 0)
    return sockets


async def idle_percent(hub: Server, sockets: list[Socket]) -> float:
    """Of one core, from now until a whole period of pings has passed and every socket has had one."""
    for socket in sockets:
        socket.pings = 0
    started, spent = time.perf_counter(), hub.processor_seconds()
    await asyncio.sleep(Timings().ping_interval)
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not all(socket.pings for socket in sockets):
            await asyncio.sleep(0.1)
    return 100 * (hub.processor_seconds() - spent) / (time.perf_counter() - started)


async def run(stage: Stage) -> list[Result]:
    # A new process, which has no freed memory to use again.
    async with stage.another_hub() as (url, hub):
        team = HubTeam(hub.port, "bench")
        with closing(team.http), ExitStack() as cleanup:
            await team.set_up(url, _PEOPLE)
            before = hub.resident_kb()
            sockets = []
            for first in range(0, _SUBSCRIBERS, _AT_ONCE):
                sockets += await subscribe(team, range(first, first + _AT_ONCE), cleanup)
            percent = await idle_percent(hub, sockets)
            kb_each = (hub.resident_kb() - before) / len(sockets)
            await team.raise_item(0)  # To show that every one of them is still subscribed.
            await asyncio.wait_for(last_arrival(sockets, 1), TIMEOUT_SECONDS)
    title = f"{_SUBSCRIBERS:,} subscribers on one process"
    return [
        Result(Goal(f"{title}, memory each", " KB", "at most", 64), [round(kb_each, 2)]),
        Result(Goal(f"{title}, share of a core when idle", "%", "under", 5), [round(percent, 2)]),
    ]
