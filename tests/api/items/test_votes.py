"""Items that several people must approve, and those asked on someone's behalf."""

from uuid import uuid4

import pytest

from tests.harness import PushService, Sender, drained, race, refused, serving, unique


async def voters(reader, item):
    return [voter["id"] for voter in (await reader.item(item, "approvedBy { id }"))["approvedBy"]]


async def history(agent):
    events = (await agent.call("events", "nodes { kind }"))["nodes"]
    return [event["kind"] for event in events if event["kind"].startswith("item.")]


async def unattended(team):
    page = (await team.read("unattendedItems { nodes { id } }"))["unattendedItems"]
    return [item["id"] for item in page["nodes"]]


async def test_of_five_who_race_exactly_two_count_and_the_hold_is_released_once(team, agent, twin):
    people = await team.people(5)
    item = await agent.ask(approvalsRequired=2)

    won, lost = await race(
        (person.on(twin) if number % 2 else person).answer(item) for number, person in enumerate(people)
    )

    assert (len(won), [refusal.code for refusal in lost]) == (2, ["already_answered"] * 3)
    assert len(set(await voters(agent, item))) == 2
    assert await history(agent) == ["item.raised", "item.voted", "item.settled"]
    assert await agent.redeem(item)


async def test_one_person_counts_once_however_often_and_through_whatever_roles(hub, team, agent, approver):
    both = await team.person("approver", await team.role("finance"))
    item = await agent.ask(approvalsRequired=2, roles=["approver", "finance"], session="run")

    assert await race(both.answer(item) for _ in range(4)) == ([None] * 4, [])

    assert await voters(agent, item) == [both.id]
    assert await agent.verdict("run") == "SUSPENDED"
    with refused("conflict", "still open"):
        await agent.redeem(item)

    waiting = await hub.waiting(agent.verdict("run", wait=60))
    last = await approver.answer(item)
    assert await waiting == "PROCEED"
    assert await both.answer(item) == await approver.answer(item) == last
    assert await voters(agent, item) == [both.id, approver.id]


@pytest.mark.parametrize("denier", [0, 1], ids=["the voter", "another"])
async def test_one_denial_settles_it(team, agent, denier):
    people = await team.people(3)
    item = await agent.ask(approvalsRequired=2)
    await people[0].answer(item)

    assert (await people[denier].answer(item, "DENY"))["outcome"] == "DENIED"

    for person in (people[0], people[2]):
        with refused("already_answered", "DENIED"):
            await person.answer(item)
    with refused("conflict"):
        await agent.redeem(item)


async def test_a_vote_takes_the_item_from_the_voter_s_list_and_live_badge_only(team, agent):
    voter, other = await team.people(2)
    item = await agent.ask(approvalsRequired=2)
    async with voter.badges() as own, other.badges() as others:
        await own.until(count=1)
        await others.until(count=1)

        await voter.answer(item)
        await own.until(count=0)
        assert (await voter.queue(), await other.queue()) == ([], [item])
        assert await voter.item(item, "open canAnswer") == {"open": True, "canAnswer": False}

        await agent.ask()
        await own.until(count=1)
        await others.until(count=2)

    await other.answer(item)
    assert await voter.queue(open=False) == [item]


async def test_a_vote_outlasts_a_role_but_not_an_account(hub, team, agent):
    moved, disabled, _ = await team.people(3)
    item = await agent.ask(approvalsRequired=3)
    await moved.answer(item)
    await disabled.answer(item)

    await team.revoke("approver", moved)
    await hub.operator.call("disablePerson", personId=disabled.id)

    assert await voters(agent, item) == [moved.id]


async def test_an_item_that_needs_more_people_than_can_answer_is_unattended(team, agent):
    first = await team.person("approver", await team.role("finance"))
    await team.person(await team.role("watcher", authorities=()))
    pair = await agent.ask(approvalsRequired=2, roles=["approver", "finance", "watcher"])
    own = await agent.ask(requestedBy=first.id)
    assert await unattended(team) == [pair, own]

    await first.answer(pair)
    assert await unattended(team) == [pair, own]

    await team.person()
    assert await unattended(team) == []


async def test_the_requester_is_not_asked_and_cannot_answer(team, agent, approver):
    requester = await team.person("approver", "admin")
    peer = await team.person("approver", "admin")
    async with requester.badges() as own, peer.badges() as peers:
        item = await agent.ask(requestedBy=requester.id.upper())
        plain = await agent.ask()
        await peers.until(count=2)
        await own.until(revision=(await requester.http.get("/v1/action-items/count")).json()["revision"])

    assert (await requester.queue(), await requester.badge()) == ([plain], 1)
    shown = await requester.item(item, "canAnswer requestedBy { id }")
    assert shown == {"canAnswer": False, "requestedBy": {"id": requester.id}}
    for decision in ("APPROVE", "DENY"):
        with refused("forbidden", "on your behalf"):
            await requester.answer(item, decision)
    assert (await approver.answer(item))["outcome"] == "APPROVED"


async def test_a_requester_may_be_named_by_external_id_and_must_exist(hub, agent):
    person = await hub.operator.call("ensurePerson", "id", externalId=(known := unique("hr")), name="Sample")

    item = await agent.ask(requestedBy=f" {known} ")

    assert await agent.item(item, "requestedBy { id }") == {"requestedBy": person}
    for nobody in (str(uuid4()), unique("hr"), agent.id, "", " "):
        with refused("invalid_input", "requestedBy"):
            await agent.ask(requestedBy=nobody)


async def test_only_a_manager_changes_the_targets(team, agent, approver, manager):
    await team.role("friends")
    for terms in ({"approvalsRequired": 2}, {"requestedBy": manager.id}):
        item = await agent.ask(**terms)
        for change in ("addTarget", "removeTarget"):
            with refused("forbidden", "manager"):
                await approver.call(change, itemId=item, role="friends")
            await manager.call(change, itemId=item, role="friends")
    assert (await history(agent)).count("item.retargeted") == 4


@pytest.mark.parametrize(
    "terms",
    [
        {"approvalsRequired": 0},
        {"approvalsRequired": 101},
        {"approvalsRequired": 2, "editable": True},
        {"approvalsRequired": 2, "kind": "QUESTION"},
    ],
)
async def test_terms_that_make_no_sense_are_refused(agent, terms):
    with refused("invalid_input", "approvalsRequired"):
        await agent.ask(**terms)


async def test_neither_a_voter_nor_a_requester_is_pushed(database):
    async with PushService() as service, serving(database, HUB_OUTBOUND_ALLOW=service.origin) as hub:
        team = await hub.team()
        agent, people = await team.agent(), await team.people(3)
        voter, requester, other = phones = [await service.phone(person) for person in people]
        await voter.person.answer(await agent.ask(approvalsRequired=2, requestedBy=requester.person.id))

        async with Sender(hub):
            await drained(hub, *phones)

    assert (voter.pushes, requester.pushes, [push.count for push in other.pushes]) == ([], [], [1])
