"""Reading one item, answering it, and seeing what came of it."""

import asyncio

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.harness import refused, serving

# Presses "a" and Approve in the very moment that an item of this title is drawn.
APPROVE_ON_FIRST_DRAW = """title => new Promise(done => new MutationObserver((_, watcher) => {
    if (document.querySelector('article h1')?.textContent !== title) return;
    watcher.disconnect();
    setTimeout(() => {
        document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'a', bubbles: true}));
        document.querySelector('[aria-keyshortcuts=a]').click();
        done();
    });
}).observe(document.body, {childList: true, subtree: true}))"""


def pane(page):
    return page.get_by_role("article", name="Item")


def button(page, name):
    return pane(page).get_by_role("button", name=name, exact=True)


async def go(page, item):
    """Move to an item without loading the page again."""
    await page.evaluate("path => history.pushState(null, '', path)", f"/items/{item}")


async def answer_to(agent, item):
    return (await agent.item(item, "answer { outcome text option }", wait=20))["answer"]


async def test_an_approval_is_followed_to_its_result_by_both_who_have_it_open(team, agent, manager, visit):
    ada, ben = await team.people(2)
    call = {"tool": "refund", "arguments": {"order": 17}}
    item = await agent.ask(
        "Refund?",
        body="It came **broken**.",
        expiresInSeconds=9000,
        escalation=[{"afterSeconds": 600, "roles": []}],
        **call,
    )
    hers, his = await visit(ada, f"/items/{item}"), await visit(ben, f"/items/{item}", **PHONE)
    pause = await manager.pause(agent, reason="Audit")
    for shown in (
        agent.name,
        "Waiting for",
        "Expires in 2 h",
        "Escalates in",
        "It came broken.",
        "this agent: “Audit”",
    ):
        await expect(pane(his)).to_contain_text(shown)
    await expect(button(his, "Approve")).to_be_enabled()
    await assert_accessible(his)
    await manager.release(pause)
    await button(his, "Deny").tap()
    await his.get_by_label("Reason").fill("Too much")

    await expect(button(hers, "Approve")).to_be_enabled()
    await hers.keyboard.press("a")
    await expect(pane(his)).to_contain_text(f"Approved by {ada.name}")
    await expect(pane(his)).to_contain_text("Too much")
    for gone in ("Approve", "Deny", "Dismiss"):
        await expect(button(his, gone)).to_have_count(0)
    await expect(button(his, "Revoke")).to_be_visible()

    await agent.redeem(item, **call)
    await expect(pane(his)).to_contain_text("has not said how it went")
    await expect(button(his, "Revoke")).to_have_count(0)
    await agent.call("reportResult", itemId=item, succeeded=False, text="Card expired")
    await expect(pane(his)).to_contain_text("it failed")
    await expect(pane(his)).to_contain_text("Card expired")
    await assert_accessible(his)


async def test_the_loser_of_a_race_is_told_and_can_revoke(team, agent, visit):
    ada, ben = await team.people(2)
    item = await agent.ask()
    page = await visit(ben, f"/items/{item}")

    async def overtake(route):
        if "mutation ItemAnswer" in route.request.post_data:
            await ada.answer(item)
        await route.continue_()

    await page.route("**/graphql", overtake)
    await button(page, "Deny").click()
    await button(page, "Deny").click()
    await expect(pane(page)).to_contain_text(f"Approved by {ada.name}")
    await expect(pane(page)).to_contain_text("yours changed nothing")

    await button(page, "Revoke").click()
    await page.get_by_label("Reason").fill("Wrong order")
    await assert_accessible(page)
    await page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    await expect(pane(page)).to_contain_text(f"Revoked by {ben.name}")
    with refused("conflict", "revoked"):
        await agent.redeem(item)


async def test_a_held_key_or_a_stray_tap_answers_nothing(agent, approver, visit):
    first, second = await agent.ask("First"), await agent.ask("Second")
    page = await visit(approver, f"/items/{first}")
    await expect(button(page, "Approve")).to_be_enabled()
    await page.keyboard.down("a")
    await expect(pane(page)).to_contain_text("Approved by you")

    await asyncio.gather(page.evaluate(APPROVE_ON_FIRST_DRAW, "Second"), go(page, second))
    await expect(button(page, "Approve")).to_be_enabled()
    await page.keyboard.down("a")  # It was never let go, so this is a repeat.
    await page.keyboard.down("d")
    await page.keyboard.down("d")
    await page.keyboard.type("Not today")
    await page.keyboard.press("Control+Enter")
    assert await answer_to(agent, second) == {"outcome": "DENIED", "text": "Not today", "option": None}


async def test_an_option_is_picked_with_one_thumb_however_long_the_question(agent, approver, visit):
    item = await agent.ask("Where?", kind="QUESTION", options=["Oslo", "Lima"], body="Because.\n\n" * 100)
    page = await visit(approver, f"/items/{item}", **PHONE)
    await expect(pane(page)).to_contain_text("Because.")
    await expect(button(page, "Send reply")).to_be_in_viewport(ratio=1)
    await expect(button(page, "Send reply")).to_be_disabled()
    await page.get_by_role("radio", name="Lima").tap()
    await page.get_by_label("Note").fill("Nearer")
    await assert_accessible(page)
    await button(page, "Send reply").tap()
    assert await answer_to(agent, item) == {"outcome": "REPLIED", "text": "Nearer", "option": "Lima"}
    await expect(pane(page)).to_contain_text("Answered by you: Lima")


async def test_an_item_is_handed_to_a_role_that_may_only_look_and_then_dismissed(
    team, agent, approver, visit
):
    onlooker = await team.person(await team.role("audit", authorities=[]))
    item = await agent.ask()
    page, theirs = await visit(approver, f"/items/{item}"), await visit(onlooker, f"/items/{item}")
    await expect(theirs.get_by_text("This item is not for you")).to_be_visible()

    await button(page, "Change who is asked").click()
    await button(page, "Ask admin").click()
    await button(page, "Ask audit").click()
    await button(page, "Remove admin").click()
    await expect(button(page, "Ask admin")).to_be_enabled()
    await assert_accessible(page)
    await button(page, "Close").click()
    targets = (await agent.item(item, "targets { name }"))["targets"]
    assert {role["name"] for role in targets} == {"approver", "audit"}
    await expect(pane(theirs)).to_contain_text("but not answer it")
    await expect(pane(theirs).get_by_role("button")).to_have_text(["Copy link", "Add a comment"])

    await button(page, "Dismiss").click()
    await page.get_by_label("Reason").fill("Asked twice")
    await page.get_by_role("dialog").get_by_role("button", name="Dismiss").click()
    assert await answer_to(agent, item) == {"outcome": "DISMISSED", "text": "Asked twice", "option": None}


async def test_a_half_typed_reply_survives_leaving_a_reload_and_a_restart(database, visit):
    async with serving(database) as hub:
        team = await hub.team()
        agent, person = await team.agent(), await team.person()
        item, other = await agent.ask("Which?", kind="QUESTION"), await agent.ask("Other", kind="QUESTION")
        page = await visit(person, f"/items/{item}")
        reply = page.get_by_role("textbox", name="Reply")
        await expect(reply).to_be_visible()
        await page.keyboard.press("r")
        await page.keyboard.type("The red")

        await go(page, other)
        await expect(reply).to_have_value("")
        await go(page, item)
        await expect(reply).to_have_value("The red")
        await page.reload()
        await expect(button(page, "Send reply")).to_be_enabled()

        await hub.stop()
        await expect(button(page, "Send reply")).to_be_disabled()
        await reply.press("End")
        await page.keyboard.type(" one")
        await hub.start()
        await button(page, "Send reply").click()
        assert (await answer_to(agent, item))["text"] == "The red one"
        await page.close()


async def test_the_rest_of_a_sentence_is_not_run_as_shortcuts_when_its_field_vanishes(team, agent, visit):
    ada, ben = await team.people(2)
    wire, question = await agent.ask("Wire 90000?"), await agent.ask("Which day?", kind="QUESTION")
    page = await visit(ada, f"/items/{question}")
    await page.get_by_role("textbox", name="Reply").press_sequentially("Please ")

    await ben.answer(question, "REPLY", text="Monday")
    await expect(pane(page)).to_contain_text(f"Answered by {ben.name}")
    await page.keyboard.type("check with finance", delay=100)

    assert page.url.endswith(question)
    assert await agent.outcome(wire) is None


async def test_an_item_that_cannot_be_read_again_cannot_be_answered(agent, approver, visit):
    page = await visit(approver, f"/items/{await agent.ask()}")
    await expect(button(page, "Approve")).to_be_enabled()

    await page.route("**/graphql", lambda route: route.fulfill(status=502))
    await agent.ask()

    await expect(pane(page)).to_contain_text("cannot be reached")
    await expect(button(page, "Approve")).to_be_disabled()


async def test_blank_lines_and_right_to_left_words_cannot_hide_or_reorder_a_value(agent, approver, visit):
    item = await agent.ask(arguments={"run": "echo hi" + "\n" * 61 + "rm -rf /", "copy": "cp מקור יעד"})
    page = await visit(approver, f"/items/{item}")

    await expect(pane(page)).to_contain_text("echo hi60 blank linesrm -rf /")
    source, target = [
        await pane(page).get_by_text(word, exact=True).bounding_box() for word in ("מקור", "יעד")
    ]
    assert source["x"] < target["x"]
