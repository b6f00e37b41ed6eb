"""The checked queries that a process keeps. One takes up to hundreds of times the memory of its text."""

from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from holdhub.db.core import requester
from holdhub.db.core.byte_shares import SMALL_BYTES, ByteShares, Reservation
from holdhub.db.core.errors import TooManyRequests
from holdhub.schema.runtime.limits import Document

MAX_BYTES = 32 * 2**20
_LARGEST_BYTES = MAX_BYTES // 16
_RETRY_SECONDS = 5


class DocumentCache:
    """So that a common query is parsed only once."""

    def __init__(self) -> None:
        self._documents: OrderedDict[tuple[str, str | None], Document] = OrderedDict()
        self._size = 0

    def get(self, query: str, name: str | None) -> Document | None:
        if document := self._documents.get((query, name)):
            self._documents.move_to_end((query, name))
        return document

    def add(self, query: str, name: str | None, document: Document) -> None:
        if document.size > _LARGEST_BYTES or (query, name) in self._documents:
            return
        self._documents[query, name] = document
        self._size += document.size
        while self._size > MAX_BYTES:
            self._size -= self._documents.popitem(last=False)[1].size


class WaitingDocuments:
    """Those of long polls and subscriptions. One that many share counts once in their workspace's share."""

    def __init__(self) -> None:
        self._users: Counter[Hashable] = Counter()
        self._reservations: dict[Hashable, Reservation] = {}

    @contextmanager
    def keeping(self, document: Document, shares: ByteShares) -> Iterator[None]:
        if document.size <= SMALL_BYTES:
            yield
            return
        key = requester.share(), document
        if key not in self._reservations:
            if not (reservation := shares.for_request()).set_aside(document.size):
                raise too_much_waiting()
            self._reservations[key] = reservation
        self._users[key] += 1
        try:
            yield
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key]
                self._reservations.pop(key).release()


def too_much_waiting() -> TooManyRequests:
    return TooManyRequests("This workspace has too many large subscriptions and waits open.", _RETRY_SECONDS)
