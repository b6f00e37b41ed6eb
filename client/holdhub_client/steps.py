"""Operations are generators that yield what they need done. So each is written once, for sync and async."""

import random
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import httpx

from holdhub_client import errors, exact_json
from holdhub_client.proxies import proxy_for

T = TypeVar("T")

_RESPONSE_SECONDS = 15
_LONGEST_PAUSE = 3


@dataclass(frozen=True, slots=True)
class Post:
    """Gives the `httpx.Response`."""

    body: bytes
    timeout: float


@dataclass(frozen=True, slots=True)
class Sleep:
    seconds: float


@dataclass(frozen=True, slots=True)
class Call:
    """Gives the function's result, awaited where that can be done."""

    function: Callable[[], Any]


@dataclass(frozen=True, slots=True)
class Disconnect:
    """Closes the connections now. A cancellation can arrive during that, and the operation then sees it."""


@dataclass(frozen=True, slots=True)
class CleanUp:
    """Steps that are carried out although the caller is being cancelled, and waited for only briefly."""

    steps: "Steps[None]"


Step: TypeAlias = Post | Sleep | Call | Disconnect | CleanUp
Steps: TypeAlias = Generator[Step, Any, T]


class Run(Generic[T]):
    """Feeds each step's result, error or cancellation back to the operation that asked for it."""

    value: T

    def __init__(self, steps: Steps[T]) -> None:
        self._steps = steps
        self._error: BaseException | None = None
        self.result: Any = None

    def next(self) -> Step | None:
        """None once the operation has returned its `value`."""
        error, result, self._error, self.result = self._error, self.result, None, None
        try:
            return self._steps.send(result) if error is None else self._steps.throw(error)
        except StopIteration as end:
            self.value = end.value
            return None

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except GeneratorExit:  # The caller's coroutine is being discarded, and can do nothing more.
            raise
        except BaseException as error:
            self._error = error


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._at = float("inf") if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self._at - time.monotonic(), 0)


def post(query: str, variables: Mapping[str, object], patience: float, wait: int = 0) -> Steps[Any]:
    """Send a document that is safe to repeat, and repeat it for `patience` seconds if the hub is down.

    `wait` is how many seconds the hub may keep a long poll open.
    """
    body = exact_json.dumps({"query": query, "variables": variables}).encode()
    deadline, pause = Deadline(patience), 0.1
    while True:
        try:
            return (yield from _post_once(body, wait + _RESPONSE_SECONDS))
        except errors.Unreachable:
            if not deadline.left:
                raise
        yield Sleep(min(pause * random.uniform(0.5, 1), deadline.left))
        pause = min(2 * pause, _LONGEST_PAUSE)


def retry_when_busy(send: Callable[[], Steps[T]], deadline: Deadline) -> Steps[T]:
    """For a wait that the hub refuses with `too_many_requests`. The last try is at the deadline."""
    while True:
        try:
            return (yield from send())
        except errors.TooManyRequests as refusal:
            if not deadline.left:
                raise
            # A little longer than asked, so that waits that were refused together do not return together.
            pause = refusal.retry_after * random.uniform(1, 1.2)
        yield Sleep(min(pause, deadline.left))


def _post_once(body: bytes, timeout: float) -> Steps[Any]:
    try:
        response: httpx.Response = yield Post(body, timeout)
    except httpx.RequestError as error:
        where, why = error.request.url.netloc.decode(), type(error).__name__
        check = (
            "HUB_URL and the proxy that it is reached through" if proxy_for(error.request.url) else "HUB_URL"
        )
        raise errors.Unreachable(f"Cannot reach the hub at {where} ({why}). Check {check}.") from error
    try:
        result = response.json()
    except ValueError:
        result = None
    match result:
        case {"errors": [{"extensions": {"code": str()}} as first, *_]}:
            raise errors.refusal(first)
        case {"data": dict(data)} if response.status_code == 200 and not result.get("errors"):
            return data
    # The response came from a proxy or another server, not from the hub.
    if response.status_code == 413:
        raise errors.TooLarge("A proxy refused the request as too large. Send less.")
    if response.status_code == 407:
        raise errors.NotConfigured(
            "The proxy wants a password. Give it as in http://user:password@proxy:3128."
        )
    if response.status_code >= 500 or response.status_code in (408, 429):
        raise errors.Unreachable(f"The hub is unavailable: its address answered {response.status_code}.")
    raise errors.NotConfigured(
        f"No hub is at this address: it answered {response.status_code}. Check HUB_URL."
    )
