"""Telling the hub how each approved call went. A tool's output is never sent."""

import asyncio
import logging
from weakref import WeakKeyDictionary

from mcp.types import ErrorData, JSONRPCMessage, JSONRPCNotification, JSONRPCResponse

from holdhub_client import errors
from holdhub_client.gateway import messages
from holdhub_client.gateway.messages import Reply
from holdhub_client.gateway.upstream import NoReply, Upstream
from holdhub_client.hubs import AsyncHub

_log = logging.getLogger(__name__)

_RELATED_TASK = "io.modelcontextprotocol/related-task"
_TOOL_ERROR = "The tool returned an error."
_FAILURE_BY_STATUS = {"completed": None, "failed": "Its task failed.", "cancelled": "Its task was cancelled."}


class Reports:
    """They are sent in the background, so that no result waits for the hub."""

    def __init__(self) -> None:
        self._sending: set[asyncio.Task[None]] = set()
        # The calls that go on as MCP tasks: each one's hub and item, by its connection and task id.
        self._tasks: WeakKeyDictionary[Upstream, dict[str, tuple[AsyncHub, str]]] = WeakKeyDictionary()

    def send(self, hub: AsyncHub, item_id: str, failure: str | None) -> None:
        sending = asyncio.create_task(_send(hub, item_id, failure))
        self._sending.add(sending)
        sending.add_done_callback(self._sending.discard)

    def send_for(self, reply: Reply, upstream: Upstream, hub: AsyncHub, item_id: str) -> None:
        if isinstance(reply, NoReply):
            return self.send(hub, item_id, "The server's reply was lost, so the tool may have run.")
        if isinstance(reply, ErrorData):
            return self.send(hub, item_id, f"The server gave the error code {reply.code}.")
        task = reply if reply.get("resultType") == "task" else messages.object_at(reply, "task")
        if isinstance(task_id := task.get("taskId"), str):
            self._tasks.setdefault(upstream, {})[task_id] = hub, item_id
            return self._see(upstream, task)
        self.send(hub, item_id, _TOOL_ERROR if reply.get("isError") else None)

    def observe(self, upstream: Upstream, message: JSONRPCMessage) -> None:
        """A task's end shows in what the server tells the client about it."""
        match message:
            case JSONRPCResponse(result=about) | JSONRPCNotification(params=dict(about)):
                related = messages.object_at(messages.object_at(about, "_meta"), _RELATED_TASK)
                is_its_result = related and "content" in about
                self._see(
                    upstream, {**related, "status": "completed", "result": about} if is_its_result else about
                )

    async def finish(self, seconds: float) -> None:
        if self._sending:
            await asyncio.wait(self._sending, timeout=seconds)

    def _see(self, upstream: Upstream, task: dict[str, object]) -> None:
        match task:
            case {"taskId": str(task_id), "status": str(status)} if status in _FAILURE_BY_STATUS:
                if call := self._tasks.get(upstream, {}).pop(task_id, None):
                    is_error = messages.object_at(task, "result").get("isError")
                    self.send(*call, _TOOL_ERROR if is_error else _FAILURE_BY_STATUS[status])


async def _send(hub: AsyncHub, item_id: str, failure: str | None) -> None:
    try:
        await hub.report(item_id, failure is None, failure)
    except errors.HubError as error:
        _log.warning("The result of item %s could not be reported. %s", item_id, error)
