"""The same agent in LangGraph and in LangChain. As a program, it runs all four kinds until it is killed."""

import asyncio
import os
import pickle
import sys
import threading
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime, tools_condition

from holdhub_client import Hub
from holdhub_client.adapters.langchain import ApprovalMiddleware
from holdhub_client.adapters.langgraph import gated_tool_node, parked, resuming
from holdhub_client.gates import Gate

FRAMEWORKS = ["langgraph", "langchain"]
GATES = {"refund": Gate("Refund {order}?", hide=["card"])}
ASK = {"messages": [("user", "Go on.")]}


def call(id, name="refund", **arguments):
    return {"id": id, "name": name, "args": arguments}


class Model(GenericFakeChatModel):
    """Its place in the script follows from the conversation, so it is the same in the next process."""

    script: list
    told: list = []  # noqa: RUF012 (Pydantic copies it)

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, messages, *_, **__):
        self.told = [message.content for message in messages if isinstance(message, ToolMessage)]
        step = sum(isinstance(message, AIMessage) for message in messages)
        reply = AIMessage("", tool_calls=self.script[step]) if step < len(self.script) else AIMessage("Done.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


class Saver(InMemorySaver):
    """Writes each change to a file, if it has one."""

    def __init__(self, file=None, saved=None):
        super().__init__()
        self.file, self.lock = file, threading.RLock()
        if saved:
            storage, writes, blobs = pickle.loads(saved)
            for thread, namespaces in storage.items():
                self.storage[thread].update(namespaces)
            self.writes.update(writes)
            self.blobs.update(blobs)

    def saved(self):
        with self.lock:
            return pickle.dumps((dict(self.storage), dict(self.writes), dict(self.blobs)))

    def put(self, *args, **kwargs):
        return self._kept(super().put, args, kwargs)

    def put_writes(self, *args, **kwargs):
        return self._kept(super().put_writes, args, kwargs)

    def _kept(self, change, args, kwargs):
        with self.lock:
            result = change(*args, **kwargs)
            if self.file:
                self.file.with_suffix(".new").write_bytes(self.saved())
                os.replace(self.file.with_suffix(".new"), self.file)
            return result


class Bot:
    def __init__(self, framework, park, *script, sync=False, saver=None, gates=GATES, thread="t", **options):
        self.park, self.sync, self.ran = park, sync, []
        self.saver = Saver() if saver is None else saver
        self.config = {"configurable": {"thread_id": thread}}
        own = options.pop("tool", None)
        self.hub = options.get("hub") or Hub()
        self.model = Model(messages=iter(()), script=list(script))

        @tool
        def refund(order: int, runtime: ToolRuntime, cents: int = 100, card: str = "") -> str | ToolMessage:
            """Refund an order."""
            if cents < 0:
                return ToolMessage("The bank refused.", tool_call_id=runtime.tool_call_id, status="error")
            self.ran.append((order, card) if card else order)
            return f"Refunded {order}."

        @tool
        def look() -> str:
            """Needs no approval."""
            self.ran.append("look")
            return "Looked."

        tools = [own or refund, look]
        if framework == "langchain":
            middleware = [ApprovalMiddleware(gates, park=park, **options)]
            self.graph = create_agent(self.model, tools, middleware=middleware, checkpointer=self.saver)
        else:
            graph = StateGraph(MessagesState)
            graph.add_node("model", lambda state: {"messages": [self.model.invoke(state["messages"])]})
            graph.add_node("tools", gated_tool_node(tools, gates, park=park, **options))
            graph.add_edge(START, "model").add_edge("tools", "model")
            self.graph = graph.add_conditional_edges("model", tools_condition).compile(self.saver)

    async def invoke(self, given, config=None):
        config, options = config or self.config, {"durability": "sync"} if self.saver else {}
        if self.sync:
            return await asyncio.to_thread(self.graph.invoke, given, config, **options)
        return await self.graph.ainvoke(given, config, **options)

    async def claim(self):
        claim = await asyncio.to_thread(self.hub.claim, self.thread, wait=20)
        assert claim, "No turn became ready."
        return claim

    @property
    def thread(self):
        return self.config["configurable"]["thread_id"]

    async def run(self):
        """To the end, being its own worker if it parks."""
        result, lease = await self.invoke(ASK), None
        while wanted := parked(result):
            await asyncio.to_thread(
                self.hub.park, self.thread, wanted.state, wanted.requests, queue=self.thread, lease=lease
            )
            claim = await self.claim()
            result, lease = await self.invoke(None, resuming(claim.turn)), claim.lease
        return result


async def main(folder):
    async def run(framework, park):
        name = f"{framework}-{park}"
        bot = Bot(framework, park, [call("a", order=1)], saver=Saver(folder / name), thread=name)
        if wanted := parked(await bot.invoke(ASK)):
            await asyncio.to_thread(bot.hub.park, name, wanted.state, wanted.requests, queue=name)
            print("parked", flush=True)

    await asyncio.gather(*(run(framework, park) for framework in FRAMEWORKS for park in (False, True)))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
