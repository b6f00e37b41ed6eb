"""An approval pays for one run of exactly what was shown."""

import json

import pytest

from tests.harness import race, refused
from tests.harness.api import data_of, document

RUN = {"tool": "refund", "arguments": {"order": 17, "amount": 250}}
RECORD = "redeemedAt revokedAt revokedBy { id } revokeText result { succeeded text at }"
UNTOUCHED = dict.fromkeys(["redeemedAt", "revokedAt", "revokedBy", "revokeText", "result"])


@pytest.fixture
async def item(agent, approver):
    """Approved, and not yet spent."""
    item = await agent.ask(session="run", **RUN)
    await approver.answer(item)
    return item


async def revoke(person, item, **arguments):
    return await person.call("revokeApproval", RECORD, itemId=item, **arguments)


async def report(agent, item, succeeded=True, **arguments):
    select = "result { succeeded text at }"
    return (await agent.call("reportResult", select, itemId=item, succeeded=succeeded, **arguments))["result"]


async def with_json_text(agent, field, text, **arguments):
    """Call with `text`, exactly as written, in place of the string HERE."""
    body = json.dumps({"query": document(field, "id", arguments), "variables": arguments})
    headers = {"content-type": "application/json"}
    response = await agent.http.post("/graphql", content=body.replace('"HERE"', text), headers=headers)
    return data_of(response.json(), response)[field]["id"]


# Redeeming


async def test_an_approval_is_spent_once(agent, approver, item):
    assert await approver.item(item, RECORD) == UNTOUCHED

    spent_at = await agent.redeem(item, **RUN)

    assert spent_at
    for attempt in (None, "another"):
        with refused("already_redeemed"):
            await agent.redeem(item, **RUN, attempt=attempt)
    assert await approver.item(item, RECORD) == UNTOUCHED | {"redeemedAt": spent_at}


@pytest.mark.parametrize("named", [True, False], ids=["with attempts", "without"])
async def test_of_20_redemptions_one_wins(hub, twin, agent, item, named):
    winners, losers = await race(
        agent.on(server).redeem(item, **RUN, attempt=f"attempt-{number}" if named else None)
        for number, server in enumerate((hub, twin) * 10)
    )
    assert (len(winners), [loser.code for loser in losers]) == (1, ["already_redeemed"] * 19)


async def test_one_attempt_may_be_repeated(hub, twin, agent, item):
    times, refusals = await race(
        agent.on(server).redeem(item, **RUN, attempt="one") for server in (hub, twin) * 5
    )

    assert (len(set(times)), refusals) == (1, [])
    for attempt in (None, "two"):
        with refused("already_redeemed"):
            await agent.redeem(item, **RUN, attempt=attempt)
    with refused("conflict"):
        await agent.redeem(item, tool="refund", arguments={"order": 18}, attempt="one")


async def test_an_attempt_may_be_repeated_for_five_minutes_only(hub, agent, item):
    async def age(seconds):
        async with hub.sql() as sql:
            earlier = "redeemed_at - make_interval(secs => $2)"
            await sql.execute(f"UPDATE grants SET redeemed_at = {earlier} WHERE item_id = $1", item, seconds)

    await agent.redeem(item, **RUN, attempt="one")

    await age(240)
    assert await agent.redeem(item, **RUN, attempt="one")
    await age(61)
    with refused("already_redeemed"):
        await agent.redeem(item, **RUN, attempt="one")


@pytest.mark.parametrize("blank", ["", " "])
async def test_a_blank_attempt_never_pays_for_a_second_run(agent, item, blank):
    results, _ = await race(agent.redeem(item, **RUN, attempt=blank) for _ in range(2))
    assert len(results) < 2


async def test_another_call_is_refused_and_spends_nothing(agent, item):
    for field, value in [
        ("tool", "delete"),
        ("tool", "Refund"),
        ("tool", None),
        ("arguments", {"order": 17, "amount": 2500}),
        ("arguments", {"order": 17}),
        ("arguments", {"order": 17, "amount": 250, "to": "me"}),
        ("arguments", None),
    ]:
        with refused("conflict", field):
            await agent.redeem(item, **RUN | {field: value})

    assert await agent.redeem(item, **RUN)


async def test_an_approval_of_no_call_pays_for_none(agent, approver):
    item = await agent.ask()
    await approver.answer(item)

    for call in ({"tool": "refund"}, {"arguments": {}}, {"arguments": False}):
        with refused("conflict"):
            await agent.redeem(item, **call)

    assert await agent.redeem(item, tool=None, arguments=None)


SAME = [
    ('{"a": 1, "b": {"c": 2, "d": 3}}', '{"b":{"d":3,"c":2},"a":1}'),
    ("[1, 100, 0.5, 0]", "[1.0, 1e2, 0.50, -0]"),
    ('"\\u00e9\\u0000"', '"é\\u0000"'),
    ("1" + "0" * 30, "1e30"),
    ("1e999", "10e998"),
]
DIFFERENT = [
    ("true", "1"),
    ('{"a": [0]}', '{"a": [false]}'),
    ("1", '"1"'),
    ("[1, 2]", "[2, 1]"),
    ("[]", "{}"),
    ('"a"', '"a "'),
    ('"\\u00e9"', '"e\\u0301"'),
    ("9007199254740993", "9007199254740992"),
    ("9007199254740993", "9007199254740992.0"),
    ("0.1", "0.1000000000000000000001"),
    ("1" * 40, "1" * 39 + "2"),
    ("1e999", "2e999"),
    ("1e-999", "0"),
]


async def test_arguments_are_compared_as_json_values(agent, approver):
    async def redeems(shown, run):
        asking = {"title": "May I?", "arguments": "HERE"}
        item = await with_json_text(agent, "raiseActionItem", shown, input=asking)
        await approver.answer(item)
        _, refusals = await race(
            [with_json_text(agent, "redeemApproval", run, itemId=item, arguments="HERE")]
        )
        assert {refusal.code for refusal in refusals} <= {"conflict"}, (shown, run)
        return not refusals

    assert [pair for pair in SAME + DIFFERENT if await redeems(*pair)] == SAME


async def test_a_number_too_vast_to_compare_is_refused(agent, item):
    vast = "1e" + "9" * 30
    with refused("invalid_input", "arguments"):
        await with_json_text(agent, "redeemApproval", vast, itemId=item, tool="refund", arguments="HERE")


async def test_only_the_agent_that_asked_redeems_and_reports(hub, team, agent, approver, item):
    others = [(await team.agent(), "not_found"), (await (await hub.team()).agent(), "not_found")]
    others.append((approver, "forbidden"))

    for caller, code in others:
        with refused(code):
            await caller.redeem(item, **RUN)
    await agent.redeem(item, **RUN)
    for caller, code in others:
        with refused(code):
            await report(caller, item)

    assert await agent.item(item, "result { at }") == {"result": None}


@pytest.mark.parametrize("state", ["open", "denied", "dismissed", "replied"])
async def test_nothing_but_an_approval_is_redeemed_revoked_or_reported(agent, approver, state):
    item = await agent.ask(kind="QUESTION" if state == "replied" else "APPROVAL")
    if state == "dismissed":
        await approver.dismiss(item)
    elif state != "open":
        await approver.answer(item, "DENY" if state == "denied" else "REPLY", text="APPROVE")

    results, refusals = await race([agent.redeem(item), revoke(approver, item), report(agent, item)])

    assert (results, [refusal.code for refusal in refusals]) == ([], ["conflict"] * 3)
    assert await agent.item(item, RECORD) == UNTOUCHED


# Under a hold


@pytest.mark.parametrize("scope", ["WORKSPACE", "AGENT", "SESSION"])
async def test_a_pause_holds_an_approval_back_until_it_is_released(team, agent, manager, item, scope):
    fields = {
        "WORKSPACE": {"workspace": team.slug},
        "AGENT": {"agentId": agent.id},
        "SESSION": {"agentId": agent.id, "session": "run"},
    }
    hold = await manager.hold(scope, reason="Month end", **fields[scope])

    with refused("suspended", "Month end"):
        await agent.redeem(item, **RUN)

    assert await agent.item(item, RECORD) == UNTOUCHED
    await manager.release(hold)
    assert await agent.redeem(item, **RUN)


async def test_a_hold_refuses_a_repeated_attempt_too(agent, manager, item):
    await agent.redeem(item, **RUN, attempt="one")

    for take, code in [(manager.pause, "suspended"), (manager.stop, "stopped")]:
        await take(agent)
        with refused(code):
            await agent.redeem(item, **RUN, attempt="one")


async def test_open_items_and_other_sessions_holds_do_not_block_an_approval(agent, manager, item):
    await agent.ask(session="run")
    await manager.hold("SESSION", "STOPPED", agentId=agent.id, session="other")

    assert await agent.redeem(item, **RUN)


# Revoking


async def test_a_revoked_approval_is_never_redeemed(team, agent, approver, item):
    colleague = await team.person()

    record = await revoke(colleague, item, text="Wrong order")

    assert record["revokedAt"]
    assert (record["revokedBy"], record["revokeText"]) == ({"id": colleague.id}, "Wrong order")
    assert await revoke(approver, item, text="Me too") == record
    await race([approver.answer(item)])  # Repeating the answer must not revive it.
    with refused("conflict", "revoked"):
        await agent.redeem(item, **RUN)
    assert await agent.item(item, RECORD) == record


async def test_a_spent_approval_cannot_be_revoked(agent, approver, item):
    await agent.redeem(item, **RUN)

    with refused("already_redeemed"):
        await revoke(approver, item)

    assert await agent.item(item, "revokedAt") == {"revokedAt": None}


async def test_a_revocation_and_a_redemption_never_both_win(twin, agent, approver):
    for _ in range(15):
        item = await agent.ask()
        await approver.answer(item)

        [_], [lost] = await race([agent.on(twin).redeem(item), revoke(approver, item)])

        record = await agent.item(item, RECORD)
        happened = bool(record["redeemedAt"]), bool(record["revokedAt"]), lost.code
        assert happened in [(True, False, "already_redeemed"), (False, True, "conflict")]


async def test_only_those_who_could_have_answered_revoke(hub, team, agent, approver, manager):
    watcher = await team.person(await team.role("watcher", []))
    item = await agent.ask(roles=["approver", "watcher"])
    await approver.answer(item)
    await team.revoke("approver", approver)

    for caller, code in [
        (watcher, "forbidden"),
        (agent, "forbidden"),
        (approver, "not_found"),
        (manager, "not_found"),
        (await (await hub.team()).person(), "not_found"),
    ]:
        with refused(code):
            await revoke(caller, item)

    assert await agent.redeem(item)


# Reporting


@pytest.mark.parametrize("succeeded", [True, False])
async def test_the_approver_sees_how_the_run_went(agent, approver, item, succeeded):
    with refused("conflict"):
        await report(agent, item, succeeded)
    await agent.redeem(item, **RUN)

    result = await report(agent, item, succeeded, text="Банк ответил 402")

    assert (result["succeeded"], result["text"]) == (succeeded, "Банк ответил 402")
    assert await report(agent, item, succeeded, text="Банк ответил 402") == result
    for verdict, text in [(not succeeded, "Банк ответил 402"), (succeeded, "Other words")]:
        with refused("conflict"):
            await report(agent, item, verdict, text=text)
    assert (await approver.item(item, RECORD))["result"] == result
    with refused("already_redeemed"):
        await agent.redeem(item, **RUN)


async def test_of_racing_reports_one_stands(agent, item):
    await agent.redeem(item, **RUN)

    [won], lost = await race(report(agent, item, text=f"Report {number}") for number in range(8))

    assert {refusal.code for refusal in lost} == {"conflict"}
    assert (await agent.item(item, RECORD))["result"] == won


async def test_a_stopped_agent_may_still_report(agent, manager, item):
    await agent.redeem(item, **RUN)
    await manager.pause(agent)
    await manager.stop(agent)

    assert (await report(agent, item, False))["succeeded"] is False


# Bad input


async def test_bad_text_is_named_and_changes_nothing(agent, approver, item):
    bad = [("a\x00b", "invalid_input"), ("a\ud800b", "invalid_input"), ("x" * 200_000, "too_large")]

    for text, code in bad:
        with refused(code, "attempt"):
            await agent.redeem(item, **RUN, attempt=text)
        with refused(code, "text"):
            await revoke(approver, item, text=text)
        _, [refusal] = await race([agent.redeem(item, **RUN | {"tool": text})])
        assert refusal.code in (code, "conflict")
    assert await agent.item(item, RECORD) == UNTOUCHED

    await agent.redeem(item, **RUN)
    for text, code in bad:
        with refused(code, "text"):
            await report(agent, item, text=text)
    assert await agent.item(item, "result { at }") == {"result": None}


@pytest.mark.parametrize("id", ["", "17", "\x00", "\ud800"], ids=range(4))
async def test_a_bad_id_names_no_approval(agent, id):
    results, refusals = await race([agent.redeem(id), report(agent, id)])
    assert (results, {refusal.code for refusal in refusals}) == ([], {"not_found"})
