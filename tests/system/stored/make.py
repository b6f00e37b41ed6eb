"""Record a release for `test_released_schema.py`, `test_released_backup.py` and `test_released_client.py`.

    .venv/bin/python -m tests.system.stored.make CHECKOUT

CHECKOUT is the release, after its `scripts/setup`. Its hub is filled with sample data through the API, and a
folder named for its data format gets:

    schema.graphql   its schema
    backup.zip       what `holdhub backup` wrote while the hub ran
    client.zip       its Python client, to import from
    samples.json     credentials, ids and repeatable requests, by name
    reads.jsonl      queries, each with its caller and the data that the release returned

A folder is never made again. When a release adds a table or a field, add a use of it here first.
"""

import asyncio
import json
import os
import sys
import tempfile
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, check_output
from types import SimpleNamespace

import httpx
from aiohttp import web

from tests.harness import Client, Postgres, PushService, connected, eventually, free_port, refused

PUBLIC_URL = "http://hub.example"
PASSWORD = "a sample password"
LARGE = "A tab\t, a line\n\\.\n, \\N and 語. " * 160  # Over 4 KB, with all that COPY must escape.
FORM = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
CALL = {"tool": "refund", "arguments": {"order": 17, "cents": 2**70, "rate": 0.1, "nul": "\0"}}

# The API allows no deadline so distant that a stored hub would outlast it.
DEADLINES = {
    "credentials": "expires_at",
    "invitations": "expires_at",
    "holds": "expires_at",
    "escalations": "due_at",
    "turns": "lease_ends_at",
}

ACTOR = "{ id kind name }"
ROLE = "{ id name authorities isDefault }"
PAGE = "pageInfo { hasNextPage endCursor }"
HOLD = f"""{{
    id scope workspace {{ slug }} agent {ACTOR} session strength forItem reason heldBy {ACTOR} takenAt
    expiresAt releasedAt releasedBy {ACTOR} releaseText
}}"""
ITEMS = f"""{{ totalCount {PAGE} nodes {{
    id workspace {{ slug }} kind title body tool arguments argumentsText options priority metadata
    metadataText session targets {{ name }} raisedBy {ACTOR} raisedAt hold {HOLD} open canAnswer
    answer {{ outcome by {ACTOR} at text option arguments argumentsText edited data dataText }}
    approvalsRequired approvedBy {ACTOR} requestedBy {ACTOR} editable schema schemaText redeemedAt
    result {{ succeeded text at }} revokedAt revokedBy {ACTOR} revokeText escalatesAt
    verdict {{ kind holds {{ id }} }} url
}} }}"""
EVENTS = f"""{{ {PAGE} nodes {{
    id cursor kind workspace {{ slug }} actor {ACTOR} subject {ACTOR} at summary body read item {{ id }}
}} }}"""
IDS = f"{{ {PAGE} nodes {{ id }} }}"

EVERY_ITEM = "filter: {open: null}, first: 200"
SHARED = f"holds {{ id }} unreadCount events(first: 200) {IDS}"
AS_AGENT = f"{{ viewer {ACTOR} raisedItems({EVERY_ITEM}) {IDS} verdict {{ kind holds {{ id }} }} {SHARED} }}"
AS_PERSON = f"""{{
    viewer {{
        id kind name email hasPassword isOperator workspaces {{ slug authorities badgeCount }}
        devices {{ id label createdAt isCurrent deliveredAt failedAt failure }}
        tokens {{ id label createdAt expiresAt }}
    }}
    actionItems({EVERY_ITEM}) {{ nodes {{ id canAnswer }} }} badgeCount pushKey {SHARED}
}}"""
AS_MANAGER = f"""query ($slug: String!) {{ workspace(slug: $slug) {{
    id slug name isPlatform archivedAt cap roles {ROLE} holds {HOLD} unattendedItems {IDS}
    actionItems({EVERY_ITEM}) {ITEMS} auditTrail(first: 200) {EVENTS}
    members {{ nodes {{ id name email roles {{ name }} }} }}
    agents {{ nodes {{ id name createdBy {ACTOR} createdAt cap openItems }} }}
    invitations {{ id roles {{ name }} createdBy {ACTOR} expiresAt }}
    webhooks {{
        id url kinds createdBy {ACTOR} createdAt failures
        deliveries {{ nodes {{ id eventId kind at status failure }} }}
    }}
}} }}"""
AS_OPERATOR = """{
    people { nodes { id name email externalId disabledAt agents { id } webhooks { id } } }
    workspaces { nodes { slug name archivedAt cap } }
}"""
TURNS = """query ($agent: ID!) { turns(agentId: $agent) {
    nodes { id session queue serialKey attempt parkedAt running keyBusy verdict { kind } }
} }"""


class Release:
    """The release's `holdhub` command on one database, and what has been put in it."""

    def __init__(self, checkout, database, *outbound):
        self.command = checkout / ".venv/bin/holdhub"
        self.database = database
        self.environ = {name: value for name, value in os.environ.items() if not name.startswith("HUB_")} | {
            "HUB_DATABASE_URL": database,
            "HUB_PUBLIC_URL": PUBLIC_URL,
            "HUB_PUSH_CONTACT": "hub@example.com",
            "HUB_OUTBOUND_ALLOW": ",".join(outbound),
        }
        self.port = free_port()
        self.server = SimpleNamespace(url=f"http://127.0.0.1:{self.port}", transport=None)
        self.callers, self.items, self.holds, self.secrets, self.repeatable = {}, {}, {}, {}, []

    def run(self, *arguments):
        return check_output([self.command, *arguments], env=self.environ, text=True)

    @asynccontextmanager
    async def running(self, *arguments):
        process = await asyncio.create_subprocess_exec(
            self.command, *arguments, env=self.environ, stdout=DEVNULL
        )
        try:
            yield
        finally:
            process.terminate()
            await process.wait()

    async def ready(self):
        with suppress(httpx.TransportError):
            return (await Client(self.server).http.get("/readyz")).is_success

    async def keep(self, name, token):
        self.callers[name] = await Client(self.server, token).identified()
        return self.callers[name]

    async def person(self, key, name, workspace, *roles):
        invitation = await self.callers["operator"].call(
            "createInvitation", "code", workspace=workspace, roles=roles
        )
        browser = Client(self.server, headers={"origin": PUBLIC_URL})
        await browser.call(
            "acceptInvitation", **invitation, email=f"{key}@example.com", name=name, password=PASSWORD
        )
        self.secrets[f"{key}'s cookie"] = "=".join(*browser.http.cookies.items())
        return await self.keep(key, (await browser.call("createToken", "token", label="Sample"))["token"])

    async def agent(self, name, workspace="shop"):
        made = await self.callers["manager"].call("createAgent", "token", workspace=workspace, name=name)
        return await self.keep(name, made["token"])

    async def ask(self, title, by="agent", **fields):
        self.items[title] = await self.callers[by].ask(title, **{"session": title, **fields})
        return self.items[title]

    async def keyed(self, field, select, **arguments):
        """A request of the agent's with an idempotency key."""
        result = await self.callers["agent"].call(field, select, **arguments)
        self.repeatable.append({"field": field, "select": select, "arguments": arguments, "result": result})
        return result


async def add_people(hub):
    operator = await hub.keep("operator", hub.run("token", "--operator", "operator@example.com").strip())
    await operator.call("createWorkspace", slug="shop", name="Shop")
    await operator.call("createRole", workspace="shop", name="Finance")
    await hub.person("manager", "Sample Manager", "shop", "admin", "approver", "Finance")
    await hub.person("approver", "Sample Approver", "shop", "approver")
    await hub.person("finance", "Sample Accountant", "shop", "Finance")
    await hub.person("renamed", "Old Name", "shop", "approver")
    await hub.person("disabled", "Sample Leaver", "shop", "approver")
    external = await operator.call("ensurePerson", "id", externalId="customer-7", name="Sample Customer")
    await hub.keep("external", (await operator.call("issueToken", "token", personId=external["id"]))["token"])
    agent = await hub.agent("agent")
    await operator.call("setWorkspaceCap", workspace="shop", cap=500)
    await operator.call("setAgentCap", agentId=agent.id, cap=50)
    invitation = await operator.call("createInvitation", "code", workspace="shop", roles=["Finance"])
    hub.secrets["invitation"] = invitation["code"]
    with refused("unauthenticated"):
        await Client(hub.server, headers={"origin": PUBLIC_URL}).call(
            "signIn", email="approver@example.com", password="not the password"
        )


async def add_items(hub):
    agent, approver, manager = (hub.callers[name] for name in ("agent", "approver", "manager"))
    await hub.ask("Open")
    await hub.ask("For finance only", roles=["Finance"])
    await hub.ask("Large", body=LARGE, tool="write", arguments={"text": LARGE}, metadata={"text": LARGE})
    await approver.answer(await hub.ask("Unspent", **CALL), text="Go ahead")
    await approver.answer(await hub.ask("Edited", **CALL, editable=True), arguments={"note": LARGE})
    await approver.answer(await hub.ask("Denied"), "DENY", text="Not this one")
    await approver.answer(await hub.ask("Option", kind="QUESTION", options=["A", "B"]), "REPLY", option="B")
    await approver.answer(await hub.ask("Form", kind="QUESTION", schema=FORM), "REPLY", data={"amount": 3})
    await approver.dismiss(await hub.ask("Dismissed"), text="Asked twice")
    assert await agent.outcome(await hub.ask("Expired", expiresInSeconds=1), wait=20) == "EXPIRED"
    await approver.answer(await hub.ask("One vote of two", approvalsRequired=2))
    await approver.answer(voted := await hub.ask("Two votes of two", approvalsRequired=2))
    await manager.answer(voted)
    for title in ("Redeemed", "Reported", "Revoked"):
        await approver.answer(await hub.ask(title, **CALL))
    for title in ("Redeemed", "Reported"):
        await agent.redeem(hub.items[title], **CALL, attempt="first")
    await agent.call("reportResult", itemId=hub.items["Reported"], succeeded=False, text="The card expired")
    await approver.call("revokeApproval", itemId=hub.items["Revoked"], text="Wrong order")
    await manager.call("addTarget", itemId=await hub.ask("Moved"), role="Finance")
    await manager.call("removeTarget", itemId=hub.items["Moved"], role="approver")
    await hub.ask("Escalated", escalation=[{"afterSeconds": 1, "roles": ["Finance"]}])
    await hub.callers["finance"].next_items(3)

    renamed = hub.callers["renamed"]
    await renamed.answer(await hub.ask("Approved before the rename"))
    await renamed.call("updateProfile", name="New Name")
    await renamed.answer(await hub.ask("Approved after the rename"))
    await hub.callers["disabled"].answer(await hub.ask("Denied by someone now disabled"), "DENY")
    await hub.callers["operator"].call("disablePerson", personId=hub.callers["disabled"].id)


async def add_keyed_requests(hub):
    common = {
        **CALL,
        "body": "With *every* field",
        "roles": ["Finance", "approver"],
        "session": "keyed",
        "priority": "HIGH",
        "metadata": {"z": 1, "a": [True, None]},
        "expiresInSeconds": 86_400,
        "requestedBy": "customer-7",
        "escalation": [{"afterSeconds": 3600, "roles": ["admin"]}, {"afterSeconds": 7200, "roles": []}],
    }
    # Some fields exclude each other, so it takes three items to set them all.
    editable = {**common, "editable": True, "schema": {"type": "object"}}
    for title, fields in {
        "Keyed, editable": editable,
        "Keyed, for two": {**common, "approvalsRequired": 2},
        "Keyed question": {**common, "kind": "QUESTION", "options": ["Yes", "No"]},
        "Keyed, bare": {},
    }.items():
        given = {"title": title, "idempotencyKey": title, **fields}
        hub.items[title] = (await hub.keyed("raiseActionItem", "id raisedAt", input=given))["id"]
    for roles in (None, ["Finance"]):
        notice = {"title": f"Notice for {roles or 'the default role'}", "body": "No answer is needed."}
        await hub.keyed("postNotice", "id cursor", **notice, roles=roles, idempotencyKey=notice["title"])
    parking = {
        "session": "parked",
        "state": LARGE,
        "items": [{**editable, "title": "Parked", "idempotencyKey": "Parked"}],
        "serialKey": "customer-7",
        "queue": "refunds",
        "idempotencyKey": "parking",
    }
    turn = await hub.keyed("parkTurn", "id session state attempt items { id }", input=parking)
    hub.items["Parked"] = turn["items"][0]["id"]


async def add_turns(hub):
    agent = hub.callers["agent"]
    for queue in ("finished", "failed", "running", "ready"):
        await agent.call("parkTurn", input={"session": queue, "queue": queue, "state": f"State: {queue}"})
    for queue, error in (("finished", None), ("failed", "It broke")):
        await agent.call("finishTurn", **await agent.call("claimTurn", "lease", queue=queue), error=error)
    hub.secrets |= await agent.call("claimTurn", "lease", queue="running", leaseSeconds=600)


async def add_holds(hub):
    manager, operator = hub.callers["manager"], hub.callers["operator"]
    for strength, name in (("SUSPENDED", "paused"), ("STOPPED", "stopped")):
        agent = await hub.agent(name)
        await manager.release(await manager.hold("AGENT", strength, agentId=agent.id), text="All is well")
        await manager.hold("AGENT", strength, agentId=agent.id, expiresInSeconds=1)
        await eventually(partial(is_free, agent))
        hub.holds[name] = await manager.hold("AGENT", strength, agentId=agent.id, expiresInSeconds=3600)
    await manager.hold("SESSION", agentId=hub.callers["agent"].id, session="paused session")
    await operator.release(await operator.hold("PLATFORM"))

    revoked = await hub.agent("revoked")
    await hub.ask("Of a revoked agent", by="revoked")
    await manager.call("revokeAgent", agentId=revoked.id)

    await operator.call("createWorkspace", slug="archived", name="Archived", adminId=manager.id)
    await operator.call("grantRole", workspace="archived", role="approver", personId=manager.id)
    await hub.agent("archived", "archived")
    await hub.ask("Open when archived", by="archived")
    await manager.answer(await hub.ask("Unspent when archived", by="archived"))
    hub.holds["manager's stop"] = await manager.hold(
        "WORKSPACE", "STOPPED", "The workspace is archived.", workspace="archived"
    )
    await operator.call("archiveWorkspace", workspace="archived")
    stops = (await operator.call("workspace", "holds { id }", slug="archived"))["holds"]
    [hub.holds["stop of archiving"]] = {stop["id"] for stop in stops} - {hub.holds["manager's stop"]}


async def is_free(agent):
    return await agent.verdict() == "PROCEED"


async def add_deliveries(hub, push_service, receiver):
    approver, manager = hub.callers["approver"], hub.callers["manager"]
    phone, removed = await push_service.phones(approver, 2)
    await phone.subscribe(approver, label="Sample phone")
    await approver.call("unsubscribePush", deviceId=removed.id)
    hook = await manager.call("createWebhook", "id", workspace="shop", url=receiver, kinds=["item.raised"])
    async with manager.subscribe("badgeChanged", "count", looking=True) as badges, hub.running("sender"):
        await badges.next()
        await hub.ask("Pushed", priority="URGENT")

        async def delivered():
            log = await manager.call("webhook", "deliveries { nodes { status } }", **hook)
            return len(log["deliveries"]["nodes"]) == 2 and (await phone.listed())["deliveredAt"]

        await eventually(delivered)
    await approver.call("markRead", cursor=(await approver.call("events", PAGE))["pageInfo"]["endCursor"])


async def record_reads(hub):
    reads = []

    async def read(name, query, **variables):
        data = await hub.callers[name].graphql(query, **variables)
        reads.append({"caller": name, "query": " ".join(query.split()), "variables": variables, "data": data})
        return data

    for name in ("operator", "manager", "approver", "finance", "renamed", "external"):
        await read(name, AS_PERSON)
    for name in ("agent", "paused", "stopped", "archived"):
        await read(name, AS_AGENT)
    for name, slug in (("manager", "shop"), ("operator", "archived"), ("operator", "platform")):
        await read(name, AS_MANAGER, slug=slug)
    await read("operator", AS_OPERATOR)
    await read("finance", f"{{ events(first: 200) {EVENTS} }}")
    await read("manager", TURNS, agent=hub.callers["agent"].id)

    # Each list's second page, whose request holds a cursor that the release gave out.
    for name, listing in (
        ("approver", "actionItems(%s)"),
        ("approver", "actionItems(filter: {open: false}, %s)"),
        ("agent", "raisedItems(%s)"),
        ("approver", "events(%s)"),
        ("approver", "events(newestFirst: true, %s)"),
        ("manager", f'turns(agentId: "{hub.callers["agent"].id}", %s)'),
        ("operator", "people(%s)"),
        ("operator", "workspaces(%s)"),
    ):
        query = f"query ($after: String) {{ page: {listing % 'first: 2, after: $after'} {IDS} }}"
        await read(name, query, after=(await read(name, query))["page"]["pageInfo"]["endCursor"])
    return reads


@asynccontextmanager
async def webhook_receiver():
    """It fails the first delivery, and accepts the rest."""
    statuses = iter([503])

    async def receive(_):
        return web.Response(status=next(statuses, 204))

    await (runner := web.ServerRunner(web.Server(receive))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def record(hub, folder):
    async with connected(hub.database) as sql:
        for table, column in DEADLINES.items():
            await sql.execute(f"UPDATE {table} SET {column} = {column} + '100 years' WHERE {column} > now()")
        for [table] in await sql.fetch("SELECT relname FROM pg_stat_user_tables"):
            assert await sql.fetch(f"SELECT FROM {table} LIMIT 1"), f"Put something in {table}."
        data_format = await sql.fetchval("SELECT version_num FROM alembic_version")
    samples = {
        "public_url": PUBLIC_URL,
        "password": PASSWORD,
        "call": CALL,
        "callers": {name: {"id": each.id, "token": each.token} for name, each in hub.callers.items()},
        "secrets": hub.secrets,
        "items": hub.items,
        "holds": hub.holds,
        "repeatable": hub.repeatable,
    }
    (folder / "samples.json").write_text(json.dumps(samples, indent=1) + "\n")
    (folder / "reads.jsonl").write_text("".join(json.dumps(read) + "\n" for read in await record_reads(hub)))
    (folder / "schema.graphql").write_text(hub.run("schema"))
    hub.run("backup", folder / "backup.zip")
    return data_format


async def main(checkout):
    async with Postgres.running() as postgres, PushService() as push_service, webhook_receiver() as receiver:
        async with connected(postgres.url) as sql:
            await sql.execute("ALTER ROLE CURRENT_USER SET TimeZone = UTC")
        hub = Release(checkout, await postgres.create_database(), push_service.origin, receiver)
        async with hub.running("serve", "--no-sender", "--port", str(hub.port)):
            await eventually(hub.ready, 120)
            for add in (add_people, add_items, add_keyed_requests, add_turns, add_holds):
                await add(hub)
            await add_deliveries(hub, push_service, receiver)
            with tempfile.TemporaryDirectory(dir=Path(__file__).parent) as draft:
                (folder := Path(draft, "release")).mkdir()
                archive = ["git", "archive", "--format=zip", "HEAD:client", "holdhub_client"]
                (folder / "client.zip").write_bytes(check_output(archive, cwd=checkout))
                print(folder.rename(Path(__file__).with_name(await record(hub, folder))))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).resolve()))
