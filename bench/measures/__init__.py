"""One file per measure, in the order of the table."""

from bench.measures import (
    answers,
    badges,
    commits,
    counts,
    filters,
    flood,
    gateway,
    history,
    neighbours,
    policy,
    pushes,
    raises,
    subscribers,
    turns,
    waiters,
)

MEASURES = {
    "raises": raises.run,
    "counts": counts.run,
    "answers": answers.run,
    "badges": badges.run,
    "commits": commits.run,
    "subscribers": subscribers.run,
    "waiters": waiters.run,
    "history": history.run,
    "filters": filters.run,
    **policy.MEASURES,
    "gateway": gateway.run,
    "flood": flood.run,
    **neighbours.MEASURES,
    "turns": turns.run,
    "pushes": pushes.run,
}
