"""The Python agent of test_both_clients.py. client-js/tests/agent.mjs is the same in JavaScript."""

import json
import sys

from holdhub_client import Hub, HubError, polling, requires_approval, steps


def say(**printed):
    print(json.dumps(printed), flush=True)


def main(hurried=False, **options):
    if hurried:  # It gives a silent connection up within seconds.
        steps._RESPONSE_SECONDS, polling.LONGEST_WAIT = 1, 2
    hub = Hub(on_wait=lambda item: say(waiting=item.id), on_pause=lambda _: say(paused=True))

    @requires_approval("Refund order {order}?", hide=["card"], hub=hub, **options)
    def refund(order, cents, card):
        say(ran={"order": order, "cents": cents, "card": card})

    try:
        refund(order=2**63 + 1, cents=4900, card="4242")
    except HubError as error:
        say(error=[type(error).__name__, str(error)])
    except KeyboardInterrupt:
        say(interrupted=True)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
