"""A worker process for `test_workers.py`: `worker.py URL TOKEN JOURNAL THREADS [hang]`.

Each thread claims turns until it is killed, and appends what it does to the journal that all share.
"""

import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from urllib.request import ProxyHandler, Request, build_opener

CLAIM = """mutation ($seconds: Int!) {
    claimTurn(leaseSeconds: $seconds, waitSeconds: 60) { lease turn { id state } }
}"""
FINISH = "mutation ($lease: String!) { finishTurn(lease: $lease) { id } }"


def work(url, token, journal, hang):
    opener = build_opener(ProxyHandler({}))

    def call(query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        with opener.open(Request(f"{url}/graphql", body, headers)) as response:
            result = json.load(response)
        assert "errors" not in result, result
        [value] = result["data"].values()
        return value

    def note(step, claim=None):
        # Appends are atomic, so the journal's order is the order across processes.
        with open(journal, "a") as file:
            file.write(json.dumps({"step": step, "pid": os.getpid(), **(claim or {})}) + "\n")

    note("ready")
    while True:
        if claim := call(CLAIM, seconds=2 if hang else 600):
            note("start", claim)
            if hang:
                threading.Event().wait()
            time.sleep(0.02)  # The work: long enough for a wrongly claimed turn to overlap it.
            note("end", claim)
            call(FINISH, lease=claim["lease"])


if __name__ == "__main__":
    url, token, journal, threads, *hang = sys.argv[1:]
    pool = ThreadPoolExecutor(int(threads))
    ended = next(as_completed([pool.submit(work, url, token, journal, hang) for _ in range(int(threads))]))
    print(repr(ended.exception()), file=sys.stderr, flush=True)
    os._exit(1)
