"""The sample operator, who sets the demo up, invites the visitor, and keeps the agents busy."""

import asyncio
from contextlib import suppress

import httpx

from holdhub.app.demo import agents, samples
from holdhub.app.demo.api import Client, Refused
from holdhub.app.demo.samples import Request
from holdhub.db.core import database
from holdhub.db.identity import tokens

_REQUEST_INTERVAL_SECONDS = 45
_MAX_OPEN = 30  # A demo that is left running should not fill the queue.
_ROLES = ("admin", "approver")
_FIRST_WORKSPACE = next(iter(samples.WORKSPACES))

_NAME = 'mutation { updateProfile(name: "Sample host") { id } }'
_WORKSPACE = "mutation ($slug: String!, $name: String!) { createWorkspace(slug: $slug, name: $name) { id } }"
_AGENT = "mutation ($slug: String!, $name: String!) { createAgent(workspace: $slug, name: $name) { token } }"
_GRANT = """mutation ($slug: String!, $role: String!, $id: ID!) {
  grantRole(workspace: $slug, role: $role, personId: $id) { id }
}"""
_INVITE = """mutation ($slug: String!, $roles: [String!]!) {
  createInvitation(workspace: $slug, roles: $roles) { url }
}"""
_POLICY = """mutation ($slug: String!, $source: String!) {
  setPolicy(workspace: $slug, source: $source) { version }
}"""
_ANSWER = "mutation ($input: AnswerInput!) { answer(input: $input) { id } }"
_MEMBERS = "query ($slug: String!) { workspace(slug: $slug) { members { nodes { id } } } }"
_EVENTS = "query ($after: String) { events(after: $after, first: 200, waitSeconds: 60) { nodes { cursor } } }"


async def run(address: str, database_url: str) -> None:
    # The first credential has to come from the database. All the rest goes through the API.
    async with database.connect(database_url) as db:
        [token] = await tokens.issue_by_email(db, ["sample-host@example.com"], operator=True)
    # No connection is kept idle, so none can be closed by the hub just as it is used.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    async with (
        httpx.AsyncClient(base_url=address, timeout=None, limits=limits, trust_env=False) as http,
        asyncio.TaskGroup() as tasks,
    ):
        host = Client(http, token)
        host_id = (await host.call(_NAME))["id"]
        clients = await _set_up(host, host_id)

        async def start(request: Request) -> str:
            item = await agents.ask(clients[request.agent], request)
            tasks.create_task(agents.follow(clients[request.agent], request, item))
            return item

        for request, decision, text in samples.EARLIER:
            item = await start(request)
            await host.call(_ANSWER, input={"itemId": item, "decision": decision, "text": text})
        for request in [*samples.AUTOMATIC, *samples.OPENING]:
            await start(request)
        for name, title, body in samples.NOTICES:
            await agents.notify(clients[name], title, body)

        invitation = await host.call(_INVITE, slug=_FIRST_WORKSPACE, roles=_ROLES)
        print(
            "This is a demo. Its agents are samples, and all its data is deleted when it stops.\n"
            f"Open this link, once, to get in:\n  {invitation['url']}",
            flush=True,
        )
        await _grant_other_workspaces(host, await _wait_for_visitor(host, host_id))

        for request in samples.later_requests():
            await asyncio.sleep(_REQUEST_INTERVAL_SECONDS)
            with suppress(Refused):  # The visitor may have stopped the agent.
                if await host.call("{ badgeCount }") < _MAX_OPEN:
                    await start(request)


async def _set_up(host: Client, host_id: str) -> dict[str, Client]:
    """Make the workspaces, and return their agents by name."""
    for slug, name in samples.WORKSPACES.items():
        await host.call(_WORKSPACE, slug=slug, name=name)
        await host.call(_GRANT, slug=slug, role="approver", id=host_id)
        await host.call(_POLICY, slug=slug, source=samples.POLICIES[slug])
    return {
        name: Client(host.http, (await host.call(_AGENT, slug=slug, name=name))["token"])
        for name, slug in samples.AGENTS.items()
    }


async def _wait_for_visitor(host: Client, host_id: str) -> str:
    """Wait for someone to accept the invitation."""
    cursor = None
    while True:
        for event in (await host.call(_EVENTS, after=cursor))["nodes"]:
            cursor = event["cursor"]
        for member in (await host.call(_MEMBERS, slug=_FIRST_WORKSPACE))["members"]["nodes"]:
            if member["id"] != host_id:
                return str(member["id"])


async def _grant_other_workspaces(host: Client, visitor: str) -> None:
    """An invitation is to one workspace, so the others are granted afterwards."""
    for slug in samples.WORKSPACES.keys() - {_FIRST_WORKSPACE}:
        for role in _ROLES:
            await host.call(_GRANT, slug=slug, role=role, id=visitor)
