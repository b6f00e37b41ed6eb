"""An agent that waits for an approval with no process running. HUB_TOKEN is an agent's token.

.venv/bin/python examples/worker.py park 1042 4900   # ask to refund an order, and exit
.venv/bin/python examples/worker.py work             # any time later: run answered turns, until Ctrl-C
"""

import json
import sys

from holdhub_client import Hub, HubError, NotApproved, Request, Turn, work

hub = Hub()


def refund(order: int, cents: int) -> None:
    """The tool. This one only says what a real one would do."""
    print(f"Refunded {cents} cents on order {order}.", flush=True)


def park(order: int, cents: int) -> None:
    arguments = {"order": order, "cents": cents}
    request = Request.approval(f"Refund order {order}?", tool="refund", arguments=arguments)
    turn = hub.park(
        f"order-{order}", json.dumps(arguments), [request], queue="refunds", key=f"refund-{order}"
    )
    print("Parked turn", turn.id)


def resume(turn: Turn) -> None:
    """If an earlier worker spent the approval, `AlreadyRedeemed` fails the turn, so that a person looks."""
    try:
        grant = hub.redeem(turn.items[0], tool="refund", arguments=json.loads(turn.state))
    except NotApproved as answer:
        print("Not refunding:", answer, flush=True)
    else:
        hub.perform(grant, lambda: refund(**grant.arguments))


if __name__ == "__main__":
    try:
        match sys.argv[1:]:
            case ["park", order, cents] if order.isdecimal() and cents.isdecimal():
                park(int(order), int(cents))
            case ["work"]:
                work(resume, queue="refunds")
            case _:
                sys.exit(__doc__)
    except HubError as error:
        sys.exit(str(error))
