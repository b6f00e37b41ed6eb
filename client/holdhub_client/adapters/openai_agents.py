"""Approvals for the tools of an OpenAI Agents SDK agent."""

import copy
import json
from collections.abc import Awaitable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

from agents import Agent, FunctionTool, ModelBehaviorError, Runner, RunResult, RunState, UserError
from agents.agent_tool_state import (
    drop_agent_tool_run_result,
    get_agent_tool_state_scope,
    peek_agent_tool_run_result,
)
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
from pydantic import BaseModel, TypeAdapter, ValidationError

from holdhub_client.adapters.answers import Answers, Call
from holdhub_client.adapters.edits import BadEdit, edited, faults, noted, with_changes
from holdhub_client.adapters.pausing import Pause, PausingAgent, require_tools, ungated
from holdhub_client.arguments import input_names, is_root_model, members_of, to_json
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
            with _unwrapping():
                result = await Runner.run(self._agent, given, **passed)
        finally:
            _answers.reset(token)
        if not result.interruptions:
            return result
        calls = [call for call in map(self._call, result.interruptions) if isinstance(call, Call)]
        # A context object holds connections and secrets. It is passed again, not stored.
        state = result.to_state().to_json(context_serializer=lambda _: {})
        _keep_json_context(state)
        return Pause(json.dumps(state), calls, paused=answers.paused if answers else {})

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
        if answers is None:
            raise self._not_approved()
        call = self.call(context.tool_call_id, arguments)
        # The SDK invokes a sub-agent's tool again to continue the sub-agent's run from its pause.
        continues = bool(_paused_for(context))
        if not (call.name in answers.paused if continues else call.id in answers.items):
            raise self._not_approved()
        edit: Grant | None = None

        async def run(grant: Grant) -> Any:
            nonlocal edit
            text = arguments
            if grant.edited:
                text = context.tool_arguments = self._edited(call, arguments, grant, answers.gates[call.tool])
                edit = grant
            with _unwrapping():
                return await self._raising.on_invoke_tool(context, text)

        execute = answers.proceed if continues else answers.execute
        result = await self._handled(context, execute(call, run, partial(_paused_for, context)))
        if continues and context.tool_call and call.name not in answers.paused:
            drop_agent_tool_run_result(context.tool_call, scope_id=get_agent_tool_state_scope(context))
        # The note would not fit the schema of a tool's output.
        return _with_note(result, edit) if edit and self._tool.output_json_schema is None else result

    def _not_approved(self) -> UserError:
        return UserError(f"{self._tool.name} needs a person's approval. Run it through its GatedAgent.")

    def _edited(self, call: Call, arguments: str, grant: Grant, gate: Gate) -> str:
        """The SDK takes only text. Arguments that were not edited keep the model's values."""

        def validate(changes: dict[str, Any]) -> dict[str, Any]:
            nonlocal arguments
            given = with_changes(self._model, _parsed(arguments), changes)
            if self._model:  # An edit names the fields of a nested model, and the SDK wants their aliases.
                valid = dict(self._model.model_validate(given, by_name=True))
                given = with_changes(self._model, given, {name: valid[name] for name in changes})
            arguments = json.dumps(_as_input(given))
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
            valid = self._validated(arguments)
        except ValidationError as error:
            raise ModelBehaviorError(f"Its arguments are not valid. {faults(error)}") from error
        return Call(call_id, self._tool.name, valid, self._schema, typed=self._model is not None)

    @cached_property
    def _schema(self) -> Mapping[str, Any]:
        return self._model.model_json_schema(by_alias=False) if self._model else self._tool.params_json_schema

    def _validated(self, arguments: str) -> dict[str, Any]:
        given = _parsed(arguments)
        return dict(self._model(**given)) if self._model else given


@contextmanager
def _unwrapping() -> Iterator[None]:
    """The SDK wraps whatever a tool raises."""
    try:
        yield
    except UserError as error:
        if isinstance(error.__cause__, HubError):
            raise error.__cause__ from None
        raise


def _nested_run(context: ToolContext[Any]) -> Any:
    """The paused run of the sub-agent that this call has started, if there is one."""
    scope = get_agent_tool_state_scope(context)
    return context.tool_call and peek_agent_tool_run_result(context.tool_call, scope_id=scope)


def _paused_for(context: ToolContext[Any]) -> list[str]:
    run = _nested_run(context)
    return [each.call_id for each in run.interruptions] if run else []


def _keep_json_context(state: dict[str, Any]) -> None:
    """The SDK stores a mapping as it is, once more for each paused sub-agent. Not all values can be."""
    if isinstance(context := state["context"]["context"], dict):
        state["context"]["context"] = {key: value for key, value in context.items() if _is_json({key: value})}
    for call in (state.get("last_processed_response") or {}).get("functions", ()):
        if "agent_run_state" in call:
            _keep_json_context(call["agent_run_state"])


def _is_json(value: object) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True


def _as_input(value: Any) -> Any:
    """The JSON that Pydantic reads as this value. The tool needs the secrets that a person is not shown."""
    if hasattr(type(value), "get_secret_value"):
        return _as_input(value.get_secret_value())
    if (members := members_of(value)) is not None:
        aliases = input_names(type(value))
        if is_root_model(type(value)):
            return _as_input(value.root)
        if not isinstance(value, tuple):
            return {_as_input(aliases.get(name, name)): _as_input(inner) for name, inner in members.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_as_input(inner) for inner in value]
    if isinstance(value, timedelta | bytes):
        return TypeAdapter(type(value)).dump_python(value, mode="json")
    return to_json(value, "arguments")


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
    except RecursionError:
        raise ModelBehaviorError("Its arguments are nested too deeply. Flatten them.") from None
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
