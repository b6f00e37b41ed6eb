"""`python -m bench [MEASURE…]`"""

import os
import sys

import click
import uvloop

from bench import report, stage
from bench.measures import MEASURES
from bench.rounds import Result, compare


@click.command(epilog=f"Measures: {', '.join(MEASURES)}.")
@click.argument("names", metavar="[MEASURE]...", nargs=-1, type=click.Choice(MEASURES, case_sensitive=False))
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(1, 100), help="For each side.")
@click.option("--write", is_flag=True, help=f"Also replace the table in docs/{report.PAGE.name}.")
def main(names: tuple[str, ...], rounds: int, write: bool) -> None:
    """Run the hub beside each baseline and print a table. The exit status is 1 if a target is missed."""
    if write and names:
        raise click.UsageError("--write replaces the whole table, so it runs every measure. Name none.")
    load = os.getloadavg()[0]
    results: list[Result] = []
    with stage.running() as servers:
        for name in names or MEASURES:
            click.echo(f"Measuring {name}…", err=True)
            results.append(uvloop.run(compare(MEASURES[name], servers, rounds)))
        text = f"{report.table(results)}\n\n{report.conditions(servers, rounds, load)}"
    click.echo(text)
    if write:
        report.publish(text)
    sys.exit(0 if all(result.met for result in results) else 1)


if __name__ == "__main__":
    main(prog_name="python -m bench")
