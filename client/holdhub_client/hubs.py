"""The two clients. They differ only in how they carry out an operation's steps."""

import asyncio
import inspect
import os
import time
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, ExitStack
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx

from holdhub_client import connections, operations
from holdhub_client.connections import DEFAULT_URL as DEFAULT_URL
from holdhub_client.connections import endpoint as endpoint
from holdhub_client.errors import NotConfigured, Suspended
from holdhub_client.operations import ClientSettings
from holdhub_client.records import Item
from holdhub_client.steps import Call, Post, Run, Sleep, Steps

P = ParamSpec("P")
T = TypeVar("T")


class _Client:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = 60,
        on_wait: Callable[[Item], object] | None = None,
        on_pause: Callable[[Suspended], object] | None = None,
    ) -> None:
        """`url` and `token` default to HUB_URL and HUB_TOKEN, which are read at each call.

        `patience` is how many seconds a call is retried while the hub is unreachable. `on_wait` is called
        with each item before the client waits for its answer, and `on_pause` with the hub's refusal before
        an approved call waits for a pause to end.
        """
        self._url = url
        self._token = token
        self._settings = ClientSettings(patience, on_wait, on_pause)
        # The connections of the open `with` blocks, by event loop. The key is None for a blocking client.
        self._entered: dict[asyncio.AbstractEventLoop | None, list[Any]] = {}

    @property
    def on_wait(self) -> Callable[[Item], object] | None:
        """The callback that this client was created with."""
        return self._settings.on_wait

    def _request(self, post: Post) -> dict[str, Any]:
        token = (os.environ.get("HUB_TOKEN", "") if self._token is None else self._token).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise NotConfigured("Set HUB_TOKEN to an agent's token. The inbox makes one, under Settings.")
        return {
            "content": post.body,
            "headers": {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            "timeout": httpx.Timeout(post.timeout, connect=5),
        }


def _blocking(
    operation: Callable[Concatenate[ClientSettings, P], Steps[T]],
) -> Callable[Concatenate["Hub", P], T]:
    @wraps(operation)
    def method(hub: "Hub", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return hub.carry_out(operation(hub._settings, *args, **kwargs))

    return method


def _awaitable(
    operation: Callable[Concatenate[ClientSettings, P], Steps[T]],
) -> Callable[Concatenate["AsyncHub", P], Coroutine[Any, Any, T]]:
    @wraps(operation)
    async def method(hub: "AsyncHub", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await hub.carry_out(operation(hub._settings, *args, **kwargs))

    return method


class Hub(_Client):
    """A blocking client. Threads may share one, and it holds nothing that needs closing.

    Inside `with Hub() as hub:`, connections stay open between calls, which makes them faster.
    """

    approve = _blocking(operations.approve)
    ask = _blocking(operations.ask)
    notify = _blocking(operations.notify)
    checkpoint = _blocking(operations.checkpoint)
    submit = _blocking(operations.submit)
    submit_and_redeem = _blocking(operations.submit_and_redeem)
    wait = _blocking(operations.wait)
    obtain = _blocking(operations.obtain)
    redeem = _blocking(operations.redeem)
    perform = _blocking(operations.perform)
    report = _blocking(operations.report)
    park = _blocking(operations.park)
    claim = _blocking(operations.claim)
    renew = _blocking(operations.renew)
    finish = _blocking(operations.finish)
    graphql = _blocking(operations.graphql)

    def __enter__(self) -> Self:
        kept = connections.blocking(endpoint(self._url), keep=True)
        kept.__enter__()
        self._entered.setdefault(None, []).append(kept)
        return self

    def __exit__(self, *_: object) -> None:
        self._entered[None].pop().__exit__(None, None, None)

    def carry_out(self, steps: Steps[T]) -> T:
        with ExitStack() as stack:
            clients: dict[httpx.URL, httpx.Client] = {}
            run = Run(steps)
            while (step := run.next()) is not None:
                with run.catching():
                    match step:
                        case Post():
                            if (url := endpoint(self._url)) not in clients:
                                clients[url] = stack.enter_context(connections.blocking(url))
                            run.result = clients[url].post(url, **self._request(step))
                        case Sleep(seconds):
                            time.sleep(seconds)
                        case Call(function):
                            run.result = function()
            return run.value


class AsyncHub(_Client):
    """The same for asyncio. It can be used from any event loop.

    Inside `async with AsyncHub() as hub:`, connections stay open between calls, which makes them faster.
    """

    approve = _awaitable(operations.approve)
    ask = _awaitable(operations.ask)
    notify = _awaitable(operations.notify)
    checkpoint = _awaitable(operations.checkpoint)
    submit = _awaitable(operations.submit)
    submit_and_redeem = _awaitable(operations.submit_and_redeem)
    wait = _awaitable(operations.wait)
    obtain = _awaitable(operations.obtain)
    redeem = _awaitable(operations.redeem)
    perform = _awaitable(operations.perform)
    report = _awaitable(operations.report)
    park = _awaitable(operations.park)
    claim = _awaitable(operations.claim)
    renew = _awaitable(operations.renew)
    finish = _awaitable(operations.finish)
    graphql = _awaitable(operations.graphql)

    async def __aenter__(self) -> Self:
        kept = connections.asynchronous(endpoint(self._url), keep=True)
        await kept.__aenter__()
        self._entered.setdefault(asyncio.get_running_loop(), []).append(kept)
        return self

    async def __aexit__(self, *_: object) -> None:
        loop = asyncio.get_running_loop()
        kept = self._entered[loop].pop()
        if not self._entered[loop]:
            del self._entered[loop]
        await kept.__aexit__(None, None, None)

    async def carry_out(self, steps: Steps[T]) -> T:
        async with AsyncExitStack() as stack:
            clients: dict[httpx.URL, httpx.AsyncClient] = {}
            run = Run(steps)
            while (step := run.next()) is not None:
                with run.catching():
                    match step:
                        case Post():
                            if (url := endpoint(self._url)) not in clients:
                                clients[url] = await stack.enter_async_context(connections.asynchronous(url))
                            run.result = await clients[url].post(url, **self._request(step))
                        case Sleep(seconds):
                            await asyncio.sleep(seconds)
                        case Call(function):
                            result = function()
                            run.result = await result if inspect.isawaitable(result) else result
            return run.value


def blocking(hub: Hub | AsyncHub | None) -> Hub:
    """A blocking client with the same settings, or with the environment's."""
    return _converted(hub, Hub)


def asynchronous(hub: Hub | AsyncHub | None) -> AsyncHub:
    return _converted(hub, AsyncHub)


C = TypeVar("C", bound=_Client)


def _converted(hub: _Client | None, kind: type[C]) -> C:
    if hub is None:
        return kind()
    converted = kind(hub._url, hub._token)
    converted._settings = hub._settings
    return converted
