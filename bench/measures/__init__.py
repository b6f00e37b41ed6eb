"""One file a measure, in the order of the table."""

from bench.measures import answers, badges, claims, pushes, raises, verdicts

MEASURES = {
    "raises": raises.MEASURE,
    "answers": answers.MEASURE,
    "badges": badges.MEASURE,
    "verdicts": verdicts.MEASURE,
    "claims": claims.MEASURE,
    "pushes": pushes.MEASURE,
}
