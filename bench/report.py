"""The results as Markdown, and the files in docs/ that keep them."""

import os
import platform
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import orjson

from bench import chart
from bench.measures import MEASURES
from bench.results import Result
from bench.stage import Stage
from holdhub.app.processes import startup
from holdhub.db.core.statements import Statement

PAGE = Path(__file__).parent.parent / "docs" / "operating" / "performance.md"
_START, _END = "<!-- results -->", "<!-- /results -->"
_COLUMNS = ["Measure", "Hub", "Baseline", "Ratio (range)", "Target", "Met", "Client CPU (hub, baseline)"]


def table(results: list[Result]) -> str:
    rows = [_COLUMNS, ["---"] * len(_COLUMNS), *map(_row, results)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def machine(stage: Stage) -> str:
    settings = """
        SELECT split_part(current_setting('server_version'), ' ', 1),
               current_setting('fsync'), current_setting('synchronous_commit')
    """
    version, fsync, commit = startup.run(stage.database_url, lambda db: db.one(Statement(settings)))
    return (
        f"{_processor()}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}, "
        f"Postgres {version} (`fsync` {fsync}, `synchronous_commit` {commit}). Rounds a side: {stage.rounds}."
    )


def publish(measure: str, found: list[Result], conditions: str) -> None:
    """Replace one measure's saved figures, and rebuild the table and the chart from all of them."""
    before, _, rest = PAGE.read_text().partition(_START)
    _, end, after = rest.partition(_END)
    if not end:
        raise SystemExit(f"{PAGE} needs the lines {_START} and {_END} around its table.")

    figures, picture = PAGE.with_suffix(".json"), PAGE.with_suffix(".svg")
    saved = orjson.loads(figures.read_bytes()) if figures.exists() else {}
    saved[measure] = {"conditions": conditions, "results": list(map(asdict, found))}
    saved = {name: saved[name] for name in MEASURES if name in saved}
    lines = (f'  "{name}": {orjson.dumps(entry).decode()}' for name, entry in saved.items())
    figures.write_text("{\n" + ",\n".join(lines) + "\n}\n")

    results = [Result.from_json(result) for entry in saved.values() for result in entry["results"]]
    picture.write_text(chart.draw(results))
    notes = _notes({name: entry["conditions"] for name, entry in saved.items()})
    parts = [
        _START,
        table(results),
        notes,
        f"![Each result in the table against its target]({picture.name})",
        _END,
    ]
    PAGE.write_text(before + "\n\n".join(parts) + after)


def _notes(conditions: dict[str, str]) -> str:
    """Each set of conditions once, with the names of its measures if there are several sets."""
    names = defaultdict(list)
    for name, text in conditions.items():
        names[text].append(f"`{name}`")
    if len(names) == 1:
        return next(iter(names))
    return "\n".join(f"- {', '.join(own)}: {text}" for text, own in names.items())


def _row(result: Result) -> list[str]:
    ratios = result.ratios
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
    return [
        result.goal.title,
        result.figure(result.hub),
        result.figure(result.baseline) if result.baseline else "",
        f"**{result.score:.2f}**{spread}" if ratios else "",
        result.aim,
        "yes" if result.met else "**no**",
        ", ".join(f"{share:.0%}" for share in result.client_shares or []),
    ]


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.machine()
