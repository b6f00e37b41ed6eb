"""Talking an item over."""

from uuid import UUID, uuid4

import pytest

from holdhub.db.items.comments import MAX_CHARACTERS, MAX_PER_ITEM
from tests.harness import (
    Proxy,
    PushService,
    Sender,
    drained,
    exports,
    mcp,
    pending,
    race,
    refused,
    serving,
    sessions_blocked_by,
    unique,
)
from tests.harness.webhooks import Receiver

SECRET = "distrustful"
EVENTS = "nodes { id kind summary body subject { id } item { id comments { text } } }"


async def commented(reader):
    events = (await reader.call("events", EVENTS, first=200))["nodes"]
    return [event for event in events if event["kind"] == "item.commented"]


async def test_comments_and_the_text_of_votes_come_oldest_first(team, agent):
    ann, bob, silent = await team.people(3)
    item = await agent.ask(approvalsRequired=3)
    long = "Größe\n" * 1000 + "."

    await bob.comment(item, "  Is there an invoice?\n")
    await ann.answer(item, text="Only if the invoice is attached")
    await silent.answer(item)
    await ann.comment(item, long)
    assert await silent.item(item, "open approvedBy { id }") == {
        "open": True,
        "approvedBy": [{"id": ann.id}, {"id": silent.id}],
    }
    await bob.answer(item, text=f"It is. {long}")
    await silent.comment(item, "Paid twice?")

    said = (await ann.item(item, "comments { by { id } text withVote at }"))["comments"]
    assert [(each["by"]["id"], each["text"], each["withVote"]) for each in said] == [
        (bob.id, "Is there an invoice?", False),
        (ann.id, "Only if the invoice is attached", True),
        (ann.id, long, False),
        (bob.id, f"It is. {long}", True),
        (silent.id, "Paid twice?", False),
    ]
    assert said == sorted(said, key=lambda each: each["at"])


async def test_the_text_of_an_answer_that_is_no_vote_is_no_comment(agent, approver):
    alone, denied = await agent.ask(), await agent.ask(approvalsRequired=2)

    await approver.answer(alone, text="Fine")
    await approver.answer(denied, "DENY", text="No")

    assert await approver.said(alone) == await approver.said(denied) == []


async def test_a_comment_is_in_the_feeds_of_the_item_s_people_and_in_the_audit_trail(team, agent, manager):
    ann, bob = await team.people(2)
    later = await team.person(await team.role("finance"))
    item = await agent.ask("Refund?")

    comment = await ann.comment(item, SECRET)

    [event] = await commented(bob)
    assert (event["id"], event["summary"]) == (comment, f"{ann.name} commented on: Refund?")
    assert (event["body"], event["subject"]) == (SECRET, None)
    assert await commented(later) == await commented(manager) == []
    assert (await team.read(f"auditTrail {{ {EVENTS} }}", manager))["auditTrail"]["nodes"][-1] == event
    assert (await exports.lines(team, manager))[-1]["body"] == SECRET
    assert (await exports.rows(team, manager))[-1]["details"] == SECRET

    await ann.call("addTarget", itemId=item, role="finance")
    assert (await commented(later), await later.said(item)) == ([event], [SECRET])
    await later.call("removeTarget", itemId=item, role="approver")
    assert await commented(ann) == await commented(bob) == []


async def test_a_comment_on_an_automatic_answer_reaches_people_and_not_the_agent(team, agent, approver):
    await team.policy("rules: [{ name: all, then: allow }]")
    item = await agent.ask(tool="read")

    await approver.comment(item, SECRET)

    assert (len(await commented(approver)), await commented(agent)) == (1, [])


async def test_an_agent_gets_no_comment_by_any_path(hub, team, agent, approver):
    item = await agent.ask(approvalsRequired=2)
    whole = "id open comments { text }"
    async with (
        agent.subscribe("itemChanged", whole, id=item) as changes,
        agent.subscribe("eventAdded", "kind", after=await agent.newest_cursor()) as events,
    ):
        await changes.next()
        unread = await agent.call("unreadCount")

        await approver.comment(item, SECRET)

        assert await agent.call("unreadCount") == unread
        await approver.dismiss(item)
        assert await changes.next() == {"id": item, "open": False, "comments": []}
        assert await events.next() == {"kind": "item.settled"}

    await hub.indexed()
    assert await agent.raised(open=None, search=SECRET) == []
    replies = [
        await agent.call("node", f"... on ActionItem {{ {whole} }}", id=item),
        await agent.call("raisedItems", f"nodes {{ {whole} }}", filter={"open": None}),
        await agent.call("events", EVENTS),
        (await mcp.post(agent, "wait_for_answer", f'{{"item_id": "{item}"}}')).raise_for_status().text,
    ]
    for reply in map(str, replies):
        assert item in reply
        assert SECRET not in reply
    for path in ("action-items", f"workspaces/{team.slug}/audit.jsonl"):
        assert SECRET not in (await agent.http.get(f"/v1/{path}")).text
    with refused("forbidden"):
        await team.read(f"auditTrail {{ {EVENTS} }}", agent)


async def test_only_people_who_see_the_item_may_comment(hub, team, agent, manager):
    watcher = await team.person(await team.role("watcher", authorities=()))
    requester, colleague = await team.person("watcher"), await team.person()
    await team.person(await team.role("legal"))
    item = await agent.ask(roles=["watcher", "legal"], requestedBy=requester.id)

    await watcher.comment(item, "I cannot answer")
    await requester.comment(item, "It is for me")
    with refused("forbidden", "An agent cannot comment"):
        await agent.comment(item, "Please")
    for outsider in (colleague, manager, hub.operator, await hub.person()):
        with refused("not_found"):
            await outsider.comment(item, "Hello")
    for nothing in (str(uuid4()), "x"):
        with refused("not_found"):
            await watcher.comment(nothing, "Hello")

    assert await watcher.said(item) == ["I cannot answer", "It is for me"]


async def test_a_manager_may_comment_for_as_long_as_nobody_can_answer(team, agent, manager):
    await team.role("legal")
    item = await agent.ask(roles=["legal"])

    await manager.comment(item, "I am finding a lawyer")
    lawyer = await team.person("legal")
    with refused("not_found"):
        await manager.comment(item, "Found one")

    assert await lawyer.said(item) == ["I am finding a lawyer"]


async def test_people_who_follow_the_item_or_their_queue_are_told_at_once(team, agent, twin):
    ann, bob = await team.people(2)
    item = await agent.ask()
    async with (
        bob.on(twin).subscribe("itemChanged", "comments { text }", id=item) as changes,
        bob.on(twin).subscribe("queueChanged", "revision") as queue,
    ):
        assert await changes.next() == {"comments": []}
        before = await queue.next()

        await ann.comment(item, "Wait")

        assert await changes.next() == {"comments": [{"text": "Wait"}]}
        assert await queue.next() != before


async def test_a_comment_keeps_the_name_of_its_time(agent, approver):
    item = await agent.ask()
    await approver.comment(item, "Before")
    await approver.call("updateProfile", name=(new := unique("Renamed")))
    await approver.comment(item, "After")

    said = (await approver.item(item, "comments { by { name } }"))["comments"]

    assert [each["by"]["name"] for each in said] == [approver.name, new]


async def test_retries_that_race_make_one_comment(team, agent, twin):
    ann, bob = await team.people(2)
    item, other = await agent.ask(), await agent.ask()

    made, refusals = await race(
        each.comment(item, "Hm", idempotencyKey="k") for each in [ann, ann.on(twin)] * 4
    )

    assert (len(set(made)), refusals) == (1, [])
    for given, text, fields in [(item, "Other", ["text"]), (other, "Hm", ["itemId"])]:
        with refused("conflict", "idempotencyKey") as refusal:
            await ann.comment(given, text, idempotencyKey="k")
        assert refusal.value.extensions["fields"] == fields
    await bob.comment(item, "Hm", idempotencyKey="k")
    assert (await ann.said(item), await ann.said(other)) == (["Hm", "Hm"], [])


async def test_one_key_that_races_to_two_items_makes_one_comment(hub, agent, approver, twin):
    items = [await agent.ask(), await agent.ask()]

    async def both_wait():
        return await sql.fetchval("SELECT count(*) > 1 FROM pg_locks WHERE NOT granted")

    async with hub.sql() as sql, sql.transaction():
        # An event refers to its actor, so each has looked for the key by the time that it waits here.
        await sql.execute("SELECT FROM actors WHERE id = $1 FOR UPDATE", UUID(approver.id))
        senders = zip((approver, approver.on(twin)), items, strict=True)
        racing = await pending(
            race(each.comment(item, "Hm", idempotencyKey="k") for each, item in senders), until=both_wait
        )
    made, [refusal] = await racing

    assert (len(made), refusal.code, refusal.extensions["fields"]) == (1, "conflict", ["itemId"])
    assert sorted([await approver.said(item) for item in items]) == [[], ["Hm"]]


async def test_a_comment_waits_for_its_hold_s_row(hub, agent, approver):
    item = await agent.ask()
    async with hub.sql() as sql, sql.transaction():
        await sql.execute("SELECT FROM holds WHERE id = $1 FOR UPDATE", UUID(await agent.hold_of(item)))
        waiting = await pending(approver.comment(item, "Hm"), until=lambda: sessions_blocked_by(sql))
    assert await waiting


@pytest.mark.parametrize(
    ("text", "code", "saying"),
    [
        (" \n", "invalid_input", "text is empty"),
        ("a\0", "invalid_input", "NUL"),
        ("a\ud800", "invalid_input", "surrogate"),
        ("é" * (MAX_CHARACTERS + 1), "too_large", f"Shorten it to {MAX_CHARACTERS}"),
    ],
    ids=["blank", "nul", "surrogate", "long"],
)
async def test_bad_text_is_refused(agent, approver, text, code, saying):
    with refused(code, saying):
        await approver.comment(await agent.ask(), text)


async def test_a_full_item_takes_no_more_comments_but_still_takes_votes_and_retries(agent, approver, twin):
    item = await agent.ask(approvalsRequired=2)
    first = await approver.comment(item, "é" * MAX_CHARACTERS, idempotencyKey="first")
    most = " ".join(f'c{n}: commentOnItem(itemId: "{item}", text: "{n}") {{ id }}' for n in range(98))
    for _ in range(2):
        await approver.graphql(f"mutation {{ {most} }}")

    made, refusals = await race(each.comment(item, "Last") for each in [approver, approver.on(twin)] * 3)

    assert (len(made), [each.code for each in refusals]) == (3, ["too_large"] * 3)
    assert await approver.comment(item, "é" * MAX_CHARACTERS, idempotencyKey="first") == first
    await approver.answer(item, text="Enough")
    assert len(await approver.said(item)) == MAX_PER_ITEM + 1


async def test_an_archived_workspace_keeps_its_comments_and_takes_no_new_ones(team, agent, approver):
    item = await agent.ask()
    comment = await approver.comment(item, "Before", idempotencyKey="k")

    await team.manage("archiveWorkspace")

    with refused("conflict", "archived"):
        await approver.comment(item, "After")
    assert await approver.comment(item, "Before", idempotencyKey="k") == comment
    assert await approver.said(item) == ["Before"]


async def test_the_comments_of_a_list_cost_one_query(database):
    async with Proxy(database) as proxy, serving(database, HUB_DATABASE_URL=proxy.url) as hub:
        team = await hub.team()
        agent, person = await team.agent(), await team.person()
        for number in range(8):
            await person.comment(await agent.ask(str(number)), str(number))

        async def cost(select):
            before = proxy.statements
            nodes = (await person.call("actionItems", f"nodes {{ title {select} }}"))["nodes"]
            assert not select or all(node["comments"] == [{"text": node["title"]}] for node in nodes)
            return proxy.statements - before

        without, added = [min([await cost(select) for _ in range(5)]) for select in ("", "comments { text }")]
        assert added == without + 1


async def test_a_comment_nudges_nobody_and_its_text_goes_only_to_webhooks_that_name_its_kind(database):
    async with (
        PushService() as service,
        Receiver().listening() as receiver,
        serving(database, HUB_OUTBOUND_ALLOW=f"{service.origin},{receiver.origin}") as hub,
        Sender(hub),
    ):
        team = await hub.team()
        agent, (ann, bob) = await team.agent(), await team.people(2)
        phone, item = await service.phone(bob), await agent.ask()
        await drained(hub, phone)
        pushes = list(phone.pushes)
        general, named = (
            await receiver.hook(team, kinds=None),
            await receiver.hook(team, kinds=["item.commented"]),
        )

        await ann.comment(item, SECRET)

        assert [event["body"] for event in await named.events()] == [SECRET]
        *_, event = await general.events(3)
        assert (event["kind"], event["item"]["id"]) == ("item.commented", item)
        assert SECRET not in str(general.requests)
        await drained(hub, phone)
        assert phone.pushes == pushes
