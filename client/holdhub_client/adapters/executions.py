"""Running a gated tool that may make gated calls itself, as a sub-agent does."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

from holdhub_client import errors
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant
from holdhub_client.steps import Call, Steps

_INCOMPLETE = "It ended, but a gated call inside it did not run or did not succeed."


@dataclass(slots=True)
class Execution:
    """The one run of a tool that an approval permits. It is stored as JSON while its framework pauses it."""

    item: str
    unfinished: list[str] = field(default_factory=list)  # The calls inside it that have not succeeded.
    paused_for: list[str] = field(default_factory=list)  # The framework's ids of the calls that it waits for.


_enclosing: ContextVar[tuple[Execution, ...]] = ContextVar("enclosing", default=())


def enclosing() -> tuple[Execution, ...]:
    """The gated tools that this code runs inside."""
    return _enclosing.get()


def expect(calls: Iterable[str]) -> None:
    """The gated tools around these calls succeed only if they do. One that may run is named by its item."""
    for call in calls:
        for outer in enclosing():
            if call not in outer.unfinished:
                outer.unfinished.append(call)


class Duplicate(errors.AlreadyRedeemed):
    """Another resume of the same state has continued this execution, and it is the one to report."""


def perform(hub: Hub | AsyncHub, grant: Grant, execution: Execution, action: Callable[[], Any]) -> Steps[Any]:
    """`Hub.perform`, except that nothing is reported if the action leaves the execution paused.

    The outcome is handed to `Hub.perform` afterwards, so that its report outlasts a cancellation.
    """
    expect([execution.item])
    token = _enclosing.set((*enclosing(), execution))
    try:
        result = yield Call(action)
    except GeneratorExit:
        raise
    except BaseException as error:
        _enclosing.reset(token)
        if not isinstance(error, Duplicate):
            yield Call(partial(hub.perform, grant, partial(_raise, error)))
        raise
    _enclosing.reset(token)
    if execution.paused_for:
        return result
    if execution.unfinished:
        with suppress(errors.HubError):
            yield Call(partial(hub.report, execution.item, False, _INCOMPLETE))
        return result
    for outer in enclosing():
        outer.unfinished.remove(execution.item)
    yield Call(partial(hub.perform, grant, lambda: None))
    return result


def _raise(error: BaseException) -> NoReturn:
    raise error
