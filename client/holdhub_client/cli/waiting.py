"""What the commands that wait for a person share."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

import click

from holdhub_client import Hub, HubError, Item, Suspended
from holdhub_client.cli import output
from holdhub_client.documents import document

F = TypeVar("F", bound=Callable[..., Any])

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST = 2**31 - 1  # GraphQL's Int.


def duration(given: str | int) -> int:
    """Seconds, from 90, 90s, 15m, 2h or 1d."""
    text = str(given).strip().lower()
    count, unit = (text[:-1].strip(), text[-1]) if text.endswith(tuple(_UNITS)) else (text, "s")
    if not count.isdecimal() or (seconds := int(count) * _UNITS[unit]) > _LONGEST:
        raise ValueError(f"{given!r} is not a usable length of time. Give one like 90, 15m, 2h or 1d.")
    return seconds


def _person_id(given: str) -> str:
    if not given.strip():  # Most often a variable that was never set, and the requester could then approve.
        raise ValueError("It is empty. Give a person's id or external id.")
    return given


def _steps(
    _ctx: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> list[tuple[int, list[str]]]:
    steps: dict[int, list[str]] = {}
    for step in given:
        after, colon, role = step.partition(":")
        if colon and not role.strip():
            raise click.BadParameter(f"{step!r} names no role. For a reminder, give the time alone.")
        try:
            steps.setdefault(duration(after), []).extend([role] if colon else [])
        except ValueError as error:
            raise click.BadParameter(str(error)) from error
    return sorted(steps.items())


def _together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


message_options = _together(
    click.option("--body", help="An explanation, in Markdown."),
    click.option("--role", "roles", multiple=True, help="Whom to address. It can be repeated."),
    click.option("--key", help="An idempotency key: running again with it creates nothing new."),
    click.option("--patience", type=duration, default="60s", help="How long to retry a write. Default: 60s."),
    output.json_option,
)
request_options = _together(
    message_options,
    click.option("--session", help="The run that this belongs to."),
    click.option("--priority", type=click.Choice(["low", "normal", "high", "urgent"], case_sensitive=False)),
    click.option("--expires-in", type=duration, help="Close the item if nobody has answered by then."),
    click.option(
        "--requested-by",
        type=_person_id,
        metavar="PERSON",
        help="The id or external id of whoever this is for. They cannot answer.",
    ),
    click.option(
        "--escalate",
        "escalation",
        metavar="TIME[:ROLE]",
        multiple=True,
        callback=_steps,
        help="If it is still open then, ask this role too, or remind. It can be repeated.",
    ),
)
wait_options = _together(
    click.option("--timeout", type=duration, help="Stop waiting after this long. The item stays open."),
    click.option(
        "--heartbeat",
        type=duration,
        default="30s",
        help="Time between 'Still waiting' messages. Default: 30s. 0: none.",
    ),
)


@contextmanager
def heartbeat_messages(every: int) -> Iterator[Callable[[], None]]:
    """CI systems end a job that stays silent. The messages start once the function it gives is called."""
    began, waits, over = time.monotonic(), threading.Event(), threading.Event()

    def beat() -> None:
        waits.wait()
        while every and not over.wait(every):
            output.note(f"Still waiting, after {timedelta(seconds=round(time.monotonic() - began))}.")

    beating = threading.Thread(target=beat, daemon=True)
    beating.start()
    try:
        yield waits.set
    finally:
        over.set()
        waits.set()
        beating.join()


@contextmanager
def announcing_hub(patience: int, heartbeat: int) -> Iterator[Hub]:
    """A client that says what it waits for, and from then on that it still does."""
    with heartbeat_messages(heartbeat) as start_heartbeat:

        def on_wait(item: Item) -> None:
            _announce(item)
            start_heartbeat()

        def on_pause(pause: Suspended) -> None:
            output.note(f"Waiting for a pause to end. {pause}")
            start_heartbeat()

        yield Hub(patience=patience, on_wait=on_wait, on_pause=on_pause)


def _announce(item: Item) -> None:
    """Say who is asked, since a wait for a role with nobody in it looks like any other."""
    found = None
    with suppress(HubError):  # If the hub is unreachable, the wait that follows retries.
        found = Hub().graphql(document("WhoIsAsked"), {"id": item.id})["actionItem"]
    if found is None:
        output.note(f"Waiting for an answer at {item.url}")
        return
    roles, needed = ", ".join(role["name"] for role in found["targets"]), found["approvalsRequired"]
    wanted = f"{needed} approvals" if needed > 1 else "an answer"
    output.note(f"Waiting for {wanted} from {roles} at {item.url}")
    if (members := sum(role["memberCount"] for role in found["targets"])) < needed:
        who = "Too few people are" if members else "Nobody is"
        output.note(f"{who} in {roles}. A manager can give people a role in the inbox, under Settings.")
