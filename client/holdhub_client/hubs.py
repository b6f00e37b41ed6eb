"""The two clients. They differ only in how they carry out an operation's steps."""

import asyncio
import inspect
import os
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from types import NoneType
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, get_args

import httpx

from holdhub_client import cancelling, connections, operations, turn_operations
from holdhub_client.connections import DEFAULT_URL as DEFAULT_URL
from holdhub_client.connections import endpoint as endpoint
from holdhub_client.errors import NotConfigured, Suspended
from holdhub_client.records import Item
from holdhub_client.settings import ClientSettings
from holdhub_client.steps import Call, CleanUp, Disconnect, Post, Run, Sleep, Steps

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

    def _current_token(self) -> str:
        return (os.environ.get("HUB_TOKEN", "") if self._token is None else self._token).strip()

    def _start_clean_up(self, steps: Steps[None]) -> Future[None]:
        # The environment is read now, since the thread may outlast the caller's settings.
        hub = Hub(connections.hub_url(self._url), self._current_token())
        return cancelling.in_thread(partial(hub.carry_out, steps))

    def _request(self, post: Post) -> dict[str, Any]:
        token = self._current_token()
        if not (token and token.isascii() and token.isprintable()):
            raise NotConfigured("Set HUB_TOKEN to an agent's token. The inbox makes one, under Settings.")
        return {
            "content": post.body,
            "headers": {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            "timeout": httpx.Timeout(post.timeout, connect=5),
        }


def _describe(method: Callable[..., Any], operation: Callable[..., Any], owner: str) -> None:
    """Give the method the operation's name and docstring, and the signature that its callers use."""
    written = inspect.signature(operation)
    _settings, *declared = written.parameters.values()
    parameters = [each for parameter in declared for each in _spelled_out(parameter)]
    returned = get_args(written.return_annotation)[-1]  # The T of Steps[T].
    returned = None if returned is NoneType else returned
    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    method.__name__, method.__doc__ = operation.__name__, operation.__doc__
    method.__qualname__ = f"{owner}.{operation.__name__}"
    method.__annotations__ = {each.name: each.annotation for each in parameters} | {"return": returned}
    vars(method)["__signature__"] = inspect.Signature([this, *parameters], return_annotation=returned)


def _spelled_out(parameter: inspect.Parameter) -> list[inspect.Parameter]:
    """`**options: Unpack[Options]` as the keywords that it stands for."""
    if parameter.kind is not parameter.VAR_KEYWORD:
        return [parameter]
    [options] = get_args(parameter.annotation)
    return [
        inspect.Parameter(name, parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in options.__annotations__.items()
    ]


def _blocking(
    operation: Callable[Concatenate[ClientSettings, P], Steps[T]],
) -> Callable[Concatenate["Hub", P], T]:
    def method(hub: "Hub", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return hub.carry_out(operation(hub._settings, *args, **kwargs))

    _describe(method, operation, "Hub")
    return method


def _awaitable(
    operation: Callable[Concatenate[ClientSettings, P], Steps[T]],
) -> Callable[Concatenate["AsyncHub", P], Coroutine[Any, Any, T]]:
    async def method(hub: "AsyncHub", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await hub.carry_out(operation(hub._settings, *args, **kwargs))

    _describe(method, operation, "AsyncHub")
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
    submit_and_wait = _blocking(operations.submit_and_wait)
    wait = _blocking(operations.wait)
    obtain = _blocking(operations.obtain)
    redeem = _blocking(operations.redeem)
    perform = _blocking(operations.perform)
    report = _blocking(operations.report)
    abandon = _blocking(operations.abandon)
    park = _blocking(turn_operations.park)
    claim = _blocking(turn_operations.claim)
    renew = _blocking(turn_operations.renew)
    finish = _blocking(turn_operations.finish)
    graphql = _blocking(operations.graphql)

    def __enter__(self) -> Self:
        kept = connections.blocking(endpoint(self._url), keep=True)
        kept.__enter__()
        self._entered.setdefault(None, []).append(kept)
        return self

    def __exit__(self, *_: object) -> None:
        self._entered[None].pop().__exit__(None, None, None)

    def carry_out(self, steps: Steps[T]) -> T:
        """For this package's own use: what each of the other methods does with its steps."""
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
                        case Disconnect():
                            clients.clear()
                            stack.close()
                        case CleanUp():
                            cancelling.wait(self._start_clean_up(step.steps))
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
    submit_and_wait = _awaitable(operations.submit_and_wait)
    wait = _awaitable(operations.wait)
    obtain = _awaitable(operations.obtain)
    redeem = _awaitable(operations.redeem)
    perform = _awaitable(operations.perform)
    report = _awaitable(operations.report)
    abandon = _awaitable(operations.abandon)
    park = _awaitable(turn_operations.park)
    claim = _awaitable(turn_operations.claim)
    renew = _awaitable(turn_operations.renew)
    finish = _awaitable(turn_operations.finish)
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
        """For this package's own use: what each of the other methods does with its steps."""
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
                        case Disconnect():
                            clients.clear()
                            await stack.aclose()
                        case CleanUp():
                            await cancelling.wait_async(self._start_clean_up(step.steps))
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
