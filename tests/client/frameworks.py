"""One way to run the same tools and the same script in each framework, with gates or without.

A script is a list of steps, each a list of (tool, arguments). A run returns what the model was told.
"""

import asyncio
import json
from dataclasses import dataclass, field

import agents
import pydantic_ai
import pytest
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.models.function import FunctionModel

from holdhub_client import AsyncHub, Park, Turn
from holdhub_client.adapters import openai_agents as openai_adapter
from holdhub_client.adapters import pydantic_ai as pydantic_adapter
from holdhub_client.adapters.langchain import ApprovalMiddleware
from holdhub_client.adapters.langgraph import gated_tool_node, parked, resuming
from tests.client.langgraph_agents import ASK, Model
from tests.client.scripted_agents import next_step


@dataclass
class Plain:
    """A tool with a JSON Schema in place of a signature, as an MCP server's tools have."""

    name: str
    schema: dict
    function: object


@dataclass
class Bot:
    tools: list
    script: list
    gates: object = None  # None leaves the adapter out.
    hub: AsyncHub = field(default_factory=AsyncHub)
    prefix: str = "call"

    def __post_init__(self):
        self.steps = [
            [(f"{self.prefix}-{number}-{place}", *call) for place, call in enumerate(step)]
            for number, step in enumerate(self.script)
        ]

    async def run(self, park=False, **options):
        """To the end. If it parks, it is its own worker."""
        if not park:
            return await self.wait(**options)
        outcome = await self.park(**options)
        while isinstance(outcome, Turn):
            claim = await self.hub.claim(wait=20)
            outcome = await self.take(claim.turn, **options)
            if isinstance(outcome, Park):
                outcome = await self.hub.park("ticket", outcome.state, outcome.requests, lease=claim.lease)
            else:
                await self.hub.finish(claim.lease)
        return outcome


class Pausing(Bot):
    def gated(self):
        return self.adapter.GatedAgent(self.agent(), self.gates, hub=self.hub)

    async def wait(self, resumable=False, **options):
        if self.gates is None:
            return self.told(await self.ungated(**options))
        self.states = []
        save = self.states.append if resumable else None
        return self.told(await self.gated().run("Go", session="ticket", save=save, **options))

    async def resume(self):
        return self.told(await self.gated().resume(self.states[-1]))

    async def park(self, **options):
        outcome = await self.gated().park("Go", session="ticket", **options)
        return outcome if isinstance(outcome, Turn) else self.told(outcome)

    async def take(self, turn, **options):
        outcome = await self.gated().take(turn, **options)
        return outcome if isinstance(outcome, Park) else self.told(outcome)

    def reply(self, told):
        return json.dumps([str(each)[:2000] for each in told])


class OpenAI(Pausing):
    adapter = openai_adapter

    def agent(self):
        agents.set_tracing_disabled(True)

        def respond(call):
            told = [each["output"] for each in call.input if each.get("type") == "function_call_output"]
            if step := next_step(self.steps, told):
                return [function_call(tool, json.dumps(given), call_id=id) for id, tool, given in step]
            return [assistant_message(self.reply(told))]

        model = ScriptedModel([ModelStep.respond(respond) for _ in range(10)])
        return agents.Agent(self.prefix, model=model, tools=[self.tool(each) for each in self.tools])

    def tool(self, given):
        if isinstance(given, Bot):
            return given.agent().as_tool(given.prefix, "Delegates.")
        if not isinstance(given, Plain):
            return agents.function_tool(given, strict_mode=False)

        async def invoke(_, text):
            return given.function(**json.loads(text))

        return agents.FunctionTool(given.name, "A tool.", given.schema, invoke, strict_json_schema=False)

    async def ungated(self, **options):
        return await agents.Runner.run(self.agent(), "Go", **options)

    def told(self, result):
        return json.loads(result.final_output)


class PydanticAI(Pausing):
    adapter = pydantic_adapter
    as_text = True  # Providers give a call's arguments as JSON text, or parsed.

    def agent(self):
        async def respond(messages, _):
            parts = [part for message in messages for part in message.parts]
            told = [
                part.model_response_str() if part.part_kind == "tool-return" else ascii(part.content)
                for part in parts
                if part.part_kind in ("tool-return", "retry-prompt")
            ]
            calls = [
                pydantic_ai.ToolCallPart(tool, json.dumps(given) if self.as_text else given, id)
                for id, tool, given in next_step(self.steps, told) or ()
            ]
            usage = pydantic_ai.RequestUsage(output_tokens=1)  # Estimating it would need valid Unicode.
            return pydantic_ai.ModelResponse(calls or [pydantic_ai.TextPart(self.reply(told))], usage=usage)

        return pydantic_ai.Agent(FunctionModel(respond), tools=[self.tool(each) for each in self.tools])

    def tool(self, given):
        if isinstance(given, Plain):
            return pydantic_ai.Tool.from_schema(given.function, given.name, "A tool.", given.schema)
        return pydantic_ai.Tool(given)

    async def ungated(self):
        return await self.agent().run("Go")

    def told(self, result):
        return json.loads(result.output)


class ParsedPydanticAI(PydanticAI):
    as_text = False


class LangChain(Bot):
    saver = None

    def graph(self, park):
        script = [
            [{"id": id, "name": tool, "args": given} for id, tool, given in step] for step in self.steps
        ]
        return self.build(
            Model(messages=iter(()), script=script), [self.tool(each) for each in self.tools], park
        )

    def build(self, model, tools, park):
        middleware = [] if self.gates is None else [ApprovalMiddleware(self.gates, hub=self.hub, park=park)]
        return create_agent(model, tools, middleware=middleware, checkpointer=self.saver)

    def tool(self, given):
        if isinstance(given, BaseTool):
            return given
        if isinstance(given, Plain):
            return StructuredTool(name=given.name, args_schema=given.schema, func=given.function)
        kind = "coroutine" if asyncio.iscoroutinefunction(given) else "func"
        return StructuredTool.from_function(**{kind: given}, description="A tool.")

    async def invoke(self, given, park=False, config=None):
        options = {"durability": "sync"} if self.saver else {}
        result = await self.graph(park).ainvoke(
            given, config or {"configurable": {"thread_id": "ticket"}}, **options
        )
        return parked(result) or self.told(result)

    def told(self, result):
        return [each.content for each in result["messages"] if isinstance(each, ToolMessage)]

    async def wait(self, resumable=False):
        self.saver = InMemorySaver() if resumable else None
        return await self.invoke(ASK)

    async def resume(self):
        return await self.invoke(None)

    async def park(self):
        self.saver = InMemorySaver()
        outcome = await self.invoke(ASK, park=True)
        return (
            await self.hub.park("ticket", outcome.state, outcome.requests)
            if isinstance(outcome, Park)
            else outcome
        )

    async def take(self, turn):
        return await self.invoke(None, True, resuming(turn))


class LangGraph(LangChain):
    def build(self, model, tools, park):
        node = (
            ToolNode(tools)
            if self.gates is None
            else gated_tool_node(tools, self.gates, hub=self.hub, park=park)
        )
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("tools", node).add_edge(START, "model").add_edge("tools", "model")
        return graph.add_conditional_edges("model", tools_condition).compile(self.saver)


ADAPTERS = [LangChain, OpenAI, PydanticAI]
each_adapter = pytest.mark.parametrize("framework", ADAPTERS)
each_framework = pytest.mark.parametrize("framework", [*ADAPTERS, LangGraph])
each_mode = pytest.mark.parametrize("park", [False, True], ids=["waiting", "parking"])


async def answering(approver, run, *decisions):
    """The run's result and its items, each of which is answered in turn."""
    running, items = asyncio.ensure_future(run), []
    for decision in decisions:
        [item] = await next_items(approver, running)
        await approver.answer(item, decision)
        items.append(item)
    return await running, items


async def next_items(approver, running, count=1):
    """The open items. A run that ends first fails the test at once, with its own error."""
    waiting = asyncio.ensure_future(approver.next_items(count))
    await asyncio.wait([waiting, running], return_when=asyncio.FIRST_COMPLETED)
    if not waiting.done():
        waiting.cancel()
        pytest.fail(f"Nobody was asked. The model was told {running.result()}")
    return waiting.result()


async def result_of(approver, item):
    result = (await approver.item(item, "result { succeeded }"))["result"]
    return result and result["succeeded"]
