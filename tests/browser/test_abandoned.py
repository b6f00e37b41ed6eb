"""Items whose agent has stopped waiting: set apart, never approved, and cleared in one action."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button, rows
from tests.browser.lists import expect_open, flood, row, titles
from tests.browser.test_item import pane

CALL = {"tool": "deploy", "arguments": {"version": 7}}


def group(page):
    return page.get_by_role("region", name="Abandoned", exact=True)


def fold(page, count):
    return button(group(page), f"Abandoned {count} item{'s' * (count != 1)}")


async def abandoned(agent, title):
    item = await agent.ask(title, **CALL)
    await agent.abandon(item)
    return item


async def test_they_leave_floods_on_every_page_and_are_cleared_at_once(team, approver, visit):
    agents = [await team.agent(name) for name in ("one", "two", "three")]
    floods = [await flood(agent, 70, agent.name) for agent in agents]
    page = await visit(approver, **PHONE)
    await expect(button(page, "three 70 items")).to_be_visible()
    await expect(group(page)).to_have_count(0)

    gone = [floods[0][0], *floods[2][3:]]  # The last ten of them are on the second page.
    await asyncio.gather(agents[0].abandon(gone[0]), *map(agents[2].abandon, gone[1:]))
    await expect(fold(page, 68)).to_be_in_viewport()
    await expect(button(page, "one 69 items")).to_be_visible()
    await expect(titles(page)).to_have_count(2 + 2 + 3)
    await expect(page.get_by_label("Open items")).to_have_text("210")
    await fold(page, 68).tap()
    await expect(group(page).get_by_role("link")).to_have_count(68)
    await assert_accessible(page)

    await button(page, "Clear all").tap()
    await expect(group(page)).to_have_count(0)
    await expect(page.get_by_label("Open items")).to_have_text("142")
    assert [await agents[2].outcome(item) for item in (floods[2][0], gone[-1])] == [None, "DISMISSED"]


async def test_a_narrowed_list_clears_only_what_it_shows(hub, team, agent, approver, visit):
    other = await hub.team()
    await other.grant("approver", approver)
    await abandoned(agent, "Refund?")
    unsought = await abandoned(agent, "Ship it?")
    there = await abandoned(await other.agent(), "Delete it?")
    page = await visit(approver)
    await expect(fold(page, 3)).to_be_visible()
    await expect(page.get_by_text("Nothing here needs an answer")).to_be_visible()

    await page.get_by_role("searchbox").fill("refund")
    await expect(titles(page)).to_have_text(["Refund?"])
    await button(page, "Clear these").click()
    await expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert await approver.queue() == [unsought, there]

    await page.goto(f"/?workspace={team.slug}")
    await button(page, "Clear these").click()
    await expect(page.get_by_text("Nothing waits here")).to_be_visible()
    assert await approver.queue() == [there]


async def test_someone_who_may_only_look_cannot_clear(team, agent, visit):
    onlooker = await team.person(await team.role("audit", authorities=[]))
    item = await agent.ask(roles=["audit"])
    await agent.abandon(item)
    page = await visit(onlooker, f"/items/{item}")

    await expect(pane(page)).to_contain_text("The agent stopped waiting")
    await expect(fold(page, 1)).to_be_visible()
    await expect(page.get_by_role("button", name="Clear")).to_have_count(0)


async def test_an_item_that_is_abandoned_while_it_is_read_can_only_be_cleared(agent, approver, visit):
    first, item, skipped, last = [await agent.ask(title, editable=True, **CALL) for title in "ABCD"]
    await agent.abandon(skipped)
    page = await visit(approver, f"/items/{item}")
    sent = []
    page.on("request", lambda request: sent.append(request.post_data or ""))
    await expect(page.get_by_role("button", name="Approve for 1 hour")).to_be_enabled()
    await button(page, "Edit").click()

    await agent.abandon(item)
    await expect(pane(page)).to_contain_text("The agent stopped waiting. This can no longer be approved.")
    await expect(pane(page).get_by_role("button")).to_have_text(
        ["Copy link", "Raw", "Add a comment", "Clear"]
    )
    await expect(pane(page).get_by_role("textbox")).to_have_count(0)
    await expect(group(page).get_by_role("link")).to_have_attribute("aria-current", "true")
    await expect(button(page, "Clear")).to_be_enabled()
    await assert_accessible(page)
    await page.keyboard.press("a")

    await page.keyboard.press("j")
    await expect_open(page, last)
    await page.keyboard.press("k")
    await expect_open(page, first)
    await fold(page, 2).click()
    await page.keyboard.press("k")
    await expect_open(page, skipped)
    await expect(pane(page).get_by_role("heading", level=1)).to_have_text("C")
    await button(page, "Clear").click()
    await expect(pane(page)).to_contain_text("Dismissed by you")
    await expect(fold(page, 1)).to_be_visible()
    await page.keyboard.press("j")
    await expect_open(page, first)
    assert not [body for body in sent if "mutation ItemAnswer" in body]
    assert await approver.queue() == [first, item, last]


@pytest.mark.parametrize("kind", ["APPROVAL", "QUESTION"])
async def test_an_answer_that_comes_just_too_late_is_said_to_have_changed_nothing(
    agent, approver, visit, kind
):
    item = await agent.ask(kind=kind)
    page = await visit(approver, f"/items/{item}", **PHONE)

    async def overtake(route):
        if "mutation ItemAnswer" in route.request.post_data:
            await agent.abandon(item)
        await route.continue_()

    await page.route("**/graphql", overtake)
    if kind == "QUESTION":
        await page.get_by_role("textbox", name="Reply").fill("On Monday")
    else:
        await button(page, "Add a note").tap()
        await page.keyboard.type("On Monday")
    await button(page, "Approve" if kind == "APPROVAL" else "Send reply").tap()

    told = page.get_by_text("Your answer arrived too late, so it changed nothing.")
    await expect(told).to_be_in_viewport()
    await expect(pane(page)).to_contain_text("The agent stopped waiting")
    await expect(pane(page)).to_contain_text("What you had writtenOn Monday")
    assert await agent.outcome(item) is None


async def test_history_says_what_was_given_up(team, agent, approver, manager, visit):
    await approver.dismiss(await abandoned(agent, "Cleared"))
    item = await agent.ask("Approved", **CALL)
    await approver.answer(item)
    page = await visit(approver, f"/settled/{item}")
    await expect(button(page, "Revoke")).to_be_visible()

    await agent.abandon(item)
    await expect(pane(page)).to_contain_text("stopped waiting and gave the approval up, so it did not run")
    await expect(pane(page)).not_to_contain_text("Revoke")
    await expect(row(page, "Approved").locator(".tag")).to_have_text("Approval given up")
    await expect(row(page, "Cleared").locator(".tag")).to_have_text("Abandoned")
    await page.goto("/feed")
    await expect(page.get_by_role("link", name=f"{agent.name} stopped waiting for: Approved")).to_be_visible()

    audit = await visit(manager, f"/settings/{team.slug}/audit")
    events = rows(audit, "Audit trail")
    await expect(events.filter(has_text="item.settled").locator(".tag")).to_have_text(
        ["Approval given up", "Abandoned"]
    )
    await events.filter(has_text="item.abandoned").first.get_by_role("button").click()
    await expect(audit.locator(".audit-facts")).to_contain_text("The agent stopped waiting")
    await expect(audit.locator(".audit-facts")).to_contain_text("Rawversion7")
