"""Whom the current task works for. That decides whose share of the hub it uses, and whose credential counts.

It is a context variable, so a task that a request starts works for the same requester.
"""

from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar
from uuid import UUID

from holdhub.db.core.actors import Caller

P = ParamSpec("P")
T = TypeVar("T")


class Requester(NamedTuple):
    caller: Caller | None = None
    share: UUID | None = None  # None for the hub's own work, which is bounded by its number of loops.
    urgent: bool = False


HUB = Requester()
# Whoever has presented no credential yet. They all have one share between them.
ANONYMOUS = Requester(share=UUID(int=0))

_current = ContextVar("requester", default=HUB)
current = _current.get


def share() -> UUID | None:
    return current().share


def authenticated_as(caller: Caller) -> None:
    """From here on, this task works for the caller."""
    _current.set(Requester(caller, caller.share))


@contextmanager
def working_for(requester: Requester) -> Iterator[None]:
    token = _current.set(requester)
    try:
        yield
    finally:
        _current.reset(token)


def urgently() -> AbstractContextManager[None]:
    """The block may use the connections that are kept free for answers, holds and revocations."""
    return working_for(current()._replace(urgent=True))


def urgent(operation: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Runs a whole operation `urgently`."""

    @wraps(operation)
    async def run(*arguments: P.args, **named: P.kwargs) -> T:
        with urgently():
            return await operation(*arguments, **named)

    return run
