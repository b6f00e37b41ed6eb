"""The queue and the settled list, as a person uses them."""

import asyncio
import gzip

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.lists import expect_open, flood, row, titles


async def test_one_list_spans_workspaces_and_can_be_narrowed(hub, team, approver, visit):
    other = await hub.team()
    await other.grant("approver", approver)
    billing, deploys = await team.agent("billing"), await other.agent("deploys")
    refund, region, ship = everything = ["Refund <b>Zoë</b>?", "Which region?", "Ship it?"]
    await billing.ask(refund, priority="URGENT")
    await deploys.ask(region, kind="QUESTION")
    await deploys.ask(ship)

    page = await visit(approver)
    await expect(titles(page)).to_have_text(everything)
    workspaces = page.get_by_role("navigation", name="Workspaces")
    for name in ("All 3", f"{team.slug} 1", f"{other.slug} 2"):
        await expect(workspaces.get_by_role("link", name=name)).to_be_visible()
    await assert_accessible(page)

    await page.get_by_label("Agent", exact=True).select_option(billing.id)
    await expect(titles(page)).to_have_text([refund])
    await page.get_by_label("Kind").select_option("Questions")
    await expect(page.get_by_text("Nothing matches")).to_be_visible()
    await page.get_by_label("Agent", exact=True).select_option(deploys.id)
    await expect(titles(page)).to_have_text([region])
    await page.get_by_label("Kind").select_option("Any kind")
    await page.get_by_label("Agent", exact=True).select_option("Any agent")

    await row(page, ship).focus()
    await page.keyboard.type("/  REFUND ")
    await expect(titles(page)).to_have_text([refund])
    await page.keyboard.press("Escape")
    await expect(titles(page)).to_have_text(everything)

    await workspaces.get_by_role("link", name=other.slug).click()
    await expect(titles(page)).to_have_text([region, ship])
    await page.keyboard.press("j")
    await expect(row(page, region)).to_have_attribute("aria-current", "true")
    await expect(titles(page)).to_have_text([region, ship])

    await page.goto("/?workspace=no-such-team")
    await expect(page.get_by_text("That did not load")).to_be_visible()
    await workspaces.get_by_role("link", name="All").click()
    await expect(titles(page)).to_have_text(everything)


async def test_the_badge_is_in_the_header_the_title_and_the_icon(agent, approver, visit):
    page = await visit(approver)
    await page.add_init_script("navigator.setAppBadge = async count => { window.iconBadge = count }")
    await page.reload()

    async def expect_badge(count, title):
        await expect(page.get_by_label("Open items")).to_have_text(str(count))
        await expect(page).to_have_title(title)
        assert await page.evaluate("window.iconBadge") == count

    items = await flood(agent, 2)
    await expect_badge(2, "(2) holdhub")
    await approver.dismiss(*items)
    await expect_badge(0, "holdhub")


async def test_an_empty_queue_is_not_called_empty_while_offline(agent, approver, visit):
    page = await visit(approver)
    welcome = page.locator(".queue-welcome")
    await expect(welcome.get_by_role("heading").first).to_be_visible()

    await page.context.set_offline(True)
    await expect(page.get_by_text("This list may be out of date")).to_be_visible()
    await expect(welcome).to_be_hidden()
    await agent.ask("Asked meanwhile")
    await page.context.set_offline(False)
    await expect(titles(page)).to_have_text(["Asked meanwhile"])


async def test_neither_a_shifting_list_nor_a_held_key_answers_an_unopened_item(agent, approver, visit):
    first, second, third = [await agent.ask(title) for title in ("First", "Second", "Third")]
    page = await visit(approver)
    await expect(titles(page)).to_have_count(3)
    await expect(page.get_by_role("list", name="Items").get_by_role("button")).to_have_count(0)
    await page.keyboard.type("ajj")
    await expect_open(page, second)

    urgent = await agent.ask("Cuts in", priority="URGENT")
    await expect(titles(page)).to_have_text(["Cuts in", "First", "Second", "Third"])
    approve = page.get_by_role("button", name="Approve", exact=True)
    await expect(approve).to_be_enabled()
    await page.keyboard.down("a")
    await expect(titles(page)).to_have_text(["Cuts in", "First", "Third"])
    await page.keyboard.down("a")
    await expect_open(page, second)

    await page.keyboard.press("j")
    await expect_open(page, third)
    await expect(approve).to_be_enabled()
    await page.keyboard.down("a")
    await page.keyboard.up("a")
    await page.keyboard.press("k")
    await expect_open(page, first)
    await page.keyboard.press("Escape")
    await expect(page).to_have_url("/")
    await expect(row(page, "First")).to_be_focused()
    assert await agent.outcome(second) == "APPROVED"
    assert await approver.queue() == [urgent, first, third]


async def test_a_flood_that_forms_leaves_the_reader_on_their_row(agent, approver, visit):
    for number in range(4):
        await agent.ask(f"Early {number}")
    page = await visit(approver)
    await row(page, "Early 3").focus()
    await flood(agent, 6)
    await expect(page.get_by_role("button", name="10 items")).to_be_visible()
    await expect(titles(page)).to_have_text(["Early 0", "Early 1", "Early 3"])
    await expect(row(page, "Early 3")).to_be_focused()
    await expect(page.get_by_role("button", name=f"Stop {agent.name}")).to_have_count(0)


async def test_a_flood_hides_nobody_and_one_action_ends_it(team, agent, approver, visit):
    await team.grant(await team.role("on-call", ["AGENTS_INHIBIT"]), approver)
    noisy = await team.agent("noisy")
    items = await flood(noisy, 100)
    quiet = await agent.ask("The quiet one")
    page = await visit(approver, **PHONE)
    await expect(row(page, "The quiet one")).to_be_in_viewport()
    await assert_accessible(page)

    await page.get_by_role("button", name="Stop noisy").click()
    await assert_accessible(page)
    held_back = asyncio.Queue()
    await page.route(
        "**/graphql",
        lambda route: held_back.put(route) if "takeHold" in route.request.post_data else route.continue_(),
    )
    await page.get_by_role("button", name="Pause instead").click()
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    refusal = {"message": "Not now.", "extensions": {"code": "forbidden"}}
    await (await held_back.get()).fulfill(json={"errors": [refusal]})
    await expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text("Not now.")
    await page.unroute("**/graphql")
    await page.get_by_role("button", name="Pause instead").click()
    await expect(page.get_by_role("dialog")).to_have_count(0)
    assert (await noisy.verdict(), await approver.badge()) == ("SUSPENDED", 101)

    await page.get_by_role("button", name="Stop noisy").click()
    await page.get_by_label("Reason").fill("Stuck in a loop")
    await page.get_by_role("button", name="Stop and dismiss all").click()
    await expect(titles(page)).to_have_text(["The quiet one"])
    assert (await noisy.verdict(), await approver.queue()) == ("STOPPED", [quiet])
    answer = (await noisy.item(items[0], "answer { outcome text }"))["answer"]
    assert answer == {"outcome": "DISMISSED", "text": "Stuck in a loop"}


async def test_a_thousand_items_are_all_reachable_and_changes_keep_the_place(team, approver, visit):
    agents = [await team.agent(f"bot-{number}") for number in range(10)]
    floods = [await flood(agent, 100, agent.name) for agent in agents]
    page = await visit(approver)
    folded = page.locator(".queue-fold[aria-expanded=false]")
    await expect(folded).to_have_count(10)
    await folded.evaluate_all("async folds => { for (const fold of folds) await fold.click() }")
    await expect(titles(page)).to_have_count(1000)

    reading = page.locator(f"a[href$='{floods[-1][50]}']")
    await reading.click()
    place = await reading.bounding_box()
    await approver.dismiss(*floods[0][:30])
    await agents[0].ask("Cuts in", priority="URGENT")
    await expect(titles(page)).to_have_count(971)
    await expect(page.locator(".item-scrolling")).to_be_focused()
    await expect_open(page, floods[-1][50])
    assert await reading.bounding_box() == place


async def test_the_settled_list_pages_and_a_phone_shows_one_pane_at_a_time(agent, approver, visit):
    await approver.answer(await agent.ask("The oldest"), "DENY")
    await approver.dismiss(*await flood(agent, 55))
    await agent.ask("Still open")
    page = await visit(approver, "/settled", **PHONE)
    await expect(titles(page)).to_have_count(50)
    older = page.get_by_role("button", name="Show older items")
    await older.click()
    await expect(titles(page)).to_have_count(56)
    await expect(older).to_have_count(0)

    oldest = row(page, "The oldest")
    await expect(oldest).to_contain_text("Denied")
    await oldest.click()
    await expect(page.get_by_role("heading", name="The oldest")).to_be_visible()
    await expect(titles(page).last).to_be_hidden()
    await page.get_by_role("link", name="Back", exact=True).click()
    await expect(oldest).to_be_in_viewport()
    await assert_accessible(page)


async def test_the_first_screen_loads_under_200_kb_of_javascript(agent, approver, visit):
    await agent.ask("Refund?")
    page = await visit(approver)
    await expect(titles(page)).to_have_count(1)
    loaded = await page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    scripts = [await approver.http.get(url) for url in set(loaded) if url.endswith(".js")]
    assert 50_000 < sum(len(gzip.compress(script.content)) for script in scripts) < 200_000


async def test_on_a_phone_the_search_has_a_line_of_its_own(agent, approver, visit):
    await agent.ask("Refund?")
    page = await visit(approver, **PHONE)
    await expect(titles(page)).to_have_count(1)
    assert (await page.get_by_role("searchbox").bounding_box())["width"] > 300
