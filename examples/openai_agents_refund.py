"""An OpenAI Agents SDK agent whose refunds wait for a person. Set HUB_URL and HUB_TOKEN, and run it.

Its model is scripted and its order is a sample, so it needs no API key.
"""

import asyncio

from agents import Agent, RunConfig, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from holdhub_client.adapters.openai_agents import GatedAgent
from holdhub_client.gates import Gate


@function_tool
def refund(order: int, cents: int) -> str:
    """Refund an order. This one only says what a real one would do."""
    return f"Refunded {cents} cents on order {order}."


async def main() -> None:
    model = ScriptedModel(
        [
            [function_call("refund", {"order": 1042, "cents": 4900}, call_id="call-1")],
            ModelStep.respond(lambda call: [assistant_message(call.input[-1]["output"])]),
        ]
    )
    agent = GatedAgent(Agent("Support", model=model, tools=[refund]), {"refund": Gate("Refund {order}?")})
    print("Asking for approval. Answer in the inbox.")
    result = await agent.run("Refund 1042.", session="ticket-7", run_config=RunConfig(tracing_disabled=True))
    print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main())
