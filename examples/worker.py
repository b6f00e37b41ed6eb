"""An agent that waits for an approval with no process alive. HUB_AGENT_TOKEN is a token from `createAgent`.

.venv/bin/python examples/worker.py park 1042 4900   # ask to refund an order, and exit
.venv/bin/python examples/worker.py work             # any time later: take one answered turn, and exit
"""

import json
import os
import secrets
import sys
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

URL = os.environ.get("HUB_URL", "http://127.0.0.1:8000").rstrip("/") + "/graphql"
HEADERS = {"Authorization": f"Bearer {os.environ['HUB_AGENT_TOKEN']}", "Content-Type": "application/json"}

PARK = "mutation($input: ParkInput!) { parkTurn(input: $input) { id } }"
CLAIM = """mutation {
  claimTurn(queue: "refunds", waitSeconds: 60) { lease turn { session state items { id } } }
}"""
REDEEM = """mutation($id: ID!, $arguments: JSON, $attempt: String) {
  redeemApproval(itemId: $id, tool: "refund", arguments: $arguments, attempt: $attempt) { id }
}"""
REPORT = """mutation($id: ID!, $text: String) {
  reportResult(itemId: $id, succeeded: true, text: $text) { id }
}"""
FINISH = "mutation($lease: String!, $error: String) { finishTurn(lease: $lease, error: $error) { id } }"


class Refused(Exception):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.code = error["extensions"]["code"]


def call(query: str, **variables: object) -> Any:
    """Run a GraphQL operation with one field, and return that field."""
    body = json.dumps({"query": query, "variables": variables}).encode()
    try:
        response = urlopen(Request(URL, body, HEADERS))
    except HTTPError as error:  # Some refusals have a status of their own, and the same body.
        response = error
    with response:
        reply = json.load(response)
    if "errors" in reply:
        raise Refused(reply["errors"][0])
    (result,) = reply["data"].values()
    return result


def refund(order: int, cents: int) -> str:
    """The tool. This one only says what a real one would do."""
    return f"Refunded {cents} cents on order {order}."


def park(order: int, cents: int) -> None:
    arguments = {"order": order, "cents": cents}
    turn = {
        "queue": "refunds",
        "session": f"order-{order}",
        "state": json.dumps({"arguments": arguments}),
        "items": [{"title": f"Refund order {order}?", "tool": "refund", "arguments": arguments}],
        "idempotencyKey": f"refund-{order}",
    }
    print("Parked turn", call(PARK, input=turn)["id"])


def work() -> None:
    while (claim := call(CLAIM)) is None:
        pass  # Each call has waited a minute.
    lease, turn = claim["lease"], claim["turn"]
    state = json.loads(turn["state"])
    if turn["items"]:
        state["item"] = turn["items"][0]["id"]  # A turn that is parked again has only its new items.

    try:
        call(REDEEM, id=state["item"], arguments=state["arguments"], attempt=secrets.token_hex(16))
    except Refused as refusal:
        print("Not refunding:", refusal)
        match refusal.code:
            case "conflict":  # Denied, dismissed, expired or revoked: that is the answer.
                call(FINISH, lease=lease)
            case "suspended":  # Paused since the claim. The approval keeps until the pause ends.
                again = {"queue": "refunds", "session": turn["session"], "state": json.dumps(state)}
                call(PARK, input=again | {"lease": lease})
            case "already_redeemed":  # An earlier worker died, before or after the refund.
                call(FINISH, lease=lease, error="The refund may have run. Check it by hand.")
            case _:
                raise
        return

    result = refund(**state["arguments"])
    print(result)
    call(REPORT, id=state["item"], text=result)
    call(FINISH, lease=lease)


if __name__ == "__main__":
    try:
        match sys.argv[1:]:
            case ["park", order, cents] if order.isdecimal() and cents.isdecimal():
                park(int(order), int(cents))
            case ["work"]:
                work()
            case _:
                sys.exit(__doc__)
    except Refused as refusal:
        sys.exit(f"{refusal.code}: {refusal}")
