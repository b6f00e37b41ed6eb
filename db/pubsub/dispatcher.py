"""Passes each notification on to whatever in this process is listening for its keys."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from holdhub.db.pubsub import keys

Callback: TypeAlias = Callable[[str], None]


class Dispatcher:
    def __init__(self) -> None:
        self._callbacks: defaultdict[str, set[Callback]] = defaultdict(set)

    @contextmanager
    def listening(self, wanted: Iterable[str], callback: Callback) -> Iterator[None]:
        all_wanted = {*wanted, keys.EVERYTHING}
        for key in all_wanted:
            self._callbacks[key].add(callback)
        try:
            yield
        finally:
            for key in all_wanted:
                self._callbacks[key].discard(callback)
                if not self._callbacks[key]:
                    del self._callbacks[key]

    def dispatch(self, payload: str) -> None:
        for changed in payload.split():
            for key in {changed, changed.partition(":")[0]}:
                for callback in self._callbacks.get(key, ()):
                    callback(changed)
