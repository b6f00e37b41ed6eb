"""Pausing, stopping and releasing from the inbox, and a manager's view of unfinished turns."""

import re
from datetime import datetime, timedelta

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button
from tests.harness import own_hub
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
    await picker(dialog, "Covers").select_option("PLATFORM")
    await button(dialog, "Pause now").click()
    everything = rows(page).filter(has_text="every agent on this hub")
    await expect(everything).to_be_visible()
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
    await expect(page.get_by_label("Alerts")).to_contain_text(re.compile(f"Stopped: {agent.name}.*2 holds"))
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
