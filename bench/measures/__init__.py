"""One file per measure, in the order of the table."""

from bench.measures import (
    answers,
    badges,
    commits,
    counts,
    flood,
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
    **policy.MEASURES,
    "flood": flood.run,
    **neighbours.MEASURES,
    "turns": turns.run,
    "pushes": pushes.run,
}
