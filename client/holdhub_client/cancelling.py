"""What a cancelled or interrupted call tells the hub before it ends."""

import asyncio
import atexit
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from holdhub_client import errors, item_writes
from holdhub_client.records import Grant, Item, Request
from holdhub_client.settings import ClientSettings
from holdhub_client.steps import CleanUp, Deadline, Steps

T = TypeVar("T")

log = logging.getLogger(__name__)

CLEAN_UP_SECONDS = 3  # The longest that a cancellation is held up.
_RETRY_SECONDS = 2
BEFORE_START = "It was cancelled before it started."


def on_cancel(
    settings: ClientSettings, work: Steps[T], clean_up: Callable[[ClientSettings], Steps[None]]
) -> Steps[T]:
    """Do the work. If a cancellation, KeyboardInterrupt or SystemExit ends it, clean up and raise that."""
    try:
        return (yield from work)
    except (Exception, GeneratorExit):
        raise
    except BaseException:
        yield CleanUp(clean_up(settings.within(_RETRY_SECONDS)))
        raise


@dataclass(slots=True)
class PendingCall:
    """What is known of a call that waits, so that it can be cancelled at any point."""

    request: Request  # It has a key, if only a random one.
    attempt: str | None = None  # For a call that redeems.
    item_id: str | None = None
    awaits_answer: bool = False  # Meanwhile no request is in flight that could spend the approval.

    def abandon(self, settings: ClientSettings) -> Steps[None]:
        # A raise in flight may yet arrive. Raising again is the one way to get its item either way.
        item_id = self.item_id or (yield from item_writes.raise_item(settings, self.request)).id
        yield from self._report_if_spent(settings, (yield from item_writes.abandon(settings, item_id)))

    def leave_open(self, settings: ClientSettings) -> Steps[None]:
        """For a call that can be resumed. An approval that is not spent stays so."""
        if not self.awaits_answer:
            item = yield from item_writes.raise_item(settings, self.request)
            yield from self._report_if_spent(settings, item)

    def _report_if_spent(self, settings: ClientSettings, item: Item) -> Steps[None]:
        if self.attempt:
            again = partial(item_writes.raise_and_redeem, request=self.request, attempt=self.attempt)
            yield from report_if_spent(settings, item, again)


def report_if_spent(
    settings: ClientSettings, item: Item, redeem_again: Callable[..., Steps[Grant | Item]]
) -> Steps[None]:
    """If a cancelled call's redemption arrived, people should not think that it ran.

    Another call with the same key may have spent the item instead. Only repeating the attempt can tell.
    """
    if item.redeemed:
        with suppress(errors.AlreadyRedeemed):
            quiet = ClientSettings(settings.patience)
            if isinstance((yield from redeem_again(quiet, deadline=Deadline(settings.patience))), Grant):
                yield from item_writes.report(settings, item.id, False, BEFORE_START)


def in_thread(clean_up: Callable[[], None]) -> Future[None]:
    """A thread goes on through a second cancellation, an anyio cancel scope and the end of the event loop.

    The future never fails. The process waits for it at exit, but only for the rest of its time.
    """
    done: Future[None] = Future()
    done.set_running_or_notify_cancel()
    deadline = Deadline(CLEAN_UP_SECONDS)

    def finish() -> None:
        with suppress(TimeoutError):
            done.result(deadline.left)

    def run() -> None:
        try:
            clean_up()
        except errors.HubError as error:
            log.warning("The hub was not told that this call was cancelled (%s).", type(error).__name__)
        finally:
            atexit.unregister(finish)
            done.set_result(None)

    atexit.register(finish)
    threading.Thread(target=run, name="holdhub-clean-up", daemon=True).start()
    return done


def wait(done: Future[None]) -> None:
    with suppress(TimeoutError):
        done.result(CLEAN_UP_SECONDS)


async def wait_async(done: Future[None]) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.wrap_future(done), CLEAN_UP_SECONDS)
