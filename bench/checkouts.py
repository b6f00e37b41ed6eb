"""`python -m bench.checkouts CHECKOUT…`: the four measures against the floor, for several checkouts at once.

All take turns with one floor, so their ratios can be compared. The server's processor time is given too,
since it varies less than latency. The checkouts run on this one's libraries.
"""

import gc
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import median

import click
import uvloop

from bench import stage, teams
from bench.measures import answers, badges, counts, raises
from bench.rounds import Round
from bench.stage import Server, Stage
from bench.teams import FloorTeam, HubTeam, Team

_Prepare = Callable[[Team, ExitStack], Awaitable[Round]]


def _plain(run: Callable[[Team], Awaitable[float]]) -> _Prepare:
    async def prepare(team: Team, _: ExitStack) -> Round:
        return partial(run, team)

    return prepare


# How many people each needs, and how to get ready for its rounds.
_MEASURES: dict[str, tuple[int, _Prepare]] = {
    "counts": (16, _plain(counts.burst)),
    "answers": (1, _plain(answers.median_ms)),
    "raises": (1, _plain(raises.burst)),
    "badges": (1000, badges.connect),
}


@dataclass(slots=True)
class _Side:
    name: str
    server: Server
    run: Round
    figures: list[float] = field(default_factory=list)
    processor_seconds: list[float] = field(default_factory=list)

    async def add_round(self) -> None:
        gc.collect()
        started = self.server.processor_seconds()
        self.figures.append(await self.run())
        self.processor_seconds.append(self.server.processor_seconds() - started)


def _ratio(own: list[float], other: list[float]) -> float:
    return median(mine / theirs for mine, theirs in zip(own, other, strict=True))


async def _measure(name: str, base: Stage, stages: dict[Path, Stage]) -> None:
    people, prepare = _MEASURES[name]
    with ExitStack() as cleanup:

        async def side(label: str, server: Server, team: HubTeam | FloorTeam) -> _Side:
            cleanup.enter_context(closing(team.http))
            await teams.raise_backlog(team)
            await (run := await prepare(team, cleanup))()  # To warm up.
            return _Side(label, server, run)

        hubs = []
        for checkout, own in stages.items():
            team = HubTeam(own.hub.port, teams.new_slug())
            await team.set_up(own.database_url, people, PYTHONPATH=str(checkout / "src"))
            hubs.append(await side(str(checkout), own.hub, team))
        floor = await side("floor", base.floor, FloorTeam(base.floor.port, teams.new_slug()))
        for own in (base, *stages.values()):
            await own.analyze()
        for number in range(base.rounds):
            for each in [*hubs[:: -1 if number % 2 else 1], floor]:
                await each.add_round()
    for hub in hubs:
        click.echo(
            f"{name:8} {median(hub.figures):8.1f} {_ratio(hub.figures, floor.figures):8.3f} "
            f"{_ratio(hub.figures, hubs[0].figures):8.3f} "
            f"{_ratio(hub.processor_seconds, hubs[0].processor_seconds):12.3f}  {hub.name}"
        )


async def _compare(base: Stage, checkouts: tuple[Path, ...], names: list[str]) -> None:
    async with AsyncExitStack() as running:
        stages = {}
        for checkout in checkouts:
            url, hub = await running.enter_async_context(base.another_hub(PYTHONPATH=str(checkout / "src")))
            stages[checkout] = replace(base, database_url=url, hub=hub)
        click.echo("measure    figure  / floor  / first  CPU / first")
        for name in names:
            await _measure(name, base, stages)


@click.command()
@click.argument(
    "checkouts", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path)
)
@click.option(
    "--only", multiple=True, type=click.Choice(_MEASURES), help="A measure to run. The default is all."
)
@click.option(
    "--rounds", default=15, show_default=True, type=click.IntRange(1, 100), help="For each checkout."
)
def main(checkouts: tuple[Path, ...], only: tuple[str, ...], rounds: int) -> None:
    """Print each checkout's median, and the median ratio of its rounds to the floor's and the first's."""
    gc.disable()  # A pause in the client would count against the server.
    with stage.running(rounds) as base:
        uvloop.run(_compare(base, checkouts, list(only or _MEASURES)))


if __name__ == "__main__":
    main(prog_name="python -m bench.checkouts")
