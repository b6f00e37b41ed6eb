"""What an agent can do. `Hub` and `AsyncHub` offer each of these as a method."""

import math
import random
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

from holdhub_client import errors, exact_json, steps
from holdhub_client.arguments import to_json
from holdhub_client.records import Answer, Claim, Grant, Item, Options, Request, Turn, listed
from holdhub_client.steps import Call, Deadline, Sleep, Steps

_LONGEST_WAIT = 50  # Under the 60 seconds after which proxies often give up.
# The hub honours a repeated attempt for five minutes.
_LONGEST_REDEEM_RETRY = 240
_RESULT_CHARACTERS = 2000


@dataclass(frozen=True, slots=True)
class ClientSettings:
    """The options of a client that its operations need."""

    patience: float  # Seconds for which a call is retried.
    on_wait: Callable[[Item], object] | None = None
    on_pause: Callable[[errors.Suspended], object] | None = None


def approve(
    settings: ClientSettings,
    title: str,
    *,
    tool: str | None = None,
    arguments: object = None,
    timeout: float | None = None,
    **options: Unpack[Options],
) -> Steps[Grant]:
    """Ask for approval, wait for it and redeem it. If this returns, act once; anything else raises.

    If it is `editable`, act on the grant's `arguments`.
    """
    return (
        yield from obtain(
            settings, Request.approval(title, tool=tool, arguments=arguments, **options), timeout=timeout
        )
    )


def ask(
    settings: ClientSettings,
    title: str,
    *,
    choices: Sequence[str] | None = None,
    timeout: float | None = None,
    **options: Unpack[Options],
) -> Steps[Answer]:
    """Ask a question and wait for the reply. With a `schema` it is a form, which comes back as `data`."""
    deadline, request = Deadline(timeout), Request.question(title, choices=choices, **options)
    item = yield from submit(_until(deadline, settings), request)
    return (yield from _answered(settings, item, deadline)).require("REPLIED")


def notify(
    settings: ClientSettings,
    title: str,
    *,
    body: str | None = None,
    roles: Sequence[str] | None = None,
    key: str | None = None,
) -> Steps[None]:
    """Tell people something that needs no answer."""
    yield from steps.post(
        """mutation($title: String!, $body: String, $roles: [String!], $key: String) {
            postNotice(title: $title, body: $body, roles: $roles, idempotencyKey: $key) { id }
        }""",
        {"title": title, "body": body, "roles": listed(roles), "key": _key_or_random(key)},
        settings.patience,
    )


def checkpoint(
    settings: ClientSettings, session: str | None = None, *, timeout: float | None = None
) -> Steps[None]:
    """Return once no hold covers the agent or this session of it. A stop raises `Stopped`."""
    deadline = Deadline(timeout)
    # Wait indefinitely only once the hub has responded, so that a wrong address does not hang.
    verdict = yield from _verdict(session, Deadline(min(settings.patience, deadline.left)), 0)
    while verdict["kind"] != "PROCEED":
        if not deadline.left:
            raise errors.TimedOut(f"The work is still held: {verdict['holds'][0]['reason']}")
        verdict = yield from _verdict(session, deadline, _LONGEST_WAIT)


def submit(settings: ClientSettings, request: Request) -> Steps[Item]:
    """Raise an item without waiting for it."""
    fields = _keyed(request).fields
    query = f"mutation($input: RaiseInput!) {{ raiseActionItem(input: $input) {{ {Item.SELECTION} }} }}"
    return Item.read((yield from steps.post(query, {"input": fields}, settings.patience))["raiseActionItem"])


def wait(_: ClientSettings, item_id: str, *, timeout: float | None = None) -> Steps[Item]:
    """The item once it is settled, or as it is after `timeout`. Retries while the hub is unreachable."""
    return (yield from _wait(item_id, Deadline(timeout)))


def submit_and_redeem(settings: ClientSettings, request: Request) -> Steps[Grant | Item]:
    """`submit`, for a call that is ready to run. A `Grant` is permission to run it now, and an `Item` is not.

    It is a grant if a rule or a standing approval allows the call, and no pause covers it.
    """
    return (yield from _submit_and_redeem(settings, request, _key_or_random(None), Deadline(None)))


def obtain(settings: ClientSettings, request: Request, *, timeout: float | None = None) -> Steps[Grant]:
    """`approve`, for a request that is already made. A call that the policy allows takes one request."""
    attempt, deadline = _key_or_random(None), Deadline(timeout)
    raised = yield from _submit_and_redeem(settings, request, attempt, deadline)
    if isinstance(raised, Grant):
        return raised
    item = yield from _answered(settings, raised, deadline)
    return (yield from _redeem(settings, item, item.tool, request.fields.get("arguments"), attempt, deadline))


def redeem(
    settings: ClientSettings, item: Item, *, tool: str | None, arguments: object, timeout: float | None = None
) -> Steps[Grant]:
    """Spend a settled item's approval on what is about to run. Under a pause, it waits.

    `arguments` are those that were asked for. After an edit, run the grant's instead.
    """
    asked = to_json(arguments, "arguments")
    return (yield from _redeem(settings, item, tool, asked, _key_or_random(None), Deadline(timeout)))


def report(settings: ClientSettings, item_id: str, succeeded: bool, text: str | None = None) -> Steps[None]:
    """Tell the people who were asked how the run went."""
    storable = text and text[:_RESULT_CHARACTERS].replace("\0", "").encode(errors="replace").decode()
    yield from steps.post(
        """mutation($id: ID!, $succeeded: Boolean!, $text: String) {
            reportResult(itemId: $id, succeeded: $succeeded, text: $text) { id }
        }""",
        {"id": item_id, "succeeded": succeeded, "text": storable},
        settings.patience,
    )


def perform(settings: ClientSettings, grant: Grant, action: Callable[[], Any]) -> Steps[Any]:
    """Run a granted action and report how it went. A lost report never hides the action's own outcome.

    Of an exception only the type is reported, since its text may hold a secret.
    """
    try:
        result = yield Call(action)
    except Exception as error:
        with suppress(errors.HubError):
            yield from report(settings, grant.item.id, False, f"It raised {type(error).__name__}.")
        raise
    with suppress(errors.HubError):
        yield from report(settings, grant.item.id, True)
    return result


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
        "idempotencyKey": _key_or_random(key),
        "lease": lease,
    }
    query = f"mutation($input: ParkInput!) {{ parkTurn(input: $input) {{ {Turn.SELECTION} }} }}"
    return Turn.read((yield from steps.post(query, {"input": given}, settings.patience))["parkTurn"])


def claim(
    settings: ClientSettings, queue: str = "default", *, lease_seconds: int = 60, wait: int = 0
) -> Steps[Claim | None]:
    """Take the oldest turn that is ready, waiting up to `wait` seconds for one."""
    data = yield from steps.post(
        f"""mutation($queue: String!, $lease: Int!, $wait: Int!) {{
            claimTurn(queue: $queue, leaseSeconds: $lease, waitSeconds: $wait) {{
                lease turn {{ {Turn.SELECTION} }}
            }}
        }}""",
        {"queue": queue, "lease": lease_seconds, "wait": wait},
        settings.patience,
        wait,
    )
    claimed = data["claimTurn"]
    return Claim(claimed["lease"], Turn.read(claimed["turn"])) if claimed else None


def renew(settings: ClientSettings, lease: str, *, lease_seconds: int = 60) -> Steps[None]:
    query = """mutation($lease: String!, $for: Int!) {
        renewClaim(lease: $lease, leaseSeconds: $for) { expiresAt }
    }"""
    yield from steps.post(query, {"lease": lease, "for": lease_seconds}, settings.patience)


def finish(settings: ClientSettings, lease: str, *, error: str | None = None) -> Steps[None]:
    query = "mutation($lease: String!, $error: String) { finishTurn(lease: $lease, error: $error) { id } }"
    yield from steps.post(query, {"lease": lease, "error": error}, settings.patience)


def graphql(
    settings: ClientSettings,
    query: str,
    variables: Mapping[str, object] | None = None,
    *,
    repeatable: bool = False,
    wait: int = 0,
) -> Steps[Any]:
    """The data of any document. It is retried only if you say that it is `repeatable`."""
    return (yield from steps.post(query, variables or {}, settings.patience if repeatable else 0, wait))


def _key_or_random(key: str | None) -> str:
    """A call without a key gets a random one, so that its retries are still idempotent."""
    return secrets.token_urlsafe(18) if key is None else key


def _keyed(request: Request) -> Request:
    return Request({**request.fields, "idempotencyKey": _key_or_random(request.fields.get("idempotencyKey"))})


def _until(deadline: Deadline, settings: ClientSettings) -> ClientSettings:
    return replace(settings, patience=min(settings.patience, deadline.left))


def _submit_and_redeem(
    settings: ClientSettings, request: Request, attempt: str, deadline: Deadline
) -> Steps[Grant | Item]:
    request, arguments = _keyed(request), request.fields.get("arguments")
    query = f"""mutation($input: RaiseInput!, $attempt: String!) {{
        raiseAndRedeem(input: $input, attempt: $attempt) {{ {Item.SELECTION} }}
    }}"""
    patience = min(settings.patience, deadline.left, _LONGEST_REDEEM_RETRY)
    try:
        data = yield from steps.post(query, {"input": request.fields, "attempt": attempt}, patience)
    except errors.Suspended:
        # The item is spent, perhaps by this attempt, whose response was lost just before a pause began.
        # Only the hub can say, so redeem again once the pause ends.
        item = yield from submit(_until(deadline, settings), request)
        return (yield from _redeem(settings, item, item.tool, arguments, attempt, deadline))
    item = Item.read(data["raiseAndRedeem"])
    return _grant(item, arguments) if item.redeemed else item  # The hub refuses any other attempt.


def _answered(settings: ClientSettings, item: Item, deadline: Deadline) -> Steps[Item]:
    if item.answer is None and settings.on_wait:
        yield Call(partial(settings.on_wait, item))
    return item if item.answer else (yield from _wait(item.id, deadline))


def _wait(item_id: str, deadline: Deadline) -> Steps[Item]:
    query = f"""query($id: ID!, $wait: Int!) {{
        actionItem(id: $id, waitSeconds: $wait) {{ {Item.SELECTION} verdict {{ kind }} }}
    }}"""
    while True:
        data = (yield from _poll(query, {"id": item_id}, deadline, _LONGEST_WAIT))["actionItem"]
        item = Item.read(data)
        if item.answer is None and data["verdict"]["kind"] == "STOPPED":
            yield from _verdict(item.session, deadline, 0)
        if item.answer or not deadline.left:
            return item


def _verdict(session: str | None, deadline: Deadline, longest: int) -> Steps[Any]:
    """Raises `Stopped`, with the reason, for any verdict but PROCEED and SUSPENDED."""
    query = """query($session: String, $wait: Int!) {
        verdict(session: $session, waitSeconds: $wait) { kind holds { reason heldBy { name } } }
    }"""
    verdict = (yield from _poll(query, {"session": session}, deadline, longest))["verdict"]
    if verdict["kind"] not in ("PROCEED", "SUSPENDED"):
        hold = verdict["holds"][0]
        raise errors.Stopped(f"{hold['heldBy']['name']} stopped this work: {hold['reason']}")
    return verdict


def _poll(query: str, variables: Mapping[str, object], deadline: Deadline, longest: int) -> Steps[Any]:
    """One long poll. Each retry recomputes the wait, so that it ends by the deadline."""
    while True:
        seconds = math.ceil(min(deadline.left, longest))
        try:
            return (yield from steps.post(query, {**variables, "wait": seconds}, 0, seconds))
        except errors.Unreachable:
            if not deadline.left:
                raise
        yield Sleep(min(random.uniform(0.2, 1), deadline.left))


def _redeem(
    settings: ClientSettings,
    item: Item,
    tool: str | None,
    arguments: object,
    attempt: str,
    deadline: Deadline,
) -> Steps[Grant]:
    answer = item.require("APPROVED")
    if answer.edited:
        # The hub checks only the edited arguments, so check here that the approver was shown this call.
        if not exact_json.same(arguments, item.arguments):
            raise errors.Conflict("arguments are not those that the approver was shown. Raise a new item.")
        arguments = answer.arguments
    query = f"""mutation($id: ID!, $tool: String, $arguments: JSON, $attempt: String) {{
        redeemApproval(itemId: $id, tool: $tool, arguments: $arguments, attempt: $attempt) {{
            {Item.SELECTION}
        }}
    }}"""
    variables = {"id": item.id, "tool": tool, "arguments": arguments, "attempt": attempt}
    on_pause = settings.on_pause
    while True:
        try:
            data = yield from steps.post(query, variables, min(settings.patience, _LONGEST_REDEEM_RETRY))
            return _grant(Item.read(data["redeemApproval"]), arguments)
        except errors.Conflict:
            (yield from _wait(item.id, Deadline(0))).require("APPROVED")  # It may have been revoked.
            raise
        except errors.Suspended as pause:
            if not deadline.left:
                raise errors.TimedOut(str(pause), item.id) from pause
            if on_pause:
                yield Call(partial(on_pause, pause))
                on_pause = None
        # Other open items of the session suspend its verdict but not this approval, so retry soon.
        yield from _verdict(item.session, deadline, 3)


def _grant(spent: Item, arguments: object) -> Grant:
    answer = spent.require("APPROVED")
    return Grant(
        spent, answer.by, answer.text, answer.arguments if answer.edited else arguments, answer.edited
    )
