"""What an agent can do. `Hub` and `AsyncHub` offer each of these as a method."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Unpack

from holdhub_client import errors, item_writes, polling, steps
from holdhub_client.arguments import to_json
from holdhub_client.cancelling import PendingCall, on_cancel, report_if_spent
from holdhub_client.documents import document
from holdhub_client.records import Answer, Grant, Item, Options, Request, key_or_random, listed
from holdhub_client.settings import ClientSettings
from holdhub_client.steps import Call, Deadline, Disconnect, Steps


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

    If it is `editable`, act on the grant's `arguments`. Without a `key`, cancelling it abandons its item.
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
    request = Request.question(title, choices=choices, **options)
    return (yield from submit_and_wait(settings, request, timeout=timeout)).require("REPLIED")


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
        document("Notify"),
        {"title": title, "body": body, "roles": listed(roles), "key": key_or_random(key)},
        settings.patience,
    )


def checkpoint(
    settings: ClientSettings, session: str | None = None, *, timeout: float | None = None
) -> Steps[None]:
    """Return once no hold covers the agent or this session of it. A stop raises `Stopped`."""
    deadline = Deadline(timeout)
    # Wait indefinitely only once the hub has responded, so that a wrong address does not hang.
    verdict = yield from polling.verdict(session, Deadline(min(settings.patience, deadline.left)), 0)
    while verdict["kind"] != "PROCEED":
        if not deadline.left:
            raise errors.TimedOut(f"The work is still held: {verdict['holds'][0]['reason']}")
        verdict = yield from polling.verdict(session, deadline, polling.LONGEST_WAIT)


def submit(settings: ClientSettings, request: Request) -> Steps[Item]:
    """Raise an item without waiting for it."""
    return (yield from item_writes.raise_item(settings, request))


def wait(_: ClientSettings, item_id: str, *, timeout: float | None = None) -> Steps[Item]:
    """The item once it is settled or abandoned, or as it is after `timeout`. It outlasts any outage."""
    return (yield from polling.item(item_id, Deadline(timeout)))


def submit_and_wait(
    settings: ClientSettings, request: Request, *, timeout: float | None = None, resumable: bool | None = None
) -> Steps[Item]:
    """`submit` and then `wait`. It redeems nothing. `resumable` is as for `obtain`."""
    call, deadline = PendingCall(item_writes.keyed(request)), Deadline(timeout)

    def work() -> Steps[Item]:
        raised = yield from item_writes.raise_item(settings.within(deadline.left), call.request)
        call.item_id = raised.id
        return (yield from polling.answered(settings, raised, deadline))

    return (yield from work() if _resumes(request, resumable) else on_cancel(settings, work(), call.abandon))


def submit_and_redeem(settings: ClientSettings, request: Request) -> Steps[Grant | Item]:
    """`submit`, for a call that is ready to run. A `Grant` is permission to run it now, and an `Item` is not.

    It is a grant if a rule or a standing approval allows the call, and no pause covers it.
    """
    attempt = key_or_random(None)
    call = PendingCall(item_writes.keyed(request), attempt)
    work = item_writes.raise_and_redeem(settings, call.request, attempt, Deadline(None))
    return (yield from on_cancel(settings, work, call.leave_open))


def obtain(
    settings: ClientSettings, request: Request, *, timeout: float | None = None, resumable: bool | None = None
) -> Steps[Grant]:
    """`approve`, for a request that is already made. A call that the policy allows takes one request.

    If it is cancelled or interrupted, it abandons its item unless it is `resumable`. By default a request
    with a key is. Give False where the key serves only retries, and nothing can come back with it.
    """
    attempt, deadline = key_or_random(None), Deadline(timeout)
    call = PendingCall(item_writes.keyed(request), attempt)

    def work() -> Steps[Grant]:
        raised = yield from item_writes.raise_and_redeem(settings, call.request, attempt, deadline)
        if isinstance(raised, Item):
            call.item_id, arguments = raised.id, request.fields.get("arguments")
            call.awaits_answer = True
            item = yield from polling.answered(settings, raised, deadline)
            call.awaits_answer = False
            raised = yield from item_writes.redeem(settings, item, item.tool, arguments, attempt, deadline)
        yield Disconnect()
        return raised

    clean_up = call.leave_open if _resumes(request, resumable) else call.abandon
    return (yield from on_cancel(settings, work(), clean_up))


def _resumes(request: Request, resumable: bool | None) -> bool:
    return request.key is not None if resumable is None else resumable


def redeem(
    settings: ClientSettings, item: Item, *, tool: str | None, arguments: object, timeout: float | None = None
) -> Steps[Grant]:
    """Spend a settled item's approval on what is about to run. Under a pause, it waits.

    `arguments` are those that were asked for. After an edit, run the grant's instead.
    """
    asked, attempt = to_json(arguments, "arguments"), key_or_random(None)
    spend = partial(item_writes.redeem, item=item, tool=tool, arguments=asked, attempt=attempt)

    def clean_up(settings: ClientSettings) -> Steps[None]:
        yield from report_if_spent(settings, (yield from polling.item(item.id, Deadline(0))), spend)

    return (yield from on_cancel(settings, spend(settings, deadline=Deadline(timeout)), clean_up))


def abandon(settings: ClientSettings, item_id: str) -> Steps[Item]:
    """Say that nothing waits for this item any more. It can then never be approved or redeemed.

    An item that is already spent, or ended without an approval, comes back unchanged.
    """
    return (yield from item_writes.abandon(settings, item_id))


def report(settings: ClientSettings, item_id: str, succeeded: bool, text: str | None = None) -> Steps[None]:
    """Tell the people who were asked how the run went."""
    yield from item_writes.report(settings, item_id, succeeded, text)


def perform(settings: ClientSettings, grant: Grant, action: Callable[[], Any]) -> Steps[Any]:
    """Run a granted action and report how it went. A lost report never hides the action's own outcome.

    Of an exception only the type is reported, since its text may hold a secret. A cancellation is a failure.
    """
    succeeded = False
    text: str | None = "It was cancelled after it had started."

    def send(settings: ClientSettings) -> Steps[None]:
        return report(settings, grant.item.id, succeeded, text)

    def work() -> Steps[Any]:
        nonlocal succeeded, text
        try:
            result = yield Call(action)
        except Exception as error:
            text = f"It raised {type(error).__name__}."
            with suppress(errors.HubError):
                yield from send(settings)
            raise
        succeeded, text = True, None
        with suppress(errors.HubError):
            yield from send(settings)
        return result

    return (yield from on_cancel(settings, work(), send))


def graphql(
    settings: ClientSettings,
    query: str,
    variables: Mapping[str, object] | None = None,
    *,
    repeatable: bool = False,
    wait: int = 0,
) -> Steps[Any]:
    """The data of any document. It is retried only if you say that it is `repeatable`.

    For a long poll, `wait` is the document's `waitSeconds`.
    """
    patience = settings.patience if repeatable else 0
    post = partial(steps.post, query, variables or {}, patience, wait)
    return (yield from steps.retry_when_busy(post, Deadline(patience if wait else 0)))
