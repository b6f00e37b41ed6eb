"""Approvals for the tools of an OpenAI Agents SDK agent."""

import copy
import json
from collections.abc import Awaitable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from agents import Agent, FunctionTool, ModelBehaviorError, Runner, RunResult, RunState, UserError
from agents.function_schema import function_schema
from agents.items import ToolApprovalItem
from agents.tool import (
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from pydantic import BaseModel, ValidationError

from holdhub_client.adapters.edits import BadEdit, edited, noted
from holdhub_client.adapters.pausing import Answers, Call, Pause, PausingAgent, require_tools, ungated
from holdhub_client.arguments import members_of, to_json
from holdhub_client.errors import HubError
from holdhub_client.gates import Gate, edit_note
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant

_answers: ContextVar[Answers | None] = ContextVar("answers", default=None)


class GatedAgent(PausingAgent[RunResult]):
    """Gated tools are changed in place, so no handoff or other agent can run one without approval."""

    def __init__(
        self,
        agent: Agent[Any],
        gates: Mapping[str, Gate] | Iterable[str],
        *,
        hub: Hub | AsyncHub | None = None,
    ) -> None:
        super().__init__(gates, hub)
        self._agent = agent
        tools = list(_function_tools(agent, set()))
        require_tools(self._gates, {tool.name for _, tool in tools})
        self._guards = {
            (owner.name, tool.qualified_name): _guard(tool)
            for owner, tool in tools
            if tool.name in self._gates
        }

    async def _start(self, prompt: Any, options: Mapping[str, Any]) -> RunResult | Pause:
        return await self._run(prompt, None, options)

    async def _continue(self, run: str, answers: Answers, options: Mapping[str, Any]) -> RunResult | Pause:
        state = await RunState.from_string(self._agent, run, context_override=options.get("context"))
        for interruption in state.get_interruptions():
            call = self._call(interruption)
            if refusal := call if isinstance(call, str) else answers.refusal(call.id):
                state.reject(interruption, rejection_message=refusal)
            else:
                state.approve(interruption)
        return await self._run(state, answers, {**options, "context": None})

    async def _run(
        self, given: Any, answers: Answers | None, options: Mapping[str, Any]
    ) -> RunResult | Pause:
        passed = {"session" if name == "memory" else name: value for name, value in options.items()}
        token = _answers.set(answers)
        try:
            result = await Runner.run(self._agent, given, **passed)
        except UserError as error:  # The SDK wraps whatever a tool raises.
            if isinstance(error.__cause__, HubError):
                raise error.__cause__ from None
            raise
        finally:
            _answers.reset(token)
        if not result.interruptions:
            return result
        calls = [call for call in map(self._call, result.interruptions) if isinstance(call, Call)]
        # A context object holds connections and secrets. It is passed again, not stored.
        return Pause(result.to_state().to_string(context_serializer=lambda _: {}), calls)

    def _call(self, interruption: ToolApprovalItem) -> Call | str:
        """The call, or what to tell the model if it is too malformed to show to a person."""
        guard = self._guards.get((interruption.agent.name, interruption.qualified_name or ""))
        if guard is None or interruption.call_id is None:
            raise ungated(interruption.name)
        try:
            return guard.call(interruption.call_id, interruption.arguments or "")
        except ModelBehaviorError as error:
            return f"The tool did not run. {error}"


class _Guard:
    """Replaces a tool's `on_invoke_tool`."""

    def __init__(self, tool: FunctionTool) -> None:
        self._tool = copy.copy(tool)
        # The SDK turns an exception into text for the model, which would be reported as a success.
        self._raising = set_function_tool_failure_error_function(copy.copy(tool), None)
        self._model: type[BaseModel] | None = None
        if function := getattr(tool, "__wrapped__", None):
            schema = function_schema(
                function, name_override=tool.name, use_docstring_info=False, strict_json_schema=False
            )
            self._model = schema.params_pydantic_model

    async def __call__(self, context: ToolContext[Any], arguments: str) -> Any:
        answers = _answers.get()
        if answers is None or context.tool_call_id not in answers.items:
            raise UserError(f"{self._tool.name} needs a person's approval. Run it through its GatedAgent.")
        call = self.call(context.tool_call_id, arguments)
        edit: Grant | None = None

        async def run(grant: Grant) -> Any:
            nonlocal edit
            if not grant.edited:
                return await self._raising.on_invoke_tool(context, arguments)
            text = self._edited(call, arguments, grant, answers.gates[call.tool])
            edit, context.tool_arguments = grant, text
            return await self._raising.on_invoke_tool(context, text)

        result = await self._handled(context, answers.execute(call, run))
        return _with_note(result, edit) if edit else result

    def _edited(self, call: Call, arguments: str, grant: Grant, gate: Gate) -> str:
        """The SDK takes only text. Arguments that were not edited keep the model's values."""

        def validate(changes: dict[str, Any]) -> dict[str, Any]:
            nonlocal arguments
            arguments = json.dumps(_parsed(arguments) | changes, default=_revealed)
            return self._validated(arguments)

        if edited(call.arguments, grant, gate, validate) != self._validated(arguments):
            raise BadEdit(grant, "It would change another argument too.")
        return arguments

    async def _handled(self, context: ToolContext[Any], running: Awaitable[Any]) -> Any:
        try:
            return await running
        except HubError:
            raise
        except Exception as error:
            # A tool that was built by hand has no such handling, and so its copies share one invoker.
            if self._raising.on_invoke_tool is self._tool.on_invoke_tool:
                raise
            told = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self._tool, context=context, error=error
            )
            if told is None:
                raise
            return told

    def call(self, call_id: str, arguments: str) -> Call:
        try:
            return Call(call_id, self._tool.name, self._validated(arguments), self._tool.params_json_schema)
        except ValidationError as error:
            raise ModelBehaviorError(f"Its arguments are not valid: {error}") from error

    def _validated(self, arguments: str) -> dict[str, Any]:
        given = _parsed(arguments)
        return dict(self._model(**given)) if self._model else given


def _revealed(value: Any) -> Any:
    """For `json.dumps`: the tool needs the secrets that a person is not shown."""
    if hasattr(type(value), "get_secret_value"):
        return value.get_secret_value()
    members = members_of(value)
    return to_json(value, "arguments") if members is None else dict(members)


def _with_note(result: Any, grant: Grant) -> Any:
    parts = result if isinstance(result, list) else [result]
    if parts and all(
        isinstance(part, ToolOutputText | ToolOutputImage | ToolOutputFileContent) for part in parts
    ):
        return [ToolOutputText(text=edit_note(grant)), *parts]
    return noted(result, grant)


def _guard(tool: FunctionTool) -> _Guard:
    if not isinstance(guard := tool.on_invoke_tool, _Guard):
        guard = tool.on_invoke_tool = _Guard(tool)
    tool.needs_approval = True
    return guard


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        parsed = json.loads(arguments or "{}")
    except ValueError:
        parsed = None
    if not isinstance(parsed, dict):
        raise ModelBehaviorError("Its arguments are not a JSON object.")
    return parsed


def _function_tools(agent: object, seen: set[int]) -> Iterator[tuple[Agent[Any], FunctionTool]]:
    """The agent's, and those of each agent that it hands off to or uses as a tool."""
    if not isinstance(agent, Agent) or id(agent) in seen:
        return
    seen.add(id(agent))
    for tool in agent.tools:
        if isinstance(tool, FunctionTool):
            yield agent, tool
            yield from _function_tools(tool._agent_instance, seen)
    for handoff in agent.handoffs:
        target = handoff if isinstance(handoff, Agent) else handoff._agent_ref and handoff._agent_ref()
        yield from _function_tools(target, seen)
