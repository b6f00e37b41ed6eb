"""The inbox's feed: what happened, kept apart from what waits."""

import re
from datetime import datetime, timedelta

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE


def events(page, saying=None):
    return page.locator(".feed-event", has_text=saying)


async def test_the_feed_is_live_and_reading_it_leaves_the_badge_alone(visit, agent, approver):
    item = await agent.ask("Refund order 17?")
    page = await visit(approver, "/feed", **PHONE)
    badge, tab = page.get_by_label("Open items"), page.get_by_role("link", name="Feed")
    await expect(events(page).first.get_by_role("link")).to_have_text(f"{agent.name} asked: Refund order 17?")
    await expect(events(page).first).to_contain_text("Unread")
    await expect(tab).to_contain_text("unread")

    await page.get_by_role("button", name="Mark all read").click()
    await expect(events(page, "Unread")).to_have_count(0)
    await expect(tab).not_to_contain_text("unread")
    await expect(badge).to_have_text("1")

    body = "**4,210** rows <button>Approve</button> ![chart](/chart.png)"
    await agent.call("postNotice", title="Import done", body=body)
    notice = events(page).first.get_by_role("figure")
    await expect(notice).to_contain_text(re.compile("own words.*Import done.*<button>Approve</button>"))
    await expect(notice.locator("strong")).to_have_text("4,210")
    await expect(notice.locator("button, img")).to_have_count(0)
    await expect(events(page, "Unread")).to_have_count(1)
    await expect(badge).to_have_text("1")
    await assert_accessible(page)

    await page.get_by_role("link", name="Refund order 17?").click()
    await expect(page).to_have_url(f"/items/{item}")


async def test_older_pages_come_on_demand_and_lose_what_may_no_longer_be_seen(visit, team, agent):
    person = await team.person("approver", await team.role("finance"))
    await agent.ask("Pay the bonus?", roles=["finance"])
    for number in range(55):
        await agent.call("postNotice", title=f"Batch {number}")
    page = await visit(person, "/feed")
    await expect(events(page)).to_have_count(50)
    await expect(events(page, "Pay the bonus?")).to_have_count(0)

    await page.get_by_role("button", name="Show older").click()
    await expect(events(page, "Pay the bonus?")).to_be_visible()
    await expect(page.get_by_role("button", name="Show older")).to_have_count(0)

    await team.revoke("finance", person)
    await expect(events(page, "Pay the bonus?")).to_have_count(0)
    await expect(page.locator("figure > b")).to_have_text([f"Batch {n}" for n in reversed(range(55))])


async def test_days_are_the_readers_own(visit, agent, approver):
    posted = datetime.fromisoformat((await agent.call("postNotice", "at", title="Import done"))["at"])
    page = await visit(approver, "/feed", timezone_id="Etc/GMT-14", locale="en-US")
    local = posted + timedelta(hours=14)
    for days, name in [(0, "Today"), (1, "Yesterday"), (2, f"{local:%A, %B} {local.day}, {local.year}")]:
        await page.clock.set_fixed_time(posted + timedelta(days=days))
        await page.reload()
        await expect(page.locator(".feed-day h2").first).to_have_text(name)
