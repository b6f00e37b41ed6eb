"""Approvals for the tools of a Pydantic AI agent."""

import inspect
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

from holdhub_client.adapters.edits import edited, noted
from holdhub_client.adapters.pausing import Answers, Call, Pause, PausingAgent, require_tools, ungated
from holdhub_client.gates import Gate, edit_note
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant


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
        for call_id, item in answers.items.items():
            if item.tool not in self._gates:  # Removed during the wait, so nothing would redeem the approval.
                raise ungated(item.tool)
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
        return Pause(result.all_messages_json().decode(), calls, {"usage": result.usage})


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
        call = Call(ctx.tool_call_id or "", name, tool_args, tool.tool_def.parameters_json_schema)
        if ctx.tool_call_approved and self.gating.answers:
            return await self.gating.answers.execute(call, partial(self._run, call, ctx, tool))
        self.gating.waiting[call.id] = call
        raise ApprovalRequired

    async def _run(self, call: Call, ctx: RunContext[Any], tool: ToolsetTool[Any], grant: Grant) -> Any:
        if not grant.edited:
            return await self.wrapped.call_tool(call.tool, dict(call.arguments), ctx, tool)

        def validate(changes: dict[str, Any]) -> Any:
            return tool.args_validator.validate_python(
                {**call.arguments, **changes}, context=ctx.validation_context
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


def _with_note(result: Any, grant: Grant) -> Any:
    """A result that is not text keeps its form, and the note follows it."""
    if isinstance(result, str):
        return noted(result, grant)
    whole = result if isinstance(result, ToolReturn) else ToolReturn(result)
    content = [whole.content] if isinstance(whole.content, str) else whole.content or ()
    return replace(whole, content=[edit_note(grant), *content])
