"""An item's long texts leave the database only when they are wanted, and then whole."""

import json

import pytest

from holdhub.db.core.large_text import INLINE_BYTES
from tests.harness import Proxy, exports, refused, serving

TEXTS = """body argumentsText metadataText schemaText revokeText result { text } hold { releaseText }
    answer { text argumentsText }"""


def as_json(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


async def test_a_read_loads_only_the_long_texts_that_it_selects(database):
    async with Proxy(database) as proxy, serving(database, HUB_DATABASE_URL=proxy.url) as hub:
        team = await hub.team()
        agent, person = await team.agent(), await team.person()
        body, value = "b" * 50_000, {"text": "v" * 200_000}
        items = [await agent.ask(body=body, arguments=value, metadata=value) for _ in range(10)]

        async def bytes_read_by(call):
            before = proxy.bytes_read
            await call
            return proxy.bytes_read - before

        assert await bytes_read_by(person.call("actionItems", "nodes { id title }")) < len(body)
        assert await bytes_read_by(person.answer(items[0])) < len(body)
        bodies = await bytes_read_by(person.call("actionItems", "nodes { body again: body }"))
        assert 9 * len(body) < bodies < 10 * len(body)


@pytest.mark.parametrize("size", [INLINE_BYTES // 2, INLINE_BYTES // 2 + 1, 40_000])
async def test_texts_of_any_length_come_back_whole_and_are_compared_whole(
    team, agent, approver, manager, size
):
    body, reason, report = ("é" * (size - 1) + last for last in "äöü")
    asked, edited, schema = {"sql": body}, {"sql": reason}, {"description": report}
    item = await agent.ask(
        body=body, tool="run", arguments=asked, metadata=asked, schema=schema, editable=True
    )
    assert (await approver.http.get("/v1/action-items")).json()["items"][0]["arguments"] == asked

    for _ in range(2):
        await approver.answer(item, arguments=edited, text=reason)
    with refused("already_answered"):
        await approver.answer(item, arguments=edited, text=report)
    with refused("conflict", "arguments"):
        await agent.redeem(item, tool="run", arguments=asked)
    await agent.redeem(item, tool="run", arguments=edited)
    for _ in range(2):
        await agent.call("reportResult", itemId=item, succeeded=True, text=report)
    with refused("conflict"):
        await agent.call("reportResult", itemId=item, succeeded=True, text=reason)

    assert await agent.item(item, TEXTS) == {
        "body": body,
        "argumentsText": as_json(asked),
        "metadataText": as_json(asked),
        "schemaText": as_json(schema),
        "revokeText": None,
        "result": {"text": report},
        "hold": {"releaseText": reason},
        "answer": {"text": reason, "argumentsText": as_json(edited)},
    }
    line = (await exports.lines(team, manager))[-1]["item"]
    assert (line["body"], line["answer"]["arguments"], line["result"]["text"]) == (body, edited, report)


async def test_a_long_reason_reaches_the_agent(agent, approver, manager):
    reason = "Wrong account. " * 200
    await approver.answer(item := await agent.ask())
    await approver.call("revokeApproval", itemId=item, text=reason)

    with refused("conflict", "Wrong account. Wrong account."):
        await agent.redeem(item)
    assert await agent.item(item, "revokeText") == {"revokeText": reason}
    assert await manager.release(await manager.pause(agent), "releaseText", text=reason) == {
        "releaseText": reason
    }
