"""What rules do with calls: who is asked, what is allowed, and what is denied."""

from datetime import datetime

import pytest

from tests.api.policy.calls import ITEM, ask, events, outcome, refunds, rules, run, targets
from tests.harness import refused
from tests.harness.turns import claim, park

ALLOW_ALL = rules("name: all, then: allow")


@pytest.mark.parametrize(
    "wishes",
    [
        {},
        {"roles": ["support"]},
        {"roles": ["no such role"]},
        {"roles": ["support"], "approvalsRequired": 1, "editable": True},
        {"escalation": [{"afterSeconds": 1, "roles": ["support"]}]},
    ],
)
async def test_a_large_refund_goes_to_two_finance_people_whatever_its_agent_names(team, agent, wishes):
    await refunds(team)
    support, (first, second) = await team.person("support"), await team.people(2, "finance")

    item = await run(agent, arguments={"cents": 900_000}, **wishes)

    assert item["rule"] == {"name": "large refunds", "effect": "ASK", "policyVersion": 1}
    assert (targets(item), item["approvalsRequired"]) == (["finance"], 2)
    assert (item["editable"], item["escalatesAt"], item["redeemedAt"]) == (False, None, None)
    with refused("not_found"):
        await support.answer(item["id"])
    assert await first.answer(item["id"]) is None
    with refused("conflict", "still open"):
        await agent.redeem(item["id"], tool="refund", arguments={"cents": 900_000})
    await second.answer(item["id"])
    assert await agent.redeem(item["id"], tool="refund", arguments={"cents": 900_000})


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"cents": "900000"}, "args.cents is text, and it needs a number"),
        ({"cents": [900_000]}, "args.cents is a list"),
        ({"cents": 10**29}, "args.cents is a number with too many digits"),
        ({"cents": None}, "args.cents is null"),
        ({"cents": True}, "args.cents is true or false"),
        ({"Cents": 900_000}, "args.cents is missing"),
        ({"cents\0": 100, "amount": 900_000}, "args.cents is missing"),
        ([900_000], "args.cents is missing"),
        (None, "args.cents is missing"),
    ],
)
async def test_an_amount_in_another_shape_is_denied_with_what_to_correct(team, agent, arguments, said):
    await refunds(team)
    support = await team.person("support")

    item = await run(agent, arguments=arguments, roles=["support"])

    assert (outcome(item), item["redeemedAt"]) == ("DENIED", None)
    assert (item["rule"]["name"], item["rule"]["effect"]) == ("large refunds", "DENY")
    assert 'The rule "large refunds"' in item["answer"]["text"]
    assert said in item["answer"]["text"]
    assert await support.queue(open=None) == []


async def test_a_call_denied_for_doubt_is_shown_only_to_those_who_would_have_been_asked(team, agent):
    await team.role("finance")
    await team.policy(rules("name: it, when: args.amount > 1000, then: ask, priority: high"))

    item = await ask(agent, arguments={"amount": "90000"}, roles=["finance"])

    assert (outcome(item), targets(item)) == ("DENIED", ["finance"])


async def test_a_value_that_cel_cannot_hold_matters_only_to_conditions_that_read_it(team, agent):
    await refunds(team)

    assert (await run(agent, arguments={"cents": 100, "order": 10**29, "note": "a\0b"}))["redeemedAt"]
    hidden = await run(agent, "sql.run", {"query": "select 1\0; drop table users"})

    assert outcome(hidden) == "DENIED"
    assert "NUL" in hidden["answer"]["text"]


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"cents": 900_000}, "needs 2 approvers"),
        ({"cents": "900000"}, "args.cents is text"),
        ({"cents": 10**29}, "too many digits"),
        ({}, "args.cents is missing"),
    ],
)
async def test_support_cannot_edit_its_way_to_a_large_refund(team, agent, edit, said):
    await refunds(team)
    support = await team.person("support")
    item = (await ask(agent, arguments={"cents": 80_000}, editable=True))["id"]

    with refused("forbidden", said):
        await support.answer(item, arguments=edit)

    assert await support.queue() == [item]
    await support.answer(item, arguments={"cents": 70_000})
    assert await agent.redeem(item, tool="refund", arguments={"cents": 70_000})


async def test_an_edit_that_would_be_denied_or_go_to_other_roles_is_refused(team, agent, approver):
    await team.role("finance")
    await team.policy(
        rules(
            "name: never, when: args.n == 3, then: deny, reason: Not three",
            "name: theirs, when: args.n == 2, then: ask, roles: finance",
            "name: as is, when: args.n == 4, then: ask, roles: approver, editable: false",
            "name: ours, then: ask, roles: approver",
        )
    )
    item = (await ask(agent, arguments={"n": 1}, editable=True))["id"]

    with refused("forbidden", "Not three. The item stays open"):
        await approver.answer(item, arguments={"n": 3})
    with refused("forbidden", "asks finance"):
        await approver.answer(item, arguments={"n": 2})
    with refused("forbidden", "forbids edits"):
        await approver.answer(item, arguments={"n": 4})

    assert await approver.queue() == [item]


async def test_an_allowed_call_is_answered_by_the_hub_and_runs_once(team, agent, approver):
    await refunds(team)
    call = {"arguments": {"cents": 2000}, "idempotencyKey": "order-17"}

    item = await run(agent, **call)

    assert item["redeemedAt"]
    assert item["rule"] == {"name": "small refunds", "effect": "ALLOW", "policyVersion": 1}
    assert (outcome(item), item["answer"]["automatic"], item["answer"]["by"]["kind"]) == (
        "APPROVED",
        True,
        "HUB",
    )
    assert await run(agent, **call) == item
    with refused("already_redeemed"):
        await run(agent, attempt="second", **call)
    with refused("already_redeemed"):
        await agent.redeem(item["id"], tool="refund", arguments={"cents": 2000})
    await agent.call("reportResult", itemId=item["id"], succeeded=True)
    [settled] = await events(
        team, "item.settled", "... on ItemSettledDetails { automatic rule policyVersion }"
    )
    assert (
        settled["details"] | {"automatic": True, "rule": "small refunds", "policyVersion": 1}
        == settled["details"]
    )
    assert [len(await events(team, f"item.{kind}")) for kind in ("raised", "redeemed", "reported")] == [
        1,
        1,
        1,
    ]


async def test_an_automatic_answer_is_listed_for_its_roles_and_is_in_no_feed(team, agent, approver):
    await refunds(team)
    support = await team.person("support")
    feed = await approver.call("events", "nodes { id }")
    allowed, denied = (
        await ask(agent, arguments={"cents": 1}),
        await ask(agent, "sql.run", {"query": "DROP x"}),
    )
    await approver.call("revokeApproval", itemId=allowed["id"], text="Wait.")

    assert denied["answer"]["text"] == "Ask the database team."
    assert await approver.queue(open=False) == [denied["id"], allowed["id"]]
    assert await approver.queue(open=False, automatic=True, search="drop") == [denied["id"]]
    for hidden in ({"automatic": False}, {"automatic": False, "search": "drop"}, {"kind": "QUESTION"}):
        assert await approver.queue(open=False, **hidden) == []
    assert await support.queue(open=False) == []
    assert await approver.call("events", "nodes { id }") == feed
    with refused("conflict", "Wait."):
        await agent.redeem(allowed["id"], tool="refund", arguments={"cents": 1})


async def test_an_allowed_call_moves_no_badge(team, agent, approver):
    await team.policy(rules("name: reads, tool: read, then: allow", "name: no, tool: drop, then: deny"))
    async with approver.badges() as badges:
        before = await badges.next()
        await run(agent, "read")
        await run(agent, "drop")
        await run(agent, "write")
        after = await badges.next()

    assert (before["count"], after["count"]) == (0, 1)


async def test_an_allowed_call_does_not_run_under_a_pause_and_is_refused_under_a_stop(team, agent, manager):
    await team.policy(ALLOW_ALL)
    pause = await manager.pause(agent)

    waiting = await run(agent, idempotencyKey="k")

    assert (outcome(waiting), waiting["redeemedAt"]) == ("APPROVED", None)
    assert (await run(agent, idempotencyKey="k"))["redeemedAt"] is None
    with refused("suspended"):
        await agent.redeem(waiting["id"], tool="refund")
    await manager.release(pause)
    assert (await run(agent, idempotencyKey="k"))["redeemedAt"]
    pause = await manager.pause(agent)
    with refused("suspended"):
        await run(agent, idempotencyKey="k")
    await manager.stop(agent)
    with refused("stopped"):
        await run(agent)


async def test_rules_answer_an_agent_that_is_at_its_cap(team, agent):
    await team.policy(rules("name: reads, tool: read, then: allow", "name: no, tool: drop, then: deny"))
    await team.hub.operator.call("setAgentCap", agentId=agent.id, cap=1)
    await ask(agent, "write")
    with refused("rate_limited"):
        await ask(agent, "write")

    assert (await run(agent, "read"))["redeemedAt"]
    assert outcome(await run(agent, "drop")) == "DENIED"


async def test_raise_and_redeem_needs_a_key_and_never_spends_a_persons_approval(team, agent, approver):
    with refused("invalid_input", "idempotencyKey"):
        await run(agent, idempotencyKey=None)
    item = await run(agent, idempotencyKey="k")
    await approver.answer(item["id"])

    assert (await run(agent, idempotencyKey="k"))["redeemedAt"] is None
    assert await agent.redeem(item["id"], tool="refund", attempt="first")
    assert (await run(agent, idempotencyKey="k"))["redeemedAt"]
    with refused("already_redeemed"):
        await run(agent, idempotencyKey="k", attempt="second")


async def test_a_spent_edit_is_not_permission_to_run_what_was_first_asked(team, agent, approver):
    call = {"arguments": {"cents": 9}, "idempotencyKey": "k", "editable": True}
    item = (await run(agent, **call))["id"]
    await approver.answer(item, arguments={"cents": 1})
    await agent.redeem(item, tool="refund", arguments={"cents": 1}, attempt="first")

    with refused("already_redeemed"):
        await run(agent, **call)


async def test_no_rule_applies_to_a_question_and_no_allow_to_several_approvers(team, agent):
    await team.policy(rules("name: all, then: allow", "name: rest, then: deny"))

    question, careful = await ask(agent, kind="QUESTION", tool=None), await ask(agent, approvalsRequired=2)

    assert (question["open"], question["rule"]) == (True, None)
    assert (outcome(careful), careful["rule"]["name"]) == ("DENIED", "rest")


async def test_a_call_that_no_rule_matches_is_raised_as_its_agent_asked(team, agent):
    await team.role("support")
    await team.policy(rules("name: other, tool: other, then: deny"))

    item = await ask(agent, roles=["support"], editable=True)

    assert (item["rule"], targets(item), item["editable"]) == (None, ["support"], True)


async def test_an_ask_sets_the_terms_and_the_earlier_deadline_wins(team, agent):
    terms = "priority: urgent, editable: false, expires: 1h, escalation: [{ after: 10m, roles: admin }]"
    await team.policy(rules(f"name: all, then: ask, {terms}"))

    for own, expected in [(None, 3600), (7200, 3600), (1800, 1800)]:
        item = await ask(agent, editable=True, priority="LOW", expiresInSeconds=own)
        expires, escalates = map(datetime.fromisoformat, (item["hold"]["expiresAt"], item["escalatesAt"]))
        assert (item["priority"], item["editable"]) == ("URGENT", False)
        assert (expires - escalates).total_seconds() == expected - 600
    assert (await ask(agent, approvalsRequired=3))["approvalsRequired"] == 3


async def test_only_a_manager_changes_whom_a_rule_asked(team, agent, manager):
    await refunds(team)
    support = await team.person("support")
    item = (await ask(agent, arguments={"cents": 80_000}))["id"]

    with refused("forbidden", "routed this item"):
        await support.call("addTarget", itemId=item, role="finance")
    await manager.call("addTarget", itemId=item, role="finance")

    assert targets(await support.item(item, ITEM)) == ["finance", "support"]


@pytest.mark.parametrize(
    ("criteria", "matching", "other"),
    [
        ('tool: ["SQL.*", straße]', {"tool": "sql.Run"}, {"tool": "nosql.run"}),
        ("tool: straße", {"tool": "STRASSE"}, {"tool": "strase"}),
        ('tool: ""', {"tool": None}, {"tool": "x"}),
        ("when: \"session == 'a' && tool == 'refund'\"", {"session": "a"}, {"session": "b"}),
        ("when: has(metadata.ci)", {"metadata": {"ci": 1}}, {}),
        (
            "when: \"within(args.path, '/srv/app')\"",
            {"arguments": {"path": "/srv/x/../app/./a"}},
            {"arguments": {"path": "/srv/app/../apple"}},
        ),
        ('commands: "ls *"', {"arguments": {"command": ["ls", "-l"]}}, {"arguments": {"command": "ls $(x)"}}),
    ],
)
async def test_what_a_rule_can_match(team, agent, criteria, matching, other):
    await team.policy(rules(f"name: it, {criteria}, then: allow"))

    assert (outcome(await ask(agent, **matching)), outcome(await ask(agent, **other))) == ("APPROVED", None)


async def test_a_rule_can_name_agents(team):
    await team.policy(rules('name: it, agent: "Deploy-*", then: allow'))

    ours, other = await team.agent("deploy-eu"), await team.agent("billing")

    assert (outcome(await ask(ours)), outcome(await ask(other))) == ("APPROVED", None)


async def test_the_items_of_a_turn_are_judged_each_on_its_own(team, agent, approver):
    await refunds(team)
    support = await team.person("support")
    items = [
        {"title": f"{cents}", "tool": "refund", "arguments": {"cents": cents}} for cents in (1, "2", 80_000)
    ]

    mixed = await park(agent, items=items)

    assert [outcome(item) for item in mixed["items"]] == ["APPROVED", "DENIED", None]
    assert await claim(agent) is None
    decided = await park(agent, "other", items=items[:2])
    assert (await claim(agent))["turn"]["id"] == decided["id"]
    await support.answer(mixed["items"][2]["id"])
    assert (await claim(agent))["turn"]["id"] == mixed["id"]


async def test_an_agent_gets_600_denials_a_minute(team, agent):
    await team.policy(rules("name: reads, tool: read, then: allow", "name: no, then: deny"))
    for number in range(12):
        await park(agent, f"s{number}", items=[{"title": "No"}] * 50)

    with refused("too_many_requests", "600"):
        await ask(agent)

    assert outcome(await ask(agent, "read")) == "APPROVED"
    assert outcome(await ask(await team.agent())) == "DENIED"
