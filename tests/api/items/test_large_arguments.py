"""Arguments can be 2 MB wherever they go. Other JSON stays at 256 KB."""

import asyncio
import json

import pytest

from tests.api.policy.calls import ask, in_workspace, outcome, rules, run
from tests.harness import ROOT, exports, refused
from tests.harness.memory import request, send

MOST = 2 * 2**20
PRESET = (ROOT / "client/holdhub_client/presets/coding-agent.yaml").read_text()
IN_PROJECT = {"metadata": {"project": "/shop"}, "session": "one"}


def write(size, letter="é", path="/shop/a"):
    """Arguments whose stored text has at most this size. The harness sends them ASCII-escaped."""
    room = size - len(json.dumps({"content": "", "file_path": path}, separators=(",", ":")))
    return {"content": letter * (room // len(letter.encode())), "file_path": path}


@pytest.mark.parametrize("letter", ["x", "é", "😀"])
async def test_the_largest_arguments_are_edited_redeemed_and_exported_whole(
    team, agent, approver, manager, letter
):
    asked, edited = write(MOST, letter), write(MOST, letter, "/shop/b")
    schema = {"properties": {"file_path": {"pattern": "^/shop/"}}}
    item = await agent.ask(tool="Write", arguments=asked, editable=True, schema=schema)

    with refused("invalid_input", "file_path"):
        await approver.answer(item, arguments=write(MOST, letter, "/etc/b"))
    await approver.answer(item, argumentsText=json.dumps(edited, indent=2))
    await approver.answer(item, arguments=dict(reversed(edited.items())))  # A repeat.
    with refused("conflict", "arguments are not those"):
        await agent.redeem(item, tool="Write", arguments=asked)
    assert await agent.redeem(item, tool="Write", arguments=dict(reversed(edited.items())))

    exported = (await exports.lines(team, manager))[-1]["item"]
    assert (exported["arguments"], exported["answer"]["arguments"]) == (asked, edited)


async def test_one_byte_more_is_refused_by_its_name_on_every_route(team, agent, approver, manager):
    item, over = await agent.ask(arguments={}, editable=True), write(MOST + 1, "x")
    parked = {"session": "s", "state": "", "items": [{"title": "T", "arguments": over}]}

    for call in (
        agent.ask(arguments=over),
        agent.call("parkTurn", input=parked),
        agent.redeem(item, arguments=over),
        approver.answer(item, arguments=over),
        approver.answer(item, argumentsText=json.dumps(over)),
        in_workspace(manager, team, "explainCall", "name", arguments=over),
    ):
        with refused("too_large", "arguments is over 2 MB"):
            await call


async def test_other_json_keeps_its_limit_even_in_a_variable_that_arguments_share(agent, approver):
    large, form = write(300_000), await agent.ask(kind="QUESTION", schema={})
    shared = (
        'mutation ($a: JSON) { raiseActionItem(input: {title: "T", arguments: $a, metadata: $a}) { id } }'
    )

    for name, call in (
        ("metadata", agent.graphql(shared, a=large)),
        ("schema", agent.ask(schema=large)),
        ("data", approver.answer(form, "REPLY", data=large)),
        ("data", approver.answer(form, "REPLY", dataText=json.dumps(large))),
    ):
        with refused("too_large", f"{name} is over 256 KB"):
            await call


@pytest.mark.parametrize("size", [300_000, MOST])
async def test_a_large_write_is_asked_about_under_the_preset_and_then_covered(
    team, agent, approver, manager, size
):
    await team.policy(PRESET)
    first = await run(agent, "Write", write(size), **IN_PROJECT)
    assert (outcome(first), first["rule"]["name"]) == (None, "edits in the working folder")

    await approver.answer(first["id"], standing={})

    assert await agent.redeem(first["id"], tool="Write", arguments=write(size))
    assert (await run(agent, "Write", write(size, "x"), **IN_PROJECT))["redeemedAt"]
    tried = await in_workspace(manager, team, "explainCall", "name", tool="Write", arguments=write(size))
    assert tried == {"name": "everything else"}


async def test_a_standing_approval_covers_only_the_same_large_arguments(agent, approver):
    same = dict(reversed(write(MOST).items()))
    await approver.answer(await agent.ask(tool="Write", arguments=write(MOST), session="one"), standing={})

    covered = await ask(agent, "Write", same, session="one")

    assert await agent.redeem(covered["id"], tool="Write", arguments=same)
    assert outcome(await ask(agent, "Write", write(MOST, path="/shop/b"), session="one")) is None


async def test_a_million_numbers_get_the_time_that_they_need_while_others_are_served(team, agent):
    await team.policy(rules('name: long, when: "size(args.values) > 5", then: ask'))
    given = {"title": "T", "tool": "plot", "arguments": {"values": [1] * 10**6}, "idempotencyKey": "key"}
    body = request("raiseActionItem", "open rule { name }", input=given)

    large, served = asyncio.create_task(send(agent, body)), 0
    while not large.done():
        served += (await agent.http.get("/healthz")).is_success

    assert large.result()["data"]["raiseActionItem"] == {"open": True, "rule": {"name": "long"}}
    assert served > 25


async def test_a_socket_carries_them_both_ways(agent):
    given = {"title": "T", "arguments": write(MOST)}
    async with agent.subscribe("raiseActionItem", "arguments", input=given) as socket:
        assert await socket.next() == {"arguments": write(MOST)}


async def test_a_search_reads_both_ends_of_long_arguments(agent, approver):
    padding = "x" * 300_000
    item = await agent.ask(
        arguments={"content": f"Änfang {padding} middle {padding}", "file_path": "/shop/last"}
    )

    for is_open in (True, False):
        found = [
            await approver.queue(open=is_open, search=word) for word in ("änfang", "shop/last", "middle")
        ]
        assert found == [[item], [item], []]
        await approver.dismiss(item)


async def test_a_turn_and_a_plain_page_bound_the_sum_of_their_arguments(agent, approver):
    def park(count):
        items = '{title: "T", arguments: $a}' * count
        given = f'{{session: "s", state: "", items: [{items}]}}'
        query = f"mutation ($a: JSON) {{ parkTurn(input: {given}) {{ id }} }}"
        return agent.graphql(query, a=write(MOST, "x"))

    with refused("too_large", "25 MB together"):
        await park(13)
    for count in (12, 12, 2):
        await park(count)

    first = (await approver.http.get("/v1/action-items")).json()
    rest = (await approver.http.get("/v1/action-items", params={"after": first["next"]})).json()
    assert (len(first["items"]), rest["next"]) == (25, None)
    assert [item["id"] for item in first["items"] + rest["items"]] == await approver.queue()
    assert rest["items"][0]["arguments"] == write(MOST, "x")
