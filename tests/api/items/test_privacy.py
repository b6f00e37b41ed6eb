"""Who cannot learn of an item, or settle it. `test_privacy_check.py` proves that these tests can fail."""

from uuid import uuid4

import pytest

from tests.harness import PROTOCOLS, PushService, Sender, drained, race, refused, serving

SECRET = "Pay the settlement"
LIST = "totalCount nodes { id title }"
NOTHING = {"totalCount": 0, "nodes": []}


@pytest.fixture
async def item(team, agent):
    await team.person(await team.role("finance"))
    return await agent.ask(SECRET, roles=["finance"], session="run", idempotencyKey="key")


@pytest.fixture
async def colleague(team):
    return await team.person("approver")


@pytest.fixture
async def namesake(hub):
    """Holds a role of the same name, and every authority, in another workspace."""
    elsewhere = await hub.team()
    return await elsewhere.person(await elsewhere.role("finance"), "admin")


@pytest.fixture(params=["colleague", "namesake", "other_agent"])
async def outsider(request, team, colleague, namesake):
    people = {"colleague": colleague, "namesake": namesake}
    return people.get(request.param) or await team.agent()


async def refusal_of(call):
    results, refusals = await race([call])
    assert not results
    return refusals[0]


async def test_the_role_itself_sees_and_answers(team, item):
    member = await team.person("finance")
    assert item in await member.queue()
    assert (await member.answer(item))["outcome"] == "APPROVED"


async def test_an_outsider_cannot_answer(agent, item, outsider):
    with refused("not_found"):
        await outsider.answer(item)
    assert await agent.outcome(item) is None


@pytest.mark.parametrize("settled", [False, True], ids=["open", "settled"])
async def test_an_outsider_cannot_tell_the_item_from_none(team, item, outsider, settled):
    if settled:
        await team.hub.operator.dismiss(item)
    attempts = [
        lambda id: outsider.item(id),
        lambda id: outsider.item(id, wait=60),
        lambda id: outsider.answer(id, "REPLY", option="wrong"),
        lambda id: outsider.dismiss(id),
        lambda id: outsider.call("addTarget", itemId=id, role="approver"),
        lambda id: outsider.call("addTarget", itemId=id, role="no such role"),
        lambda id: outsider.call("removeTarget", itemId=id, role="finance"),
    ]
    absent = str(uuid4())
    for attempt in attempts:
        real, fake = await refusal_of(attempt(item)), await refusal_of(attempt(absent))
        assert real.code == "not_found"
        assert (real.message.replace(item, absent), real.extensions) == (fake.message, fake.extensions)


async def test_an_outsiders_lists_are_empty(agent, item, outsider):
    filters = [{}, {"open": None}, {"search": SECRET}, {"agentId": agent.id}, {"session": "run"}]
    fields = ["actionItems", "raisedItems"]
    pages, refusals = await race(outsider.call(field, LIST, filter=f) for field in fields for f in filters)

    assert len(pages) >= len(filters)
    assert pages == [NOTHING] * len(pages)
    assert {refusal.code for refusal in refusals} <= {"forbidden"}


async def test_an_outsiders_counts_are_zero(item, outsider):
    select = f"workspaces {{ badgeCount actionItems {{ {LIST} }} }}"
    assert await outsider.badge() == 0
    assert await outsider.call("viewer", select) == {
        "workspaces": [{"badgeCount": 0, "actionItems": NOTHING}]
    }


async def test_an_outsider_learns_nothing_over_plain_http(item, outsider):
    listed = (await outsider.http.get("/v1/action-items")).json()
    counted = (await outsider.http.get("/v1/action-items/count")).json()
    assert (listed["items"], listed["count"], counted["count"]) == ([], 0, 0)


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_an_outsider_learns_nothing_over_a_socket(item, outsider, protocol):
    async with outsider.badges(protocol) as badges:
        assert (await badges.next())["count"] == 0
    async with outsider.subscribe("itemChanged", "title", id=item, protocol=protocol) as changes:
        with refused("not_found"):
            await changes.next()


async def test_a_colleagues_feed_has_no_event_of_the_item(item, colleague):
    assert SECRET not in str(await colleague.call("events", "nodes { summary }", newestFirst=True))


async def test_a_colleague_is_not_shown_a_notice_to_another_role(team, agent, colleague):
    member = await team.person(await team.role("finance"))
    await agent.call("postNotice", title=SECRET, roles=["finance"])

    feeds = [await each.call("events", "nodes { summary }", newestFirst=True) for each in (member, colleague)]

    assert [SECRET in str(feed) for feed in feeds] == [True, False]


async def test_a_colleague_is_not_nudged(database):
    """The colleague has an item too, so it is not an empty badge that keeps their phone quiet."""
    async with (
        PushService() as service,
        serving(database, HUB_OUTBOUND_ALLOW=service.origin) as hub,
        Sender(hub),
    ):
        team = await hub.team()
        agent, colleague = await team.agent(), await team.person("approver")
        member = await team.person(await team.role("finance"))
        await agent.ask()
        await drained(hub)
        called, not_called = await service.phone(member), await service.phone(colleague)

        await agent.ask(SECRET, roles=["finance"])

        await called.push()
        await drained(hub, called, not_called)
        assert not_called.pushes == []


async def test_a_colleagues_badge_does_not_stir(team, agent, colleague):
    member = await team.person(await team.role("finance"))
    async with colleague.badges() as badges, member.badges() as heard:
        quiet = await badges.next()
        await agent.ask(SECRET, roles=["finance"])
        await heard.until(count=1)
        assert (await colleague.http.get("/v1/action-items/count")).json()["revision"] == quiet["revision"]

        await agent.ask()
        assert (await badges.next())["count"] == 1


async def test_a_colleague_cannot_count_items_through_the_list_of_agents(team, item, colleague):
    agents = (await team.read("agents { nodes { openItems } }", by=colleague))["agents"]
    assert not any(agent["openItems"] for agent in agents["nodes"])


async def test_a_colleague_cannot_slip_the_item_into_a_dismissal(agent, item, colleague):
    with refused("not_found"):
        await colleague.dismiss(await agent.ask(), item)
    assert len(await agent.raised()) == 2


async def test_another_workspace_cannot_be_told_from_none(team, agent, item, namesake):
    with refused("not_found"):
        await team.read("unattendedItems { totalCount }", by=namesake)
    with refused("not_found"):
        await namesake.call("dismissAllFrom", agentId=agent.id)


async def test_the_raising_agent_cannot_settle_or_redirect_its_item(agent, item):
    attempts = [
        agent.answer(item),
        agent.dismiss(item),
        agent.call("addTarget", itemId=item, role="approver"),
        agent.call("removeTarget", itemId=item, role="finance"),
    ]
    assert [(await refusal_of(attempt)).code for attempt in attempts] == ["forbidden"] * 4
    assert await agent.item(item, "open targets { name }") == {"open": True, "targets": [{"name": "finance"}]}


async def test_managers_and_operators_get_no_wider_view(team, item, manager):
    for person in (manager, team.hub.operator):
        assert await team.read(f"actionItems {{ {LIST} }} unattendedItems {{ {LIST} }}", by=person) == {
            "actionItems": NOTHING,
            "unattendedItems": NOTHING,
        }
        with refused("not_found"):
            await person.item(item)
        with refused("not_found"):
            await person.answer(item)


async def test_someone_who_leaves_the_role_stops_following_the_item(team, agent, item, colleague):
    await team.grant("finance", colleague)
    async with colleague.subscribe("itemChanged", "answer { text }", id=item) as changes:
        assert await changes.next() == {"answer": None}
        await team.revoke("finance", colleague)
        await team.hub.operator.dismiss(item, text=SECRET)
        with refused("not_found"):
            await changes.next()
