"""Talking an item over in the inbox."""

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button, rows
from tests.harness.relay import relay

CONDITION = "Only if the invoice is attached"


async def test_the_second_approver_sees_the_first_one_s_words_beside_approve(visit, team, agent):
    ann, bob, cy = await team.people(3)
    item = await agent.ask(
        arguments={f"line {n}": n for n in range(15)}, body="Why.\n\n" * 40, approvalsRequired=2
    )
    page = await visit(bob, f"/items/{item}", **PHONE)
    pinned = page.get_by_role("region", name="Before you answer")
    await expect(button(page, "Approve")).to_be_enabled()
    await expect(pinned).to_have_count(0)

    await ann.answer(item, text=CONDITION)
    for text in ("Which invoice?", "<b>This</b> one", "Found\u202e it\n" * 200):
        await cy.comment(item, text)

    await expect(rows(page, "Comments")).to_contain_text([CONDITION, "Which", "<b>This</b> one", "U+202E"])
    await expect(rows(page, "Comments").first).not_to_be_in_viewport()
    await expect(pinned.locator("p").first).to_contain_text(f"{ann.name} approved {CONDITION}")
    assert await pinned.locator("p").first.evaluate("line => line.scrollHeight <= line.clientHeight")
    for part in (pinned, button(page, "Approve")):
        await expect(part).to_be_in_viewport(ratio=1)
    await assert_accessible(page)
    await button(pinned, "4 comments").click()
    await expect(rows(page, "Comments").first).to_be_in_viewport()

    await ann.comment(item, "And it is signed")
    await cy.comment(item, "Lunch?")
    await expect(button(pinned, "6 comments")).to_be_visible()
    await expect(pinned.locator("p")).to_contain_text([CONDITION, "And it is signed"])

    await team.hub.operator.call("disablePerson", personId=ann.id)
    await expect(pinned).to_contain_text(f"approval withdrawn {CONDITION}")


async def test_a_comment_runs_no_shortcut_survives_a_reload_and_is_posted_once(visit, hub, agent, approver):
    item, _ = await agent.ask(), await agent.ask()
    async with relay(hub.url) as wire:
        page = await visit(approver, f"{wire.url}/items/{item}?workspace=")
        field = page.get_by_role("textbox", name="Your comment")
        await expect(button(page, "Approve")).to_be_enabled()

        await button(page, "Add a comment").click()
        await page.keyboard.type("a jar? add/k")
        await expect(page.get_by_text("You have a comment that is not sent")).to_be_visible()
        with wire.losing_replies(to="commentOnItem"):
            await page.keyboard.press("Control+Enter")
            await expect(page.get_by_role("alert").filter(has_text="cannot be reached")).to_be_visible()

        # Plain HTTP, anywhere but on loopback, has no such thing.
        await page.add_init_script("delete Navigator.prototype.clipboard")
        await page.reload()
        await expect(field).to_have_value("a jar? add/k")
        await button(page, "Comment").click()
        await expect(field).to_have_value("")
        await expect(field).to_be_focused()
        await expect(rows(page, "Comments")).to_contain_text(["a jar? add/k"])
        assert (await approver.said(item), await agent.outcome(item)) == (["a jar? add/k"], None)

        await button(page, "Copy link").click()
        await expect(button(page, "Copied")).to_be_visible()
        await field.press("Control+V")
        await expect(field).to_have_value(f"{wire.url}/items/{item}")

        await field.fill("é" * 10_001)
        await expect(page.get_by_role("alert")).to_contain_text("Shorten it to 10,000")
        await expect(button(page, "Comment")).to_be_disabled()
        await assert_accessible(page)
