"""Workspaces, roles, members and agents."""

from uuid import uuid4

import pytest

from tests.harness import race, refused, serving, unique

EVERY_AUTHORITY = {"APPROVALS_ANSWER", "AGENTS_INHIBIT", "WORKSPACES_INHIBIT", "WORKSPACES_MANAGE"}


async def roles(team):
    found = await team.read("roles { name authorities memberCount }")
    return {role["name"]: (set(role["authorities"]), role["memberCount"]) for role in found["roles"]}


async def everyone(team, field, select):
    """Every node of `members` or `agents`, read two at a time."""
    nodes, after = [], None
    while True:
        data = await team.hub.operator.graphql(
            f"""query ($slug: String!, $after: String) {{ workspace(slug: $slug) {{
                page: {field}(first: 2, after: $after) {{
                    nodes {{ {select} }} totalCount pageInfo {{ hasNextPage endCursor }}
                }}
            }} }}""",
            slug=team.slug,
            after=after,
        )
        page = data["workspace"]["page"]
        nodes, after = nodes + page["nodes"], page["pageInfo"]["endCursor"]
        if not page["pageInfo"]["hasNextPage"]:
            assert page["totalCount"] == len(nodes)
            return nodes


async def test_a_new_workspace_has_two_roles_and_its_creator_is_admin(team):
    assert await roles(team) == {"admin": (EVERY_AUTHORITY, 1), "approver": ({"APPROVALS_ANSWER"}, 0)}


async def test_the_viewer_is_told_who_and_where_they_are(team, agent, approver):
    select = "kind email isOperator workspaces { slug isPlatform authorities }"
    here = {"slug": team.slug, "isPlatform": False}

    assert await approver.call("viewer", select) == {
        "kind": "PERSON",
        "email": approver.email,
        "isOperator": False,
        "workspaces": [here | {"authorities": ["APPROVALS_ANSWER"]}],
    }
    assert await agent.call("viewer", select) == {
        "kind": "AGENT",
        "email": None,
        "isOperator": False,
        "workspaces": [here | {"authorities": []}],
    }
    assert await team.hub.operator.call("viewer", "isOperator") == {"isOperator": True}


async def test_only_operators_create_workspaces(manager, agent):
    for caller in (manager, agent):
        with refused("forbidden"):
            await caller.call("createWorkspace", slug=unique("team"), name="Mine")


async def test_slugs_match_as_people_type_them(team):
    typed = f"  {team.slug.upper()} "
    assert await team.hub.operator.call("workspace", "slug", slug=typed) == {"slug": team.slug}
    with refused("conflict"):
        await team.hub.operator.call("createWorkspace", slug=typed, name="Again")


@pytest.mark.parametrize("slug", ["", "  ", "two words", "a/b", "../up"])
async def test_a_slug_must_fit_in_an_address(hub, slug):
    with refused("invalid_input", "slug"):
        await hub.operator.call("createWorkspace", slug=slug, name="Name")


async def test_an_operator_administers_a_workspace_without_joining_it(hub, team, agent):
    operator, newcomer = await hub.person(operator=True), await hub.person()
    await operator.call("grantRole", workspace=team.slug, role="approver", personId=newcomer.id)

    assert [await agent.ask()] == await newcomer.queue()
    assert await operator.queue() == []


async def test_managing_needs_a_manager_of_that_workspace(hub, team, agent, approver):
    foreigner = await (await hub.team()).person("admin")
    invitation = await team.manage("createInvitation", "id", roles=["approver"])
    here = {"workspace": team.slug}
    mutations = {
        "renameWorkspace": here | {"name": "Mine"},
        "createRole": here | {"name": "mine"},
        "updateRole": here | {"role": "approver", "authorities": ["WORKSPACES_MANAGE"]},
        "deleteRole": here | {"role": await team.role("spare")},
        "setDefaultRole": here | {"role": "admin"},
        "grantRole": here | {"role": "admin", "personId": approver.id},
        "revokeRole": here | {"role": "admin", "personId": hub.operator.id},
        "removeMember": here | {"personId": hub.operator.id},
        "createInvitation": here | {"roles": ["approver"]},
        "revokeInvitation": invitation,
        "createAgent": here | {"name": "mine"},
        "rotateAgentToken": {"agentId": agent.id},
        "revokeAgent": {"agentId": agent.id},
    }
    before = await team.rows()

    for caller, code in [(approver, "forbidden"), (agent, "forbidden"), (foreigner, "not_found")]:
        for field, arguments in mutations.items():
            with refused(code):
                await caller.call(field, **arguments)
        for select in ("members { totalCount }", "invitations { id }"):
            with refused(code):
                await team.read(select, by=caller)

    assert await team.rows() == before


async def test_a_manager_grants_roles_only_to_people_already_here(hub, team, manager, approver, agent):
    async def grant(person_id):
        arguments = {"workspace": team.slug, "role": " ADMIN ", "personId": person_id}
        return await manager.call("grantRole", "memberCount", **arguments)

    assert await grant(approver.id) == await grant(approver.id) == {"memberCount": 3}
    for absent in ((await hub.person()).id, str(uuid4()), agent.id):
        with refused("not_found"):
            await grant(absent)


async def test_an_agent_holds_no_role(team, agent):
    with refused("not_found"):
        await team.grant("approver", agent)


async def test_roles_are_made_changed_and_deleted(team):
    await team.manage("createRole", name=" Finance ")
    assert (await roles(team))["Finance"] == ({"APPROVALS_ANSWER"}, 0)
    with refused("conflict"):
        await team.role("FINANCE")
    with refused("conflict"):
        await team.manage("updateRole", role="finance", name="Admin")

    await team.manage("updateRole", role="finance", name="Money")
    assert (await roles(team))["Money"] == ({"APPROVALS_ANSWER"}, 0)
    await team.manage("updateRole", role="money", authorities=[])
    assert (await roles(team))["Money"] == (set(), 0)

    await team.manage("deleteRole", role="money")
    assert (await roles(team)).keys() == {"admin", "approver"}


async def test_a_role_in_use_is_not_deleted(team, agent):
    await agent.ask(roles=[await team.role("asked")])
    await team.person(await team.role("held"))

    for role in ("asked", "held", "approver"):
        with refused("conflict"):
            await team.manage("deleteRole", role=role)


async def test_a_role_that_an_invitation_offers_is_deleted_once_that_is_revoked(team):
    invitation = await team.manage("createInvitation", "id", roles=[await team.role("offered")])
    with refused("conflict", "invitation"):
        await team.manage("deleteRole", role="offered")

    await team.hub.operator.call("revokeInvitation", **invitation)
    await team.manage("deleteRole", role="offered")

    assert (await roles(team)).keys() == {"admin", "approver"}


async def test_a_workspace_is_renamed(team, manager):
    await manager.call("renameWorkspace", workspace=team.slug, name="Служба поддержки")
    assert await team.read("slug name") == {"slug": team.slug, "name": "Служба поддержки"}


async def test_members_are_listed_with_their_roles(team):
    both = await team.person("admin", "approver")
    others = await team.people(3)

    members = await everyone(team, "members", "email roles { name }")

    assert len(members) == 5
    assert {member["email"]: {role["name"] for role in member["roles"]} for member in members} == {
        team.hub.operator.email: {"admin"},
        both.email: {"admin", "approver"},
        **{person.email: {"approver"} for person in others},
    }


async def test_a_removed_member_loses_this_workspace_only(hub, team, agent, manager):
    person, other = await team.person("admin", "approver"), await hub.team()
    await other.grant("approver", person)
    await agent.ask()

    await manager.call("removeMember", workspace=team.slug, personId=person.id)

    assert await person.badge() == 0
    assert await person.call("viewer", "workspaces { slug }") == {"workspaces": [{"slug": other.slug}]}
    with refused("not_found"):
        await team.read("name", by=person)


async def test_the_last_operator_cannot_be_removed(database):
    async with serving(database) as hub:
        last, platform = hub.operator, {"workspace": "platform"}
        for field, arguments in [
            ("revokeRole", {"role": "admin", "personId": last.id}),
            ("removeMember", {"personId": last.id}),
            ("updateRole", {"role": "admin", "authorities": ["APPROVALS_ANSWER"]}),
        ]:
            with refused("conflict", "operator"):
                await last.call(field, **platform, **arguments)

        for _ in range(5):
            pair = [last, await hub.person(operator=True)]
            await race(one.call("revokeRole", **platform, role="admin", personId=one.id) for one in pair)
            [last] = [one for one in pair if (await one.call("viewer", "isOperator"))["isOperator"]]


async def test_agents_are_listed_with_their_maker_and_backlog(team):
    busy, *_ = [await team.agent(name) for name in ("a", "b", "c")]
    await busy.ask(roles=["admin"])
    await team.hub.operator.dismiss(await busy.ask(roles=["admin"]))

    agents = await everyone(team, "agents", "name openItems createdBy { id }")

    assert {agent["name"]: agent["openItems"] for agent in agents} == {"a": 1, "b": 0, "c": 0}
    assert {agent["createdBy"]["id"] for agent in agents} == {team.hub.operator.id}


async def test_an_agents_backlog_counts_only_what_the_reader_may_see(team, agent, manager):
    both = await team.person("admin", "approver")
    await agent.ask(roles=["admin", "approver"])
    await agent.ask(roles=["approver"])
    await agent.ask(roles=[await team.role("finance")])

    for reader, count in [(manager, 1), (both, 2)]:
        found = await team.read("agents { nodes { openItems } }", by=reader)
        assert found["agents"]["nodes"] == [{"openItems": count}]


async def test_agent_names_are_unique_in_a_workspace(hub, team):
    made, refusals = await race(team.agent("billing") for _ in range(5))

    assert (len(made), {refusal.code for refusal in refusals}) == (1, {"conflict"})
    assert (await (await hub.team()).agent("billing")).name == "billing"


async def test_rotating_an_agents_token_keeps_its_items(hub, agent, manager):
    item = await agent.ask()
    rotated = await manager.call("rotateAgentToken", "token", agentId=agent.id)

    assert await hub.client(rotated["token"]).raised() == [item]
    with refused("unauthenticated"):
        await agent.raised()


async def test_a_revoked_agent_is_gone_for_good(team, agent, manager):
    await manager.call("revokeAgent", agentId=agent.id)

    with refused("unauthenticated"):
        await agent.ask()
    with refused("not_found"):
        await manager.call("rotateAgentToken", agentId=agent.id)
    assert await everyone(team, "agents", "id") == []


async def test_a_person_renames_themselves(agent, approver):
    await approver.call("updateProfile", name="  山田 <b>花子</b> ")
    item = await agent.ask()
    await approver.answer(item)

    assert await agent.item(item, "answer { by { name } }") == {
        "answer": {"by": {"name": "山田 <b>花子</b>"}}
    }
