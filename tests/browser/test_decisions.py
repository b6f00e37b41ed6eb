"""Editing before approving, and approving together."""

import json

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.test_item import button, pane

LONG = 12345678901234567891


def field(page, label):
    return pane(page).get_by_label(label, exact=True)


async def test_an_edit_is_what_gets_approved_and_the_rest_stays_exact(team, agent, visit):
    original = {"order": LONG, "amount": 90, "code": "007", "note": "a\r\nb", "to": {"notify": True}}
    schema = {
        "properties": {
            "amount": {"type": "number", "maximum": 100},
            "extra": {"type": "boolean", "default": True},
        }
    }
    item = await agent.ask(tool="refund", arguments=original, editable=True, schema=schema)
    page = await visit(await team.person(), f"/items/{item}")
    await button(page, "Edit").click()
    await expect(button(page, "Deny")).to_be_enabled()
    await page.keyboard.press("a")
    await field(page, "amount").fill("1,5")
    await expect(field(page, "amount")).to_have_accessible_description(
        "Write a number, such as 1200 or 12.5, with no commas."
    )
    await button(page, "Approve edit").click()
    await field(page, "amount").fill("500")
    await button(page, "Approve edit").click()
    await expect(field(page, "amount")).to_have_accessible_description("Write 100 or less.")
    await field(page, "amount").fill(" 45.5 ")
    await field(page, "code").fill("8")
    await page.get_by_role("group", name="notify").get_by_label("No", exact=True).check()

    await page.reload()
    changes = page.get_by_role("table", name="What changed").locator("tbody tr")
    rows = ["amount9045.5", 'code"007""8"', "to.notifytruefalse"]
    await expect(changes).to_have_text(rows)
    await expect(button(page, "Approve edit")).to_be_enabled()
    await page.keyboard.press("a")
    await assert_accessible(page)
    assert await agent.outcome(item) is None
    await button(page, "Approve edit").click()
    await expect(pane(page)).to_contain_text("Edited and approved by you")
    await expect(changes).to_have_text(rows)

    edited = original | {"amount": 45.5, "code": "8", "to": {"notify": False}}
    answer = (await agent.item(item, "answer { argumentsText }"))["answer"]
    assert json.loads(answer["argumentsText"]) == edited


async def test_a_row_that_is_removed_or_moved_is_the_only_one_marked(team, agent, visit):
    original = {
        "to": [f"user{index}@example.com" for index in range(30)],
        "steps": [{"run": name} for name in ("build", "ship", "test")],
    }
    item = await agent.ask(tool="send", arguments=original, editable=True)
    page = await visit(await team.person(), f"/items/{item}")
    await button(page, "Edit").click()
    await button(page, "Remove to 14").click()
    await button(page, "Move steps 1 down").click()
    await page.keyboard.press("Enter")  # The button has moved with its row.

    changes = page.get_by_role("table", name="What changed")
    await expect(changes.locator(".removed code")).to_have_text(['"user13@example.com"', '{"run": "build"}'])
    await expect(changes.locator(".added code")).to_have_text(['{"run": "build"}'])
    await expect(changes.locator(".removed").first).to_have_attribute("data-number", "14")


async def test_a_discarded_edit_leaves_the_original_to_approve(team, agent, visit):
    item = await agent.ask(tool="refund", arguments={"amount": 90}, editable=True)
    page = await visit(await team.person(), f"/items/{item}")
    await button(page, "Edit").click()
    await field(page, "amount").fill("5")
    await button(page, "Deny").click()
    await button(page, "Cancel").click()
    await expect(field(page, "amount")).to_have_value("5")
    await button(page, "Discard edit").click()
    await page.keyboard.press("a")
    answer = (await agent.item(item, "answer { edited arguments }", wait=20))["answer"]
    assert answer == {"edited": False, "arguments": {"amount": 90}}


async def test_voters_and_the_requester_follow_an_approval_by_two(team, agent, visit):
    ada, ben, requester = await team.people(3)
    item, other = [await agent.ask(approvalsRequired=2, requestedBy=requester.id) for _ in range(2)]
    hers, theirs = await visit(ada, f"/items/{item}"), await visit(requester, f"/items/{item}")
    await expect(pane(theirs)).to_contain_text("asked on your behalf")
    await expect(pane(theirs).get_by_role("button")).to_have_text(["Copy link", "Add a comment"])
    await expect(pane(hers)).to_contain_text(f"on behalf of {requester.name}")
    await expect(button(hers, "Change who is asked")).to_have_count(0)

    await button(hers, "Approve").click()
    await expect(pane(hers)).to_contain_text("You have approved. It waits for 1 more.")
    await expect(hers.get_by_role("list", name="Items").get_by_role("link")).to_contain_text(["0 of 2"])
    await assert_accessible(hers)
    await ben.answer(item)
    for shown in ("2 of 2 approvals", ada.name, ben.name):
        await expect(theirs.get_by_role("region", name="Approvals")).to_contain_text(shown)

    await ada.answer(other)
    await hers.goto(f"/items/{other}")
    await button(hers, "Deny after all").click()
    await hers.get_by_role("dialog").get_by_role("button", name="Deny").click()
    assert await agent.outcome(other, wait=20) == "DENIED"
