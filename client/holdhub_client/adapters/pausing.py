"""Driving a framework whose run pauses before a gated call, and can continue from its saved state."""

import inspect
import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from holdhub_client import errors, exact_json, hubs
from holdhub_client.adapters.deciding import batch_waits, lone_call_waits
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
    # Options that keep the framework's limits counting when nobody is asked, or a loop would never end.
    unattended: Mapping[str, Any] = field(default_factory=dict)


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
    unused: dict[str, Grant]  # Spent as they were raised. Each is taken out as its tool starts.

    def refusal(self, call_id: str) -> str | None:
        """What to tell the model, unless the call was approved."""
        try:
            self.items[call_id].require("APPROVED")
        except errors.NotApproved as error:
            return for_the_model(error)
        return None

    async def execute(self, call: Call, action: Callable[[Grant], Awaitable[Any]]) -> Any:
        try:
            grant = await self._grant(call)
        except TOLD_TO_THE_MODEL as error:
            return for_the_model(error)
        try:
            return await self.hub.perform(grant, partial(action, grant))
        except BadEdit as error:
            return str(error)

    async def report_unused(self) -> None:
        """People should not be left to think that a call ran, if a guardrail or a limit kept it from that."""
        for grant in self.unused.values():
            with suppress(errors.HubError):
                await self.hub.report(grant.item.id, False, "The agent's framework did not start the tool.")

    async def _grant(self, call: Call) -> Grant:
        """Frameworks replay a state that is resumed twice, so no saved state holds a grant."""
        arguments, grant = shown(call.arguments, self.gates[call.tool].hide), self.unused.get(call.id)
        if grant and grant.item.tool == call.tool and exact_json.same(grant.arguments, arguments):
            return self.unused.pop(call.id)
        return await self.hub.redeem(self.items[call.id], tool=call.tool, arguments=arguments)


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
        while isinstance(outcome, Pause):
            saved = self._saved(outcome, session)
            park, lone = saved.parked(), await self._raise_if_alone(saved)
            if await self._must_wait(lone, park.requests):
                return await self._hub.park(session, park.state, park.requests, queue=queue)
            outcome = await self._wait_and_continue(saved, options, outcome, lone)
        return outcome

    async def take(self, turn: Turn, **options: Any) -> R | Park:
        """Continue a claimed turn. At the next gated call, return the `Park` to the worker loop.

        That holds for a call that the policy decides too, whose turn is ready again at once. If it ran
        without being stored, a worker that retried this turn would make the call a second time.
        """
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
            outcome = await self._wait_and_continue(
                saved, options, outcome, await self._raise_if_alone(saved)
            )
        return outcome

    async def _raise_if_alone(self, saved: _Saved) -> Grant | Item | None:
        """A step's only gated call runs at once if it is allowed, so raising it may spend its approval."""
        if len(saved.requests) == 1:
            [fields] = saved.requests.values()
            with suppress(errors.AlreadyRedeemed):  # By a resume of the saved state. The model is told later.
                return await self._hub.submit_and_redeem(Request(fields))
        return None

    async def _must_wait(self, lone: Grant | Item | None, requests: Iterable[Request]) -> bool:
        return lone_call_waits(lone) if lone else await self._hub.carry_out(batch_waits(self._hub, requests))

    async def _wait_and_continue(
        self,
        saved: _Saved,
        options: Mapping[str, Any],
        pause: Pause | None = None,
        lone: Grant | Item | None = None,
    ) -> R | Pause:
        """`pause` is given if it was in this process, and `lone` if its only call is raised already."""
        if isinstance(lone, Grant):
            [call] = saved.requests
            answers = Answers(self._hub, self._gates, {call: lone.item}, {call: lone})
        else:
            answers = Answers(self._hub, self._gates, await self._settled(saved, lone), {})
        if pause and all(item.automatic for item in answers.items.values()):
            options = {**options, **pause.unattended}
        try:
            return await self._continue(saved.run, answers, options)
        finally:
            await answers.report_unused()

    async def _settled(self, saved: _Saved, lone: Item | None) -> dict[str, Item]:
        """Raising a request again finds its item, by the key."""
        raised = {
            call: lone or await self._hub.submit(Request(fields)) for call, fields in saved.requests.items()
        }
        for item in raised.values():
            if item.answer is None and self._hub.on_wait:
                await _call_back(self._hub.on_wait, item)
        return {call: item if item.answer else await self._hub.wait(item.id) for call, item in raised.items()}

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
