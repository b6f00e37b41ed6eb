"""The same few actions on the hub and on the floor, so that a measure is written once for both."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any, Protocol

import aiohttp

from bench.stage import Stage, holdhub
from bench.wire import HOST, Http, Socket

AGENTS = 16
BACKLOG = 200
NO_CAPS = {"HUB_INBOX_ACTION_PER_AGENT": "0", "HUB_INBOX_ACTION_PER_PROJECT": "0", "HUB_TURNS_PER_AGENT": "0"}
_RAISE = "mutation($input: RaiseInput!) { raiseActionItem(input: $input) { id } }"
_ITEM: dict[str, object] = {
    "title": "Refund order 1042?",
    "tool": "refund",
    "arguments": {"order": 1042, "cents": 4900},
}
_GRANT = """
    mutation($slug: String!, $id: ID!) { grantRole(workspace: $slug, role: "approver", personId: $id) { id } }
"""
_CREATE_AGENT = """
    mutation($slug: String!, $name: String!) { createAgent(workspace: $slug, name: $name) { token } }
"""


class Refused(RuntimeError):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(f"The hub refused: {error['message']}")
        self.code = error["extensions"]["code"]


class Team(Protocol):
    """A workspace, its agents and its approvers. Agents and people are numbered."""

    async def raise_item(self, agent: int) -> Any:
        """Return the new item's id."""

    async def wait(self, agent: int, item_id: Any) -> str:
        """Return the item's outcome, once it has one."""

    async def approve(self, item_id: Any) -> None: ...

    async def dismiss(self, item_ids: list[Any]) -> None: ...

    async def badge_count(self, person: int) -> int: ...

    async def watch(self, person: int) -> Socket:
        """A socket whose messages are the person's badge now, and each change."""


@asynccontextmanager
async def pair(stage: Stage, people: int = 1) -> AsyncIterator[tuple[Team, Team]]:
    """A new team on the hub and one on the floor, each with a standing backlog."""
    slug = new_slug()
    hub, floor = HubTeam(stage.hub.port, slug), FloorTeam(stage.floor.port, slug)
    with closing(hub.http), closing(floor.http):
        await hub.set_up(stage.database_url, people)
        await raise_backlog(hub)
        await raise_backlog(floor)
        yield hub, floor


def new_slug() -> str:
    return f"bench-{secrets.token_hex(4)}"


async def many(database_url: str, port: int, count: int, agents: int = 1) -> list["HubTeam"]:
    """Workspaces on the hub, each with one person."""
    operator, people = _tokens(database_url, new_slug(), count, {})
    made = [HubTeam(port, new_slug()) for _ in people]
    for team, person in zip(made, people, strict=True):
        await team._create(operator, [person], agents)
    return made


def _tokens(database_url: str, domain: str, people: int, settings: dict[str, str]) -> tuple[str, list[str]]:
    """The operator's, and those of so many new people."""
    (operator,) = holdhub(database_url, "token", "--operator", "operator@example.com", **settings)
    emails = [f"{number}@{domain}.example.com" for number in range(people)]
    return operator, holdhub(database_url, "token", *emails, **settings)


async def raise_backlog(team: Team) -> None:
    await asyncio.gather(*(team.raise_item(number % AGENTS) for number in range(BACKLOG)))


class HubTeam:
    def __init__(self, port: int, slug: str) -> None:
        self.http = Http(port)
        self._port = port
        self.slug = slug
        self._operator = ""
        self._agents: list[str] = []
        self._people: list[str] = []

    @property
    def agent_token(self) -> str:
        return self._agents[0]

    def move_to(self, port: int) -> None:
        """Switch to another server on the same database."""
        self.http.close()
        self.http, self._port = Http(port), port

    async def set_up(self, database_url: str, people: int, agents: int = AGENTS, **settings: str) -> None:
        """It uses only the command and the API, so it works with any release."""
        await self._create(*_tokens(database_url, self.slug, people, settings), agents)

    async def _create(self, operator: str, people: list[str], agents: int) -> None:
        self._operator, self._people = operator, people
        await self.manage('mutation($slug: String!) { createWorkspace(slug: $slug, name: "Bench") { id } }')
        for person in self._people:
            await self.manage(_GRANT, id=(await self.call(person, "{ viewer { id } }"))["id"])
        for first in range(0, agents, AGENTS):
            names = [f"agent-{number}" for number in range(first, min(first + AGENTS, agents))]
            made = await asyncio.gather(*(self.manage(_CREATE_AGENT, name=name) for name in names))
            self._agents += [agent["token"] for agent in made]

    async def call(self, token: str, query: str, **variables: object) -> Any:
        """Run an operation, and return its first field. A refusal ends the run."""
        return await self._send(token, {"query": query, "variables": variables})

    async def _send(self, token: str, request: object) -> Any:
        reply = await self.http.post("/graphql", request, token)
        if "errors" in reply:
            raise Refused(reply["errors"][0])
        return next(iter(reply["data"].values()))

    async def raise_item(self, agent: int, **fields: object) -> Any:
        return (await self.call(self._agents[agent], _RAISE, input=_ITEM | fields))["id"]

    async def raise_and_redeem(self, agent: int, key: str) -> bool:
        """Whether the call may run."""
        query = 'mutation($input: RaiseInput!) { raiseAndRedeem(input: $input, attempt: "1") { redeemedAt } }'
        item = await self.call(self._agents[agent], query, input=_ITEM | {"idempotencyKey": key})
        return item["redeemedAt"] is not None

    async def wait(self, agent: int, item_id: Any) -> str:
        query = "query($id: ID!) { actionItem(id: $id, waitSeconds: 60) { answer { outcome } } }"
        return str((await self.call(self._agents[agent], query, id=item_id))["answer"]["outcome"])

    async def approve(self, item_id: Any) -> None:
        query = "mutation($id: ID!) { answer(input: {itemId: $id, decision: APPROVE}) { id } }"
        await self.call(self._people[0], query, id=item_id)

    async def redeem(self, agent: int, item_id: Any) -> None:
        query = """
            mutation($id: ID!, $tool: String, $arguments: JSON) {
                redeemApproval(itemId: $id, tool: $tool, arguments: $arguments) { id }
            }
        """
        await self.call(
            self._agents[agent], query, id=item_id, tool=_ITEM["tool"], arguments=_ITEM["arguments"]
        )

    async def report(self, agent: int, item_id: Any) -> None:
        query = "mutation($id: ID!) { reportResult(itemId: $id, succeeded: true) { id } }"
        await self.call(self._agents[agent], query, id=item_id)

    async def move_to_own_role(self, person: int, role: str) -> None:
        query = """
            mutation($slug: String!, $id: ID!, $role: String!) {
                createRole(workspace: $slug, name: $role, authorities: [APPROVALS_ANSWER]) { id }
                grantRole(workspace: $slug, role: $role, personId: $id) { id }
                revokeRole(workspace: $slug, role: "approver", personId: $id) { id }
            }
        """
        await self.manage(query, id=(await self.as_person("{ viewer { id } }", person))["id"], role=role)

    async def raise_form(self, schema: object) -> Any:
        return (await self.as_agent(_RAISE, input={"title": "Which?", "kind": "QUESTION", "schema": schema}))[
            "id"
        ]

    async def fill_in(self, item_id: Any, data: object) -> None:
        query = "mutation($input: AnswerInput!) { answer(input: $input) { id } }"
        await self.as_person(query, input={"itemId": item_id, "decision": "REPLY", "data": data})

    async def dismiss(self, item_ids: list[Any]) -> None:
        await self.call(
            self._people[0], "mutation($ids: [ID!]!) { dismiss(itemIds: $ids) { count } }", ids=item_ids
        )

    async def badge_count(self, person: int) -> int:
        return int(await self.call(self._people[person], "{ badgeCount }"))

    async def as_person(self, query: str, person: int = 0, /, **variables: object) -> Any:
        return await self.call(self._people[person], query, **variables)

    async def as_agent(self, query: str, **variables: object) -> Any:
        return await self.call(self._agents[0], query, **variables)

    async def send_as_agent(self, body: bytes) -> Any:
        """For a request so large that encoding it each time would keep the client busy."""
        return await self._send(self._agents[0], body)

    async def manage(self, query: str, **variables: object) -> Any:
        """As the operator, with the workspace as `$slug`."""
        return await self.call(self._operator, query, slug=self.slug, **variables)

    async def metrics(self) -> str:
        headers = {"authorization": f"Bearer {self._operator}"}
        async with aiohttp.request("GET", f"http://{HOST}:{self._port}/metrics", headers=headers) as reply:
            reply.raise_for_status()
            return await reply.text()

    async def park(self, session: str, *, asking: bool) -> Any:
        """Return a new turn of the first agent. One that is not asking is ready at once."""
        query = "mutation($input: ParkInput!) { parkTurn(input: $input) { id items { id } } }"
        turn = {"session": session, "state": '{"step": 3}', "items": [_ITEM] if asking else []}
        return await self.as_agent(query, input=turn)

    async def subscribe(self, person: int, endpoint: str, p256dh: str, auth: str) -> None:
        query = """
            mutation($endpoint: String!, $p256dh: String!, $auth: String!) {
                subscribePush(endpoint: $endpoint, p256dh: $p256dh, auth: $auth) { id }
            }
        """
        await self.call(self._people[person], query, endpoint=endpoint, p256dh=p256dh, auth=auth)

    async def watch(self, person: int) -> Socket:
        socket = await Socket.open(self._port, "/graphql")
        socket.send(
            {"type": "connection_init", "payload": {"authorization": f"Bearer {self._people[person]}"}}
        )
        await socket.receive()
        socket.send(
            {"type": "subscribe", "id": "1", "payload": {"query": "subscription { badgeChanged { count } }"}}
        )
        return socket


class FloorTeam:
    def __init__(self, port: int, slug: str) -> None:
        self.http = Http(port)
        self._port = port
        self._slug = slug

    async def raise_item(self, agent: int) -> Any:
        return await self.http.post("/raise", {"workspace": self._slug, "agent": agent, **_ITEM})

    async def wait(self, agent: int, item_id: Any) -> str:
        return str(await self.http.post("/wait", item_id))

    async def approve(self, item_id: Any) -> None:
        await self.http.post("/answer", {"id": item_id, "outcome": "APPROVED"})

    async def dismiss(self, item_ids: list[Any]) -> None:
        await self.http.post("/dismiss", item_ids)

    async def badge_count(self, person: int) -> int:
        return int(await self.http.post("/count", self._slug))

    async def watch(self, person: int) -> Socket:
        return await Socket.open(self._port, f"/badge/{self._slug}")
