"""A sample refund that waits for a person. Set HUB_URL and an agent's HUB_TOKEN.

Kill it while it waits and run it again: the key finds the same request, and the refund is made once.
"""

from decimal import Decimal

from holdhub_client import AlreadyRedeemed, NotApproved, requires_approval


@requires_approval("Refund {amount} on order {order}?", key="refund-{order}", hide=["api_key"])
def refund(order: int, amount: Decimal, api_key: str) -> None:
    print(f"Refunded {amount} on order {order}.")


if __name__ == "__main__":
    try:
        refund(1042, Decimal("49.00"), api_key="sample-secret")
    except NotApproved as refusal:
        print(refusal)
    except AlreadyRedeemed:
        print("An earlier run started this refund.")
