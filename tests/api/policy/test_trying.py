"""Trying a draft on one call or on the history, and insights into that history."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.api.policy.calls import age, ask, in_workspace, refunds, rules, run
from tests.harness import refused

MATCH = "name effect policyVersion explanation"
REPLAY = "calls allowed asked denied unusedRules truncated allowedButRefused { id }"
FIGURES = "calls automatic approved edited denied medianSecondsToAnswer p90SecondsToAnswer"
DAY = 86_400


async def test_one_call_is_explained_by_the_policy_or_a_draft_and_nothing_changes(team, agent, manager):
    await refunds(team)
    before = await team.rows()

    async def explain(**call):
        match = await in_workspace(manager, team, "explainCall", MATCH, **call)
        return match and tuple(match.values())

    assert await explain(tool="refund", arguments={"cents": 1}) == (
        "small refunds",
        "ALLOW",
        1,
        "Nobody is asked.",
    )
    assert await explain(tool=" Refund ", argumentsText='{"cents": 900000}') == (
        *("large refunds", "ASK", 1),
        "It goes to finance, and 2 people must approve.",
    )
    assert "args.cents is missing" in (await explain(tool="refund"))[3]
    draft = rules(f"name: hers, agent: {agent.name}, then: deny")
    assert (await explain(agentId=agent.id, source=draft))[:3] == ("hers", "DENY", None)
    assert await explain(source=draft) is None
    with refused("not_found"):
        await explain(agentId=(await (await team.hub.team()).agent()).id)
    assert await team.rows() == before


async def test_an_explanation_names_a_limit_that_is_used_up(team, agent, manager):
    await team.policy(rules("name: once, then: allow, limit: { calls: 1 }", "name: rest, then: ask"))
    await run(agent)

    match = await in_workspace(manager, team, "explainCall", MATCH)

    assert match["name"] == "rest"
    assert match["explanation"].startswith('The rule "once" matches, but its limit leaves no room.')


@pytest.fixture
async def history(team, agent, approver):
    """One old call, and then one of each kind. Returns the edited and the denied one."""
    await team.policy(rules("name: reads, tool: read, then: allow"))
    await approver.answer((await ask(agent, arguments={"cents": 1}))["id"], "DENY")
    await age(team, 40 * DAY)
    approved, edited, denied, large, _ = [
        (await ask(agent, arguments={"cents": cents, "note": "x" * 3000}, editable=True))["id"]
        for cents in (10, 20, 30, 9000, "50")
    ]
    await approver.answer(approved)
    await approver.answer(edited, arguments={"cents": 2})
    await approver.answer(denied, "DENY")
    await approver.dismiss(large)
    await run(agent, "read")
    await run(await team.agent(), "read")
    await agent.ask(kind="QUESTION")
    return [{"id": denied}, {"id": edited}]


async def test_a_replay_shows_what_people_refused_and_the_draft_would_allow(team, manager, history):
    draft = rules(
        "name: small, tool: refund, when: args.cents < 100, then: allow",
        "name: large, tool: refund, when: args.cents >= 100, then: ask",
        "name: unused, tool: other, then: deny",
    )
    before = await team.rows()

    replay = await in_workspace(manager, team, "testPolicy", REPLAY, source=draft)

    assert list(replay.values()) == [7, 3, 3, 1, ["unused"], False, history]
    assert (await in_workspace(manager, team, "testPolicy", REPLAY, source=draft, days=60))["calls"] == 8
    assert await team.rows() == before


async def test_a_replay_applies_limits_as_time_passes(team, agent, manager):
    for _ in range(2):
        await age(team, 4000)
        for _ in range(3):
            await ask(agent)

    draft = rules("name: all, then: allow, limit: { calls: 2, per: 1h }")
    replay = await in_workspace(manager, team, "testPolicy", REPLAY, source=draft)

    assert (replay["allowed"], replay["asked"]) == (4, 2)


async def test_insights_count_each_call_once(team, manager, history):
    refund, read = await in_workspace(manager, team, "insights", f"tool {FIGURES}")
    overall = await in_workspace(manager, team, "insightsOverall", FIGURES)

    assert list(read.values()) == ["read", 2, 2, 0, 0, 0, None, None]
    assert list(refund.values())[:6] == ["refund", 5, 0, 1, 1, 1]
    assert 0 < refund["medianSecondsToAnswer"] <= refund["p90SecondsToAnswer"] < 600
    assert {"tool": "refund"} | overall == refund | {"calls": 7, "automatic": 2}


@pytest.mark.parametrize("offset", [-720, 0, 840])
async def test_insights_by_day_follow_the_readers_calendar(team, agent, manager, offset):
    await team.policy(rules("name: reads, tool: read, then: allow"))
    items = [(await run(agent, tool))["id"] for tool in ("read", "write")]
    await age(team, 2 * DAY)
    raised_at = datetime.fromisoformat((await agent.item(items[0], "raisedAt"))["raisedAt"])

    days = await in_workspace(
        manager, team, "insightsByDay", "day calls automatic", days=7, utcOffsetMinutes=offset
    )

    local = (raised_at.astimezone(UTC) + timedelta(minutes=offset)).date().isoformat()
    assert len({day["day"] for day in days}) == 7
    assert [day for day in days if day["calls"]] == [{"day": local, "calls": 2, "automatic": 1}]


async def test_an_empty_workspace_has_zeros_and_days_are_bounded(team, manager):
    assert (
        list((await in_workspace(manager, team, "insightsOverall", FIGURES)).values()) == [0] * 5 + [None] * 2
    )
    for days in (0, 367):
        with refused("invalid_input", "from 1 to 366"):
            await in_workspace(manager, team, "insights", "calls", days=days)
