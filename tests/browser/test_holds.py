"""Pausing, stopping and releasing from the inbox, and a manager's view of unfinished turns."""

import asyncio
import re
from datetime import datetime, timedelta

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button
from tests.harness import eventually, own_hub
from tests.harness.relay import relay
from tests.harness.turns import ids, listed, park

hub = own_hub.hub


def picker(within, name):
    return within.get_by_role("combobox", name=name, exact=True)


def rows(page, name="Holds in force"):
    return page.get_by_role("list", name=name).get_by_role("listitem")


async def start_pausing(page):
    await button(page, "Pause").click()
    return page.get_by_role("dialog")


async def test_two_taps_on_a_phone_pause_a_workspace(visit, agent, manager):
    page = await visit(manager, "/feed", **PHONE)
    dialog = await start_pausing(page)
    await expect(dialog.get_by_role("radio").first).to_be_checked()
    await assert_accessible(page)
    assert await dialog.evaluate("box => box.scrollWidth <= box.clientWidth")
    await button(dialog, "Pause now").click()

    alerts = page.get_by_label("Alerts")
    await expect(alerts).to_contain_text("Paused: every agent in Team")
    assert await agent.verdict() == "SUSPENDED"
    await alerts.get_by_role("link").click()
    await expect(rows(page)).to_contain_text(f"By {manager.name}")
    await expect(rows(page)).to_contain_text("until it is released")
    await assert_accessible(page)

    await button(page, "Release").click()
    await dialog.get_by_label("Note").fill("False alarm")
    await assert_accessible(page)
    await button(dialog, "Release").click()
    await expect(page.get_by_text("Nothing is paused or stopped")).to_be_visible()
    await expect(alerts).to_be_empty()
    assert await agent.verdict() == "PROCEED"
    events = await manager.call("events", "nodes { body }", newestFirst=True, first=1)
    assert events["nodes"] == [{"body": "False alarm"}]


async def test_an_operator_holds_a_session_an_agent_and_the_platform(visit, hub, team, agent):
    other, outsider = await team.agent(), await (await hub.team()).agent()
    page = await visit(hub.operator, "/holds")

    dialog = await start_pausing(page)
    await dialog.get_by_role("radio", name="Stop").check()
    await picker(dialog, "Covers").select_option("SESSION")
    await picker(dialog, "Workspace").select_option(team.slug)
    await picker(dialog, "Agent").select_option(agent.id)
    await dialog.get_by_role("textbox", name="Session").fill("run-7")
    await picker(dialog, "Lasts").select_option(label="1 hour")
    await dialog.get_by_label("Reason").fill("x" * 5000)
    await button(dialog, "Stop now").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("reason")
    await dialog.get_by_label("Reason").fill("<b>Refunding twice</b>")
    await button(dialog, "Stop now").click()
    await button(page, "Done").click()  # The agent has not used that session.
    stop = rows(page).filter(has_text=f"Stopped session run-7 of {agent.name}")
    await expect(stop).to_contain_text("<b>Refunding twice</b>")
    assert (await agent.verdict("run-7"), await agent.verdict("run-8")) == ("STOPPED", "PROCEED")
    [hold] = await agent.call("holds", "takenAt expiresAt")
    lasts = datetime.fromisoformat(hold["expiresAt"]) - datetime.fromisoformat(hold["takenAt"])
    assert round(lasts / timedelta(minutes=1)) == 60
    await expect(stop.locator("time").last).to_have_attribute("datetime", hold["expiresAt"])

    await start_pausing(page)
    await picker(dialog, "Covers").select_option("AGENT")
    await picker(dialog, "Workspace").select_option(team.slug)
    await picker(dialog, "Agent").select_option(agent.id)
    await button(dialog, "Pause now").click()
    await expect(rows(page).filter(has_text=f"Paused {agent.name}")).to_be_visible()
    assert (await agent.verdict(), await other.verdict()) == ("SUSPENDED", "PROCEED")

    await start_pausing(page)
    await picker(dialog, "Workspace").select_option(label="Platform (operators only)")
    await expect(dialog).to_contain_text("Agents in every other workspace carry on")
    await assert_accessible(page)
    await button(dialog, "Cover every agent on this hub").click()
    await button(dialog, "Pause now").click()
    everything = rows(page).filter(has_text="every agent on this hub")
    await expect(everything).to_be_visible()
    await expect(page.get_by_label("Alerts")).to_contain_text("Paused: every agent on this hub")
    assert await outsider.verdict() == "SUSPENDED"
    await button(everything, "Release").click()
    await button(dialog, "Release").click()
    await expect(everything).to_have_count(0)
    assert await outsider.verdict() == "PROCEED"


async def test_people_are_offered_only_what_they_may_do(visit, team, agent, manager):
    person = await team.person(await team.role("reader"))
    page = await visit(person, "/holds")
    await expect(page.get_by_text("Nothing is paused or stopped")).to_be_visible()
    await manager.hold("WORKSPACE", workspace=team.slug)
    await manager.stop(agent)
    await expect(rows(page)).to_have_count(2)
    await expect(page.get_by_label("Alerts")).to_contain_text(re.compile("Paused: every agent in.*2 holds"))
    await expect(page.get_by_role("button", name=re.compile("Pause|Release"))).to_have_count(0)
    await expect(page.get_by_text("Unfinished turns")).to_have_count(0)

    await team.grant(await team.role("minder", ["AGENTS_INHIBIT"]), person)
    await expect(rows(page).filter(has=button(page, "Release"))).to_contain_text([agent.name])
    await expect(button(page, "Release")).to_have_count(1)
    scopes = picker(await start_pausing(page), "Covers").get_by_role("option")
    await expect(scopes).to_have_text(["One agent", "One session of an agent"])


async def test_a_manager_sees_what_holds_each_turn_and_discards_one(visit, team, agent):
    manager = await team.person("admin", "approver")
    asking = await park(agent, "chat-1", "Refund order 17?")
    ready = await park(agent, "chat-2")
    page = await visit(manager, "/holds")
    await picker(page, "Agent").select_option(agent.id)
    turns = rows(page, "Unfinished turns")
    await expect(turns).to_contain_text(["Refund order 17?", "Ready for a worker"])
    await manager.hold("SESSION", agentId=agent.id, session="chat-2", reason="Odd totals")
    await expect(turns.last).to_contain_text(f"Paused by {manager.name}: Odd totals")
    await assert_accessible(page)

    await button(turns.first, "Discard").click()
    await assert_accessible(page)
    await button(page, "Keep it").click()
    assert ids(await listed(manager, agent)) == ids([asking, ready])
    await button(turns.first, "Discard").click()
    await button(page.get_by_role("dialog"), "Discard").click()
    await expect(turns).to_have_count(1)
    assert ids(await listed(manager, agent)) == [ready["id"]]
    assert await agent.outcome(asking["items"][0]["id"]) == "DISMISSED"

    await park(agent, "chat-3")
    await button(page, "Refresh the turns").click()
    await expect(turns).to_contain_text(["chat-2", "chat-3"])


async def test_a_refusal_stays_on_screen_when_its_row_or_its_button_has_gone(visit, team, agent, manager):
    turn = await park(agent, "chat-1")
    await manager.pause(agent)
    page = await visit(manager, "/holds")
    dialog = page.get_by_role("dialog")

    await picker(page, "Agent").select_option(agent.id)
    await button(page, "Discard").click()
    await team.hub.operator.call("discardTurn", id=turn["id"])
    await expect(rows(page, "Unfinished turns")).to_have_count(0)
    await button(dialog, "Discard").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("has ended already")
    await page.keyboard.press("Escape")

    await button(page, "Release").click()
    await manager.call("revokeAgent", agentId=agent.id)
    await expect(rows(page)).to_have_count(0)
    await button(dialog, "Release").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("No such agent")
    await page.keyboard.press("Escape")

    # The dialog is closed while the pause is on its way, and its taker loses the right meanwhile.
    delayed = asyncio.Queue()
    await page.route(
        "**/graphql",
        lambda route: delayed.put(route) if "takeHold" in route.request.post_data else route.continue_(),
    )
    await start_pausing(page)
    await picker(dialog, "Covers").select_option("WORKSPACE")
    await button(dialog, "Pause now").click()
    await page.keyboard.press("Escape")
    await expect(dialog).to_be_hidden()
    await team.grant("approver", manager)
    await team.revoke("admin", manager)
    await expect(button(page, "Pause")).to_be_hidden()
    await (await delayed.get()).continue_()
    await expect(dialog.get_by_role("alert")).to_contain_text("Ask one of its managers")


async def test_pause_starts_from_what_is_on_screen_and_never_from_another_team(visit, hub, team, agent):
    other, watched = await hub.team(), await hub.team()
    person, far = await team.person("admin", "approver"), await other.agent()
    for role in ("admin", "approver"):
        await other.grant(role, person)
    await watched.grant("approver", person)
    item = await far.ask(session="chat-7")
    await far.ask(session="chat-8")
    page = await visit(person, **PHONE | {"viewport": {"width": 360, "height": 560}})

    for path, scope, slug in [
        ("/feed", "WORKSPACE", ""),
        (f"/settings/{other.slug}/roles", "WORKSPACE", other.slug),
        (f"/?workspace=+{team.slug.upper()}", "WORKSPACE", team.slug),
        (f"/?workspace={watched.slug}", "WORKSPACE", ""),
        (f"/?agent={far.id}", "AGENT", other.slug),
        (f"/items/{item}?workspace={team.slug}&agent={agent.id}", "AGENT", other.slug),
    ]:
        await page.goto(path)
        if item in path:
            await expect(button(page, "Approve")).to_be_visible()
        dialog = await start_pausing(page)
        await expect(picker(dialog, "Covers")).to_have_value(scope)
        await expect(picker(dialog, "Workspace")).to_have_value(slug)
        await expect(dialog.get_by_text("You may not")).to_have_count(int(watched.slug in path))
        if scope == "AGENT":
            await expect(picker(dialog, "Agent")).to_have_value(far.id)

    await picker(dialog, "Covers").select_option("SESSION")
    await expect(dialog.get_by_role("textbox", name="Session")).to_have_value("chat-7")
    await expect(rows(dialog, "Recent sessions")).to_contain_text(["chat-8", "chat-7"])
    await expect(button(dialog, "Pause now")).to_be_in_viewport(ratio=1)
    await assert_accessible(page)
    await dialog.get_by_role("button", name="chat-8").click()
    await button(dialog, "Pause now").click()
    await expect(dialog).to_be_hidden()
    assert await person.call("holds", "session agent { id }") == [
        {"session": "chat-8", "agent": {"id": far.id}}
    ]


async def test_a_pause_whose_reply_was_lost_is_not_doubled_after_a_reload_with_another_reason(
    visit, hub, manager
):
    async with relay(hub.url) as wire:
        page = await visit(manager, wire.url)
        dialog = await start_pausing(page)
        await dialog.get_by_label("Reason").fill("Looping")
        with wire.losing_replies(to="takeHold"):
            await button(dialog, "Pause now").click()
            await expect(dialog.get_by_role("alert")).to_contain_text("cannot be reached")
        taken = await eventually(manager.holds)

        await page.reload()
        await start_pausing(page)
        await button(dialog, "Pause now").click()

        await expect(dialog).to_be_hidden()
        assert await manager.holds() == taken
