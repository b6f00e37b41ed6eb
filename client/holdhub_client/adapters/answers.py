"""What became of the calls of one pause, and running those that were approved."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from holdhub_client import errors, exact_json
from holdhub_client.adapters import executions
from holdhub_client.adapters.edits import BadEdit
from holdhub_client.adapters.executions import Duplicate, Execution
from holdhub_client.adapters.saved import Saved
from holdhub_client.arguments import shown
from holdhub_client.gates import TOLD_TO_THE_MODEL, Gate, for_the_model
from holdhub_client.hubs import AsyncHub
from holdhub_client.records import Grant, Item

Action = Callable[[Grant], Awaitable[Any]]


@dataclass(frozen=True, slots=True)
class Call:
    """A gated call that has not run."""

    id: str
    tool: str
    arguments: Mapping[str, object]  # As the tool will get them.
    schema: Mapping[str, Any]  # A JSON Schema with a property for each of the tool's parameters.
    typed: bool  # Whether Pydantic made the arguments and the schema.

    @property
    def name(self) -> str:
        """A sub-agent's model may use the same id for a call of its own."""
        return f"{self.tool} {self.id}"


@dataclass(frozen=True, slots=True)
class Answers:
    hub: AsyncHub
    gates: Mapping[str, Gate]
    saved: Saved
    items: dict[str, Item] = field(default_factory=dict)  # Settled, by the call's id.
    # Spent as they were raised. Each is taken out as its tool starts.
    unused: dict[str, Grant] = field(default_factory=dict)

    @property
    def calls(self) -> list[str]:
        return [*self.items, *self.saved.mistakes]

    @property
    def paused(self) -> dict[str, Execution]:
        """The tools that have started and wait for a call inside them, by their call's name."""
        return self.saved.paused

    def add(self, items: Mapping[str, Item]) -> None:
        self.items.update(items)
        executions.expect(item.id for item in items.values())
        for execution in self.paused.values():
            execution.unfinished += [items[call].id for call in execution.paused_for if call in items]

    def refusal(self, call_id: str) -> str | None:
        """What to tell the model, unless the call was approved."""
        if call_id in self.saved.mistakes:
            return self.saved.mistakes[call_id]
        try:
            self.items[call_id].require("APPROVED")
        except errors.NotApproved as error:
            return for_the_model(error)
        return None

    async def execute(
        self, call: Call, action: Action, paused_for: Callable[[], Iterable[str]] = list
    ) -> Any:
        """After the action, `paused_for` gives the ids of the calls that its tool now waits for."""
        try:
            grant = await self._grant(call)
        except TOLD_TO_THE_MODEL as error:
            if isinstance(error, errors.AlreadyRedeemed) and self._is_inside_a_paused_tool(call):
                raise Duplicate(str(error)) from error
            return for_the_model(error)
        return await self._perform(call, grant, Execution(grant.item.id), action, paused_for)

    async def proceed(self, call: Call, action: Action, paused_for: Callable[[], Iterable[str]]) -> Any:
        """Continue a paused tool, under the approval that started it."""
        execution = self.paused.pop(call.name)
        item = await self.hub.wait(execution.item, timeout=0)
        answer = item.require("APPROVED")
        if not (item.redeemed and self._covers(item, call)):
            raise errors.Conflict(f"The paused call of {call.tool} is not the one that was approved.")
        grant = Grant(item, answer.by, answer.text, answer.arguments, answer.edited)
        try:
            if item.result:
                raise Duplicate("Its result has been reported.")
            return await self._perform(call, grant, execution, action, paused_for)
        except Duplicate as error:
            if any(outer.paused_for for outer in executions.enclosing()):
                raise
            return for_the_model(error)

    async def report_unused(self) -> None:
        """People should not be left to think that a call ran, if a guardrail or a limit kept it from that."""
        for grant in self.unused.values():
            with suppress(errors.HubError):
                await self.hub.report(grant.item.id, False, "The agent's framework did not start the tool.")

    async def _perform(
        self,
        call: Call,
        grant: Grant,
        execution: Execution,
        action: Action,
        paused_for: Callable[[], Iterable[str]],
    ) -> Any:
        async def run() -> Any:
            result = await action(grant)
            execution.paused_for = list(paused_for())
            if execution.paused_for:
                self.paused[call.name] = execution
            return result

        try:
            return await self.hub.carry_out(executions.perform(self.hub, grant, execution, run))
        except BadEdit as error:
            return str(error)

    def _is_inside_a_paused_tool(self, call: Call) -> bool:
        return any(call.id in outer.paused_for for outer in executions.enclosing())

    async def _grant(self, call: Call) -> Grant:
        """Frameworks replay a state that is resumed twice, so no saved state holds a grant."""
        if (grant := self.unused.get(call.id)) and self._covers(grant.item, call):
            return self.unused.pop(call.id)
        return await self.hub.redeem(self.items[call.id], tool=call.tool, arguments=self._shown(call))

    def _covers(self, item: Item, call: Call) -> bool:
        return item.tool == call.tool and exact_json.same(item.arguments, self._shown(call))

    def _shown(self, call: Call) -> dict[str, Any]:
        return shown(call.arguments, self.gates[call.tool].hide)
