"""One small shop agent in each framework, on its offline model. As a script, it waits until it is killed.

A script is a list of steps, each a list of (call id, arguments). At its end the model repeats its results.
"""

import asyncio
import json
import sys
from pathlib import Path


def refunding(ran):
    def refund(order: int, cents: int = 100, card: str = "none") -> str:
        ran.append((order, cents))
        if cents < 0:
            raise RuntimeError("The bank refused.")
        return f"Refunded {order}."

    return refund


def openai_model(script, tool="refund"):
    from agents import set_tracing_disabled
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    set_tracing_disabled(True)

    def respond(call):
        told = [each["output"] for each in call.input if each.get("type") == "function_call_output"]
        if step := next_step(script, told):
            return [function_call(tool, arguments, call_id=name) for name, arguments in step]
        return [assistant_message(json.dumps(told))]

    return ScriptedModel([ModelStep.respond(respond) for _ in range(10)])


def openai_agents(script, function, gates, hub=None, **tool_options):
    from agents import Agent, function_tool

    from holdhub_client.adapters.openai_agents import GatedAgent

    agent = Agent("Shop", model=openai_model(script), tools=[function_tool(function, **tool_options)])
    return GatedAgent(agent, gates, hub=hub)


def pydantic_ai(script, function, gates, hub=None, **tool_options):
    from pydantic_ai import Agent, ModelResponse, TextPart, Tool, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from holdhub_client.adapters.pydantic_ai import GatedAgent

    async def respond(messages, _):
        parts = [part for message in messages for part in message.parts]
        told = [str(part.content) for part in parts if part.part_kind in ("tool-return", "retry-prompt")]
        if step := next_step(script, told):
            return ModelResponse([ToolCallPart("refund", arguments, name) for name, arguments in step])
        return ModelResponse([TextPart(json.dumps(told))])

    return GatedAgent(Agent(FunctionModel(respond), tools=[Tool(function, **tool_options)]), gates, hub=hub)


def next_step(script, told):
    """It follows from the conversation alone, so a model in another process goes on where this one was."""
    made = 0
    for step in script:
        if (made := made + len(step)) > len(told):
            return step
    return None


def told(result):
    return json.loads(result.final_output if hasattr(result, "final_output") else result.output)


ONE_CALL = [[("a", {"order": 1})]]


async def main(framework, file):
    def refund(order: int, cents: int = 100, card: str = "none") -> str:
        raise SystemExit("The tool ran unasked.")

    gated = globals()[framework](ONE_CALL, refund, ["refund"])
    await gated.park("Go", session="parked")
    await gated.run("Go", session="waiting", save=Path(file).write_text)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
