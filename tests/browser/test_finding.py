"""Finding a decision again, under Settled and in the audit trail."""

import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button, rows
from tests.browser.lists import flood, row, titles

ZONE = "Pacific/Kiritimati"  # Its day is not UTC's for most of the day.


def menu(page, name):
    return page.get_by_label(name, exact=True)


async def decide(agent, person, title, tool="refund", edit=None, succeeded=None, **fields):
    """An approval, which runs if `succeeded` says how that went."""
    item = await agent.ask(title, tool=tool, arguments={"cents": 5}, editable=True, **fields)
    await person.answer(item, **({"arguments": edit} if edit else {}))
    if succeeded is not None:
        await agent.redeem(item, tool=tool, arguments=edit or {"cents": 5})
        await agent.call("reportResult", "id", itemId=item, succeeded=succeeded)
    return item


async def test_settled_rows_tell_outcomes_apart_and_filters_live_in_the_address(
    hub, team, agent, approver, visit
):
    colleague, other_agent = await team.person(), await team.agent("deploys")
    old = await decide(agent, approver, "Plain", succeeded=True)
    await decide(agent, approver, "Changed", edit={"cents": 6}, succeeded=True)
    await decide(agent, colleague, "Broke", edit={"cents": 6}, succeeded=False)
    await approver.call("revokeApproval", "id", itemId=await decide(agent, approver, "Taken back"))
    await decide(other_agent, approver, "Unspent", tool="deploy")
    tags = {
        "Unspent": ["Approved, not run"],
        "Taken back": ["Revoked"],
        "Broke": ["Edited", "Failed"],
        "Changed": ["Edited"],
        "Plain": ["Approved"],
    }
    page = await visit(approver, "/settled", **PHONE, timezone_id=ZONE)
    for title, expected in tags.items():
        await expect(row(page, title).locator(".tag")).to_have_text(expected)
    at = datetime.fromisoformat((await approver.item(old, "answer { at }"))["answer"]["at"])
    at = at.astimezone(ZoneInfo(ZONE))
    await expect(row(page, "Plain").locator("time")).to_contain_text(f"{at:%b} {at.day}, ")

    await button(page, "Filters").click()
    await assert_accessible(page)
    for name, choice, found in [
        ("Outcome", "Edited", ["Broke", "Changed"]),
        ("Agent", "deploys", ["Unspent"]),
        ("Tool", "deploy", ["Unspent"]),
        ("Person", colleague.name, ["Broke"]),
    ]:
        await menu(page, name).select_option(label=choice)
        await expect(titles(page)).to_have_text(found)
        await page.go_back()
        await expect(menu(page, name)).to_have_value("")

    await menu(page, "To").fill(str(at.date() - timedelta(days=1)))
    await expect(page.get_by_text("Nothing matches")).to_be_visible()
    await menu(page, "From").fill(str(at.date() + timedelta(days=1)))
    await expect(page.get_by_text("The first day is after the last")).to_be_visible()
    await menu(page, "From").fill(str(at.date()))
    await menu(page, "To").fill(str(at.date()))
    await page.get_by_role("searchbox").fill(" PLAIN ")
    await expect(titles(page)).to_have_text(["Plain"])
    await row(page, "Plain").click()
    await page.reload()
    await page.get_by_role("link", name="Back", exact=True).click()
    await expect(titles(page)).to_have_text(["Plain"])
    await expect(page.get_by_role("button", name="Remove the filter")).to_have_count(2)

    await page.goto("/settled?outcome=%20FAILED&from=2030-99-99&to=2001-02-31")
    await expect(titles(page)).to_have_text(["Broke"])
    await button(page, "Remove the filter Outcome: Failed").click()
    await expect(titles(page)).to_have_count(5)


async def test_an_auditor_finds_an_approval_and_downloads_what_was_found(team, agent, approver, visit):
    auditor = await team.person(await team.role("auditor", ["WORKSPACES_MANAGE"]))
    wanted = await decide(agent, approver, "Refund Zoë", priority="HIGH", metadata={"ticket": 2**53 + 1})
    await approver.call("commentOnItem", "id", itemId=wanted, text="The invoice is attached")
    await approver.dismiss(*await flood(agent, 30))
    page = await visit(auditor, f"/settings/{team.slug}/audit", **PHONE)
    events = rows(page, "Audit trail")
    await expect(events).to_have_count(50)

    await page.get_by_role("searchbox").fill("zoë")
    await expect(events).to_have_count(3)
    await button(page, "Filters").click()
    await menu(page, "Person").select_option(label=approver.name)
    await expect(events).to_have_count(2)
    await events.last.get_by_role("button").click()
    for name, value in {"Priority": "high", "Metadata": str(2**53 + 1), "Comments": "invoice"}.items():
        await expect(page.locator(f"dt:text-is('{name}') + dd")).to_contain_text(value)
    await assert_accessible(page)
    await approver.comment(wanted, "And it is paid")
    await expect(page.locator("dt:text-is('Comments') + dd")).to_contain_text("And it is paid")
    await button(page, "Raw").click()
    await expect(page.locator("dt:text-is('Call') + dd")).to_contain_text('{"cents":5}')

    async with page.expect_download() as started:
        await page.get_by_role("link", name="Download as JSON Lines").click()
    lines = (await (await started.value).path()).read_text().splitlines()
    assert [json.loads(line)["kind"] for line in lines] == [
        "item.settled",
        "item.commented",
        "item.commented",
    ]


async def test_more_reads_one_page_and_the_reader_keeps_their_place(team, agent, approver, manager, visit):
    await approver.dismiss(*await flood(agent, 80))
    page = await visit(manager, f"/settings/{team.slug}/audit")
    events = rows(page, "Audit trail")
    await expect(events).to_have_count(50)
    # As in a browser that keeps no place by itself.
    await page.locator("main").evaluate("main => main.style.overflowAnchor = 'none'")

    reads = []
    page.on("request", lambda sent: "query AuditEvents(" in (sent.post_data or "") and reads.append(sent))
    for count in (100, 150):
        await button(page, "Show older").click()
        await expect(events).to_have_count(count)
    assert len(reads) == 2

    reading = page.locator(f"[data-row='{await events.last.get_attribute('data-row')}']")
    await reading.scroll_into_view_if_needed()
    place = await reading.bounding_box()
    await flood(agent, 70, "New")
    await expect(events).to_have_count(220)
    assert abs((await reading.bounding_box())["y"] - place["y"]) < 2

    await page.get_by_role("link", name="Holds").click()
    await expect(events).to_have_count(0)
    await agent.ask("While away")
    await page.go_back()
    await expect(events).to_have_count(221)
    assert abs((await reading.bounding_box())["y"] - place["y"]) < 2

    await team.revoke("admin", manager)
    await expect(events).to_have_count(0)
