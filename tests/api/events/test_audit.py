"""The audit trail, in pages and as files."""

import asyncio
import json

from tests.harness import refused
from tests.harness.exports import export, lines, rows


async def paged(team, reader, first=200, newest_first=False):
    query = """query($slug: String!, $first: Int!, $after: String, $newest: Boolean!) {
        workspace(slug: $slug) { auditTrail(first: $first, after: $after, newestFirst: $newest) {
            nodes { id kind item { id title } } pageInfo { hasNextPage endCursor }
        } }
    }"""
    events, after = [], None
    while True:
        data = await reader.graphql(query, slug=team.slug, first=first, after=after, newest=newest_first)
        page = data["workspace"]["auditTrail"]
        events += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return events
        after = page["pageInfo"]["endCursor"]


async def test_a_manager_pages_through_every_item_of_the_workspace_and_no_other(hub, team, agent, manager):
    await team.role("legal")
    items = [await agent.ask(roles=["legal"]) for _ in range(3)]
    await (await (await hub.team()).agent()).ask("Elsewhere")

    events = await paged(team, manager, first=2)

    assert events[0]["kind"] in (
        "workspace.created",
        "hold.taken",
    )  # Holds on the platform are in every trail.
    assert [event["item"]["id"] for event in events if event["item"]] == items
    assert await paged(team, manager, first=3, newest_first=True) == events[::-1]


async def test_both_exports_tell_the_whole_story_of_an_edit(team, agent, approver, manager):
    asked, edited = {"order": 2**70 + 1, "cents": 900}, {"order": 2**70 + 1, "cents": 500}
    title, body = 'Refund "注文", 17?', "One line,\nand another."
    item = await agent.ask(
        title, body=body, tool="refund", arguments=asked, editable=True, requestedBy=manager.id
    )
    await approver.answer(item, arguments=edited, text="Less")
    await agent.redeem(item, tool="refund", arguments=edited)
    await agent.call("reportResult", itemId=item, succeeded=False, text="Card expired")

    trail_lines = [line for line in await lines(team, manager) if line["item"]]
    assert [(line["kind"], line["actor"]["id"]) for line in trail_lines] == [
        ("item.raised", agent.id),
        ("item.settled", approver.id),
        ("item.redeemed", agent.id),
        ("item.reported", agent.id),
    ]
    shown = trail_lines[-1]["item"]
    assert (shown["title"], shown["body"], shown["arguments"]) == (title, body, asked)
    assert (shown["answer"]["arguments"], shown["answer"]["edited"]) == (edited, True)
    assert (shown["requestedBy"]["id"], shown["result"]["succeeded"]) == (manager.id, False)

    *_, row = (row for row in await rows(team, manager) if row["item_id"] == item)
    assert (row["title"], row["body"], row["agent"]) == (title, body, agent.name)
    assert (json.loads(row["arguments"]), json.loads(row["edited_arguments"])) == (asked, edited)
    assert (row["requested_by"], row["answered_by"]) == (manager.name, approver.name)
    assert (row["outcome"], row["succeeded"], row["result"]) == ("APPROVED", "False", "Card expired")
    assert row["redeemed_at"]


async def test_a_long_trail_is_streamed_whole_and_in_order(team, agent, manager):
    for _ in range(11):
        await asyncio.gather(*(agent.call("postNotice", title="Tick") for _ in range(10)))
    ids = [event["id"] for event in await paged(team, manager)]

    assert len(ids) > 110
    assert [line["id"] for line in await lines(team, manager)] == ids
    assert [row["event_id"] for row in await rows(team, manager)] == ids
    headers = (await export(team, manager, "CSV")).headers
    assert (headers["transfer-encoding"], headers["cache-control"]) == ("chunked", "no-store")
    assert headers["content-disposition"].startswith("attachment")


async def test_no_cell_can_act_as_a_formula(team, approver, manager):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\uff1d1+1"]
    hidden = [" =1+1", "\t=1+1", "\n=1+1", "\u200b=1+1", "\u00a0=1+1"]
    agent = await team.agent("=2+2")
    for text in formulas:
        await approver.answer(await agent.ask(text, tool=text, session=text), "DENY", text=text)
    for text in [*hidden, 'a",=1+1', "a\n=1+1"]:
        await agent.ask(body=text)

    sheet = await rows(team, manager)

    for cell in (cell for row in sheet for cell in row.values()):
        assert not cell.lstrip(" \t\r\n\u200b\u00a0").startswith(("=", "+", "-", "@", "\uff1d")), cell
    settled = [row for row in sheet if row["kind"] == "item.settled"]
    assert [row["answer_text"] for row in settled] == [f"'{text}" for text in formulas]
    assert {row["agent"] for row in settled} == {"'=2+2"}
    exact = [line["item"]["title"] for line in await lines(team, manager) if line["kind"] == "item.settled"]
    assert exact == formulas


async def test_only_managers_read_the_trail(hub, team, agent, approver, manager):
    outsider = await (await hub.team()).person("admin")
    for reader, code, status in (
        (approver, "forbidden", 403),
        (agent, "forbidden", 403),
        (outsider, "not_found", 404),
        (hub.client(), "unauthenticated", 401),
    ):
        with refused(code):
            await paged(team, reader)
        assert [(await export(team, reader, form)).status_code for form in ("csv", "jsonl")] == [status] * 2
    assert (await export(team, manager, "xlsx")).status_code == 404


async def test_the_trail_outlives_its_people_and_agents(hub, team, agent, approver, manager):
    await approver.answer(item := await agent.ask())
    await hub.operator.call("disablePerson", personId=approver.id)
    await manager.call("revokeAgent", agentId=agent.id)
    await team.manage("archiveWorkspace")

    row = next(row for row in await rows(team, manager) if row["item_id"] == item)
    assert (row["agent"], row["answered_by"]) == (agent.name, approver.name)


async def test_only_a_manager_reads_one_audited_item_and_only_in_its_workspace(
    hub, team, agent, approver, manager
):
    item = await agent.ask("Refund?")
    await approver.call("commentOnItem", "id", itemId=item, text="Is it due?")
    select = f'auditedItem(id: "{item}") {{ title comments {{ text }} }}'

    found = await team.read(select, by=manager)

    assert found["auditedItem"] == {"title": "Refund?", "comments": [{"text": "Is it due?"}]}
    for member in (approver, agent):
        with refused("forbidden"):
            await team.read(select, by=member)
    with refused("not_found"):
        await (await hub.team()).read(select)
