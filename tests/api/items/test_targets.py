"""Items are addressed to roles, and membership is joined when the queue is read."""

from tests.harness import race, refused


async def targets(reader, item):
    return sorted(role["name"] for role in (await reader.item(item, "targets { name }"))["targets"])


async def unattended(team, by):
    found = await team.read("unattendedItems { nodes { id } }", by=by)
    return [node["id"] for node in found["unattendedItems"]["nodes"]]


async def test_joining_shows_an_old_item_and_leaving_removes_it_with_no_queue_row_written(team, agent):
    person = await team.person(await team.role("staff", []))
    empty = await team.rows()
    item = await agent.ask()
    before = await team.rows()
    queue_tables = {table for table in before if len(before[table]) > len(empty[table])} - {
        "events",
        "feed_entries",
    }
    assert queue_tables

    async def queue_is_untouched():
        now = await team.rows()
        return all(now[table] == before[table] for table in queue_tables)

    async with person.badges() as badges:
        assert (await badges.next())["count"] == 0

        await team.grant("approver", person)
        assert (await badges.next())["count"] == 1
        assert await person.queue() == [item]
        assert await queue_is_untouched()

        await team.revoke("approver", person)
        assert (await badges.next())["count"] == 0
        assert await person.queue() == []
        assert await queue_is_untouched()

    with refused("not_found"):
        await person.answer(item)


async def test_a_person_in_two_targeted_roles_counts_the_item_once(team, agent):
    person = await team.person("approver", "admin")
    item = await agent.ask(roles=["approver", "admin"])

    assert await person.queue() == [item]
    assert await person.call("actionItems", "totalCount") == {"totalCount": 1}
    assert await person.badge() == 1
    assert (await person.http.get("/v1/action-items/count")).json()["count"] == 1
    async with person.badges() as badges:
        assert (await badges.next())["workspaces"] == [{"slug": team.slug, "count": 1}]


async def test_role_names_match_as_people_type_them(team, agent):
    await team.role("Équipe Finance")
    item = await agent.ask(roles=["  éQUIPE finance ", "APPROVER", "approver"])
    assert await targets(agent, item) == ["approver", "Équipe Finance"]


async def test_an_unknown_role_is_refused_with_the_real_ones(agent):
    with refused("invalid_input", "finanse") as error:
        await agent.ask(roles=["approver", "finanse"])

    assert "admin" in error.value.message
    assert "approver" in error.value.message
    assert await agent.raised() == []


async def test_an_item_needs_a_target(agent, approver):
    with refused("invalid_input"):
        await agent.ask(roles=[])

    item = await agent.ask()
    _, [refusal] = await race([approver.call("removeTarget", itemId=item, role="approver")])
    assert refusal.code in ("conflict", "invalid_input")
    assert await targets(agent, item) == ["approver"]


async def test_racing_removals_leave_one_target(team, agent, twin):
    manager = await team.person("admin", "approver")
    for _ in range(10):
        item = await agent.ask(roles=["admin", "approver"])
        await race(
            manager.on(server).call("removeTarget", itemId=item, role=role)
            for server, role in [(team.hub, "admin"), (twin, "approver")]
        )
        assert len(await targets(agent, item)) == 1


async def test_an_approver_hands_an_item_to_another_role(team, agent, approver):
    accountant = await team.person(await team.role("finance"))
    item = await agent.ask()

    async with approver.badges() as mine, accountant.badges() as theirs:
        assert [(await badges.next())["count"] for badges in (mine, theirs)] == [1, 0]
        for _ in range(2):
            await approver.call("addTarget", itemId=item, role=" FINANCE ")
        assert (await theirs.next())["count"] == 1
        await approver.call("removeTarget", itemId=item, role="approver")
        assert (await mine.next())["count"] == 0

    assert await targets(agent, item) == ["finance"]
    with refused("not_found"):
        await approver.answer(item)
    assert (await accountant.answer(item))["outcome"] == "APPROVED"


async def test_an_item_follows_its_role_through_a_rename(team, agent, approver):
    item = await agent.ask()
    await team.manage("updateRole", role="approver", name="reviewers")

    assert await targets(approver, item) == ["reviewers"]
    assert await targets(approver, await agent.ask()) == ["reviewers"]


async def test_a_manager_finds_and_reroutes_what_nobody_can_answer(team, agent, approver, manager):
    await team.person(await team.role("watchers", []))
    await agent.ask()
    for_nobody = await agent.ask(roles=[await team.role("empty")])
    only_watched = await agent.ask(roles=["watchers"])

    assert await unattended(team, manager) == [for_nobody, only_watched]
    for caller in (approver, agent):
        with refused("forbidden"):
            await unattended(team, caller)

    await manager.call("addTarget", itemId=for_nobody, role="approver")
    assert await unattended(team, manager) == [only_watched]
    await team.manage("updateRole", role="watchers", authorities=["APPROVALS_ANSWER"])
    assert await unattended(team, manager) == []


async def test_the_default_role_can_be_changed(team, agent):
    await team.manage("setDefaultRole", role=await team.role("finance"))

    assert await targets(agent, await agent.ask()) == ["finance"]
    roles = (await team.read("roles { name isDefault }"))["roles"]
    assert [role["name"] for role in roles if role["isDefault"]] == ["finance"]
