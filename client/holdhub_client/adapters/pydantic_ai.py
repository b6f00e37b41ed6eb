"""Approvals for the tools of a Pydantic AI agent."""

import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pydantic_ai import (
    Agent,
    AgentRunResult,
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ModelMessagesTypeAdapter,
    ModelRetry,
    RunContext,
    ToolDenied,
    ToolReturn,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset

from holdhub_client.adapters.answers import Answers, Call
from holdhub_client.adapters.edits import edited, noted
from holdhub_client.adapters.pausing import Pause, PausingAgent, require_tools, ungated
from holdhub_client.arguments import BadValue, members_of
from holdhub_client.gates import HALF_A_PAIR, Gate, edit_note, for_the_model
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant

_SURROGATE = re.compile("[\ud800-\udfff]")
_UNTYPED_VALIDATORS = ("any", "dict[str,any]")
# The field that may hold what a model wrote, by the kind of a message's part.
_MODEL_TEXT = {"tool-call": "args"} | dict.fromkeys(("text", "tool-return", "retry-prompt"), "content")
_DEEPEST_STORED = 150  # Pydantic reads 200 levels of JSON.


class GatedAgent(PausingAgent[AgentRunResult[Any]]):
    """The agent itself is unchanged: only runs that are made through this object are gated."""

    def __init__(
        self,
        agent: Agent[Any, Any],
        gates: Mapping[str, Gate] | Iterable[str],
        *,
        hub: Hub | AsyncHub | None = None,
    ) -> None:
        super().__init__(gates, hub)
        self._agent = agent

    async def _start(self, prompt: Any, options: Mapping[str, Any]) -> AgentRunResult[Any] | Pause:
        return await self._run(None, {**options, "user_prompt": prompt})

    async def _continue(
        self, run: str, answers: Answers, options: Mapping[str, Any]
    ) -> AgentRunResult[Any] | Pause:
        results = DeferredToolResults()
        for item in answers.items.values():
            if item.tool not in self._gates:  # Removed during the wait, so nothing would redeem the approval.
                raise ungated(item.tool)
        for call_id in answers.calls:
            refusal = answers.refusal(call_id)
            results.approvals[call_id] = True if refusal is None else ToolDenied(refusal)
        history = ModelMessagesTypeAdapter.validate_json(run)
        # To the framework each resume is a new run, and it refuses a run id that is already in the history.
        resumed = {"message_history": history, "deferred_tool_results": results, "run_id": None}
        return await self._run(answers, {**options, **resumed})

    async def _run(self, answers: Answers | None, options: dict[str, Any]) -> AgentRunResult[Any] | Pause:
        declared = {
            name for each in self._agent.toolsets if isinstance(each, FunctionToolset) for name in each.tools
        }
        gating = _Gating(self._gates, declared, answers)
        options["capabilities"] = [*(options.get("capabilities") or ()), gating]
        output = options.get("output_type") or self._agent.output_type
        if not (isinstance(output, list | tuple) and DeferredToolRequests in output):
            options["output_type"] = [output, DeferredToolRequests]
        result: AgentRunResult[Any] = await self._agent.run(**options)
        if not isinstance(result.output, DeferredToolRequests):
            return result
        for part in [*result.output.calls, *result.output.approvals]:
            if part.tool_call_id not in gating.waiting:
                raise ungated(part.tool_name)
        calls = [gating.waiting[part.tool_call_id] for part in result.output.approvals]
        return Pause(_stored(result.all_messages()), calls, {"usage": result.usage})


def _stored(messages: list[Any]) -> str:
    """A call that was refused stays in the history, with values that Pydantic cannot write or read."""

    def stored(part: Any) -> Any:
        name = _MODEL_TEXT.get(part.part_kind)
        return replace(part, **{name: _writable(getattr(part, name))}) if name else part

    history = [replace(message, parts=[stored(part) for part in message.parts]) for message in messages]
    return ModelMessagesTypeAdapter.dump_json(history).decode()


def _writable(value: Any, depth: int = 0) -> Any:
    if type(value) is str:
        return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", value)
    if type(value) not in (dict, list):
        return value
    if depth == _DEEPEST_STORED:
        return "…"
    if isinstance(value, list):
        return [_writable(inner, depth + 1) for inner in value]
    return {_writable(name): _writable(inner, depth + 1) for name, inner in value.items()}


def _has_unwritable_name(value: object, depth: int = 0) -> bool:
    if not isinstance(value, dict | list) or depth == _DEEPEST_STORED:
        return False
    if isinstance(value, dict) and any(_SURROGATE.search(str(name)) for name in value):
        return True
    members = value.values() if isinstance(value, dict) else value
    return any(_has_unwritable_name(inner, depth + 1) for inner in members)


@dataclass
class _Gating(AbstractCapability[Any]):
    """One part of a run, from a prompt or an answer to the next pause."""

    gates: Mapping[str, Gate]
    declared: set[str]  # A tool's `prepare` may leave it out of a step.
    answers: Answers | None
    waiting: dict[str, Call] = field(default_factory=dict)

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GatedToolset(toolset, self)


@dataclass
class _GatedToolset(WrapperToolset[Any]):
    """A toolset gets the arguments after validation and after every hook, as the tool will."""

    gating: _Gating

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = dict(await super().get_tools(ctx))
        require_tools(self.gating.gates, tools.keys() | self.gating.declared)
        for name in self.gating.gates.keys() & tools.keys():
            # With `requires_approval`, the run would pause before `call_tool` has seen the arguments.
            if tools[name].tool_def.kind == "unapproved":
                tools[name] = replace(tools[name], tool_def=replace(tools[name].tool_def, kind="function"))
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if name not in self.gating.gates:
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        call = Call(ctx.tool_call_id or "", name, tool_args, *_schema(tool, tool_args))
        if ctx.tool_call_approved and self.gating.answers:
            return await self.gating.answers.execute(call, partial(self._run, call, ctx, tool))
        if _has_unwritable_name(tool_args):  # The framework cannot pause for such a call.
            return for_the_model(BadValue(HALF_A_PAIR))
        self.gating.waiting[call.id] = call
        raise ApprovalRequired

    async def _run(self, call: Call, ctx: RunContext[Any], tool: ToolsetTool[Any], grant: Grant) -> Any:
        if not grant.edited:
            return await self.wrapped.call_tool(call.tool, dict(call.arguments), ctx, tool)

        def validate(changes: dict[str, Any]) -> Any:
            return tool.args_validator.validate_python(
                {**call.arguments, **changes}, by_name=True, context=ctx.validation_context
            )

        arguments = edited(call.arguments, grant, self.gating.gates[call.tool], validate)
        try:
            if tool.args_validator_func and inspect.isawaitable(
                checking := tool.args_validator_func(ctx, **arguments)
            ):
                await checking
            result = await self.wrapped.call_tool(call.tool, arguments, ctx, tool)
        except ModelRetry as retry:
            raise ModelRetry(noted(retry.message, grant)) from retry
        return _with_note(result, grant)


def _schema(tool: ToolsetTool[Any], arguments: Mapping[str, Any]) -> tuple[Mapping[str, Any], bool]:
    """The tool's schema under the names of its parameters, and whether Pydantic validates its arguments."""
    schema = tool.tool_def.parameters_json_schema
    # The validator of an MCP server's tool, or of one from `Tool.from_schema`, takes anything.
    if getattr(tool.args_validator, "title", None) in _UNTYPED_VALIDATORS:
        return schema, False
    properties = schema.get("properties", {})
    if _is_flattened(arguments, schema):
        inner = {keyword: each for keyword, each in schema.items() if keyword != "$defs"}
        return {"properties": dict.fromkeys(arguments, inner), "$defs": schema.get("$defs", {})}, True
    # The arguments come in the order of the parameters, which the schema may name by their aliases.
    aliased = (rule for name, rule in properties.items() if name not in arguments)
    other = schema.get("additionalProperties") or {}
    named = {name: properties[name] if name in properties else next(aliased, other) for name in arguments}
    return {**schema, "properties": named}, True


def _is_flattened(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> bool:
    """If a function's only parameter is a model, the schema has the model's fields in its place."""
    if len(arguments) != 1:
        return False
    [(name, value)] = arguments.items()
    if (fields := members_of(value)) is None or isinstance(value, tuple):
        return False
    if isinstance(value, dict):  # A TypedDict, unless it is a parameter's value or one of **kwargs.
        return (
            name not in schema.get("properties", {}) and fields.keys() <= schema.get("properties", {}).keys()
        )
    return list(schema.get("properties", {})) != [name] or list(fields) == [name]


def _with_note(result: Any, grant: Grant) -> Any:
    """A result that is not text keeps its form, and the note follows it."""
    if isinstance(result, str):
        return noted(result, grant)
    whole = result if isinstance(result, ToolReturn) else ToolReturn(result)
    content = [whole.content] if isinstance(whole.content, str) else whole.content or ()
    return replace(whole, content=[edit_note(grant), *content])
