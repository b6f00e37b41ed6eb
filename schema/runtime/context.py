"""What a resolver can use: the hub, and the request that it serves."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias, TypeVar

import strawberry
from strawberry.dataloader import DataLoader

from holdhub.db.core import requester
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.errors import InvalidInput, TooLarge, Unauthenticated
from holdhub.db.core.paging import Page
from holdhub.db.identity.credentials import SignedIn
from holdhub.db.items.caps import Caps
from holdhub.db.live.presence import Link
from holdhub.db.live.service import Live
from holdhub.schema.runtime.limits import Document

# Lists nest, so depth alone does not bound the size of a result.
MAX_ROWS = 20_000
# Nor do rows, since aliases can repeat a long text. The largest possible page of items still fits.
MAX_CHARACTERS = 256 * 2**20

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Hub:
    """What all the requests of one process share."""

    db: Database
    live: Live
    caps: Caps
    public_url: str
    outbound_allow: frozenset[str]
    push_problem: str | None


@dataclass(slots=True)
class Browser:
    """An HTTP request's way to change its cookie. An empty `new_cookie` removes it."""

    address: str
    new_cookie: str | None = None


@dataclass(slots=True)
class Context:
    """One operation. Nothing read is kept, so a later event of a subscription never sees stale values."""

    hub: Hub
    authenticated: Caller | None
    document: Document
    over_http: Browser | None = None
    over_socket: Link | None = None
    rows: int = 0
    characters: int = 0
    _loaders: dict[Hashable, DataLoader[Any, Any]] = field(default_factory=dict)
    _loading: set[asyncio.Task[Any]] = field(default_factory=set)
    _reading: dict[Hashable, asyncio.Task[Any]] = field(default_factory=dict)

    @property
    def db(self) -> Database:
        return self.hub.db

    @property
    def caller(self) -> Caller:
        if self.authenticated is None:
            raise sign_in_first()
        return self.authenticated

    @property
    def signed_in(self) -> Self:
        """For a field that needs a caller, but no matter who."""
        if self.authenticated is None:
            raise sign_in_first()
        return self

    @property
    def browser(self) -> Browser:
        if self.over_http is None:
            raise InvalidInput("Signing in sets a cookie, which a websocket cannot do. Send it over HTTP.")
        return self.over_http

    def sign_in(self, signed_in: SignedIn) -> Caller:
        self.browser.new_cookie = signed_in.cookie
        self.authenticated = signed_in.caller
        requester.authenticated_as(signed_in.caller)
        return signed_in.caller

    def batched(
        self, load: Callable[[Database, Caller, list[K]], Awaitable[Sequence[T]]], key: K
    ) -> Awaitable[T]:
        """Load one value as the caller, in the same query as all that are asked for at the same moment."""
        if load not in self._loaders:

            async def load_distinct(keys: list[K]) -> list[T]:
                if task := asyncio.current_task():
                    self._loading.add(task)
                    task.add_done_callback(self._loading.discard)
                distinct = list(dict.fromkeys(keys))
                values = dict(zip(distinct, await load(self.db, self.caller, distinct), strict=True))
                return [values[key] for key in keys]

            self._loaders[load] = DataLoader(load_distinct, cache=False)
        return self._loaders[load].load(key)

    async def shared(self, key: Hashable, read: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run a read once for all the fields that ask for it at the same moment."""

        def done(task: asyncio.Task[Any]) -> None:
            del self._reading[key]
            if not task.cancelled():
                task.exception()  # Its fields may have been cancelled, and asyncio would log it as a bug.

        if key not in self._reading:
            self._reading[key] = asyncio.create_task(read())
            self._reading[key].add_done_callback(done)
        result: T = await asyncio.shield(self._reading[key])
        return result

    async def read(self, operation: Callable[..., Coroutine[Any, Any, T]], *arguments: Hashable) -> T:
        """Run one of the reads of `holdhub.db` as the caller."""
        caller = self.caller
        return await self.shared((operation, arguments), lambda: operation(self.db, caller, *arguments))

    async def read_page(
        self, operation: Callable[..., Coroutine[Any, Any, Page[T]]], *arguments: Hashable
    ) -> Page[T]:
        self.count_rows(1)
        page = await self.read(operation, *arguments)
        self.count_rows(len(page.nodes))
        return page

    def cancel_reads(self) -> None:
        """When the operation ends. A shared read outlives any one of its fields, but not all of them."""
        for task in (*self._reading.values(), *self._loading):
            task.cancel()

    def count_characters(self, text: T) -> T:
        self.characters += len(text) if isinstance(text, str) else 0
        if self.characters > MAX_CHARACTERS:
            raise TooLarge(f"The result would be over {MAX_CHARACTERS // 2**20} MB. Ask for less at a time.")
        return text

    def count_rows(self, rows: int) -> None:
        self.rows += rows
        if self.rows > MAX_ROWS:
            raise TooLarge(
                f"The result would have over {MAX_ROWS} rows. Ask for smaller pages, or nest fewer lists."
            )


def sign_in_first() -> Unauthenticated:
    return Unauthenticated("Sign in, or send a token as 'Authorization: Bearer …'.")


Info: TypeAlias = strawberry.Info[Context, None]
