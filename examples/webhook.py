"""A receiver that makes a sample refund when one is approved. It needs `pip install standardwebhooks`.

Set HUB_URL, an agent's HUB_TOKEN, and the WEBHOOK_SECRET that `createWebhook` gave. PORT is 9000 by default.
"""

import os
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

from holdhub_client import AlreadyRedeemed, Hub, HubError, NotApproved, NotFound, Stopped

LARGEST_BODY = 10_000_000

hub = Hub(patience=5)
webhook = Webhook(os.environ["WEBHOOK_SECRET"])


def refund(order: int, cents: int) -> None:
    """The tool. This one only says what a real one would do."""
    print(f"Refunded {cents} cents on order {order}.", flush=True)


def resume(item_id: str) -> None:
    """A delivery may be late or repeated, so only redeeming gives permission to act."""
    try:
        item = hub.wait(item_id, timeout=5)
        grant = hub.redeem(item, tool="refund", arguments=item.arguments, timeout=0)
    except (NotApproved, AlreadyRedeemed, Stopped, NotFound) as refusal:  # NotFound: another agent's item.
        print("Not refunding:", refusal, flush=True)
    else:
        hub.perform(grant, lambda: refund(**grant.arguments))  # The grant has any edit.


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.send_response(self.receive())
        self.end_headers()

    def receive(self) -> HTTPStatus:
        try:
            if not 0 < (length := int(self.headers.get("Content-Length", 0))) <= LARGEST_BODY:
                return HTTPStatus.BAD_REQUEST
            event = webhook.verify(self.rfile.read(length), dict(self.headers))
        except (WebhookVerificationError, ValueError):
            return HTTPStatus.UNAUTHORIZED
        try:
            if event["kind"] == "item.settled" and event["item"]["tool"] == "refund":
                resume(event["item"]["id"])
        except HubError as error:  # Such as a pause. The hub sends the event again.
            print("Not yet:", error, flush=True)
            return HTTPStatus.SERVICE_UNAVAILABLE
        return HTTPStatus.NO_CONTENT


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "9000"))), Receiver) as server:
        print(f"Listening on port {server.server_port}.", flush=True)
        server.serve_forever()
