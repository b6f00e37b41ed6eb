"""The options of a client that its operations need."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from holdhub_client import errors
from holdhub_client.records import Item


@dataclass(frozen=True, slots=True)
class ClientSettings:
    patience: float  # Seconds for which a call is retried.
    on_wait: Callable[[Item], object] | None = None
    on_pause: Callable[[errors.Suspended], object] | None = None

    def within(self, seconds: float) -> Self:
        """The same, but retrying for no longer than this."""
        return replace(self, patience=min(self.patience, seconds))
