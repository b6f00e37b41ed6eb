"""Tests of an agent's approved and denied paths. Run them with `pytest examples/test_refunds.py`."""

import pytest

from holdhub_client import Denied, requires_approval
from holdhub_client.stand_in import StandIn


@requires_approval("Refund order {order}?")
def refund(order: int, cents: int) -> str:
    return f"Refunded {cents} cents."


def test_an_approved_refund_is_paid(holdhub: StandIn) -> None:
    holdhub.approve()

    assert refund(1042, 4900) == "Refunded 4900 cents."

    [request] = holdhub.requests
    assert request.arguments == {"order": 1042, "cents": 4900}
    assert request.redeemed


def test_a_denied_refund_is_not(holdhub: StandIn) -> None:
    holdhub.deny("Too much", tool="refund")

    with pytest.raises(Denied, match="Too much"):
        refund(1042, 490_000)
