"""The requests that wait for one run: how long they wait, and what they are told meanwhile."""

import asyncio
import time
from contextlib import suppress
from enum import Enum

from holdhub_client.gateway.calls import ToolCall
from holdhub_client.gateway.messages import Params, Reply

_PROGRESS_SECONDS = 2
_HUB_SECONDS = 5  # The hub raises an item in milliseconds. The run goes on retrying for longer.


class Phase(Enum):
    RAISING = "Still waiting for the hub, which has not responded. The tool has not run."
    WAITING = "Still waiting for a person to approve this call, at {url} . The tool has not run."
    PAUSED = "Still waiting: the call is approved, but this agent is paused. The tool has not run."
    RUNNING = "Still waiting: the call is approved, and the tool is running. It will not be started twice."
    NEEDS_INPUT = "Still waiting: the tool has asked for input."

    @property
    def waits_for_a_person(self) -> bool:
        return self in (Phase.WAITING, Phase.PAUSED)


class Callers:
    """It is true while it has any. The newest gets the outcome, since an older one may have given up."""

    def __init__(self) -> None:
        self.phase = Phase.RAISING
        self.url = ""
        self._replies: dict[ToolCall, asyncio.Future[Reply]] = {}
        self._changed = _future()

    def __bool__(self) -> bool:
        return bool(self._replies)

    @property
    def newest(self) -> ToolCall:
        return next(reversed(self._replies))

    def enter(self, phase: Phase) -> None:
        if phase is not self.phase:
            self.phase = phase
            self._wake()

    async def wait(self, call: ToolCall, deadline: float) -> Reply:
        """A tool that starts with no wait may take as long as it would without the gateway."""
        reply = self._replies[call] = asyncio.get_running_loop().create_future()
        self._wake()
        ends = [reply, call.disconnected] if call.disconnected else [reply]
        has_waited = self.phase is Phase.RUNNING
        hub_deadline = min(deadline, time.monotonic() + _HUB_SECONDS)
        try:
            while not any(end.done() for end in ends):
                changed, seconds = self._changed, None
                has_waited = has_waited or self.phase.waits_for_a_person
                if has_waited or self.phase is not Phase.RUNNING:
                    left = (hub_deadline if self.phase is Phase.RAISING else deadline) - time.monotonic()
                    if left <= 0:
                        break
                    seconds = min(left, _PROGRESS_SECONDS)
                if self.phase.waits_for_a_person:
                    await call.report_waiting(self._status())
                await asyncio.wait([*ends, changed], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._replies.pop(call, None)
        return reply.result() if reply.done() else call.still_waiting(self._status())

    async def any_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self:
                    await asyncio.wait([self._changed])
        return bool(self)

    def deliver(self, reply: Reply) -> None:
        newest, its_reply = self._replies.popitem()
        its_reply.set_result(newest.in_its_version(reply))
        while self._replies:
            older, its_reply = self._replies.popitem()
            its_reply.set_result(older.error(_OVERTAKEN))

    async def relay_progress(self, params: Params) -> None:
        if self:
            await self.newest.relay_progress(params)

    def _status(self) -> str:
        return self.phase.value.format(url=self.url)

    def _wake(self) -> None:
        self._changed.set_result(None)
        self._changed = _future()


_OVERTAKEN = "A later call with the same arguments got this call's outcome. Call again only if you want both."


def _future() -> asyncio.Future[None]:
    return asyncio.get_running_loop().create_future()
