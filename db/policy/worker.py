"""The program that `workers` runs. It answers pickled requests on its standard input, until that closes.

Its argument is an open file, in which it keeps the number of the rule that it is working on.
"""

import json
import mmap
import os
import pickle
import struct
import sys
import traceback
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from holdhub.db.core import own_limits
from holdhub.db.policy.calls import Call
from holdhub.db.policy.matching import Matcher

_NUMBER = struct.Struct("i")
_MEGABYTES = 1024
_MOST_POLICIES = 100


class _Worker:
    def __init__(self, progress: mmap.mmap) -> None:
        self._progress = progress
        self._matchers: dict[bytes, Matcher] = {}

    def load(self, key: bytes, rules: str) -> None:
        if len(self._matchers) >= _MOST_POLICIES:
            del self._matchers[next(iter(self._matchers))]
        self._matchers[key] = Matcher(json.loads(rules))

    def match(self, key: bytes, call: Call, skipped: Collection[int]) -> list[tuple[Any, ...]] | None:
        """None if the policy must be loaded first."""
        if (matcher := self._matchers.get(key)) is None:
            return None
        return matcher.matches(call, skipped, lambda number: _NUMBER.pack_into(self._progress, 0, number))

    def read(self, *arguments: Any) -> object:
        from holdhub.db.policy import document  # Most workers never need YAML or pydantic.

        return document.read(*arguments)


def _serve(worker: _Worker) -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    while True:
        name, seconds, arguments = pickle.load(requests)
        own_limits.end_after(seconds)
        try:
            outcome = getattr(worker, name)(*arguments)
        except MemoryError:
            os.abort()
        except Exception:
            outcome = RuntimeError(traceback.format_exc())
        reply = pickle.dumps(outcome)
        replies.write(_NUMBER.pack(len(reply)) + reply)
        replies.flush()


if __name__ == "__main__":
    own_limits.begin(_MEGABYTES)
    with suppress(EOFError):
        _serve(_Worker(mmap.mmap(int(sys.argv[1]), _NUMBER.size)))
