"""One file per measure, in the order of the table."""

from bench.measures import (
    answers,
    badges,
    counts,
    flood,
    history,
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
    "subscribers": subscribers.run,
    "waiters": waiters.run,
    "history": history.run,
    "flood": flood.run,
    "turns": turns.run,
    "pushes": pushes.run,
}
