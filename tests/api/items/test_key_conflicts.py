"""A key that comes again with other content is refused by the names of the fields, never their values."""

import pytest

from tests.api.policy.calls import rules
from tests.harness import race, refused

ASKED = {
    "title": "Deploy",
    "body": "first secret",
    "roles": ["approver"],
    "session": "job",
    "tool": "deploy",
    "arguments": {"version": 1, "token": "first secret", "region": "eu"},
    "metadata": {"run": 1},
    "priority": "HIGH",
    "expiresInSeconds": 7200,
    "editable": True,
    "escalation": [{"afterSeconds": 3600, "roles": []}],
    "idempotencyKey": "key",
}
CHANGES = [
    {"title": "Other secret"},
    {"body": "other secret"},
    {"body": None},
    {"roles": ["admin"]},
    {"roles": None},
    {"session": None},
    {"tool": "secret"},
    {"arguments": ["secret"]},
    {"metadata": {"run": "secret"}},
    {"priority": "LOW"},
    {"priority": "URGENT"},
    {"expiresInSeconds": 600},
    {"requestedBy": "secret"},
    {"schema": {"title": "secret"}},
    {"escalation": []},
    {"editable": False, "approvalsRequired": 2},
    {"editable": False, "kind": "QUESTION", "options": ["secret"]},
]
REPLACING = "name: it, then: ask, roles: [admin], priority: urgent, expires: 10m, editable: false"


async def conflict(agent, field, **arguments):
    with refused("conflict", "idempotencyKey") as refusal:
        await agent.call(field, **arguments)
    error = refusal.value
    assert "secret" not in f"{error.message} {error.extensions}"
    assert [name for name in error.extensions["fields"] if name not in error.message] == []
    return error


@pytest.mark.parametrize("rule", [None, REPLACING, "name: it, then: deny"], ids=["no rule", "ask", "deny"])
async def test_an_item_names_exactly_the_fields_that_its_agent_changed(team, agent, rule):
    if rule:
        await team.policy(rules(rule))
    item = await agent.ask(**ASKED)

    for change in CHANGES:
        found = (await conflict(agent, "raiseActionItem", input=ASKED | change)).extensions
        assert (found["fields"], found["itemId"]) == (sorted(change), item)


async def test_arguments_are_named_and_how_they_are_written_does_not_count(agent):
    await agent.ask(**ASKED)
    changed = {"arguments": {"token": "other secret", "version": 1.0, 'dry "run"': True}}

    error = await conflict(agent, "raiseAndRedeem", input=ASKED | changed, attempt="first")

    assert r'differs in arguments ("token", "dry \"run\"", "region").' in error.message


async def test_only_a_few_arguments_are_named(agent):
    await agent.ask(**ASKED)
    changed = {"arguments": ASKED["arguments"] | {f"{n}{'x' * 1000}": n for n in range(100)}}

    error = await conflict(agent, "raiseActionItem", input=ASKED | changed)

    assert "and 95 more" in error.message
    assert len(error.message) < 600


async def test_raises_that_race_with_one_key_are_told_of_the_winner(hub, twin, agent):
    (item,), refusals = await race(
        agent.on(server).ask(**ASKED | {"body": str(number)}) for number, server in enumerate((hub, twin) * 8)
    )

    assert {(*each.extensions["fields"], each.extensions["itemId"]) for each in refusals} == {("body", item)}


async def test_a_notice_names_its_fields(agent):
    posted = {"title": "Done", "body": "first secret", "idempotencyKey": "key"}
    await agent.call("postNotice", **posted)

    for change in ({"title": "secret"}, {"body": None}, {"roles": ["admin"], "body": "other secret"}):
        assert (await conflict(agent, "postNotice", **posted | change)).extensions["fields"] == sorted(change)


async def test_a_turn_names_its_fields_even_after_it_was_parked_again(hub, agent):
    parked = {"session": "job", "state": "first secret", "idempotencyKey": "key"}
    turn = (await agent.call("parkTurn", "id", input=parked))["id"]
    lease = (await agent.call("claimTurn", "lease"))["lease"]
    await agent.call("parkTurn", input={"session": "job", "state": "later", "queue": "slow", "lease": lease})

    for change in (
        {"session": "secret"},
        {"state": "later", "queue": "slow"},
        {"serialKey": "secret"},
        {"lease": "secret"},
        {"items": [{"title": "secret"}]},
    ):
        found = (await conflict(agent, "parkTurn", input=parked | change)).extensions
        assert (found["fields"], found["turnId"]) == (sorted(change), turn)

    async with hub.sql() as sql:  # As an earlier release stored it.
        await sql.execute("UPDATE parkings SET field_checksums = NULL WHERE turn_id = $1", turn)
    error = await conflict(agent, "parkTurn", input=parked | {"state": "other"})
    assert "at least one of items, lease, queue, serialKey, state." in error.message


async def test_so_does_an_item_of_a_turn(agent):
    item = await agent.ask(**ASKED)
    parked = {"session": "job", "state": "", "items": [{"title": "New"}, ASKED | {"body": None}]}

    found = (await conflict(agent, "parkTurn", input=parked)).extensions

    assert (found["fields"], found["itemId"]) == (["body"], item)
    assert await agent.raised() == [item]
