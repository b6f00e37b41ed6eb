"""The whole loop: an agent asks, a person's badge moves, the person approves, and the agent goes on.

HUB_TOKEN=$(scripts/holdhub token --operator you@example.com) .venv/bin/python examples/loop.py
"""

import json
import os
import secrets
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.request import Request, urlopen

from websockets import Subprotocol
from websockets.sync.client import connect

URL = os.environ.get("HUB_URL", "http://127.0.0.1:8000").rstrip("/") + "/graphql"
person = os.environ["HUB_TOKEN"]


def call(token: str, query: str, **variables: object) -> Any:
    """Run a GraphQL operation with one field, and return that field."""
    body = json.dumps({"query": query, "variables": variables}).encode()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with urlopen(Request(URL, body, headers)) as response:
        reply = json.load(response)
    if "errors" in reply:
        raise SystemExit(reply["errors"][0]["message"])
    (result,) = reply["data"].values()
    return result


def refund(agent: str) -> None:
    """The agent's side: ask, wait for as long as it takes, and spend the approval."""
    action = {"tool": "refund", "arguments": {"cents": 4900}}
    item = call(
        agent,
        "mutation($input: RaiseInput!) { raiseActionItem(input: $input) { id answer { outcome } } }",
        input={"title": "Refund order 1042?", "roles": ["admin"], **action},
    )
    print("agent:  asked, and waiting")
    while item["answer"] is None:
        wait = (
            "query($id: ID!) { actionItem(id: $id, waitSeconds: 60) { id answer { outcome by { name } } } }"
        )
        item = call(agent, wait, id=item["id"])
    print(f"agent:  {item['answer']['outcome']} by {item['answer']['by']['name']}")

    # APPROVED is not permission to run: someone may since have revoked it or paused the agent.
    redeem = """mutation($id: ID!, $tool: String, $arguments: JSON) {
      redeemApproval(itemId: $id, tool: $tool, arguments: $arguments) { id }
    }"""
    call(agent, redeem, id=item["id"], **action)
    print("agent:  redeemed the approval, and refunding")


slug = f"example-{secrets.token_hex(3)}"
call(person, 'mutation($slug: String!) { createWorkspace(slug: $slug, name: "Example") { id } }', slug=slug)
create_agent = 'mutation($slug: String!) { createAgent(workspace: $slug, name: "bot") { token } }'
agent = call(person, create_agent, slug=slug)

with connect("ws" + URL.removeprefix("http"), subprotocols=[Subprotocol("graphql-transport-ws")]) as socket:

    def badge() -> int:
        return int(json.loads(socket.recv())["payload"]["data"]["badgeChanged"]["count"])

    socket.send(json.dumps({"type": "connection_init", "payload": {"authorization": f"Bearer {person}"}}))
    socket.recv()
    subscription = {"query": "subscription { badgeChanged { count } }"}
    socket.send(json.dumps({"type": "subscribe", "id": "1", "payload": subscription}))
    print("person: the badge shows", badge())

    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(refund, agent["token"])
        print("person: the badge shows", badge())
        queue = "query($slug: String!) { workspace(slug: $slug) { actionItems { nodes { id title } } } }"
        (item,) = call(person, queue, slug=slug)["actionItems"]["nodes"]
        print("person: approving", repr(item["title"]))
        approve = "mutation($id: ID!) { answer(input: {itemId: $id, decision: APPROVE}) { id } }"
        call(person, approve, id=item["id"])
        waiting.result()
    print("person: the badge shows", badge())
