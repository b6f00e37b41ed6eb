"""Long polls: for an item's answer, and for a pause to end."""

import math
import random
from collections.abc import Mapping
from functools import partial
from typing import Any

from holdhub_client import errors, steps
from holdhub_client.documents import document
from holdhub_client.records import Item
from holdhub_client.settings import ClientSettings
from holdhub_client.steps import Call, Deadline, Sleep, Steps

LONGEST_WAIT = 50  # Under the 60 seconds after which proxies often give up.


def answered(settings: ClientSettings, raised: Item, deadline: Deadline) -> Steps[Item]:
    """Wait for an item that was just raised, if it needs a wait."""
    if raised.answer or raised.abandoned:
        return raised
    if settings.on_wait:
        yield Call(partial(settings.on_wait, raised))
    return (yield from item(raised.id, deadline))


def item(item_id: str, deadline: Deadline) -> Steps[Item]:
    """The item once it is settled or abandoned, or as it is at the deadline."""
    query = document("WaitForAnswer")
    while True:
        data = (yield from _poll(query, {"id": item_id}, deadline, LONGEST_WAIT))["actionItem"]
        found = Item.read(data)
        if found.answer is None and data["verdict"]["kind"] == "STOPPED":
            yield from verdict(found.session, deadline, 0)
        if found.answer or found.abandoned or not deadline.left:
            return found


def verdict(session: str | None, deadline: Deadline, longest: int) -> Steps[Any]:
    """Raises `Stopped`, with the reason, for any verdict but PROCEED and SUSPENDED."""
    found = (yield from _poll(document("WaitForVerdict"), {"session": session}, deadline, longest))["verdict"]
    if found["kind"] not in ("PROCEED", "SUSPENDED"):
        hold = found["holds"][0]
        raise errors.Stopped(f"{hold['heldBy']['name']} stopped this work: {hold['reason']}")
    return found


def _poll(query: str, variables: Mapping[str, object], deadline: Deadline, longest: int) -> Steps[Any]:
    """One long poll. Each retry recomputes the wait, so that it ends by the deadline."""

    def once() -> Steps[Any]:
        seconds = math.ceil(min(deadline.left, longest))
        return steps.post(query, {**variables, "wait": seconds}, 0, seconds)

    while True:
        try:
            return (yield from steps.retry_when_busy(once, deadline))
        except errors.Unreachable:
            if not deadline.left:
                raise
        yield Sleep(min(random.uniform(0.2, 1), deadline.left))
