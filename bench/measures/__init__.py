"""One file a measure, in the order of the table."""

from bench.measures import answers, badges, raises

MEASURES = {"raises": raises.MEASURE, "answers": answers.MEASURE, "badges": badges.MEASURE}
