"""A LangChain agent whose refunds need a person. Set HUB_URL and HUB_TOKEN, run it, and answer in the inbox.

The model is a script and the order is sample data, so it needs no API key.
"""

from typing import Any, Self
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from holdhub_client import Hub
from holdhub_client.adapters.langchain import ApprovalMiddleware
from holdhub_client.gates import Gate


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self


def refund(order: int, cents: int) -> str:
    """Refund an order."""
    return f"Refunded {cents} cents on order {order}."


call = {"id": "call-1", "name": "refund", "args": {"order": 1042, "cents": 4900}}
model = ScriptedModel(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("Done.")]))

hub = Hub(on_wait=lambda item: print("Waiting at", item.url, flush=True))
approvals = ApprovalMiddleware({"refund": Gate("Refund order {order}?")}, hub=hub, session=f"demo-{uuid4()}")
agent = create_agent(model, [refund], middleware=[approvals])

for message in agent.invoke({"messages": [HumanMessage("Refund order 1042.")]})["messages"]:
    if isinstance(message, ToolMessage):
        print(message.content)
