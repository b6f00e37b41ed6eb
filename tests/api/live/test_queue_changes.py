"""`queueChanged`: a signal for every change to a person's lists, and for nothing that they may not see."""

import pytest

from tests.harness import PROTOCOLS


async def revision_of(person):
    async with person.subscribe("queueChanged", "revision") as changes:
        return (await changes.next())["revision"]


async def signalled(changes, person, change):
    """Make a change, and wait until the subscription has told of it. Gives the change's result."""
    before = await revision_of(person)
    result = await change
    after = await revision_of(person)
    assert after != before
    await changes.until(revision=after)
    return result


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_it_tells_of_what_leaves_the_badge_as_it_is(team, twin, agent, manager, protocol):
    watcher, first, second = await team.people(3)
    finance = await team.role("finance")
    async with watcher.on(twin).subscribe("queueChanged", "revision", protocol=protocol) as changes:
        await changes.next()
        item = await signalled(changes, watcher, agent.ask(roles=["approver"], approvalsRequired=2))
        await signalled(changes, watcher, first.answer(item))
        await signalled(changes, watcher, manager.call("addTarget", itemId=item, role=finance))
        hold = await signalled(changes, watcher, manager.pause(agent))
        await signalled(changes, watcher, manager.release(hold))
        assert await watcher.badge() == 1

        await signalled(changes, watcher, second.answer(item))
        await signalled(changes, watcher, agent.redeem(item))
        await signalled(changes, watcher, agent.call("reportResult", itemId=item, succeeded=True))


async def test_it_tells_of_an_item_that_goes_to_another_role(team, agent, approver):
    finance = await team.role("finance")
    mover = await team.person("approver", finance)
    item = await agent.ask(roles=["approver", finance])
    await agent.ask("A newer one, so that the feed's newest event stays")
    async with approver.subscribe("queueChanged", "revision") as changes:
        await changes.next()
        await signalled(changes, approver, mover.call("removeTarget", itemId=item, role="approver"))


async def test_it_tells_of_a_change_to_a_role(team, agent, approver):
    finance = await team.role("finance")
    await agent.ask(roles=["approver", finance])
    async with approver.subscribe("queueChanged", "revision") as changes:
        await changes.next()
        await signalled(changes, approver, team.manage("updateRole", role=finance, name="accounts"))
        await signalled(changes, approver, team.manage("updateRole", role="approver", authorities=[]))


async def test_it_follows_a_person_into_a_new_workspace(hub, approver):
    other = await hub.team()
    agent, voter = await other.agent(), await other.person()
    item = await agent.ask(approvalsRequired=2)
    async with approver.subscribe("queueChanged", "revision") as changes:
        await changes.next()
        await signalled(changes, approver, other.grant("approver", approver))
        await signalled(changes, approver, voter.answer(item))


async def test_it_says_nothing_of_other_roles_workspaces_or_automatic_answers(hub, team, agent, approver):
    finance = await team.role("finance")
    accountant, stranger = await team.person(finance), await (await hub.team()).agent()
    await team.policy("rules: [{name: reading, tool: read, then: allow}]")
    async with approver.subscribe("queueChanged", "revision") as changes:
        before = (await changes.next())["revision"]
        await accountant.answer(await agent.ask(roles=[finance]))
        await stranger.ask()
        assert await agent.outcome(await agent.ask(tool="read")) == "APPROVED"
        assert await revision_of(approver) == before

        await agent.ask()
        assert (await changes.next())["revision"] == await revision_of(approver) != before


async def test_marking_the_feed_read_reaches_the_same_person_elsewhere_and_nobody_else(team, twin, agent):
    reader, colleague = await team.people(2)
    await agent.ask()
    async with (
        reader.on(twin).subscribe("readMarkChanged", "unreadCount") as own,
        colleague.subscribe("readMarkChanged", "unreadCount") as other,
    ):
        assert (await own.next())["unreadCount"] == await reader.call("unreadCount") > 0
        assert (await other.next())["unreadCount"] > 0
        await reader.call("markRead", cursor=await reader.newest_cursor())
        assert await own.next() == {"unreadCount": 0}

        await colleague.call("markRead", cursor=await colleague.newest_cursor())
        assert await other.next() == {"unreadCount": 0}
