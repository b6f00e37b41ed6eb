"""Passes each notification on to whatever in this process is listening for its topics."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from holdhub.db import topics

Hearer: TypeAlias = Callable[[str], None]


class Switchboard:
    def __init__(self) -> None:
        self._hearers: defaultdict[str, set[Hearer]] = defaultdict(set)

    @contextmanager
    def listening(self, wanted: Iterable[str], hear: Hearer) -> Iterator[None]:
        keys = {*wanted, topics.EVERYTHING}
        for key in keys:
            self._hearers[key].add(hear)
        try:
            yield
        finally:
            for key in keys:
                self._hearers[key].discard(hear)
                if not self._hearers[key]:
                    del self._hearers[key]

    def dispatch(self, payload: str) -> None:
        for topic in payload.split():
            for key in {topic, topic.partition(":")[0]}:
                for hear in self._hearers.get(key, ()):
                    hear(topic)
