"""Working through a long queue: selecting, folding, the keyboard, a phone, and answers that fail late."""

import asyncio

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button, confirm
from tests.browser.lists import expect_open, flood, row, titles

FIRST_UNREAD = """() => {
    const bar = document.querySelector('.item-bar').getBoundingClientRect();
    const paragraphs = [...document.querySelectorAll('.item-words p')];
    return paragraphs.find(each => each.getBoundingClientRect().bottom > bar.top).textContent;
}"""


def box(page, name):
    return page.get_by_role("checkbox", name=f"Select {name}", exact=True)


async def test_an_approver_clears_a_flood_and_denies_a_selection(hub, team, agent, approver, visit):
    noisy = await team.agent("noisy")
    flooded = await flood(noisy, 40)
    one, two, taken = [await agent.ask(title) for title in ("One", "Two", "Taken")]
    question = await agent.ask("Which?", kind="QUESTION")
    page = await visit(approver, **PHONE)

    await button(page, "Clear noisy").click()
    dialog = page.get_by_role("dialog", name="Dismiss 40 items?")
    await expect(dialog).to_contain_text(f"To stop it, ask {hub.operator.name}.")
    later = await noisy.ask("Came later")
    await expect(page.get_by_label("Open items")).to_have_text("45")
    await confirm(page, "Dismiss")
    await expect(titles(page)).to_have_text(["One", "Two", "Taken", "Which?", "Came later"])
    assert await noisy.outcome(flooded[-1]) == "DISMISSED"

    await box(page, "One").check()
    await box(page, "Which?").click(modifiers=["Shift"])
    bar = page.get_by_role("region", name="Selected items")
    await expect(bar).to_contain_text("4 selected")
    await expect(bar).not_to_contain_text("Approve")
    await assert_accessible(page)
    await page.keyboard.type("ad")
    await expect(page.get_by_role("dialog", name="Deny 3 items?")).to_contain_text("leaves out 1 question")
    await (await team.person()).answer(taken)
    await page.get_by_label("Reason").fill("Not today")
    await page.keyboard.press("Control+Enter")

    await expect(page.get_by_text("Denied 2 items. 1 had been settled already")).to_be_visible()
    await expect(bar).to_contain_text("1 selected")
    assert [await agent.outcome(item) for item in (one, two, taken)] == ["DENIED", "DENIED", "APPROVED"]
    assert (await agent.item(one, "answer { text }"))["answer"]["text"] == "Not today"
    assert await approver.queue() == [question, later]


async def test_folding_hides_nothing_urgent_or_found_and_the_keys_reach_all(agent, approver, visit):
    await flood(agent, 3, "Urgent", priority="URGENT")
    body = "\n\n".join(f"Paragraph {number}" for number in range(100))
    calm = await flood(agent, 6, "Calm", tool="read", body=body)
    page = await visit(approver)
    await expect(titles(page)).to_have_text(["Urgent 0", "Urgent 1", "Urgent 2"])

    await page.keyboard.type("jjjjj")
    await expect_open(page, calm[1])
    await expect(row(page, "Calm 1")).to_have_attribute("aria-current", "true")
    await expect(page.get_by_text("Paragraph 99", exact=True)).to_be_attached()
    first_unread = await page.evaluate(FIRST_UNREAD)
    await page.evaluate(
        "void (window.scrolled = new Promise(done => addEventListener('scrollend', done, true)))"
    )
    await page.keyboard.press("Space")
    await page.evaluate("scrolled")
    await expect(page.get_by_role("heading", name="Calm 1")).not_to_be_in_viewport()
    await expect(page.get_by_text(first_unread, exact=True)).to_be_in_viewport(ratio=1)
    await page.keyboard.press("d")
    await page.keyboard.press("Escape")
    await page.keyboard.press("PageUp")
    await expect(page.get_by_role("heading", name="Calm 1")).to_be_in_viewport()
    await page.keyboard.type("xjx")
    await expect(page.get_by_text("2 selected")).to_be_visible()
    await page.keyboard.press("Escape")
    await expect(box(page, "Calm 2")).not_to_be_checked()
    await expect_open(page, calm[2])
    await page.keyboard.press("Escape")
    await expect(row(page, "Calm 2")).to_be_focused()

    await page.keyboard.type("/calm")
    await expect(titles(page)).to_have_text([f"Calm {number}" for number in range(6)])
    await page.reload()
    await expect(page.get_by_role("searchbox")).to_have_value("calm")
    await expect(titles(page)).to_have_count(6)


async def test_a_phone_leads_on_and_tells_of_an_answer_that_failed_late(team, agent, approver, visit):
    first, second, third = [await agent.ask(title) for title in ("First", "Second", "Third")]
    page = await visit(approver, f"/items/{first}", **PHONE)
    await button(page, "Approve").click()
    await button(page, "Next item (2 waiting)").click()
    await expect_open(page, second)

    may_arrive = asyncio.Event()

    async def hold_back_answers(route):
        if "mutation ItemAnswer" in route.request.post_data:
            await may_arrive.wait()
        await route.continue_()

    await page.route("**/graphql", hold_back_answers)
    await button(page, "Approve").click()
    await button(page, "Item after").click()
    await expect_open(page, third)
    await (await team.person()).answer(second, "DENY")
    may_arrive.set()
    notice = page.get_by_role("alert").filter(has_text="for Second failed")
    await expect(notice).to_contain_text("denied")
    await assert_accessible(page)

    await button(page, "Approve").click()
    await page.get_by_role("link", name="Back to the queue").click()
    await notice.get_by_role("link", name="Second").click()
    await expect_open(page, second)
    await expect(notice).to_have_count(0)
