"""Keeping transactions short when a change reaches many rows.

A pause of the platform waits for every transaction that holds a scope's lock, and all other work waits behind
the pause. So no such transaction handles more than a batch.
"""

from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.errors import Conflict

P = ParamSpec("P")
T = TypeVar("T")

BATCH = 100


def batches(values: Sequence[T]) -> Iterator[Sequence[T]]:
    return (values[start : start + BATCH] for start in range(0, len(values), BATCH))


class TooMuchAtOnce(Conflict):
    """A change is allowed, but is more work than one transaction should do. `step` does some of it."""

    def __init__(self, step: Callable[[Database, Caller], Awaitable[None]]) -> None:
        super().__init__("This change is too large for one step. Nothing was changed.")
        self.step = step


def in_steps(
    change: Callable[Concatenate[Database, Caller, P], Awaitable[T]],
) -> Callable[Concatenate[Database, Caller, P], Coroutine[Any, Any, T]]:
    """For a change that can raise `TooMuchAtOnce`: take that step and try again.

    The change itself commits last, so nothing that should end with it outlives it, even after a crash.
    """

    @wraps(change)
    async def run(db: Database, caller: Caller, /, *arguments: P.args, **named: P.kwargs) -> T:
        while True:
            try:
                return await change(db, caller, *arguments, **named)
            except TooMuchAtOnce as too_much:
                await too_much.step(db, caller)

    return run
