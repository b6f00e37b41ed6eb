"""Approvals for LangGraph: a `ToolNode` whose gated tools wait for a person, or park the run.

LangGraph's resume values are not used. A resumed call finds its item by its key and redeems it, so an
answer cannot reach the wrong call, and a replay cannot run one twice.
"""

import json
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt

from holdhub_client import edit_schemas, hubs
from holdhub_client.adapters import executions
from holdhub_client.adapters.deciding import batch_waits, lone_call_waits
from holdhub_client.adapters.edits import BadEdit, edited, noted
from holdhub_client.adapters.tool_input import BadCall, tool_input
from holdhub_client.arguments import BadValue
from holdhub_client.errors import NotConfigured
from holdhub_client.gates import TOLD_TO_THE_MODEL, Gate, durable_key, edit_note, for_the_model
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant, Park, Request, Turn
from holdhub_client.steps import Call, Steps

Execute = Callable[[ToolCallRequest], Any]
Session = str | Callable[[RunnableConfig], str] | None

_INTERRUPT = "holdhub"
_PARKED_KEYS = "holdhub_parked"
_REMEMBERED_TASKS = 1000


def gated_tool_node(
    tools: Sequence[BaseTool | Callable[..., Any]],
    gates: Mapping[str, Gate] | Collection[str],
    *,
    hub: Hub | AsyncHub | None = None,
    session: Session = None,
    park: bool = False,
    messages_key: str = "messages",
    **options: Any,
) -> ToolNode:
    """A `ToolNode` that runs the tools in `gates` only with an approval. `options` are the node's own.

    The session is the thread's id unless given. With `park`, the graph is interrupted instead of waiting.
    """
    guard = Guard(gates, hub, session, park, messages_key, whole_message=True)
    node = ToolNode(
        tools, messages_key=messages_key, wrap_tool_call=guard.run, awrap_tool_call=guard.arun, **options
    )
    guard.check(node.tools_by_name)
    return node


def parked(result: Any) -> Park | None:
    """What to park, given what `invoke` returned. None if the run waits for no approval."""
    interrupts = result.get("__interrupt__", ()) if isinstance(result, Mapping) else result.interrupts
    ours = [
        each.value[_INTERRUPT]
        for each in interrupts
        if isinstance(each.value, dict) and _INTERRUPT in each.value
    ]
    if not ours:
        return None
    asked = {fields["idempotencyKey"]: fields for each in ours for fields in json.loads(each["requests"])}
    state = json.dumps({"thread_id": ours[0]["thread_id"], "keys": sorted(asked)})
    return Park(state, [Request(fields) for fields in asked.values()])


def resuming(turn: Turn) -> RunnableConfig:
    """The config with which `invoke(None, config)` resumes a parked run."""
    state = json.loads(turn.state)
    return {"configurable": {"thread_id": state["thread_id"], _PARKED_KEYS: state["keys"]}}


@dataclass
class ToolError(Exception):
    """Carries a failure that the framework has already turned into a message."""

    message: ToolMessage


class _Origin(NamedTuple):
    """The message that made a call: a durable name for it, and all of its calls."""

    name: object
    calls: Sequence[ToolCall]


class Guard:
    """Wraps each tool call, for this module's node and for LangChain's middleware.

    `whole_message` says that the calls of one message are one task, which restarts after an interrupt.
    """

    def __init__(
        self,
        gates: Mapping[str, Gate] | Collection[str],
        hub: Hub | AsyncHub | None,
        session: Session,
        park: bool,
        messages_key: str = "messages",
        whole_message: bool = False,
    ) -> None:
        names = [gates] if isinstance(gates, str) else gates
        self._gates = dict(gates) if isinstance(gates, Mapping) else dict.fromkeys(names, Gate())
        self._hub = hub
        self._session = session
        self._park = park
        self._messages_key = messages_key
        self._whole_message = whole_message
        self._waits: OrderedDict[tuple[str, ...], bool] = OrderedDict()  # By the keys of a task's requests.

    def check(self, tools: Mapping[str, BaseTool]) -> None:
        """A misspelt name would leave a tool ungated, or send the secret that it was meant to hide."""
        for name, gate in self._gates.items():
            if name not in tools:
                raise ValueError(f"gates names {name!r}, which is no tool. The tools: {', '.join(tools)}.")
            gate.check_hidden(name, tool_input(tools[name]).names())

    def run(self, request: ToolCallRequest, execute: Execute) -> Any:
        client = hubs.blocking(self._hub)
        return client.carry_out(self._steps(client, request, execute, _run))

    async def arun(self, request: ToolCallRequest, execute: Execute) -> Any:
        client = hubs.asynchronous(self._hub)
        return await client.carry_out(self._steps(client, request, execute, _arun))

    def _steps(
        self, client: Hub | AsyncHub, request: ToolCallRequest, execute: Execute, run: Callable[..., Any]
    ) -> Steps[Any]:
        tools = {tool.name: tool for tool in request.runtime.tools}
        self.check(tools)
        call = request.tool_call
        task = self._origin(request).calls if self._whole_message else [call]
        # LangGraph resumes a tool by calling it again, which an enclosing tool's approval does not allow.
        park = self._park and not executions.enclosing()
        if park and len(task) > 1:
            yield from self._interrupt_if_any_waits(client, request, tools, task)
        if call["name"] not in self._gates:
            return (yield Call(partial(execute, request)))
        tool = tools[call["name"]]
        try:
            arguments = tool_input(tool).arguments(call["args"])
            asked = self._request(request, tool, call, arguments)
        except BadCall as mistake:
            return _failure(call, f"The tool did not run. {mistake}")
        except BadValue as mistake:
            return _failure(call, for_the_model(mistake))
        try:
            if park and len(task) == 1:
                grant = yield from _obtain_or_interrupt(client, request, asked)
            else:
                resumable = _has_checkpointer(request) and not executions.enclosing()
                grant = yield from edit_schemas.obtain(client, asked, resumable=resumable)
        except BaseException as error:
            executions.expect(_keys([asked]))
            if isinstance(error, TOLD_TO_THE_MODEL):
                return _failure(call, for_the_model(error))
            raise
        action = partial(run, lambda: execute(self._approved(request, tool, arguments, grant)))
        try:
            result = yield from executions.perform(client, grant, executions.Execution(grant.item.id), action)
        except BadEdit as error:
            return _failure(call, str(error))
        except ToolError as error:
            result = error.message
        return _with_note(result, call, grant) if grant.edited else result

    def _approved(
        self, request: ToolCallRequest, tool: BaseTool, arguments: dict[str, Any], grant: Grant
    ) -> ToolCallRequest:
        reader, given = tool_input(tool), dict(request.tool_call["args"])

        def validate(changes: dict[str, Any]) -> dict[str, Any]:
            nonlocal given
            given, valid = reader.changed(given, changes)
            return valid

        if grant.edited:
            arguments = edited(arguments, grant, self._gates[tool.name], validate)
        return request.override(tool=reader.pinned(arguments), tool_call={**request.tool_call, "args": given})

    def _interrupt_if_any_waits(
        self,
        client: Hub | AsyncHub,
        request: ToolCallRequest,
        tools: Mapping[str, BaseTool],
        task: Sequence[ToolCall],
    ) -> Steps[None]:
        """Ungated calls of the same task stop here too, or they would run again when it is resumed."""
        asked = []
        for call in task:
            if call["name"] in self._gates:
                with suppress(BadCall, BadValue):
                    tool = tools[call["name"]]
                    asked.append(self._request(request, tool, call, tool_input(tool).arguments(call["args"])))
        if (thread := _thread_to_park(request, asked)) and (yield from self._batch_waits(client, asked)):
            _interrupt(thread, asked)

    def _batch_waits(self, client: Hub | AsyncHub, asked: Sequence[Request]) -> Steps[bool]:
        """The calls of one task must agree even if a pause begins or ends, so the first finding stands."""
        keys = _keys(asked)
        if (waits := self._waits.get(keys)) is None:
            waits = self._waits.setdefault(keys, (yield from batch_waits(client, asked)))
            if len(self._waits) > _REMEMBERED_TASKS:
                self._waits.popitem(last=False)
        return waits

    def _request(
        self, request: ToolCallRequest, tool: BaseTool, call: ToolCall, arguments: Mapping[str, object]
    ) -> Request:
        config = request.runtime.config
        thread = str(config["configurable"].get("thread_id", ""))
        session = self._session(config) if callable(self._session) else self._session or thread
        if not session:
            raise NotConfigured("Name the conversation: put a thread_id in the config, or pass session=.")
        origin = self._origin(request)
        if sum(each["id"] == call["id"] for each in origin.calls) > 1:
            raise BadCall("Another call in the same message has its id. Make the calls one at a time.")
        name = durable_key(thread, origin.name, call["id"])
        asked = self._gates[tool.name].request(tool.name, arguments, session=session, call=name)
        if not asked.fields.get("editable"):
            return asked
        reader = tool_input(tool)
        return edit_schemas.with_schema(asked, arguments, reader.edit_schema(), typed=reader.typed)

    def _origin(self, request: ToolCallRequest) -> _Origin:
        """Uses the message's id: models reuse call ids, and a task's id changes on a replay."""
        state, info = request.state, request.runtime.execution_info
        if isinstance(state, Mapping):
            messages = state.get(self._messages_key, [])
        else:
            messages = state if isinstance(state, list) else getattr(state, self._messages_key, [])
        task = info and info.task_id
        for position, message in reversed(list(enumerate(messages))):
            if isinstance(message, AIMessage):
                if any(call["id"] == request.tool_call["id"] for call in message.tool_calls):
                    return _Origin([message.id or task, position], message.tool_calls)
                break
        return _Origin(task, [request.tool_call])


def _obtain_or_interrupt(client: Hub | AsyncHub, request: ToolCallRequest, asked: Request) -> Steps[Grant]:
    """For a call that is alone in its task, and so runs as soon as it may."""
    if thread := _thread_to_park(request, [asked]):
        raised = yield Call(partial(client.submit_and_redeem, asked))
        if isinstance(raised, Grant):
            return raised
        if lone_call_waits(raised):
            _interrupt(thread, [asked])
    return (yield from edit_schemas.obtain(client, asked))


def _thread_to_park(request: ToolCallRequest, asked: Sequence[Request]) -> str | None:
    """None if the run was parked for these requests before, and is now being resumed."""
    settings, info = request.runtime.config["configurable"], request.runtime.execution_info
    if all(key in settings.get(_PARKED_KEYS, ()) for key in _keys(asked)):
        return None
    if not (info and _has_checkpointer(request)):
        raise NotConfigured("A parked run lives in its checkpointer. Compile the graph with one.")
    return str(info.thread_id)


def _has_checkpointer(request: ToolCallRequest) -> bool:
    settings, info = request.runtime.config["configurable"], request.runtime.execution_info
    return bool(info and info.thread_id and settings.get("__pregel_checkpointer"))


def _interrupt(thread: str, asked: Sequence[Request]) -> None:
    # As text, since a checkpointer need not keep every JSON value exactly.
    interrupt({_INTERRUPT: {"thread_id": thread, "requests": json.dumps([each.fields for each in asked])}})


def _keys(asked: Sequence[Request]) -> tuple[str, ...]:
    return tuple(each.fields["idempotencyKey"] for each in asked)


def _with_note(result: Any, call: ToolCall, grant: Grant) -> Any:
    """Finds the call's own message, wherever the tool put it."""
    match result:
        case ToolMessage(content=content) if result.tool_call_id == call["id"]:
            if isinstance(content, str):
                return result.model_copy(update={"content": noted(content, grant)})
            note = {"type": "text", "text": edit_note(grant)}
            return result.model_copy(update={"content": [note, *content]})
        case Command():
            return replace(result, update=_with_note(result.update, call, grant))
        case list():
            return [_with_note(each, call, grant) for each in result]
        case dict():
            return {key: _with_note(each, call, grant) for key, each in result.items()}
    return result


def _run(action: Callable[[], Any]) -> Any:
    return _succeeded(action())


async def _arun(action: Callable[[], Any]) -> Any:
    return _succeeded(await action())


def _succeeded(result: Any) -> Any:
    if isinstance(result, ToolMessage) and result.status == "error":
        raise ToolError(result)
    return result


def _failure(call: ToolCall, text: str) -> ToolMessage:
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")
