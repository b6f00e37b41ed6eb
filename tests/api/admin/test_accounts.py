"""Company accounts: provisioning, issued tokens, offboarding, archiving and caps."""

import pytest
from websockets.exceptions import ConnectionClosed

from tests.harness import Refused, drained, race, refused, serving, unique
from tests.harness.examples import run

PASSWORD = "correct horse"


async def ensured(hub, external_id=None, name="Sample Person"):
    made = await hub.operator.call("ensurePerson", "id", externalId=external_id or unique("id"), name=name)
    return made["id"]


async def acting_as(hub, person_id, **arguments):
    issued = await hub.operator.call("issueToken", "token", personId=person_id, **arguments)
    return await hub.client(issued["token"]).identified()


async def listed(hub, field, select, **arguments):
    nodes, after = [], None
    while True:
        selection = f"nodes {{ {select} }} pageInfo {{ hasNextPage endCursor }}"
        page = await hub.operator.call(field, selection, after=after, **arguments)
        nodes += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return nodes
        after = page["pageInfo"]["endCursor"]


async def ends(socket):
    while await socket.next():
        pass


@pytest.fixture(scope="module")
async def company(postgres, service):
    """A hub with a sender and one operator, which no other file writes to."""
    database = await postgres.create_database()
    async with serving(database, sender=True, HUB_OUTBOUND_ALLOW=service.origin) as hub:
        yield hub


async def test_the_example_sets_up_200_workspaces_and_changes_nothing_when_run_again(company, tmp_path):
    async def provision(count):
        teams = [f"shop-{n:03},Shop {n},staff-{n % 7},Sample {n % 7},{n % 3 or ''}" for n in range(count)]
        (file := tmp_path / "teams.csv").write_text("\n".join(["slug,name,admin_id,admin_name,cap", *teams]))
        await run("provision.py", file, HUB_URL=company.url, HUB_TOKEN=company.operator.token)

    await provision(200)
    workspaces = await listed(company, "workspaces", "slug cap", first=60)
    shops = [workspace for workspace in workspaces if workspace["slug"].startswith("shop-")]
    assert shops == [{"slug": f"shop-{n:03}", "cap": n % 3 or None} for n in range(200)]
    staff = await listed(company, "people", "id externalId", search=" STAFF- ", first=2)
    assert [person["externalId"] for person in staff] == [f"staff-{n}" for n in range(7)]
    shop = await company.operator.call(
        "workspace", "members { nodes { id roles { name } } }", slug="shop-008"
    )
    assert shop["members"]["nodes"] == [{"id": staff[1]["id"], "roles": [{"name": "admin"}]}]

    await company.operator.call("renameWorkspace", workspace="shop-001", name="Renamed by its team")
    await company.operator.call("disablePerson", personId=staff[2]["id"])
    await drained(company)
    before = await company.rows()
    await provision(20)
    assert await company.rows() == before


async def test_racing_scripts_make_one_person_and_one_workspace(hub):
    external_id, slug = unique("id"), unique("team")
    people, refusals = await race(ensured(hub, external_id) for _ in range(8))
    assert (len(set(people)), refusals) == (1, [])
    made, refusals = await race(
        hub.operator.call("ensureWorkspace", "id", slug=slug, name="Sample", adminId=people[0])
        for _ in range(8)
    )
    assert (made, refusals) == ([made[0]] * 8, [])

    with refused("conflict", "exists"):
        await hub.operator.call("createWorkspace", slug=slug, name="Sample")
    assert await ensured(hub, f" {external_id} ", "New Name") == people[0]
    assert (await hub.operator.call("person", "name", id=people[0]))["name"] == "New Name"


async def test_only_operators_run_accounts(team, agent, approver, manager):
    person, workspace = {"personId": approver.id}, {"workspace": team.slug}
    calls = {
        "people": {},
        "workspaces": {},
        "person": {"id": approver.id},
        "ensurePerson": {"externalId": "x", "name": "X"},
        "ensureWorkspace": {"slug": team.slug, "name": "X"},
        "setWorkspaceCap": workspace | {"cap": 0},
        "setAgentCap": {"agentId": agent.id, "cap": 0},
        **dict.fromkeys(["issueToken", "disablePerson", "enablePerson"], person),
        "linkPerson": person | {"externalId": "x"},
        **dict.fromkeys(["archiveWorkspace", "restoreWorkspace"], workspace),
    }
    for caller in (manager, agent):
        for field, arguments in calls.items():
            with refused("forbidden"):
                await caller.call(field, **arguments)


async def test_an_issued_token_answers_as_its_person_and_makes_no_credentials(hub, team, agent):
    person = await acting_as(hub, await ensured(hub))
    for role in ("approver", "admin"):
        await team.grant(role, person)
    item = await agent.ask()

    assert (await person.badge(), await person.queue()) == (1, [item])
    assert (await person.answer(item))["by"]["id"] == person.id
    for field, arguments in {
        "createToken": {"label": "Longer"},
        "changePassword": {"new": PASSWORD},
        "createAgent": {"workspace": team.slug, "name": "helper"},
        "rotateAgentToken": {"agentId": agent.id},
    }.items():
        with refused("forbidden", "issueToken"):
            await person.call(field, **arguments)
    with refused("forbidden", "issueToken"):
        await (await acting_as(hub, hub.operator.id)).call("issueToken", personId=person.id)


async def test_an_issued_token_is_for_a_person_and_expires(hub, agent, approver):
    with refused("not_found"):
        await acting_as(hub, agent.id)
    for seconds in (0, -1, 30 * 86_400 + 1):
        with refused("invalid_input", "expiresInSeconds"):
            await acting_as(hub, approver.id, expiresInSeconds=seconds)

    issued = await hub.operator.call("issueToken", "token", personId=approver.id, expiresInSeconds=1)
    brief = hub.client(issued["token"])
    with pytest.raises((ConnectionError, ConnectionClosed, Refused)):
        async with brief.badges() as socket:
            await ends(socket)
    with refused("unauthenticated"):
        await brief.badge()


async def test_everything_of_a_disabled_person_stops_working(company, service):
    team = await company.team()
    leaver, colleague = await team.people(2, "admin", "approver")
    await leaver.call("changePassword", new=PASSWORD)
    await (browser := company.browser()).call("signIn", email=leaver.email, password=PASSWORD)
    issued, agent = await acting_as(company, leaver.id), await team.agent()
    phone, other_phone = await service.phone(leaver), await service.phone(colleague)
    await phone.test()
    await phone.push()
    code = (await leaver.call("createInvitation", "code", workspace=team.slug, roles=["admin"]))["code"]

    async with leaver.badges() as socket:
        await socket.next()
        await company.operator.call("disablePerson", personId=leaver.id)
        with pytest.raises((ConnectionClosed, Refused)):
            await ends(socket)
    with refused("conflict", "disabled"):
        await acting_as(company, leaver.id)
    with refused("conflict", "disabled"):
        await team.grant("approver", leaver)

    # Enabling them again revives none of it.
    for _ in range(2):
        for client in (leaver, browser, issued):
            with refused("unauthenticated"):
                await client.badge()
        with refused("unauthenticated"):
            await company.browser().call("signIn", email=leaver.email, password=PASSWORD)
        with refused("not_found"):
            await company.browser().call(
                "acceptInvitation", code=code, email="a@example.com", password=PASSWORD
            )
        await company.operator.call("enablePerson", personId=leaver.id)
    back = await acting_as(company, leaver.id)
    assert await back.call("viewer", "workspaces { id } devices { id }") == {"workspaces": [], "devices": []}
    await team.grant("approver", leaver)
    await agent.ask()
    await other_phone.push()
    await drained(company, phone)
    assert len(phone.attempts) == 1


async def test_offboarding_withdraws_votes_and_shows_what_is_left(hub, service, team):
    leaver, second, third = await team.people(3, "admin", "approver")
    made = await leaver.call("createAgent", "token agent { id }", workspace=team.slug, name="theirs")
    hook = await leaver.call(
        "createWebhook", "id", workspace=team.slug, url=service.origin, kinds=["turn.failed"]
    )
    agent = hub.client(made["token"])
    await leaver.answer(item := await agent.ask(approvalsRequired=2))

    for _ in range(2):
        await hub.operator.call("disablePerson", personId=leaver.id)

    left = await hub.operator.call("person", "disabledAt agents { id } webhooks { id }", id=leaver.id)
    assert left.pop("disabledAt")
    assert left == {"agents": [made["agent"]], "webhooks": [hook]}
    assert await second.answer(item) is None
    assert (await third.answer(item))["outcome"] == "APPROVED"
    await second.call("deleteWebhook", id=hook["id"])


async def test_a_token_made_during_offboarding_does_not_survive_it(hub, approver):
    calls = [approver.call("createToken", "token", label="Spare") for _ in range(6)]
    calls += [hub.operator.call("issueToken", "token", personId=approver.id) for _ in range(6)]
    calls.insert(6, hub.operator.call("disablePerson", "id", personId=approver.id))
    results, _ = await race(calls)
    await hub.operator.call("enablePerson", personId=approver.id)

    assert {"id": approver.id} in results
    for token in [approver.token, *(result["token"] for result in results if "token" in result)]:
        with refused("unauthenticated"):
            await hub.client(token).badge()


async def test_the_last_operator_and_the_platform_stay(company):
    with refused("conflict", "last operator"):
        await company.operator.call("disablePerson", personId=company.operator.id)
    with refused("invalid_input", "platform"):
        await company.operator.call("archiveWorkspace", workspace="platform")
    assert (await company.operator.call("viewer", "isOperator"))["isOperator"]


async def test_an_archived_workspace_is_stopped_until_it_is_restored(hub, team, agent, approver, manager):
    await approver.answer(approved := await agent.ask())
    waiting = await agent.ask()
    code = (await team.manage("createInvitation", "code", roles=["approver"]))["code"]

    archived = await team.manage("archiveWorkspace", "archivedAt")
    assert archived["archivedAt"]
    assert await team.manage("archiveWorkspace", "archivedAt") == archived
    assert (await agent.outcome(waiting), await approver.badge()) == ("DISMISSED", 0)
    assert (await approver.call("viewer", "workspaces { id }"))["workspaces"] == []
    with refused("stopped"):
        await agent.ask()
    with refused("stopped"):
        await agent.redeem(approved)
    with refused("not_found"):
        await hub.client().call("invitation", code=code)
    [stop] = (await agent.call("verdict", "holds { id }"))["holds"]
    with refused("conflict", "archived"):
        await manager.release(stop["id"])

    assert await team.manage("restoreWorkspace", "archivedAt") == {"archivedAt": None}
    assert [await agent.ask()] == await approver.queue()
    with refused("conflict", "archived"):
        await agent.redeem(approved)


async def test_one_agent_or_workspace_has_a_cap_of_its_own(hub, team, agent):
    other = await team.agent()
    await hub.operator.call("setAgentCap", agentId=agent.id, cap=1)
    await team.manage("setWorkspaceCap", cap=3)

    assert len((await race(agent.ask() for _ in range(4)))[0]) == 1
    raised, refusals = await race(other.ask() for _ in range(4))
    assert (len(raised), {refusal.code for refusal in refusals}) == (2, {"rate_limited"})
    with refused("invalid_input", "cap"):
        await team.manage("setWorkspaceCap", cap=-1)

    await hub.operator.call("setAgentCap", agentId=agent.id, cap=0)
    await team.manage("setWorkspaceCap", cap=None)
    assert await agent.ask()
