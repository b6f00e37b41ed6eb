"""A Pydantic AI agent whose refunds wait for a person. Set HUB_URL and HUB_TOKEN, and run it.

Its model is scripted and its order is a sample, so it needs no API key.
"""

import asyncio

from pydantic_ai import Agent, ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from holdhub_client.adapters.pydantic_ai import GatedAgent
from holdhub_client.gates import Gate


def refund(order: int, cents: int) -> str:
    """Refund an order. This one only says what a real one would do."""
    return f"Refunded {cents} cents on order {order}."


def model(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    if isinstance(last := messages[-1].parts[-1], ToolReturnPart):
        return ModelResponse([TextPart(str(last.content))])
    return ModelResponse([ToolCallPart("refund", {"order": 1042, "cents": 4900})])


async def main() -> None:
    agent = GatedAgent(Agent(FunctionModel(model), tools=[refund]), {"refund": Gate("Refund {order}?")})
    print("Asking for approval. Answer in the inbox.")
    result = await agent.run("Refund 1042.", session="ticket-7")
    print(result.output)


if __name__ == "__main__":
    asyncio.run(main())
