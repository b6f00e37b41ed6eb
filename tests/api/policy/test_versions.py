"""Saving a policy, and what a new version does to items and approvals that exist."""

import asyncio
import json

import jsonschema
import pytest
import yaml

from holdhub.db.policy import document
from tests.api.policy.calls import ITEM, REFUNDS, ask, events, in_workspace, outcome, rules, run, targets
from tests.harness import race, refused

ALLOW, DENY = rules("name: it, then: allow"), rules("name: freeze, then: deny, reason: Not today.")


async def test_every_version_is_kept_exactly_as_it_was_saved(team, manager):
    assert await team.read("policy { version }", manager) == {"policy": None}
    sources = ["\ufeff# größe\r\nrules: []\r\n", DENY, ALLOW + "#" * 10_000]
    for number, source in enumerate(sources):
        await manager.call("setPolicy", workspace=team.slug, source=source, replaces=number)

    select = "totalCount pageInfo { endCursor } nodes { version source savedBy { id } }"
    first = await in_workspace(manager, team, "policyVersions", select, first=2)
    rest = await in_workspace(manager, team, "policyVersions", select, after=first["pageInfo"]["endCursor"])

    assert first["totalCount"] == 3
    assert first["nodes"] + rest["nodes"] == [
        {"version": number, "source": sources[number - 1], "savedBy": {"id": manager.id}}
        for number in (3, 2, 1)
    ]
    saved = await events(team, "policy.saved", "... on PolicyDetails { version }")
    assert [event["details"]["version"] for event in saved] == [1, 2, 3]


async def test_of_managers_who_replace_one_version_at_once_one_wins(twin, team, manager):
    saved, refusals = await race(
        each.call("setPolicy", "version", workspace=team.slug, source=DENY, replaces=0)
        for each in [manager, manager.on(twin)] * 4
    )

    assert saved == [{"version": 1}]
    assert {refusal.code for refusal in refusals} == {"conflict"}


async def test_a_bad_policy_is_refused_with_its_lines_and_the_old_one_stays(team, agent):
    await team.policy(DENY)

    with refused("invalid_input", "Line 2: roles names 'finanse'") as caught:
        await team.policy(rules("name: a, then: ask, roles: finanse", "name: b, when: arg.x, then: deny"))
    with refused("too_large", "256 KB"):
        await team.policy("#" * 300_000)

    assert [problem["line"] for problem in caught.value.extensions["problems"]] == [2, 3]
    assert outcome(await ask(agent)) == "DENIED"


@pytest.mark.parametrize(
    "select",
    [
        "policy { version }",
        "policyVersions { totalCount }",
        'checkPolicy(source: "") { errors { line } }',
        'testPolicy(source: "rules: []") { calls }',
        "explainCall { name }",
        "policyLimits { rule }",
        "insights { calls }",
        "insightsOverall { calls }",
        "insightsByDay { calls }",
    ],
)
async def test_only_managers_read_the_policy_and_insights(team, agent, approver, manager, select):
    for caller in (agent, approver):
        with refused("forbidden"):
            await team.read(select, caller)
    assert await team.read(select, manager)


async def test_only_managers_save_a_policy(hub, team, agent, approver):
    for caller, code in [(agent, "forbidden"), (approver, "forbidden"), (await hub.person(), "not_found")]:
        with refused(code):
            await caller.call("setPolicy", workspace=team.slug, source=ALLOW)


async def test_once_it_is_saved_every_process_decides_by_it(twin, team, agent):
    callers = [agent, agent.on(twin)]
    saved, wrong = 0, []

    async def keep_calling(caller):
        while saved < 10:
            at_least, item = saved, await run(caller)
            if item["rule"]["policyVersion"] < at_least:
                wrong.append(item)

    saved = await team.policy(ALLOW)
    calling = asyncio.gather(*map(keep_calling, callers * 2))
    for source in [DENY, ALLOW] * 5:
        saved = await team.policy(source)
        expected = "DENIED" if source == DENY else "APPROVED"
        assert [outcome(await run(caller)) for caller in callers] == [expected] * 2
    await calling

    assert wrong == []


async def test_a_persons_approval_fails_once_the_policy_denies_it(twin, team, agent, approver):
    item = (await ask(agent))["id"]
    await approver.answer(item)

    await team.policy(DENY)

    with refused("conflict", 'The rule "freeze" now denies this call: Not today.'):
        await agent.on(twin).redeem(item, tool="refund")
    assert "Not today." in (await approver.item(item, ITEM))["revokeText"]
    assert [event["actor"]["kind"] for event in await events(team, "item.revoked")] == ["HUB"]
    await team.policy(ALLOW)
    with refused("conflict", "revoked"):
        await agent.redeem(item, tool="refund")


async def test_it_is_the_edited_call_that_is_judged_at_redemption(team, agent, approver):
    items = [(await ask(agent, arguments={"n": n}, editable=True))["id"] for n in (1, 2)]
    await approver.answer(items[0], arguments={"n": 2})
    await approver.answer(items[1], arguments={"n": 1})

    await team.policy(rules("name: two, when: args.n == 2, then: deny"))

    with refused("conflict", "now denies"):
        await agent.redeem(items[0], tool="refund", arguments={"n": 2})
    assert await agent.redeem(items[1], tool="refund", arguments={"n": 1})


@pytest.mark.parametrize(
    "later",
    [
        [],
        ["name: it, then: ask"],
        ["name: it, tool: other, then: allow"],
        ["name: renamed, then: allow"],
        ["name: first, then: ask", "name: it, then: allow"],
    ],
)
async def test_an_automatic_approval_fails_once_its_rule_would_not_give_it(twin, team, agent, later):
    await team.policy(ALLOW)
    items = [(await ask(agent, idempotencyKey=key))["id"] for key in "ab"]

    await team.policy(rules(*later))

    with refused("conflict", 'The rule "it" no longer allows'):
        await agent.on(twin).redeem(items[0], tool="refund")
    again = await run(agent, idempotencyKey="b")
    assert (again["id"], again["redeemedAt"]) == (items[1], None)
    assert "no longer allows" in again["revokeText"]


async def test_an_automatic_approval_outlives_a_version_that_would_still_give_it(team, agent):
    await team.policy(ALLOW)
    item = (await ask(agent))["id"]

    await team.policy(rules("name: other, tool: other, then: deny", "name: It, then: allow"))

    assert await agent.redeem(item, tool="refund")


async def test_a_run_that_resumes_finds_its_old_item_on_its_old_terms(team, agent, approver):
    await team.policy(rules("name: old, then: ask, roles: approver"))
    item = await run(agent, idempotencyKey="k")

    await team.policy(rules("name: new, then: ask, roles: admin, approvals: 2"))

    assert await run(agent, idempotencyKey="k") == item
    await approver.answer(item["id"])
    assert await agent.redeem(item["id"], tool="refund")


async def test_a_role_that_the_policy_names_can_be_renamed_but_not_deleted(team, agent, manager):
    await team.role("finance")
    source = rules("name: it, tool: refund, then: ask, roles: ' FINANCE '")
    await team.policy(source)
    with refused("conflict", "the policy names it"):
        await team.manage("deleteRole", role="finance")

    await team.manage("updateRole", role="finance", name="treasury")

    assert targets(item := await ask(agent)) == ["treasury"]
    checked = await in_workspace(manager, team, "checkPolicy", "warnings { message }", source=source)
    assert {"message": "The role finance is now called treasury. Use that name."} in checked["warnings"]
    await team.policy(source)
    assert targets(await ask(agent)) == targets(item)


async def test_the_published_json_schema_is_the_documents(hub):
    published = (await hub.client().http.get("/policy.schema.json")).json()

    assert published == json.loads(json.dumps(document.json_schema())), (
        "Run `python -m holdhub.db.policy.document`."
    )
    jsonschema.validate(yaml.safe_load(REFUNDS), published)
    for bad in ("name: a, then: maybe", "name: a, then: deny, approvals: 2", "name: a, then: ask, role: b"):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(rules(bad)), published)
