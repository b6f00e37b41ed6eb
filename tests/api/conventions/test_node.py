"""`node(id)` shows what the other fields show, at the same cost."""

from uuid import uuid4

from tests.harness import Proxy, refused, serving

SHOWN = """__typename id ... on ActionItem { title canAnswer } ... on Hold { reason releaseText }
    ... on Workspace { slug authorities }"""


async def seen_by(caller, ids):
    """The names of those ids that `node` shows. For any other the whole reply is that for an unknown id."""
    seen = set()
    for name, node_id in ids.items():
        reply = await caller.post(f"query($id: ID!) {{ node(id: $id) {{ {SHOWN} }} }}", id=node_id)
        if (reply.status_code, reply.json()) != (200, {"data": {"node": None}}):
            assert reply.json()["data"]["node"]["id"] == node_id
            seen.add(name)
    return seen


async def test_each_kind_comes_back_as_its_own_field_shows_it(team, agent, approver, manager):
    item = await agent.ask("Refund?")
    await approver.answer(item, "DENY", text="No")
    hold, pause = await agent.hold_of(item), await manager.pause(agent, reason="Odd")
    workspace = (await team.read("id"))["id"]

    assert [await approver.call("node", SHOWN, id=each) for each in (item, hold, pause, workspace)] == [
        {"__typename": "ActionItem", "id": item, "title": "Refund?", "canAnswer": False},
        {"__typename": "Hold", "id": hold, "reason": "Refund?", "releaseText": "No"},
        {"__typename": "Hold", "id": pause, "reason": "Odd", "releaseText": None},
        {"__typename": "Workspace", "id": workspace, "slug": team.slug, "authorities": ["APPROVALS_ANSWER"]},
    ]


async def test_each_caller_gets_only_what_the_other_fields_show_them(hub, team, agent, approver, manager):
    member, other_agent = await team.person(await team.role("finance")), await team.agent()
    elsewhere = await hub.team()
    namesake = await elsewhere.person(await elsewhere.role("finance"), "admin")
    item = await agent.ask(roles=["finance"])
    await manager.release(released := await manager.pause(agent))
    ids = {
        "item": item,
        "its hold": await agent.hold_of(item),
        "workspace": (await team.read("id"))["id"],
        "agent's pause": await manager.pause(agent),
        "workspace's pause": await manager.hold("WORKSPACE", workspace=team.slug),
        "released pause": released,
        "agent": agent.id,
        "unknown": str(uuid4()),
        "malformed": "\0",
    }
    in_workspace = {"workspace", "workspace's pause"}
    for_people = in_workspace | {"agent's pause"}

    for caller in (agent, member):
        assert await seen_by(caller, ids) == for_people | {"item", "its hold"}
    for caller in (approver, manager, hub.operator):
        assert await seen_by(caller, ids) == for_people
    assert await seen_by(other_agent, ids) == in_workspace
    for caller in (namesake, await elsewhere.agent()):
        assert await seen_by(caller, ids) == set()
    with refused("unauthenticated"):
        await hub.client().call("node", id=item)

    await team.revoke("finance", member)
    assert await seen_by(member, ids) == set()


async def test_node_and_edges_share_queries_and_read_a_long_text_only_if_selected(database):
    async with Proxy(database) as proxy, serving(database, HUB_DATABASE_URL=proxy.url) as hub:
        agent, body = await (await hub.team()).agent(), "b" * 50_000
        items = [await agent.ask(body=body) for _ in range(10)]
        holds = [await agent.hold_of(item) for item in items]

        async def cost(query):
            """Statements, and bodies read. The least of a few tries leaves out what background work sends."""
            costs = []
            for _ in range(5):
                statements, bytes_read = proxy.statements, proxy.bytes_read
                await agent.graphql(f"{{ {query} }}")
                costs.append((proxy.statements - statements, (proxy.bytes_read - bytes_read) // len(body)))
            return tuple(map(min, zip(*costs, strict=True)))

        def nodes(ids, select):
            return " ".join(f'n{n}: node(id: "{each}") {{ {select} }}' for n, each in enumerate(ids))

        for select, bodies in ("title verdict { kind }", 0), ("body", len(items)):
            through_nodes = await cost(f"raisedItems {{ nodes {{ {select} }} }}")
            assert through_nodes[1] == bodies
            assert await cost(f"raisedItems {{ edges {{ node {{ {select} }} }} }}") == through_nodes
            assert await cost(nodes(items, f"... on ActionItem {{ {select} }}")) == through_nodes
        assert await cost(nodes(holds, "id")) == await cost(nodes(holds[:1], "id"))
