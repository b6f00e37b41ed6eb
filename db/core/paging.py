"""Keyset pages and their cursors."""

from base64 import b64decode, urlsafe_b64encode
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeAlias, TypeVar

import orjson

from holdhub.db.core import validation
from holdhub.db.core.errors import InvalidInput, TooLarge

MAX_FIRST = 200
_CURSOR_CHARACTERS = 16 * 1024  # Far more than any that `cursor` makes.

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class PageInfo:
    has_next_page: bool
    start_cursor: str | None
    end_cursor: str | None
    has_previous: Callable[[], Coroutine[Any, Any, bool]]  # It can cost a query, so it waits to be asked.


@dataclass(frozen=True, slots=True)
class Edge(Generic[T]):
    cursor: str
    node: T


@dataclass(frozen=True, slots=True)
class UncountedPage(Generic[T]):
    nodes: Sequence[T]
    page_info: PageInfo
    cursor_of: Callable[[T], str]

    @property
    def edges(self) -> list[Edge[T]]:
        return [Edge(self.cursor_of(node), node) for node in self.nodes]


@dataclass(frozen=True, slots=True)
class Page(UncountedPage[T]):
    count: Callable[[], Coroutine[Any, Any, int]]  # Counting costs a query, so it waits until someone asks.


# Reads a page of the same list, given `first` and `after`.
Reader: TypeAlias = Callable[[int, str | None], Awaitable[UncountedPage[Any]]]


def limit(first: int) -> int:
    """How many rows to fetch: one more than was asked for shows whether a next page exists."""
    if first > MAX_FIRST:
        raise TooLarge(f"first is {first}. Ask for at most {MAX_FIRST}, then page on with after.")
    if first < 0:
        raise InvalidInput(f"first is {first}. Ask for 0 to {MAX_FIRST}.")
    return first + 1


def page(
    found: Sequence[T],
    first: int,
    after: str | None,
    cursor_of: Callable[[T], str],
    count: Callable[[], Coroutine[Any, Any, int]],
    read: Reader,
) -> Page[T]:
    return Page(found[:first], page_info(found, first, after, cursor_of, read), cursor_of, count)


def page_info(
    found: Sequence[T], first: int, after: str | None, cursor_of: Callable[[T], str], read: Reader
) -> PageInfo:
    async def has_previous() -> bool:
        """A cursor does not prove it: all that came before may have left the list since."""
        if not after:
            return False
        start_of_list = (await read(1, None)).page_info.start_cursor
        return start_of_list is not None and start_of_list not in map(cursor_of, found)

    nodes = found[:first]
    start, end = (cursor_of(nodes[0]), cursor_of(nodes[-1])) if nodes else (None, None)
    return PageInfo(len(found) > first, start, end, has_previous)


def cursor(listing: str, *position: object) -> str:
    return urlsafe_b64encode(orjson.dumps([listing, *map(str, position)])).decode().rstrip("=")


def position(given: str, listing: str, *readers: Callable[[str], Any]) -> list[Any]:
    """Read back a cursor that `cursor` made for this listing."""
    try:
        if len(given) > _CURSOR_CHARACTERS:
            raise ValueError
        kind, *parts = orjson.loads(b64decode(given + "=" * (-len(given) % 4), b"-_", validate=True))
        if kind == listing and all(isinstance(part, str) for part in parts):
            return [
                read(validation.storable(part, "The cursor"))
                for read, part in zip(readers, parts, strict=True)
            ]
    except (ValueError, TypeError):
        pass
    raise InvalidInput("The cursor is not one from this list. Pass an endCursor back unchanged.")


def whole_number(part: str) -> int:
    if not 0 <= (number := int(part)) < 2**63:
        raise ValueError(part)
    return number


def timestamp(part: str) -> datetime:
    time = datetime.fromisoformat(part)
    if time.tzinfo is None or not 1970 <= time.year < 9999:
        raise ValueError(part)
    return time
