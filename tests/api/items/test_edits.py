"""Editing the arguments, then approving."""

import pytest

from tests.harness import race, refused

ASKED = {"order": 2**80 + 1, "cents": 4900, "note": "größe\0"}
EDITED = ASKED | {"cents": 900}
SCHEMA = {"type": "object", "properties": {"cents": {"type": "integer", "maximum": 5000}}}
ANSWER = "answer { edited arguments }"


def refund(agent, **fields):
    return agent.ask(**{"tool": "refund", "arguments": ASKED, "editable": True} | fields)


async def test_the_grant_covers_the_edited_arguments_only(agent, approver):
    item = await refund(agent, schema=SCHEMA)
    await approver.answer(item, arguments=EDITED)

    assert await agent.item(item, f"arguments editable schema {ANSWER}") == {
        "arguments": ASKED,
        "editable": True,
        "schema": SCHEMA,
        "answer": {"edited": True, "arguments": EDITED},
    }
    with refused("conflict", "arguments"):
        await agent.redeem(item, tool="refund", arguments=ASKED)
    assert await agent.redeem(item, tool="refund", arguments=EDITED)
    [_, settled, _] = (await agent.call("events", "nodes { summary }"))["nodes"][-3:]
    assert "edited and approved" in settled["summary"]


@pytest.mark.parametrize(
    ("asked", "answer", "saying"),
    [
        ({"editable": False}, {"arguments": EDITED}, "editable"),
        ({"editable": False}, {"arguments": {}}, "editable"),
        ({}, {"arguments": EDITED, "decision": "DENY"}, "approving"),
        ({"schema": SCHEMA}, {"arguments": ASKED | {"cents": 5001}}, "arguments.cents"),
        ({"schema": SCHEMA}, {"argumentsText": '{"cents": "900"}'}, "arguments.cents"),
        ({}, {"argumentsText": '{"cents": 1, "cents": 2}'}, "arguments"),
        ({}, {"argumentsText": '{"cents": '}, "arguments"),
        ({}, {"arguments": EDITED, "argumentsText": "{}"}, "arguments"),
        ({}, {"argumentsText": "null"}, "stay a JSON object"),
        ({}, {"arguments": '{"cents": 900}'}, "stay a JSON object"),
        ({"schema": SCHEMA}, {"data": EDITED}, "no form"),
    ],
)
async def test_a_bad_edit_is_refused_and_leaves_the_item_open(agent, approver, asked, answer, saying):
    item = await refund(agent, **asked)

    with refused("invalid_input", saying):
        await approver.answer(item, **answer)

    assert await approver.queue() == [item]


async def test_removing_every_argument_is_an_edit(agent, approver):
    item = await refund(agent)
    await approver.answer(item, arguments={})

    assert await agent.item(item, ANSWER) == {"answer": {"edited": True, "arguments": {}}}


@pytest.mark.parametrize("editable", [True, False])
async def test_the_same_arguments_in_another_order_are_no_edit(agent, approver, editable):
    item = await refund(agent, editable=editable)
    await approver.answer(item, arguments=dict(reversed(ASKED.items())))

    assert await agent.item(item, ANSWER) == {"answer": {"edited": False, "arguments": ASKED}}


async def test_arguments_sent_as_text_keep_every_digit(agent, approver):
    exact = '{"rate":0.10000000000000000000001,"order":1208925819614629174706177}'
    item = await refund(agent)
    await approver.answer(item, argumentsText=exact)

    assert await agent.item(item, "answer { argumentsText }") == {"answer": {"argumentsText": exact}}


async def test_only_the_same_edit_is_a_retry(agent, approver):
    item = await refund(agent)
    first = await approver.answer(item, arguments=EDITED)

    assert await approver.answer(item, arguments=EDITED) == first
    for other in (None, ASKED, ASKED | {"cents": 1}):
        with refused("already_answered"):
            await approver.answer(item, arguments=other)


async def test_of_racing_edits_the_winner_s_is_the_one_that_runs(team, agent):
    people = await team.people(4)
    item = await refund(agent, schema=SCHEMA)
    edits = {person.id: {"cents": cents} for cents, person in enumerate(people)}

    [won], lost = await race(person.answer(item, arguments=edits[person.id]) for person in people)

    assert [refusal.code for refusal in lost] == ["already_answered"] * 3
    assert await agent.redeem(item, tool="refund", arguments=edits[won["by"]["id"]])


async def test_an_outsider_learns_nothing_of_the_schema(agent, manager):
    item = await refund(agent, schema=SCHEMA)

    with refused("not_found"):
        await manager.answer(item, arguments={"cents": 5001})
