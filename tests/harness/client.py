"""One caller of the API: a person, an agent or a stranger."""

import json
from contextlib import asynccontextmanager

import httpx

from tests.harness import sockets
from tests.harness.api import data_of, document
from tests.harness.waiting import eventually


class Client:
    """`http` is an httpx client with this caller's token and cookies. Items are passed around as ids."""

    id = name = email = None

    def __init__(self, server, token=None, headers=None):
        self.server = server
        self.token = token
        bearer = {"authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.AsyncClient(
            base_url=server.url,
            transport=server.transport,
            headers=bearer | (headers or {}),
            timeout=70,
            trust_env=False,
        )

    async def identified(self):
        vars(self).update(await self.call("viewer", "id name email"))
        return self

    def on(self, server):
        """The same caller, talking to another server."""
        other = Client(server, self.token)
        other.id, other.name, other.email = self.id, self.name, self.email
        return other

    async def post(self, query, /, **variables):
        """The raw HTTP response."""
        # Encoded here, because httpx's own encoder cannot send a lone surrogate.
        body = json.dumps({"query": query, "variables": variables})
        return await self.http.post("/graphql", content=body, headers={"content-type": "application/json"})

    async def graphql(self, query, /, **variables):
        """The data of any document. Raises `Refused`."""
        response = await self.post(query, **variables)
        assert response.headers["content-type"].startswith("application/"), response.text
        return data_of(response.json(), response)

    async def call(self, field, select="", /, **arguments):
        """One query or mutation field, as in `call("createRole", "id name", workspace="a", name="b")`."""
        return (await self.graphql(document(field, select, arguments), **arguments))[field]

    def socket(self, protocol=sockets.PROTOCOLS[0], **options):
        return sockets.opened(self.server.url, self.token, protocol, **options)

    @asynccontextmanager
    async def subscribe(self, field, select="", /, protocol=sockets.PROTOCOLS[0], **arguments):
        async with self.socket(protocol) as socket:
            await socket.start(field, select, **arguments)
            yield socket

    def badges(self, protocol=sockets.PROTOCOLS[0]):
        return self.subscribe("badgeChanged", "count revision workspaces { slug count }", protocol=protocol)

    async def ask(self, title="May I?", **fields):
        return (await self.call("raiseActionItem", "id", input={"title": title, **fields}))["id"]

    async def answer(self, item, decision="APPROVE", **fields):
        given = {"itemId": item, "decision": decision, **fields}
        select = "answer { outcome by { id } at text option }"
        return (await self.call("answer", select, input=given))["answer"]

    async def comment(self, item, text, **arguments):
        """The comment's id."""
        return (await self.call("commentOnItem", "id", itemId=item, text=text, **arguments))["id"]

    async def said(self, item):
        """The text of each of the item's comments."""
        return [each["text"] for each in (await self.item(item, "comments { text }"))["comments"]]

    async def dismiss(self, *items, **arguments):
        return (await self.call("dismiss", "count", itemIds=items, **arguments))["count"]

    async def abandon(self, item):
        """When it was abandoned, or None if there was nothing left to give up."""
        return (await self.call("abandonActionItem", "abandonedAt", itemId=item))["abandonedAt"]

    async def item(self, item, select="id", wait=0):
        return await self.call("actionItem", select, id=item, waitSeconds=wait)

    async def outcome(self, item, wait=0):
        """None while the item is open."""
        answer = (await self.item(item, "answer { outcome }", wait))["answer"]
        return answer and answer["outcome"]

    async def queue(self, **filter):
        return await self._ids("actionItems", filter)

    async def raised(self, **filter):
        return await self._ids("raisedItems", filter)

    async def next_items(self, count=1):
        """The open items' ids, once there are at least so many."""

        async def enough():
            return len(found := await self.queue()) >= count and found

        return await eventually(enough, timeout=60)

    async def newest_cursor(self):
        page = await self.call("events", "pageInfo { endCursor }", first=1, newestFirst=True)
        return page["pageInfo"]["endCursor"]

    async def badge(self):
        return await self.call("badgeCount")

    async def hold(self, scope, strength="SUSPENDED", reason="Looking into it", **fields):
        given = {"scope": scope, "strength": strength, "reason": reason, **fields}
        return (await self.call("takeHold", "id", input=given))["id"]

    async def pause(self, agent, **fields):
        return await self.hold("AGENT", "SUSPENDED", agentId=agent.id, **fields)

    async def stop(self, agent, **fields):
        return await self.hold("AGENT", "STOPPED", agentId=agent.id, **fields)

    async def release(self, hold, select="id", **arguments):
        return await self.call("releaseHold", select, id=hold, **arguments)

    async def holds(self):
        return {hold["id"] for hold in await self.call("holds", "id")}

    async def hold_of(self, item):
        return (await self.item(item, "hold { id }"))["hold"]["id"]

    async def verdict(self, session=None, wait=0):
        return (await self.call("verdict", "kind", session=session, waitSeconds=wait))["kind"]

    async def redeem(self, item, **arguments):
        """When the approval was spent."""
        return (await self.call("redeemApproval", "redeemedAt", itemId=item, **arguments))["redeemedAt"]

    async def _ids(self, field, filter):
        page = await self.call(field, "nodes { id }", filter=filter, first=200)
        return [node["id"] for node in page["nodes"]]
