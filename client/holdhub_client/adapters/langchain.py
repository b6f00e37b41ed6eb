"""Approvals for LangChain: middleware for `create_agent`."""

from collections.abc import Collection, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langgraph.prebuilt.tool_node import ToolCallRequest

from holdhub_client.adapters.langgraph import Execute, Guard, Session, parked, resuming
from holdhub_client.gates import Gate
from holdhub_client.hubs import AsyncHub, Hub

__all__ = ["ApprovalMiddleware", "parked", "resuming"]


class ApprovalMiddleware(AgentMiddleware[Any, Any, Any]):
    """Runs the tools in `gates` only with an approval. List it last, so that nothing alters a call after it.

    The session is the thread's id unless given. With `park`, the agent is interrupted instead of waiting.
    """

    def __init__(
        self,
        gates: Mapping[str, Gate] | Collection[str],
        *,
        hub: Hub | AsyncHub | None = None,
        session: Session = None,
        park: bool = False,
    ) -> None:
        self._guard = Guard(gates, hub, session, park)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Execute) -> Any:
        return self._guard.run(request, handler)

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Execute) -> Any:
        return await self._guard.arun(request, handler)
