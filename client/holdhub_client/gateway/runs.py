"""One gated call, from raising its item to delivering its outcome.

A run can outlast the request that began it, since a client that is told to call again sends a new one.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from holdhub_client import errors, exact_json, item_writes
from holdhub_client.arguments import to_json
from holdhub_client.gates import edit_note, for_the_model
from holdhub_client.gateway.callers import Callers, Phase
from holdhub_client.gateway.calls import ToolCall
from holdhub_client.gateway.keys import Key
from holdhub_client.gateway.messages import Reply
from holdhub_client.gateway.reports import Reports
from holdhub_client.gateway.upstream import NoReply
from holdhub_client.hubs import AsyncHub
from holdhub_client.records import Grant, Item, Request, key_or_random
from holdhub_client.settings import ClientSettings
from holdhub_client.steps import Deadline, Steps

T = TypeVar("T")

_log = logging.getLogger(__name__)

_POLL_SECONDS = 5  # How soon a wait for a person ends once nobody is calling.
_PAUSE_SECONDS = 1
_RETRY_SECONDS = 60  # For how long a redemption is repeated. The hub honours that for five minutes.
_NO_RETRIES = ClientSettings(patience=0)
_UNDELIVERED_SECONDS = 600

# After any other error the item may still be open or approved, so the next equal call looks for it.
_FINAL = (
    errors.NotApproved,
    errors.AlreadyRedeemed,
    errors.Conflict,
    errors.InvalidInput,
    errors.TooLarge,
    errors.RateLimited,
    errors.TooManyRequests,
)


class Run:
    def __init__(
        self, first: ToolCall, request: Request, key: Key, reports: Reports, on_end: Callable[["Run"], None]
    ) -> None:
        self._hub: AsyncHub = first.hub
        self._request = Request({**request.fields, "idempotencyKey": key.name})
        self._key, self._reports, self._on_end = key, reports, on_end
        self._callers = Callers()
        self._request_state: object = None
        self._attempt = key_or_random(None)
        self._unused: Grant | None = None
        self._ended = False
        self.task = asyncio.create_task(self._run())

    def takes(self, call: ToolCall) -> bool:
        """Whether an equal call belongs to this run, or is another one that is made at the same time."""
        if self._callers.phase is Phase.NEEDS_INPUT:
            is_its_input = call.continues and call.params.get("requestState") == self._request_state
            return is_its_input and not self._callers
        # A client that gave up on a wait may not have said so.
        return not self._callers or self._callers.phase.waits_for_a_person

    async def answer(self, call: ToolCall, deadline: float) -> Reply:
        try:
            return await self._callers.wait(call, deadline)
        except asyncio.CancelledError:
            if self._callers.phase is Phase.RUNNING and not self._callers:
                self._end(delivered=False)
                self.task.cancel()
            raise

    async def _run(self) -> None:
        try:
            if grant := await self._obtain():
                await self._perform(grant)
        except _NobodyCalls:
            pass
        except errors.HubError as error:
            if self._callers:
                self._end(delivered=isinstance(error, _FINAL))
                self._callers.deliver(self._callers.newest.error(for_the_model(error)))
        except Exception as error:
            _log.exception("A call of %s failed.", self._request.fields["tool"])
            if self._callers:
                told = f"The gateway failed with {type(error).__name__}. Check whether the tool ran."
                self._callers.deliver(self._callers.newest.error(told))
        finally:
            self._end(delivered=False)
            if self._unused:
                self._reports.send(self._hub, self._unused.item.id, "The tool was not started.")

    async def _obtain(self) -> Grant | None:
        """None if nobody is calling any more. An approval then stays unspent for the next equal call."""
        item = await self._raise()
        if isinstance(item, Grant):
            return item
        self._callers.url = item.url
        if item.answer is None:
            _log.info("%s waits for an answer at %s", item.tool, item.url)
        while self._callers:
            if item.answer is None and not item.abandoned:
                self._callers.enter(Phase.WAITING)
                with suppress(errors.Unreachable, errors.TooManyRequests):
                    item = await self._hub.wait(item.id, timeout=_POLL_SECONDS)
                continue
            try:
                asked = self._request.fields["arguments"]
                redeem = partial(item_writes.redeem, _NO_RETRIES, item, item.tool, asked)
                return await self._spend(partial(redeem, self._attempt, Deadline(0)))
            except errors.TimedOut:
                self._callers.enter(Phase.PAUSED)
                await asyncio.sleep(_PAUSE_SECONDS)
        return None

    async def _raise(self) -> Grant | Item:
        """A tool whose schema the hub cannot use still works, without edits."""
        if (fields := self._request.fields).get("editable"):
            with suppress(errors.InvalidInput, errors.TooLarge):
                return await self._raise_as(self._request)
            fields = {name: value for name, value in fields.items() if name not in ("editable", "schema")}
        return await self._raise_as(Request(fields))

    async def _raise_as(self, request: Request) -> Grant | Item:
        return await self._spend(
            partial(item_writes.raise_and_redeem, _NO_RETRIES, request, self._attempt, Deadline(None))
        )

    async def _spend(self, redemption: Callable[[], Steps[T]]) -> T:
        """It is sent only while a client is calling, and repeated for the next if that one has gone.

        The hub checks pauses and stops each time, so a grant is never older than the call that uses it.
        """
        deadline = Deadline(_RETRY_SECONDS)
        while await self._callers.any_within(deadline.left):
            try:
                outcome = await self._hub.carry_out(redemption())
            except errors.Unreachable:
                if not deadline.left:
                    raise
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            if self._callers or not isinstance(outcome, Grant):
                self._unused = None
                return outcome
            self._unused = outcome
        raise _NobodyCalls

    async def _perform(self, grant: Grant) -> None:
        failure = "The call was cancelled after it had started."
        try:
            reply, call = await self._rounds(grant)
        except _NotFinished as stop:
            failure = str(stop)
            self._end(delivered=True)
            if self._callers:
                self._callers.deliver(self._callers.newest.error(f"The tool did not run. {failure}"))
            return self._reports.send(self._hub, grant.item.id, failure)
        except BaseException:
            self._reports.send(self._hub, grant.item.id, failure)
            raise
        self._reports.send_for(reply, call.upstream, self._hub, grant.item.id)
        if await self._callers.any_within(_UNDELIVERED_SECONDS):
            self._end(delivered=not isinstance(reply, NoReply))
            self._callers.deliver(_with_note(reply, grant))

    async def _rounds(self, grant: Grant) -> tuple[Reply, ToolCall]:
        """A tool may ask the client for input, and is then called again. One approval covers its rounds."""
        if not exact_json.same(to_json(grant.arguments, "arguments"), grant.arguments):
            raise _NotFinished("The edit has a number with more digits than the gateway can pass on.")
        while True:
            self._callers.enter(Phase.RUNNING)
            call = self._callers.newest
            approved = {**call.params, "arguments": grant.arguments}
            reply = await call.upstream.call_tool(approved, self._callers.relay_progress)
            if not (isinstance(reply, dict) and reply.get("resultType") == "input_required"):
                return reply, call
            if await self._callers.any_within(_UNDELIVERED_SECONDS):
                self._request_state = reply.get("requestState")
                self._callers.enter(Phase.NEEDS_INPUT)
                self._callers.deliver(reply)
                if await self._callers.any_within(_UNDELIVERED_SECONDS):
                    continue
            raise _NotFinished("The tool asked the client for input, and got none.")

    def _end(self, *, delivered: bool) -> None:
        """This comes before the reply, since the client may make an equal call as soon as it has that."""
        if not self._ended:
            self._ended = True
            self._on_end(self)
            self._key.delete() if delivered else self._key.keep()


class _NobodyCalls(Exception):
    pass


class _NotFinished(Exception):
    """The approval is spent, and the tool will give no result. The text says why."""


def _with_note(reply: Reply, grant: Grant) -> Reply:
    if isinstance(reply, NoReply):
        told = f"{reply.message.rstrip('.')}. The tool may have run. Check its effect before repeating it."
        return NoReply(code=reply.code, message=told)
    if grant.edited and isinstance(reply, dict) and isinstance(content := reply.get("content"), list):
        return {**reply, "content": [{"type": "text", "text": edit_note(grant)}, *content]}
    return reply
