"""Which calls need an approval, the item that each becomes, and the run that it belongs to."""

import asyncio
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from mcp.types import ErrorData

from holdhub_client import errors
from holdhub_client.gates import durable_key, for_the_model
from holdhub_client.gateway import messages
from holdhub_client.gateway.calls import ToolCall
from holdhub_client.gateway.keys import Keys
from holdhub_client.gateway.messages import Reply
from holdhub_client.gateway.reports import Reports
from holdhub_client.gateway.runs import Run
from holdhub_client.records import Request
from holdhub_client.templates import fill_title

_SHORTEST_KEY_LIFETIME = 3600
_LAST_REPORTS_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Settings:
    """What the flags of `hold gateway` say about calls."""

    name: str
    server: object  # What tells this server from another with the same name, as JSON.
    passed: Sequence[str]
    editable: bool
    roles: Sequence[str]
    session: str
    wait: int
    expires_in: int
    state: Path


class Gatekeeper:
    """One for the process, so that a call finds its run even from a new connection."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._keys = Keys(settings.state, max(settings.expires_in, _SHORTEST_KEY_LIFETIME))
        self._runs: dict[str, list[Run]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self.reports = Reports()

    async def call(self, call: ToolCall) -> Reply:
        if self._passes(call.params["name"]):
            return await call.upstream.call_tool(call.params)
        deadline = time.monotonic() + self._settings.wait
        try:
            async with asyncio.timeout(self._settings.wait):
                tool = await call.upstream.tool(call.params)
        except TimeoutError:
            return call.still_waiting("Still waiting for the server to list its tools.")
        if isinstance(tool, ErrorData):  # Without its annotations, a rule that denies it might not match.
            return call.error(f"The tool did not run. The server did not list its tools: {tool.message}")
        try:
            run = self._run_for(call, self._request(call, tool))
        except errors.HubError as error:
            return call.error(for_the_model(error))
        except OSError as error:
            return call.error(f"The tool did not run. The gateway cannot keep its state: {error.strerror}.")
        return await run.answer(call, deadline)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.reports.finish(_LAST_REPORTS_SECONDS)

    def _passes(self, tool: str) -> bool:
        """A glob may leave out the gateway's name, or have it as a policy's rule does."""
        prefix = f"{self._settings.name}.".casefold()
        globs = (glob.strip().casefold().removeprefix(prefix) for glob in self._settings.passed)
        return any(fnmatchcase(tool.casefold(), glob) for glob in globs)

    def _request(self, call: ToolCall, tool: Mapping[str, Any]) -> Request:
        settings = self._settings
        name, schema = f"{settings.name}.{call.params['name']}", messages.object_at(tool, "inputSchema")
        editable = settings.editable and bool(schema)
        return Request.approval(
            fill_title("Run {tool}?", {"tool": name}, ()),
            tool=name,
            arguments=messages.object_at(call.params, "arguments"),
            # A rule that reads the annotations of an unlisted tool is in doubt, and so is never laxer.
            metadata={"annotations": messages.object_at(tool, "annotations")} if tool else {},
            roles=settings.roles or None,
            session=settings.session,
            expires_in=settings.expires_in,
            editable=editable or None,
            schema=schema if editable else None,
        )

    def _run_for(self, call: ToolCall, request: Request) -> Run:
        digest = durable_key(call.caller, self._settings.server, json.dumps(request.fields, sort_keys=True))
        if run := next((run for run in self._runs.get(digest, ()) if run.takes(call)), None):
            return run
        run = Run(call, request, self._keys.take(digest), self.reports, partial(self._forget, digest))
        self._runs.setdefault(digest, []).append(run)
        self._tasks.add(run.task)
        run.task.add_done_callback(self._tasks.discard)
        return run

    def _forget(self, digest: str, run: Run) -> None:
        self._runs[digest].remove(run)
        if not self._runs[digest]:
            del self._runs[digest]
