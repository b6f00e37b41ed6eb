"""Driving a framework whose run pauses before a gated call, and can continue from its saved state."""

import inspect
import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from holdhub_client import errors, hubs
from holdhub_client.adapters.edits import BadEdit, with_schema
from holdhub_client.arguments import shown
from holdhub_client.gates import TOLD_TO_THE_MODEL, Gate, for_the_model
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant, Item, Park, Request, Turn

R = TypeVar("R")

Save = Callable[[str], object]


@dataclass(frozen=True, slots=True)
class Call:
    """A gated call that has not run."""

    id: str
    tool: str
    arguments: Mapping[str, object]  # As the tool will get them.
    schema: Mapping[str, Any]  # The tool's JSON Schema.


@dataclass(frozen=True, slots=True)
class Pause:
    run: str  # In the framework's own format.
    calls: list[Call]


@dataclass(frozen=True, slots=True)
class _Saved:
    """It holds the requests themselves, so that a gate reworded during the wait finds the same items."""

    session: str
    run: str
    requests: dict[str, Mapping[str, Any]]  # By the call's id.

    @classmethod
    def read(cls, state: str) -> "_Saved":
        try:
            return cls(**json.loads(state))
        except (TypeError, ValueError):
            raise ValueError("This is not a state that a GatedAgent saved, or it is cut short.") from None

    def parked(self) -> Park:
        return Park(json.dumps(asdict(self)), [Request(fields) for fields in self.requests.values()])


@dataclass(frozen=True, slots=True)
class Answers:
    """The settled items of one pause, by the call's id."""

    hub: AsyncHub
    gates: Mapping[str, Gate]
    items: Mapping[str, Item]

    def refusal(self, call_id: str) -> str | None:
        """What to tell the model, unless the call was approved."""
        try:
            self.items[call_id].require("APPROVED")
        except errors.NotApproved as error:
            return for_the_model(error)
        return None

    async def execute(self, call: Call, action: Callable[[Grant], Awaitable[Any]]) -> Any:
        """Frameworks replay a state that is resumed twice, so the approval is spent only here."""
        arguments = shown(call.arguments, self.gates[call.tool].hide)
        try:
            grant = await self.hub.redeem(self.items[call.id], tool=call.tool, arguments=arguments)
        except TOLD_TO_THE_MODEL as error:
            return for_the_model(error)
        try:
            return await self.hub.perform(grant, partial(action, grant))
        except BadEdit as error:
            return str(error)


class PausingAgent(ABC, Generic[R]):
    """`R` is the framework's result. Each method's `options` go to the framework's own `run`."""

    def __init__(self, gates: Mapping[str, Gate] | Iterable[str], hub: Hub | AsyncHub | None) -> None:
        names = [gates] if isinstance(gates, str) else gates
        self._gates = dict(gates) if isinstance(gates, Mapping) else {name: Gate() for name in names}
        self._hub = hubs.asynchronous(hub)

    async def run(self, prompt: Any, *, session: str, save: Save | None = None, **options: Any) -> R:
        """Run to the end, waiting for people. `save` is given the state before anyone is asked."""
        return await self._run_to_end(await self._start(prompt, options), session, save, options)

    async def resume(self, state: str, *, save: Save | None = None, **options: Any) -> R:
        """Continue from what `save` was last given, to the end."""
        saved = _Saved.read(state)
        return await self._run_to_end(
            await self._wait_and_continue(saved, options), saved.session, save, options
        )

    async def park(self, prompt: Any, *, session: str, queue: str = "default", **options: Any) -> R | Turn:
        """Run until a person is needed, and leave the run with the hub as a turn."""
        outcome = await self._start(prompt, options)
        if not isinstance(outcome, Pause):
            return outcome
        park = self._saved(outcome, session).parked()
        return await self._hub.park(session, park.state, park.requests, queue=queue)

    async def take(self, turn: Turn, **options: Any) -> R | Park:
        """Continue a claimed turn. If a person is needed again, return the `Park` to the worker loop."""
        outcome = await self._wait_and_continue(_Saved.read(turn.state), options)
        return self._saved(outcome, turn.session).parked() if isinstance(outcome, Pause) else outcome

    @abstractmethod
    async def _start(self, prompt: Any, options: Mapping[str, Any]) -> R | Pause: ...

    @abstractmethod
    async def _continue(self, run: str, answers: Answers, options: Mapping[str, Any]) -> R | Pause: ...

    async def _run_to_end(
        self, outcome: R | Pause, session: str, save: Save | None, options: Mapping[str, Any]
    ) -> R:
        while isinstance(outcome, Pause):
            saved = self._saved(outcome, session)
            if save:
                await _call_back(save, saved.parked().state)
            outcome = await self._wait_and_continue(saved, options)
        return outcome

    async def _wait_and_continue(self, saved: _Saved, options: Mapping[str, Any]) -> R | Pause:
        """Raising a request again finds its item, by the key."""
        raised = {call: await self._hub.submit(Request(fields)) for call, fields in saved.requests.items()}
        for item in raised.values():
            if item.answer is None and self._hub.on_wait:
                await _call_back(self._hub.on_wait, item)
        items = {
            call: item if item.answer else await self._hub.wait(item.id) for call, item in raised.items()
        }
        return await self._continue(saved.run, Answers(self._hub, self._gates, items), options)

    def _saved(self, pause: Pause, session: str) -> _Saved:
        # Models reuse call ids, so each pause has a name of its own. It lasts as long as the saved state.
        name = secrets.token_urlsafe(18)
        requests = {call.id: self._request(call, session, name).fields for call in pause.calls}
        if len(requests) < len(pause.calls):
            raise ValueError("Two waiting calls have the same id, so their answers could be mixed up.")
        return _Saved(session, pause.run, requests)

    def _request(self, call: Call, session: str, pause: str) -> Request:
        gate = self._gates[call.tool]
        # The schema's names may be those of a nested model, where `hide` does not reach.
        parameters = call.schema.get("properties", {})
        known = parameters if set(call.arguments) <= set(parameters) else call.arguments
        if unknown := gate.hide - set(known):
            raise ValueError(f"hide names {min(unknown)!r}, which is not an argument of {call.tool}.")
        request = gate.request(call.tool, call.arguments, session=session, call=[pause, call.id])
        return with_schema(request, call.schema if known is parameters else {})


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
