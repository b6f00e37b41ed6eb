"""What `hold run` does when its key has been used before."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice

from holdhub_client import Grant, Hub, Item, Request, errors, exact_json
from holdhub_client.cancelling import BEFORE_START
from holdhub_client.cli import output
from holdhub_client.cli.exits import KeyReused, RanBefore

_MOST_CHANGES, _CHANGE_CHARACTERS = 5, 300

# How a result begins if nothing of its run can have gone on afterwards.
EXITED, NOT_STARTED = "It exited with status", "It could not be started"


def obtain(hub: Hub, request: Request, timeout: int | None, *, retry_if_failed: bool) -> Grant:
    """Raises `RanBefore` or `KeyReused` where the hub's own refusal would say less."""
    tries = _tries(request)
    while True:
        this_try = next(tries)
        try:
            return hub.obtain(this_try, timeout=timeout)
        except errors.AlreadyRedeemed:
            if request.key is None or (earlier := _earlier(hub, this_try)) is None:
                raise
            if not (retry_if_failed and _surely_failed(earlier)):
                raise RanBefore(earlier) from None
            output.note(f"An earlier try failed. See {earlier.url}")
        except errors.Conflict as conflict:
            if "arguments" not in conflict.details.get("fields", ()):
                raise
            raise KeyReused(conflict, _changes(hub, conflict.details["itemId"], request)) from None


def _surely_failed(earlier: Item) -> bool:
    """A run that was cancelled or has reported nothing may have done its work, or may still be at it."""
    result = earlier.result
    return bool(
        result
        and not result.succeeded
        and (result.text or "").startswith((EXITED, NOT_STARTED, BEFORE_START))
    )


def _tries(request: Request) -> Iterator[Request]:
    """The keys follow from the first, so two jobs that retry at once still run the command once."""
    yield request
    for number in count(2):
        yield Request({**request.fields, "idempotencyKey": f"{request.key} (try {number})"})


def _earlier(hub: Hub, request: Request) -> Item | None:
    with suppress(errors.HubError):
        return hub.submit(request)
    return None


def _changes(hub: Hub, item_id: str, request: Request) -> list[str]:
    with suppress(errors.HubError):
        found = exact_json.changes(hub.wait(item_id, timeout=0).arguments, request.fields["arguments"])
        return [output.shortened(change, _CHANGE_CHARACTERS) for change in islice(found, _MOST_CHANGES)]
    return []
