"""Asking beforehand what taking a role or an authority away would leave undone."""

from tests.harness import refused

EFFECT = """
    unanswered: unansweredRoles { name } rules: unansweredRules items: unattendedCount
    noManager: leavesNoManager lockedOut: callerStopsManaging
"""


def said(effect):
    effect["unanswered"] = [role["name"] for role in effect["unanswered"]]
    return {name: value for name, value in effect.items() if value}


async def revoking(team, by, person, role=None):
    named = f', role: "{role}"' if role else ""
    select = f'effect: effectOfRevoking(personId: "{person.id}"{named}) {{ {EFFECT} }}'
    return said((await team.read(select, by))["effect"])


async def editing(team, by, role, authorities):
    select = f'effect: effectOfAuthorities(role: "{role}", authorities: [{authorities}]) {{ {EFFECT} }}'
    return said((await team.read(select, by))["effect"])


async def unattended_count(team):
    return (await team.read("unattendedItems { totalCount }"))["unattendedItems"]["totalCount"]


async def test_it_names_the_roles_rules_and_items_that_would_lack_people(hub, team, agent, manager):
    await team.role("watchers", [])
    await team.role("empty")
    voter, both = await team.person(), await team.person("approver", "watchers")
    await team.policy("rules: [{name: four eyes, tool: pay, then: ask, approvals: 2}]")
    await voter.answer(await agent.ask(tool="pay"))
    await agent.ask()
    await agent.ask(roles=["watchers"])
    await agent.ask("Unattended already", roles=["empty"])
    roles = (await team.read("roles { name answererCount }"))["roles"]
    assert [role["answererCount"] for role in roles] == [2, 2, 0, 1]
    before = await team.rows()

    assert await revoking(team, manager, both, " WATCHERS") == {"unanswered": ["watchers"], "items": 1}
    # Their authority came from the other role.
    loses_authority = {"unanswered": ["watchers"], "rules": ["four eyes"], "items": 2}
    assert await revoking(team, manager, both, "approver") == loses_authority
    assert await revoking(team, manager, both) == loses_authority
    assert await revoking(team, manager, voter) == {"rules": ["four eyes"]}  # The vote stands.
    assert await editing(team, manager, "approver", "APPROVALS_ANSWER, AGENTS_INHIBIT") == {}
    assert await editing(team, manager, "approver", "") == {
        "unanswered": ["approver", "watchers"],
        "rules": ["four eyes"],
        "items": 3,
    }
    assert await team.rows() == before

    await team.revoke("approver", voter)
    person = await hub.operator.call("person", f"effectsOfDisabling {{ {EFFECT} }}", id=voter.id)
    assert list(map(said, person["effectsOfDisabling"])) == [{"items": 1}]
    assert await unattended_count(team) == 1
    await hub.operator.call("disablePerson", personId=voter.id)
    assert await unattended_count(team) == 2


async def test_it_says_who_could_no_longer_manage(hub, team, approver, manager):
    assert await revoking(team, manager, manager, "admin") == {"lockedOut": True}
    assert await revoking(team, hub.operator, hub.operator) == {}
    assert await editing(team, manager, "admin", "APPROVALS_ANSWER") == {"noManager": True, "lockedOut": True}
    await team.revoke("admin", hub.operator)
    assert await revoking(team, hub.operator, manager) == {"unanswered": ["admin"], "noManager": True}

    with refused("forbidden"):
        await revoking(team, approver, manager)
    with refused("forbidden"):
        await editing(team, approver, "admin", "")
