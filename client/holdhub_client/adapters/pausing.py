"""Driving a framework whose run pauses before a gated call, and can continue from its saved state."""

import asyncio
import inspect
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from holdhub_client import errors, hubs, item_writes, steps
from holdhub_client.adapters.answers import Answers, Call
from holdhub_client.adapters.deciding import batch_waits, lone_call_waits
from holdhub_client.adapters.executions import Execution
from holdhub_client.adapters.saved import Saved
from holdhub_client.arguments import BadValue
from holdhub_client.cancelling import CLEAN_UP_SECONDS, PendingCall, on_cancel
from holdhub_client.edit_schemas import with_schema
from holdhub_client.gates import Gate, for_the_model, parameter_names
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant, Item, Park, Request, Turn
from holdhub_client.settings import ClientSettings
from holdhub_client.steps import Steps

T = TypeVar("T")
R = TypeVar("R")

Save = Callable[[str], object]


@dataclass(frozen=True, slots=True)
class Pause:
    run: str  # In the framework's own format.
    calls: list[Call]
    # Options that keep the framework's limits counting when nobody is asked, or a loop would never end.
    unattended: Mapping[str, Any] = field(default_factory=dict)
    paused: dict[str, Execution] = field(default_factory=dict)  # As `Answers.paused`.


class PausingAgent(ABC, Generic[R]):
    """`R` is the framework's result. Each method's `options` go to the framework's own `run`."""

    def __init__(self, gates: Mapping[str, Gate] | Iterable[str], hub: Hub | AsyncHub | None) -> None:
        names = [gates] if isinstance(gates, str) else gates
        self._gates = dict(gates) if isinstance(gates, Mapping) else {name: Gate() for name in names}
        self._hub = hubs.asynchronous(hub)

    async def run(self, prompt: Any, *, session: str, save: Save | None = None, **options: Any) -> R:
        """Run to the end, waiting for people. `save` is given the state before anyone is asked.

        Without `save` the run cannot come back, so cancelling it abandons the items that it waits for.
        """
        return await self._run_to_end(await self._start(prompt, options), session, save, options)

    async def resume(self, state: str, *, save: Save | None = None, **options: Any) -> R:
        """Continue from what `save` was last given, to the end."""
        saved = Saved.read(state)
        return await self._run_to_end(
            await self._wait_and_continue(saved, options), saved.session, save, options
        )

    async def park(self, prompt: Any, *, session: str, queue: str = "default", **options: Any) -> R | Turn:
        """Run until a person is needed, and leave the run with the hub as a turn."""
        outcome = await self._start(prompt, options)
        while isinstance(outcome, Pause):
            saved = self._saved(outcome, session)
            waits, lone = await self._abandoning(saved, partial(self._must_wait, saved))
            if waits:
                park = await self._abandoning(saved, partial(asyncio.to_thread, saved.parked))
                return await self._hub.park(session, park.state, park.requests, queue=queue)
            outcome = await self._abandoning(
                saved, partial(self._wait_and_continue, saved, options, outcome, lone)
            )
        return outcome

    async def take(self, turn: Turn, **options: Any) -> R | Park:
        """Continue a claimed turn. At the next gated call, return the `Park` to the worker loop.

        That holds for a call that the policy decides too, whose turn is ready again at once. If it ran
        without being stored, a worker that retried this turn would make the call a second time.
        """
        outcome = await self._wait_and_continue(Saved.read(turn.state), options)
        if isinstance(outcome, Pause):
            return await asyncio.to_thread(self._saved(outcome, turn.session).parked)
        return outcome

    @abstractmethod
    async def _start(self, prompt: Any, options: Mapping[str, Any]) -> R | Pause: ...

    @abstractmethod
    async def _continue(self, run: str, answers: Answers, options: Mapping[str, Any]) -> R | Pause: ...

    async def _run_to_end(
        self, outcome: R | Pause, session: str, save: Save | None, options: Mapping[str, Any]
    ) -> R:
        while isinstance(outcome, Pause):
            saved = self._saved(outcome, session)
            work = partial(self._ask_and_continue, saved, options, outcome)
            if save:
                await _call_back(save, saved.text())
            outcome = await (work() if save else self._abandoning(saved, work))
        return outcome

    async def _abandoning(self, saved: Saved, work: Callable[[], Awaitable[T]]) -> T:
        """For work on a state that is stored nowhere, so that nothing can come back if it is cancelled."""

        def working() -> Steps[Any]:
            return (yield steps.Call(work))

        settings = ClientSettings(CLEAN_UP_SECONDS)
        result: T = await self._hub.carry_out(on_cancel(settings, working(), partial(_abandon, saved)))
        return result

    async def _ask_and_continue(self, saved: Saved, options: Mapping[str, Any], pause: Pause) -> R | Pause:
        return await self._wait_and_continue(saved, options, pause, await self._raise_if_alone(saved))

    async def _raise_if_alone(self, saved: Saved) -> Grant | Item | None:
        """A step's only gated call runs at once if it is allowed, so raising it may spend its approval."""
        if len(saved.requests) == 1:
            [fields] = saved.requests.values()
            with suppress(errors.AlreadyRedeemed):  # By a resume of the saved state. The model is told later.
                return await self._hub.submit_and_redeem(Request(fields))
        return None

    async def _must_wait(self, saved: Saved) -> tuple[bool, Grant | Item | None]:
        """Whether it must, and the step's only call if finding that out has raised it."""
        if lone := await self._raise_if_alone(saved):
            return lone_call_waits(lone), lone
        return await self._hub.carry_out(batch_waits(self._hub, saved.asked())), None

    async def _wait_and_continue(
        self,
        saved: Saved,
        options: Mapping[str, Any],
        pause: Pause | None = None,
        lone: Grant | Item | None = None,
    ) -> R | Pause:
        """`pause` is given if it was in this process, and `lone` if its only call is raised already."""
        answers = Answers(self._hub, self._gates, saved)
        if isinstance(lone, Grant):
            [call] = saved.requests
            answers.unused[call] = lone
            answers.add({call: lone.item})
        else:
            answers.add(await self._settled(saved, lone))
        if pause and all(item.automatic for item in answers.items.values()):
            options = {**options, **pause.unattended}
        try:
            return await self._continue(saved.run, answers, options)
        finally:
            await answers.report_unused()

    async def _settled(self, saved: Saved, lone: Item | None) -> dict[str, Item]:
        """Raising a request again finds its item, by the key."""
        raised = {
            call: lone or await self._hub.submit(Request(fields)) for call, fields in saved.requests.items()
        }
        for item in raised.values():
            if item.answer is None and not item.abandoned and self._hub.on_wait:
                await _call_back(self._hub.on_wait, item)
        return {call: item if item.answer else await self._hub.wait(item.id) for call, item in raised.items()}

    def _saved(self, pause: Pause, session: str) -> Saved:
        # Models reuse call ids, so each pause has a name of its own. It lasts as long as the saved state.
        name = secrets.token_urlsafe(18)
        if len({call.id for call in pause.calls}) < len(pause.calls):
            raise ValueError("Two waiting calls have the same id, so their answers could be mixed up.")
        saved = Saved(session, pause.run, {}, {}, pause.paused)
        for call in pause.calls:
            try:
                saved.requests[call.id] = self._request(call, session, name).fields
            except BadValue as mistake:
                saved.mistakes[call.id] = for_the_model(mistake)
        return saved

    def _request(self, call: Call, session: str, pause: str) -> Request:
        gate = self._gates[call.tool]
        gate.check_hidden(call.tool, parameter_names(call.schema))
        request = gate.request(call.tool, call.arguments, session=session, call=[pause, call.id])
        return with_schema(request, call.arguments, call.schema, typed=call.typed)


def _abandon(saved: Saved, settings: ClientSettings) -> Steps[None]:
    for request in saved.asked():
        yield from PendingCall(request).abandon(settings)
    for execution in list(saved.paused.values()):
        yield from item_writes.report(
            settings, execution.item, False, "It was cancelled while it was paused."
        )


def require_tools(gates: Collection[str], tools: Collection[str]) -> None:
    if unknown := set(gates) - set(tools):
        raise ValueError(
            f"The gate {min(unknown)!r} names no function tool. The tools are: {', '.join(sorted(tools))}."
        )


def ungated(tool: str | None) -> ValueError:
    return ValueError(f"The run paused for {tool}, which no gate covers. Gate it, or require no approval.")


async def _call_back(callback: Callable[[Any], object], value: object) -> None:
    if inspect.isawaitable(result := callback(value)):
        await result
