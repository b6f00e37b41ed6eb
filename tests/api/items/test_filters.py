"""Finding items and their events again: by date, outcome, agent, tool and person."""

from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from uuid import uuid4

import pytest

from holdhub.db.items import search_index
from tests.harness import eventually, refused
from tests.harness.exports import export, lines, rows

CHOICES = "agents { id } tools people { id }"


async def trail(team, reader, first=200, newest_first=False, **filter):
    query = """query($slug: String!, $filter: AuditFilter, $first: Int!, $after: String, $newest: Boolean!) {
        workspace(slug: $slug) {
            auditTrail(filter: $filter, first: $first, after: $after, newestFirst: $newest) {
                nodes { id at kind summary actor { id } subject { id } item { id } }
                pageInfo { hasNextPage endCursor }
            }
        }
    }"""
    events, after = [], None
    while True:
        given = {"slug": team.slug, "filter": filter, "first": first, "after": after, "newest": newest_first}
        page = (await reader.graphql(query, **given))["workspace"]["auditTrail"]
        events += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return events
        after = page["pageInfo"]["endCursor"]


def items_of(events):
    return {event["item"] and event["item"]["id"] for event in events}


async def choices(team, reader, field="itemFilterChoices"):
    query = f"query($slug: String!) {{ workspace(slug: $slug) {{ {field} {{ {CHOICES} }} }} }}"
    return (await reader.graphql(query, slug=team.slug))["workspace"][field]


def ids(*actors):
    return [{"id": actor.id} for actor in sorted(actors, key=lambda actor: actor.name.casefold())]


async def index(hub, team):
    async def caught_up():
        await search_index.catch_up(hub.db)
        async with hub.sql() as sql:
            return not await sql.fetch(
                "SELECT FROM search_backlog JOIN workspaces ON id = workspace_id WHERE slug = $1", team.slug
            )

    await eventually(caught_up)


@pytest.fixture
async def fates(hub, team, agent, approver):
    """An item for each thing that can become of one. Each is indexed before its outcome changes again."""
    names = (
        "approved edited failed edited_failed revoked never_run given_up denied dismissed abandoned expired"
    )
    asked = SimpleNamespace(
        **{name: await agent.ask(name, arguments={"n": 1}, editable=True) for name in names.split()},
        replied=await agent.ask("replied", kind="QUESTION"),
        abandoned_denied=await agent.ask("abandoned_denied"),
    )
    for item in (asked.approved, asked.failed, asked.revoked, asked.never_run, asked.given_up):
        await approver.answer(item)
    for item in (asked.edited, asked.edited_failed):
        await approver.answer(item, arguments={"n": 2})
    await index(hub, team)
    for item, n in {asked.approved: 1, asked.failed: 1, asked.edited: 2, asked.edited_failed: 2}.items():
        await agent.redeem(item, arguments={"n": n})
    await index(hub, team)
    for item, succeeded in {asked.approved: True, asked.failed: False, asked.edited_failed: False}.items():
        await agent.call("reportResult", itemId=item, succeeded=succeeded)
    await approver.call("revokeApproval", itemId=asked.revoked)
    for item in (asked.given_up, asked.abandoned, asked.abandoned_denied):
        await agent.abandon(item)
    for item in (asked.denied, asked.abandoned_denied):
        await approver.answer(item, "DENY")
    await approver.answer(asked.replied, "REPLY", text="Yes")
    async with hub.sql() as sql:
        await sql.execute(
            "UPDATE holds SET expires_at = now() WHERE id = $1", await agent.hold_of(asked.expired)
        )
    await approver.dismiss(asked.dismissed, asked.abandoned, asked.expired)
    return asked


async def test_each_outcome_finds_the_items_that_show_it(hub, team, agent, approver, manager, fates):
    await agent.abandon(await agent.ask("Still open"))
    shown = {
        "APPROVED": {fates.approved},
        "EDITED": {fates.edited},
        "FAILED": {fates.failed, fates.edited_failed},
        "REVOKED": {fates.revoked},
        "NEVER_RUN": {fates.never_run},
        "DENIED": {fates.denied, fates.abandoned_denied},
        "REPLIED": {fates.replied},
        "DISMISSED": {fates.dismissed},
        "EXPIRED": {fates.expired},
        "ABANDONED": {fates.abandoned, fates.given_up},
    }
    found = shown | {"EDITED": {fates.edited, fates.edited_failed}}

    for _ in ("from the backlog", "from the index"):
        for outcome, items in found.items():
            assert set(await approver.queue(open=None, outcome=outcome)) == items, outcome
            assert set(await agent.raised(open=False, outcome=outcome)) == items, outcome
            assert items_of(await trail(team, manager, outcome=outcome)) == items, outcome
        await index(hub, team)

    expected = {item: outcome for outcome, items in shown.items() for item in items}
    listed = await approver.call("actionItems", "nodes { id detailedOutcome }", filter={"open": None})
    assert listed["nodes"][0]["detailedOutcome"] is None
    assert {node["id"]: node["detailedOutcome"] for node in listed["nodes"][1:]} == expected
    exported = {
        line["item"]["id"]: line["item"]["detailedOutcome"]
        for line in await lines(team, manager)
        if line["item"]
    }
    assert {item: outcome for item, outcome in exported.items() if outcome} == expected


async def test_tools_and_people_are_found_among_the_callers_own_items(hub, team, agent, approver, manager):
    await team.role("legal")
    second, lawyer, other = await team.person(), await team.person("legal"), await team.agent("other")
    await approver.answer(voted := await agent.ask(tool="Straße  Sperren", approvalsRequired=2))
    await second.answer(voted)
    await second.answer(revoked := await other.ask(tool="straße sperren"))
    await second.answer(longer := await agent.ask(tool="Straße sperren.*"))
    await lawyer.answer(await (secret := await team.agent("secret")).ask(tool="sue", roles=["legal"]))
    await index(hub, team)
    await approver.call("revokeApproval", itemId=revoked)
    await approver.answer(waiting := await agent.ask(tool="wait", approvalsRequired=2))

    for _ in ("from the backlog", "from the index"):
        assert await second.queue(open=False, tool=" STRASSE\u00a0 sperren ") == [revoked, voted]
        assert await second.queue(open=False, tool="strasse sperren.*") == [longer]
        assert await second.queue(open=False, tool="strasse sperren", agentId=other.id) == [revoked]
        assert await second.queue(open=None, personId=approver.id) == [waiting, revoked, voted]
        assert await second.queue(open=False, personId=second.id, outcome="NEVER_RUN") == [longer, voted]
        assert await second.queue(tool="WAIT") == [waiting]
        for hidden in ({"tool": "sue"}, {"personId": lawyer.id}, {"agentId": secret.id}, {"tool": "sperren"}):
            assert await second.queue(open=None, **hidden) == []
        offered = await choices(team, second)
        assert offered == await second.call("itemFilterChoices", CHOICES)
        assert (offered["agents"], offered["people"]) == (ids(agent, other), ids(approver, second))
        assert offered["tools"] == ["straße sperren", "Straße sperren.*", "wait"]
        await index(hub, team)

    assert await choices(team, lawyer) == {"agents": ids(secret), "tools": ["sue"], "people": ids(lawyer)}
    await team.manage("revokeRole", role="legal", personId=lawyer.id)
    await manager.call("revokeAgent", agentId=secret.id)
    for reader in (lawyer, manager, agent):
        assert await reader.call("itemFilterChoices", CHOICES) == {"agents": [], "tools": [], "people": []}
    audited = await choices(team, manager, "auditFilterChoices")
    assert (audited["agents"], audited["tools"][-2:]) == (ids(agent, other, secret), ["sue", "wait"])
    assert {"id": lawyer.id} in audited["people"]
    assert {"id": (await (await hub.team()).person()).id} not in audited["people"]
    with refused("forbidden"):
        await choices(team, approver, "auditFilterChoices")


async def test_dates_include_since_and_leave_out_until(team, agent, approver, manager):
    items = [await agent.ask(tool="t") for _ in range(5)]
    times = [(await approver.answer(item))["at"] for item in items]
    waiting = await agent.ask(tool="t")
    elsewhere = datetime.fromisoformat(times[1]).astimezone(timezone(timedelta(hours=-7))).isoformat()

    for more in ({}, {"tool": "t"}, {"abandoned": False}):
        wanted = {"open": None, "since": elsewhere, "until": times[4], **more}
        select = "totalCount nodes { id } pageInfo { hasNextPage endCursor }"
        first = await approver.call("actionItems", select, filter=wanted, first=2)
        rest = await approver.call("actionItems", select, filter=wanted, after=first["pageInfo"]["endCursor"])
        assert [node["id"] for node in first["nodes"] + rest["nodes"]] == items[3:0:-1]
        assert (first["totalCount"], rest["pageInfo"]["hasNextPage"]) == (3, False)
        assert await approver.queue(open=None, since=times[4], **more) == [waiting, items[4]]
    assert (
        len(await approver.queue(open=False, since="0001-01-01T00:00+14:00", until="9999-12-31T23:59-12:00"))
        == 5
    )

    events = await trail(team, manager)
    dates = {"since": events[-5]["at"], "until": events[-2]["at"]}
    assert await trail(team, manager, first=2, **dates) == events[-5:-2]
    assert [line["id"] for line in await lines(team, manager, **dates)] == [e["id"] for e in events[-5:-2]]
    assert await trail(team, manager, until="2001-01-01T00:00Z") == []
    last = datetime.fromisoformat(events[-1]["at"])
    assert (await rows(team, manager, until=last.date()))[-1]["event_id"] == events[-1]["id"]
    unescaped = last.astimezone(timezone(timedelta(hours=2))).isoformat().replace("+", " ")
    assert [row["event_id"] for row in await rows(team, manager, since=unescaped)] == [events[-1]["id"]]


async def test_the_trail_and_its_exports_take_the_same_filters(hub, team, agent, approver, manager):
    await team.role("legal")
    other, neighbour = await team.agent("other"), await (await hub.team()).agent()
    refund = await agent.ask(
        "Pay back", tool="Refund", arguments={"to": "Zoë"}, priority="HIGH", metadata={"a": 1}
    )
    await approver.answer(refund)
    said = await approver.comment(refund, "Only with the invoice")
    secret = await other.ask("Sign", tool="sign", arguments={"with": "ZOË"}, roles=["legal"])
    await other.call("postNotice", title="Zoë called")
    await neighbour.ask("Zoë", tool="refund")
    await neighbour.call("postNotice", title="Zoë called")
    events = await trail(team, manager)

    for wanted, keeps in (
        ({"search": "zoë"}, lambda e: e["item"] or e["kind"] == "notice.posted"),
        ({"search": "LEGAL role"}, lambda e: e["kind"] == "role.created" and "legal" in e["summary"]),
        ({"search": secret[:8]}, lambda e: e["item"] == {"id": secret}),
        ({"tool": " refund "}, lambda e: e["item"] == {"id": refund}),
        ({"search": "zoë", "tool": "sign"}, lambda e: e["item"] == {"id": secret}),
        ({"agentId": other.id}, lambda e: e["subject"] == {"id": other.id}),
        ({"agentId": agent.id}, lambda e: e["subject"] == {"id": agent.id} or e["id"] == said),
        ({"search": "INVOICE only"}, lambda e: e["id"] == said),
        ({"search": "invoice", "agentId": agent.id, "tool": "refund"}, lambda e: e["id"] == said),
        ({"personId": approver.id}, lambda e: e["actor"]["id"] == approver.id),
        ({"personId": approver.id, "outcome": "NEVER_RUN"}, lambda e: e["actor"]["id"] == approver.id),
    ):
        expected = list(filter(keeps, events))
        assert expected
        assert await trail(team, manager, first=1, **wanted) == expected, wanted
        assert await trail(team, manager, first=2, newest_first=True, **wanted) == expected[::-1], wanted
        assert [line["id"] for line in await lines(team, manager, **wanted)] == [e["id"] for e in expected]
    assert await trail(team, manager, agentId=neighbour.id) == []
    assert await trail(team, manager, search="invoice", tool="sign") == []
    assert await rows(team, manager, personId=uuid4()) == []

    [_, row, _] = await rows(team, manager, outcome=" never run ")
    assert (row["priority"], row["metadata"], row["detailed_outcome"]) == ("HIGH", '{"a":1}', "NEVER_RUN")
    with refused("forbidden"):
        await trail(team, approver, search="zoë")
    assert (await export(team, approver, "csv", search="zoë")).status_code == 403


async def test_a_search_finds_an_item_and_a_comment_behind_many_other_events(
    hub, team, agent, approver, manager
):
    wanted, discussed = await agent.ask("Invoice 7", tool="pay"), await agent.ask(tool="pay")
    await approver.comment(await agent.ask(tool="ship"), "No invoice")
    said = await approver.comment(discussed, "Where is the invoice?")
    await approver.comment(await agent.ask(tool="ship"), "No invoice either")
    await approver.dismiss(wanted, discussed)
    for _ in range(2):
        await agent.call(
            "parkTurn", "id", input={"session": "s", "state": "", "items": [{"title": "Hm"}] * 65}
        )
        await approver.dismiss(*await approver.queue())
    await index(hub, team)

    expected = [e for e in await trail(team, manager) if e["item"] == {"id": wanted} or e["id"] == said]
    assert await trail(team, manager, 1, newest_first=True, search="invoice", tool="pay") == expected[::-1]


async def test_a_bad_filter_is_refused(team, manager):
    for wanted, saying in (
        ({"since": "2030-01-01T00:00"}, "since has no time zone"),
        ({"since": "2030-01-02T00:00Z", "until": "2030-01-01T00:00Z"}, "since is later than until"),
        ({"tool": " "}, "tool is empty"),
        ({"tool": "a\0"}, "NUL"),
    ):
        with refused("invalid_input", saying):
            await manager.queue(**wanted)
        with refused("invalid_input", saying):
            await trail(team, manager, **wanted)

    for wanted, saying in (
        ({"agent": "a"}, "'agent' is not a filter"),
        ({"tool": ["a", "b"]}, "tool is given more than once"),
        ({"search": ""}, "search is empty"),
        ({"until": "31/01/2030"}, "until is '31/01/2030'"),
        ({"since": "2030-01-03", "until": "2030-01-01"}, "since is later than until"),
        ({"outcome": "lost"}, "NEVER_RUN"),
        ({"personId": "alice"}, "personId is 'alice'"),
        ({"search": "a" * 501}, "501 characters"),
    ):
        response = await export(team, manager, "csv", **wanted)
        assert (response.status_code, saying in response.json()["error"]["message"]) == (400, True), wanted
