"""How much one credential may keep open in one server process. The defaults are far above real use."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from holdhub.db.core import counters
from holdhub.db.core.actors import Caller
from holdhub.db.core.errors import TooManyRequests

_RETRY_SECONDS = 5


@dataclass(frozen=True, slots=True)
class PerCredential:
    """Zero turns one off. Every operation under way on a socket counts as a subscription."""

    sockets: int = 1000
    subscriptions: int = 2000
    waits: int = 5000


class ConnectionLimits:
    def __init__(self, allowed: PerCredential) -> None:
        self._allowed = allowed
        self._open: Counter[tuple[UUID, str]] = Counter()

    @contextmanager
    def counting(self, caller: Caller, what: Literal["sockets", "subscriptions", "waits"]) -> Iterator[None]:
        key, allowed = (caller.credential_id, what), getattr(self._allowed, what)
        if allowed and self._open[key] >= allowed:
            setting = f"HUB_{what.upper()}_PER_CREDENTIAL"
            raise TooManyRequests(
                f"This credential has {allowed} {what} open, its limit ({setting}).", _RETRY_SECONDS
            )
        self._open[key] += 1
        counters.add("open", what)
        try:
            yield
        finally:
            counters.add("open", what, -1)
            self._open[key] -= 1
            if not self._open[key]:
                del self._open[key]
