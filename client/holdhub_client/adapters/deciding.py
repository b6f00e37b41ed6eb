"""Finding out whether a run has to be parked at all, since the policy may decide its calls at once."""

from collections.abc import Iterable
from functools import partial

from holdhub_client.documents import document
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant, Item, Request
from holdhub_client.steps import Call, Steps


def lone_call_waits(raised: Grant | Item) -> bool:
    """Given what `submit_and_redeem` returned. An approval that it left unspent is under a pause."""
    if isinstance(raised, Grant):
        return False
    refused = raised.revoked_by or (raised.answer and raised.answer.outcome != "APPROVED")
    return not (raised.automatic and refused)


def batch_waits(hub: Hub | AsyncHub, requests: Iterable[Request]) -> Steps[bool]:
    """Whether any of these keyed requests needs a person, or is under a pause. It redeems nothing.

    Only raising a request tells. It stops at the first that must wait, and parking raises the rest.
    """
    for request in requests:
        query = document("RaiseToDecide")
        data = yield Call(partial(hub.graphql, query, {"input": request.fields}, repeatable=True))
        item = data["raiseActionItem"]
        paused = any(not hold["forItem"] for hold in item["verdict"]["holds"])
        if paused or not (item["answer"] and item["answer"]["automatic"]):
            return True
    return False
