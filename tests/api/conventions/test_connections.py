"""`edges` and `PageInfo`, on every connection."""

import json

from holdhub.schema.runtime import limits
from holdhub.schema.runtime.context import MAX_CHARACTERS, MAX_ROWS
from tests.api.conventions.programs import printed_by
from tests.harness import ROOT, free_port, refused, serving
from tests.harness.api import schema
from tests.harness.turns import park

INFO = "pageInfo { hasPreviousPage hasNextPage startCursor endCursor }"


async def check_pages(caller, field, key, within="%s", arguments=""):
    """Every way to cut a list agrees with the whole of it. Returns the connection's type."""

    async def read(first, after=None):
        call = f"""page: {field}(first: $first, after: $after, {arguments})
            {{ __typename nodes {{ {key} }} edges {{ cursor node {{ {key} }} }} {INFO} }}"""
        page = await caller.graphql(
            f"query($first: Int!, $after: String) {{ {within % call} }}", first=first, after=after
        )
        while "edges" not in page:
            [page] = page.values()
        assert [edge["node"] for edge in page["edges"]] == page["nodes"]
        return page

    edges = (whole := await read(200))["edges"]
    assert len(edges) >= 2, field
    for start in {0, 1, len(edges) - 1, len(edges)}:
        after = edges[start - 1]["cursor"] if start else None
        for first in (0, 2):
            page, expected = await read(first, after), edges[start : start + first]
            empty_end = after if whole["__typename"] == "EventConnection" else None
            assert page["edges"] == expected, field
            assert page["pageInfo"] == {
                "hasPreviousPage": start > 0,
                "hasNextPage": start + first < len(edges),
                "startCursor": expected[0]["cursor"] if expected else None,
                "endCursor": expected[-1]["cursor"] if expected else empty_end,
            }, (field, start, first)
    return whole["__typename"]


async def test_every_connection_has_edges_and_a_whole_page_info(database):
    nowhere = f"http://127.0.0.1:{free_port()}"  # The hub has no sender, so it is never contacted.
    async with serving(database, HUB_OUTBOUND_ALLOW=nowhere) as hub:
        team, operator = await hub.team(), hub.operator
        agent, _, person = await team.agent(), await team.agent(), await team.person()
        items = [await agent.ask(priority=priority) for priority in ("NORMAL", "HIGH", "NORMAL", "NORMAL")]
        await person.dismiss(*items[2:])
        await team.role("nobody")
        for name in "ab":
            await park(agent, name)
            await agent.ask(roles=["nobody"])
            await team.policy(f"rules: [{{name: {name}, then: ask}}]")
        hook = (await team.manage("createWebhook", "id", url=nowhere))["id"]
        async with hub.sql() as sql:
            await sql.execute("""
                INSERT INTO webhook_attempts (workspace_id, webhook_id, event_id, kind, status)
                SELECT workspace_id, id, gen_random_uuid(), 'item.raised', 200
                FROM webhooks, generate_series(1, 3)
            """)
        here = f'workspace(slug: "{team.slug}") {{ %s }}'

        checked = {
            await check_pages(person, "actionItems", "id", arguments="filter: {open: null}"),
            await check_pages(person, "actionItems", "id", here, "filter: {open: false}"),
            await check_pages(agent, "raisedItems", "id"),
            await check_pages(operator, "unattendedItems", "id", here),
            await check_pages(operator, "turns", "id", arguments=f'agentId: "{agent.id}"'),
            await check_pages(operator, "people", "id"),
            await check_pages(operator, "workspaces", "id"),
            await check_pages(operator, "members", "id", here),
            await check_pages(operator, "agents", "id", here),
            await check_pages(operator, "policyVersions", "version", here),
            await check_pages(operator, "deliveries", "eventId", f'webhook(id: "{hook}") {{ %s }}'),
        }
        for order in ("newestFirst: true", "newestFirst: false"):
            checked.add(await check_pages(person, "events", "id", arguments=order))
            checked.add(await check_pages(operator, "auditTrail", "id", here, order))

    assert checked == {name for name in schema().type_map if name.endswith("Connection")}


async def test_there_is_no_previous_page_once_all_before_the_cursor_has_left(team, agent, approver):
    await agent.ask("Not for the approver", roles=["admin"])
    first, _ = await agent.ask(), await agent.ask()
    after = (await approver.call("actionItems", INFO, first=1))["pageInfo"]["endCursor"]

    async def has_previous():
        return (await approver.call("actionItems", INFO, after=after))["pageInfo"]["hasPreviousPage"]

    assert await has_previous()
    await approver.answer(first)
    assert not await has_previous()


async def test_rows_reached_through_edges_count_towards_the_limit(agent, approver):
    for _ in range(30):
        await agent.ask()
    level = "actionItems { edges { node { workspace { %s } } } }"

    with refused("too_large", f"{MAX_ROWS} rows"):
        await approver.graphql(f"{{ {level % (level % 'actionItems { totalCount }')} }}")


async def test_long_texts_reached_through_edges_or_node_count_towards_the_limit(agent, approver):
    item = await agent.ask(arguments={"text": "x" * 1_900_000})
    copies = " ".join(f"copy{n}: argumentsText" for n in range(MAX_CHARACTERS // 1_900_000 + 1))

    for query in (
        f"{{ actionItems {{ edges {{ node {{ {copies} }} }} }} }}",
        f'{{ node(id: "{item}") {{ ... on ActionItem {{ {copies} }} }} }}',
    ):
        with refused("too_large", "256 MB"):
            await approver.graphql(query)


def test_nodes_and_edges_count_as_aliases_of_each_other():
    def aliases(select):
        return limits.check(schema(), f"{{ actionItems {{ {select} }} }}", None).most_aliases

    edges = "edges { a: node { id } b: node { id } }"
    assert aliases("edges { cursor node { id } }") == 1
    assert aliases(f"nodes {{ id }} x: {edges} y: {edges}") == 5


async def test_relay_compiles_connections_and_refetches_and_runs_them(hub, team, agent, approver, tmp_path):
    titles = ["First", "Second", "Third"]
    item, *_ = [await agent.ask(title) for title in titles]
    ids = {"item": item, "hold": await agent.hold_of(item), "workspace": (await team.read("id"))["id"]}
    arguments = f"{hub.url}/graphql", approver.token, ROOT / "schema.graphql", json.dumps(ids)

    assert await printed_by("relay/run.mjs", *arguments, cwd=tmp_path) == {
        "open": True,
        "reason": "First",
        "queue": [titles[:2], titles],
        "workspace": [titles[:2], titles],
    }
