"""The results as Markdown."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path
from statistics import median

from bench.rounds import Result, Series
from bench.stage import Stage
from holdhub.app import startup

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
_START, _END = "<!-- results -->", "<!-- /results -->"
_COLUMNS = ["Measure", "Hub", "Baseline", "Ratio (range)", "Target", "Met", "Client CPU (hub, baseline)"]


def table(results: list[Result]) -> str:
    rows = [_COLUMNS, ["---"] * len(_COLUMNS), *map(_row, results)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def conditions(stage: Stage, rounds: int, load_before: float) -> str:
    settings = """
        SELECT split_part(current_setting('server_version'), ' ', 1),
               current_setting('fsync'), current_setting('synchronous_commit')
    """
    version, fsync, commit = startup.run(stage.database_url, lambda db: db.one(settings))
    return (
        f"{_processor()}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}, "
        f"Postgres {version} (`fsync` {fsync}, `synchronous_commit` {commit}).\n"
        f"Rounds a side: {rounds}. Load average: {load_before:.1f} before, {os.getloadavg()[0]:.1f} after."
    )


def publish(text: str) -> None:
    before, _, rest = PAGE.read_text().partition(_START)
    _, end, after = rest.partition(_END)
    if not end:
        raise SystemExit(f"{PAGE} needs the lines {_START} and {_END} around its table.")
    PAGE.write_text(f"{before}{_START}\n\n{text}\n\n{_END}{after}")


def _row(result: Result) -> list[str]:
    measure, ratios, sides = result.measure, result.ratios, (result.subject, result.baseline)
    return [
        measure.title,
        *(_figure(side) + measure.unit for side in sides),
        f"**{median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{measure.bound} {measure.target:g}",
        "yes" if result.met else "**no**",
        ", ".join(f"{side.client_seconds / side.seconds:.0%}" for side in sides),
    ]


def _figure(series: Series) -> str:
    value = median(series.figures)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.machine()
