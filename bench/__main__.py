"""`python -m bench [MEASURE…]`"""

import os
import sys
import time

import click
import uvloop

from bench import report, stage
from bench.measures import MEASURES
from bench.results import Result


@click.command(epilog=f"Measures: {', '.join(MEASURES)}.")
@click.argument("names", metavar="[MEASURE]...", nargs=-1, type=click.Choice(MEASURES, case_sensitive=False))
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(1, 100), help="For each side.")
@click.option("--write", is_flag=True, help="Also replace these rows in the performance page and its chart.")
def main(names: tuple[str, ...], rounds: int, write: bool) -> None:
    """Run the hub beside each baseline and print a table. The exit status is 1 if a target is missed."""
    results: list[Result] = []
    with stage.running(rounds) as servers:
        machine = report.machine(servers)
        for name in dict.fromkeys(names or MEASURES):
            click.echo(f"Measuring {name}… ", err=True, nl=False)
            started = time.monotonic()
            found = uvloop.run(MEASURES[name](servers))
            load = os.getloadavg()[0]
            click.echo(f"{time.monotonic() - started:.0f} s, load average {load:.1f}", err=True)
            results += found
            if write:  # At once, so that a later measure's failure loses nothing.
                report.publish(name, found, machine)
    click.echo(f"{report.table(results)}\n\n{machine}")
    sys.exit(0 if all(result.met for result in results) else 1)


if __name__ == "__main__":
    main(prog_name="python -m bench")
