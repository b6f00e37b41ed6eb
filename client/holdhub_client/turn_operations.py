"""What an agent or worker can do with turns. `Hub` and `AsyncHub` offer each of these as a method."""

import math
from collections.abc import Sequence
from typing import Any

from holdhub_client import steps
from holdhub_client.documents import document
from holdhub_client.records import Claim, Request, Turn, key_or_random
from holdhub_client.settings import ClientSettings
from holdhub_client.steps import Deadline, Steps


def park(
    settings: ClientSettings,
    session: str,
    state: str,
    requests: Sequence[Request] = (),
    *,
    queue: str = "default",
    serial_key: str | None = None,
    key: str | None = None,
    lease: str | None = None,
) -> Steps[Turn]:
    """Store a turn with its requests. A worker can claim it once all are settled."""
    given = {
        "session": session,
        "state": state,
        "items": [request.fields for request in requests],
        "queue": queue,
        "serialKey": serial_key,
        "idempotencyKey": key_or_random(key),
        "lease": lease,
    }
    query = document("Park")
    return Turn.read((yield from steps.post(query, {"input": given}, settings.patience))["parkTurn"])


def claim(
    settings: ClientSettings, queue: str = "default", *, lease_seconds: int = 60, wait: int = 0
) -> Steps[Claim | None]:
    """Take the oldest turn that is ready, waiting up to `wait` seconds for one."""
    deadline = Deadline(wait)

    def once() -> Steps[Any]:
        seconds = min(math.ceil(deadline.left), wait)
        given = {"queue": queue, "lease": lease_seconds, "wait": seconds}
        return steps.post(document("Claim"), given, settings.patience, seconds)

    data = yield from steps.retry_when_busy(once, deadline)
    claimed = data["claimTurn"]
    return Claim(claimed["lease"], Turn.read(claimed["turn"])) if claimed else None


def renew(settings: ClientSettings, lease: str, *, lease_seconds: int = 60) -> Steps[None]:
    """Keep a claimed turn for `lease_seconds` from now."""
    yield from steps.post(document("Renew"), {"lease": lease, "for": lease_seconds}, settings.patience)


def finish(settings: ClientSettings, lease: str, *, error: str | None = None) -> Steps[None]:
    """End a claimed turn. With an `error`, it has failed."""
    yield from steps.post(document("Finish"), {"lease": lease, "error": error}, settings.patience)
