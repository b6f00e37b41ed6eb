"""HTTP connections to a hub: its address, how they are made, and which are kept open between calls."""

import asyncio
import os
import ssl
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Generic, TypeVar

import httpx

from holdhub_client.errors import NotConfigured
from holdhub_client.proxies import proxy_for

H = TypeVar("H", httpx.Client, httpx.AsyncClient)

DEFAULT_URL = "http://127.0.0.1:8000"
# Each wait occupies a connection, so under a limit, waits would hold up the other calls.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=30)


def hub_url(url: str | None) -> str:
    return url or os.environ.get("HUB_URL") or DEFAULT_URL


def endpoint(url: str | None = None) -> httpx.URL:
    given = hub_url(url).strip()
    try:
        address = httpx.URL(given.rstrip("/").removesuffix("/graphql") + "/graphql")
        if address.scheme in ("http", "https") and address.host:
            return address
    except httpx.InvalidURL:
        pass
    raise NotConfigured(f"HUB_URL is {given!r}. Give an address like https://hub.example.com.")


def http_options(address: httpx.URL) -> dict[str, Any]:
    """What every httpx client that connects to this address is made with."""
    return {"proxy": proxy_for(address), "trust_env": False, "verify": _tls()}


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than a request, so all clients share them."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise NotConfigured(
            f"Cannot load the trusted certificates ({error}). Check SSL_CERT_FILE."
        ) from error


class _Kept(Generic[H]):
    """The httpx clients that `with` blocks keep open. The last block or call that uses one closes it."""

    def __init__(self, make: Callable[..., H]) -> None:
        self._make: Callable[..., H] = make
        self._clients: dict[Hashable, H] = {}
        self._users: Counter[H] = Counter()
        self._lock = threading.Lock()

    def take(self, address: httpx.URL, owner: Hashable, keep: bool) -> H:
        """The client that is kept for this address and owner, or else a new one."""
        with self._lock:
            if (http := self._clients.get((address, owner))) is None:
                # Callers with different tokens share it, so it stores no cookies.
                no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
                http = self._make(**http_options(address), limits=_LIMITS, cookies=no_cookies)
            if keep:
                self._clients[address, owner] = http
            self._users[http] += 1
            return http

    def give_back(self, http: H) -> bool:
        """Whether that was its last user."""
        with self._lock:
            self._users[http] -= 1
            if self._users[http]:
                return False
            del self._users[http]
            self._clients = {key: each for key, each in self._clients.items() if each is not http}
            return True


_BLOCKING = _Kept(httpx.Client)
_ASYNCHRONOUS = _Kept(httpx.AsyncClient)


@contextmanager
def blocking(address: httpx.URL, *, keep: bool = False) -> Iterator[httpx.Client]:
    """With `keep`, this process's other calls to the address share the client until the block ends."""
    http = _BLOCKING.take(address, os.getpid(), keep)  # A forked child must not use its parent's sockets.
    try:
        yield http
    finally:
        if _BLOCKING.give_back(http):
            http.close()


@asynccontextmanager
async def asynchronous(address: httpx.URL, *, keep: bool = False) -> AsyncIterator[httpx.AsyncClient]:
    """The same for the calls in this event loop, since a connection works in no other."""
    http = _ASYNCHRONOUS.take(address, asyncio.get_running_loop(), keep)
    try:
        yield http
    finally:
        if _ASYNCHRONOUS.give_back(http):
            await http.aclose()
