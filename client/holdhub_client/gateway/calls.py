"""A client's request to call a tool, and what the gateway itself can reply to it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from mcp.types import INTERNAL_ERROR, ErrorData, JSONRPCNotification

from holdhub_client.gateway import messages
from holdhub_client.gateway.messages import Params, Reply
from holdhub_client.gateway.upstream import Upstream
from holdhub_client.hubs import AsyncHub

# Progress must only grow, and the tool's own comes later. So that of a wait stays close to zero.
_PROGRESS_STEP = 2**-20


@dataclass(eq=False, slots=True)
class ToolCall:
    params: Params
    upstream: Upstream
    hub: AsyncHub
    caller: str
    notify: Callable[[JSONRPCNotification], Awaitable[None]]
    disconnected: asyncio.Future[None] | None = None
    _waiting_progress: float = 0

    @property
    def continues(self) -> bool:
        """Whether it brings the input that the tool asked for in an earlier round."""
        return any(self.params.get(name) is not None for name in ("inputResponses", "requestState"))

    async def report_waiting(self, text: str) -> None:
        self._waiting_progress += _PROGRESS_STEP
        await self._send_progress({"progress": self._waiting_progress, "message": text})

    async def relay_progress(self, params: Params) -> None:
        if not (self._waiting_progress and params.get("progress") == 0):
            await self._send_progress(params)

    def error(self, text: str) -> Reply:
        """A tool error. A client that asked for a task can read only a task or a protocol error."""
        if self.params.get("task") is not None:
            return ErrorData(code=INTERNAL_ERROR, message=text)
        return self.in_its_version({"content": [{"type": "text", "text": text}], "isError": True})

    def in_its_version(self, reply: Reply) -> Reply:
        """For a result that is the gateway's own, or was made for a client of an older version."""
        if isinstance(reply, dict) and messages.stateless_version(self.params):
            return {"resultType": "complete", **reply}
        return reply

    def still_waiting(self, status: str) -> Reply:
        return self.error(f"{status} Call again with the same arguments.")

    async def _send_progress(self, params: Params) -> None:
        if (token := messages.progress_token(self.params)) is not None:
            await self.notify(messages.notification(messages.PROGRESS, {**params, "progressToken": token}))
