"""The results as an SVG: one bar each, scaled so that all the targets lie on one line."""

from html import escape

from bench.results import Result

_WIDTH, _MARGIN, _TOP, _ROW = 960, 16, 40, 26
_ZERO, _TARGET = 530, 110  # Where the bars start, and the length of one that is exactly on target.
_LONGEST = 2 * _TARGET
# It paints its own background, since a page's theme need not be the one that the browser reports.
_STYLE = """
    text { font: 12px system-ui, sans-serif; fill: #1f2328 } line { stroke: #1f2328 }
    .paper { fill: #fff } .met { fill: #2f81d6 } .missed { fill: #d9730d }
    @media (prefers-color-scheme: dark) {
        text { fill: #e6edf3 } line { stroke: #e6edf3 } .paper { fill: #0d1117 }
    }
"""


def draw(results: list[Result]) -> str:
    bottom, line = _TOP + _ROW * len(results), _ZERO + _TARGET
    size = f'width="{_WIDTH}" height="{bottom + _MARGIN}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {bottom + _MARGIN}">',
        "<title>Each result against its target</title>",
        f"<style>{_STYLE}</style>",
        f'<rect class="paper" {size} rx="6"/>',
        *(_bar(result, _TOP + _ROW * number) for number, result in enumerate(results)),
        f'<text x="{line}" y="{_TOP - 14}" text-anchor="middle">Target</text>',
        f'<line x1="{line}" x2="{line}" y1="{_TOP - 8}" y2="{bottom}" stroke-dasharray="3 3"/>',
        "</svg>\n",
    ]
    return "\n".join(parts)


def _bar(result: Result, top: int) -> str:
    length = min(_TARGET * result.score / result.goal.target, _LONGEST)
    score = f"{result.score:.2f}" if result.baseline else result.figure(result.hub)
    verdict = "met" if result.met else "missed"
    title = escape(result.goal.title.replace("`", ""))
    return (
        f'<text x="{_ZERO - 10}" y="{top + 16}" text-anchor="end">{title}</text>'
        f'<rect class="{verdict}" x="{_ZERO}" y="{top + 4}" width="{length:.0f}" height="16"/>'
        f'<text x="{_ZERO + _LONGEST + 10}" y="{top + 16}">{score} ({result.aim}), {verdict}</text>'
    )
