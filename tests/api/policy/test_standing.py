"""Standing approvals: what one covers, and all the ways in which it ends."""

import pytest

from tests.api.policy.calls import age, ask, events, in_workspace, outcome, race_for, rules, run
from tests.harness import race, refused

CALL = {"tool": "shell", "arguments": {"command": "make", "note": "one"}, "session": "chat"}
LISTED = "id by { id } agent { id } tool session rule sameArguments argumentsText usesLeft"


async def give(person, agent, call=CALL, **terms):
    item = (await ask(agent, **call))["id"]
    await person.answer(item, standing=terms)
    return item


async def covered(agent, **changes):
    return bool((await run(agent, **CALL | changes))["redeemedAt"])


async def listed(person, team):
    return await in_workspace(person, team, "standingApprovals", LISTED)


async def test_it_answers_the_same_call_as_its_giver(team, agent, approver):
    await give(approver, agent)

    item = await run(agent, **CALL | {"arguments": {"note": "one", "command": "make"}})

    assert item["redeemedAt"]
    assert (item["answer"]["automatic"], item["answer"]["by"]["id"]) == (True, approver.id)
    [standing] = await listed(approver, team)
    assert (standing["usesLeft"], standing["session"], standing["sameArguments"]) == (99, "chat", None)
    assert [event["actor"]["id"] for event in await events(team, "standing.given")] == [approver.id]


async def test_it_answers_nothing_that_its_giver_could_not_answer_alone(team, agent, approver):
    await team.role("finance")
    await give(approver, agent)

    for changes in (
        {"arguments": {"command": "make", "note": "two"}},
        {"arguments": {"command": "make"}},
        {"tool": "Shell"},
        {"session": "other"},
        {"roles": ["finance"]},
        {"approvalsRequired": 2},
        {"requestedBy": approver.id},
        {"kind": "QUESTION"},
    ):
        assert (await run(agent, **CALL | changes))["open"], changes
    assert not await covered(await team.agent())
    assert await covered(agent)


async def test_it_can_cover_every_session(agent, approver):
    await give(approver, agent, thisSessionOnly=False)

    assert await covered(agent, session="other")


@pytest.mark.parametrize(("same", "other_command"), [("[command]", False), ("[]", True)])
async def test_a_rule_says_which_arguments_must_be_the_same(team, agent, approver, same, other_command):
    await team.policy(
        rules("name: risky, when: has(args.force), then: ask", f"name: it, then: ask, standing: {same}")
    )
    await give(approver, agent)

    assert await covered(agent, arguments={"command": "make", "note": "two"})
    assert await covered(agent, arguments={"command": "rm"}) is other_command
    assert not await covered(agent, arguments={"command": "make", "force": True})


async def test_a_misspelt_argument_does_not_cover_every_call(team, agent, approver):
    await team.policy(rules("name: it, then: ask, standing: [comand]"))
    await give(approver, agent)

    assert (await covered(agent), await covered(agent, arguments={"command": "rm"})) == (True, False)


@pytest.mark.parametrize(
    "later",
    [
        "name: it, then: deny",
        "name: it, then: ask, standing: false",
        "name: it, then: ask, approvals: 2",
        "name: it, then: ask, roles: admin",
        "name: it, then: ask, standing: []",
        "name: renamed, then: ask",
        "name: it, then: ask, when: has(args.command)",
        "name: it, then: ask, tool: sh*",
    ],
)
async def test_a_new_version_binds_it_and_its_unspent_approvals(team, agent, approver, later):
    await team.policy(rules("name: it, then: ask"))
    await give(approver, agent)
    unspent = (await ask(agent, **CALL))["id"]

    await team.policy(rules(later))

    assert not await covered(agent)
    with refused("conflict", "revoked"):
        await agent.redeem(unspent, tool="shell", arguments=CALL["arguments"])


@pytest.mark.parametrize("way", ["time", "giver revokes", "manager revokes", "role", "authority", "account"])
async def test_it_ends_with_its_unspent_approvals(hub, twin, team, agent, approver, manager, way):
    await give(approver, agent, seconds=600)
    unspent = await ask(agent, **CALL)
    [standing] = await listed(manager, team)
    assert outcome(unspent) == "APPROVED"

    match way:
        case "time":
            await age(team, 601)
        case "giver revokes" | "manager revokes":
            await (approver if way == "giver revokes" else manager).call(
                "revokeStandingApproval", id=standing["id"]
            )
        case "role":
            await team.revoke("approver", approver)
            await team.grant("approver", approver)
        case "authority":
            await team.manage("updateRole", role="approver", authorities=[])
            await team.manage("updateRole", role="approver", authorities=["APPROVALS_ANSWER"])
        case "account":
            await hub.operator.call("disablePerson", personId=approver.id)
            await hub.operator.call("enablePerson", personId=approver.id)

    assert not await covered(agent.on(twin))
    with refused("conflict", "no longer covers"):
        await agent.redeem(unspent["id"], tool="shell", arguments=CALL["arguments"])
    assert await listed(manager, team) == []
    assert len(await events(team, "standing.ended")) == (way != "time")


async def test_of_50_callers_in_two_processes_exactly_its_last_10_uses_pass(twin, team, agent, approver):
    await team.hub.operator.call("setAgentCap", agentId=agent.id, cap=0)
    await give(approver, agent, uses=12)
    last = await ask(agent, **CALL)
    assert [await covered(agent, idempotencyKey="k") for _ in range(3)] == [True] * 3

    passed, asked = await race_for([agent], twin, **CALL)

    assert (len(passed), len(asked)) == (10, 40)
    assert set(await approver.queue()) == asked
    assert await listed(approver, team) == []
    assert await agent.redeem(last["id"], tool="shell", arguments=CALL["arguments"])


async def test_a_double_click_makes_one(twin, team, agent, approver):
    item = (await ask(agent, **CALL))["id"]

    answers, _ = await race(each.answer(item, standing={}) for each in [approver, approver.on(twin)] * 3)

    assert (len(answers), len(await listed(approver, team))) == (6, 1)


async def test_others_neither_see_nor_revoke_it(team, agent, approver):
    await give(approver, agent)
    [standing] = await listed(approver, team)

    for other in (agent, await team.person(), await (await team.hub.team()).person("admin")):
        with refused("not_found"):
            await other.call("revokeStandingApproval", id=standing["id"])
    assert await listed(await team.person(), team) == await listed(agent, team) == []
    assert await covered(agent)


@pytest.mark.parametrize(
    ("call", "answer", "said"),
    [
        ({"tool": None}, {}, "names a tool"),
        ({"approvalsRequired": 2}, {}, "one approval"),
        ({"tool": "deploy"}, {}, "forbids standing approvals"),
        ({"editable": True}, {"arguments": {"command": "ls"}}, "an edit"),
        ({}, {"decision": "DENY"}, "goes with APPROVE"),
        ({}, {"standing": {"seconds": 86_401}}, "standing.seconds"),
        ({}, {"standing": {"uses": 1001}}, "standing.uses"),
        ({}, {"standing": {"uses": 0}}, "standing.uses"),
    ],
)
async def test_one_that_cannot_be_given_leaves_the_item_open(team, agent, approver, call, answer, said):
    await team.policy(rules("name: deploys, tool: deploy, then: ask, standing: false"))
    item = (await ask(agent, **CALL | call))["id"]

    with refused("invalid_input", said):
        await approver.answer(item, **{"standing": {}} | answer)

    offer = (await approver.item(item, "standingOffer { sameArguments }"))["standingOffer"]
    assert offer == ({"sameArguments": None} if answer else None)
    assert await approver.queue() == [item]


@pytest.mark.parametrize("later", ["standing: []", "standing: [command], when: has(args.command)"])
async def test_a_click_never_covers_more_than_the_item_offered(team, agent, approver, later):
    await team.policy(rules("name: it, then: ask, standing: [command]"))
    item = (await ask(agent, **CALL))["id"]
    await team.policy(rules(f"name: it, then: ask, {later}"))

    with refused("conflict", "has changed"):
        await approver.answer(item, standing={})


async def test_it_outlasts_a_version_that_leaves_its_rule_alone(team, agent, approver):
    await team.policy(rules("name: it, tool: shell, then: ask"))
    await give(approver, agent)

    await team.policy(rules("name: new, tool: drop, then: deny", "name: it, tool: shell, then: ask"))

    assert await covered(agent)


async def test_it_ends_when_the_approval_that_it_was_given_with_is_revoked(team, agent, approver):
    item = await give(approver, agent)

    await approver.call("revokeApproval", "id", itemId=item)

    assert not await covered(agent)
    assert await listed(approver, team) == []


async def test_it_is_not_offered_to_a_role_that_was_added_later(team, agent, approver, manager):
    await team.role("finance")
    later = await team.person("finance")
    await team.policy(rules("name: it, then: ask, roles: approver"))
    item = (await ask(agent, **CALL))["id"]
    await manager.call("addTarget", "id", itemId=item, role="finance")

    select = "standingOffer { sameArguments }"
    assert await later.item(item, select) == {"standingOffer": None}
    assert await approver.item(item, select) == {"standingOffer": {"sameArguments": None}}
