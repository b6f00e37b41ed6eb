"""The writes of an item's life: raising, redeeming, reporting and abandoning. Each is safe to repeat."""

from functools import partial

from holdhub_client import errors, exact_json, polling, steps
from holdhub_client.documents import document
from holdhub_client.records import Grant, Item, Request, key_or_random
from holdhub_client.settings import ClientSettings
from holdhub_client.steps import Call, Deadline, Steps

# The hub honours a repeated attempt for five minutes.
_LONGEST_REDEEM_RETRY = 240
_RESULT_CHARACTERS = 2000


def keyed(request: Request) -> Request:
    return Request({**request.fields, "idempotencyKey": key_or_random(request.key)})


def raise_item(settings: ClientSettings, request: Request) -> Steps[Item]:
    data = yield from steps.post(document("Raise"), {"input": keyed(request).fields}, settings.patience)
    return Item.read(data["raiseActionItem"])


def raise_and_redeem(
    settings: ClientSettings, request: Request, attempt: str, deadline: Deadline
) -> Steps[Grant | Item]:
    request, arguments = keyed(request), request.fields.get("arguments")
    patience = min(settings.patience, deadline.left, _LONGEST_REDEEM_RETRY)
    query = document("RaiseAndRedeem")
    try:
        data = yield from steps.post(query, {"input": request.fields, "attempt": attempt}, patience)
    except errors.Suspended:
        # The item is spent, perhaps by this attempt, whose response was lost just before a pause began.
        # Only the hub can say, so redeem again once the pause ends.
        item = yield from raise_item(settings.within(deadline.left), request)
        return (yield from redeem(settings, item, item.tool, arguments, attempt, deadline))
    item = Item.read(data["raiseAndRedeem"])
    return _grant(item, arguments) if item.redeemed else item  # The hub refuses any other attempt.


def redeem(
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
    variables = {"id": item.id, "tool": tool, "arguments": arguments, "attempt": attempt}
    post = partial(steps.post, document("Redeem"), variables, min(settings.patience, _LONGEST_REDEEM_RETRY))
    on_pause = settings.on_pause
    while True:
        try:
            data = yield from steps.retry_when_busy(post, deadline)
            return _grant(Item.read(data["redeemApproval"]), arguments)
        except errors.Conflict:
            # It may have been revoked or abandoned.
            (yield from polling.item(item.id, Deadline(0))).require("APPROVED")
            raise
        except errors.Suspended as pause:
            if not deadline.left:
                raise errors.TimedOut(str(pause), item.id) from pause
            if on_pause:
                yield Call(partial(on_pause, pause))
                on_pause = None
        # Other open items of the session suspend its verdict but not this approval, so retry soon.
        yield from polling.verdict(item.session, deadline, 3)


def _grant(spent: Item, arguments: object) -> Grant:
    answer = spent.require("APPROVED")
    return Grant(
        spent, answer.by, answer.text, answer.arguments if answer.edited else arguments, answer.edited
    )


def report(settings: ClientSettings, item_id: str, succeeded: bool, text: str | None) -> Steps[None]:
    storable = text and text[:_RESULT_CHARACTERS].replace("\0", "").encode(errors="replace").decode()
    yield from steps.post(
        document("Report"),
        {"id": item_id, "succeeded": succeeded, "text": storable},
        settings.patience,
    )


def abandon(settings: ClientSettings, item_id: str) -> Steps[Item]:
    query = document("Abandon")
    return Item.read((yield from steps.post(query, {"id": item_id}, settings.patience))["abandonActionItem"])
