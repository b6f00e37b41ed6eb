"""The Policy tab, and what a policy changes on the other screens."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button, confirm, rows
from tests.browser.lists import row, titles
from tests.browser.policies import (
    ASK_ALL,
    CODING_AGENT,
    EVERYTHING_ELSE,
    SMALL_REFUNDS,
    editor,
    expect_text,
    in_force,
    review_and_save,
    save,
    write,
)
from tests.browser.test_item import pane
from tests.harness import serving

FILL_STORAGE = """() => {
    for (let size = 2 ** 23; size >= 1; size /= 2)
        try { localStorage.setItem(size, "x".repeat(size)); } catch {}
}"""


@pytest.fixture
def path(team):
    return f"/settings/{team.slug}/policy"


def refund(agent, cents, **fields):
    return agent.ask(f"Refund {cents}?", tool="refund", arguments={"cents": cents}, **fields)


def changed(within, kind):
    return within.get_by_role("list", name="Changed lines").locator(f".{kind} code")


async def test_problems_show_at_their_lines_and_the_keyboard_alone_saves(visit, team, manager, path):
    page = await visit(manager, path)
    await expect(button(page, "Review and save")).to_be_disabled()
    await write(page, "rules:\n  - name: all\n    then: ask\n    roles: [nobody]")
    problems = page.get_by_role("list", name="Problems").get_by_role("button")
    await expect(problems).to_have_text([re.compile("Error. Line 4: .*nobody")])
    await expect(page.locator(".cm-lintRange-error")).to_have_text("roles: [nobody]")
    await expect(page.locator(".cm-lineNumbers")).to_contain_text("1234")
    await expect(editor(page)).to_have_accessible_description("1 error")
    await expect(button(page, "Review and save")).to_be_disabled()
    await assert_accessible(page)

    for key in ("ControlOrMeta+Home", "Tab", "Enter", "Shift+End"):
        await page.keyboard.press(key)
    await page.keyboard.type("? ")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await page.keyboard.press("Shift+Home")
    await page.keyboard.type("# ask anyone?")
    await expect(problems).to_have_text([re.compile("Warning. Line 2: .*no roles")])
    await expect(page.locator(".cm-lintRange-warning")).to_have_text("- name: all")
    for key in ("Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_role("dialog")).to_contain_text("no roles")
    await expect(button(page, "Save as version 1")).to_be_enabled()
    assert await in_force(team) is None
    await button(page, "Save as version 1").press("Enter")
    await expect(page.get_by_text("Version 1 is in force")).to_be_visible()
    assert (await in_force(team))["source"] == "rules:\n  - name: all\n    then: ask\n    # ask anyone?"


async def test_only_a_manager_sees_the_policy_and_the_queue_loads_no_editor(visit, team, approver, path):
    await save(team, ASK_ALL)
    page = await visit(approver, path)
    await expect(page.get_by_text("Only its managers can read or change its policy")).to_be_visible()
    loaded = await page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    scripts = [(await approver.http.get(url)).text for url in set(loaded) if url.endswith(".js")]
    assert scripts
    assert not any("cm-content" in script for script in scripts)


async def test_each_example_saves_or_names_the_role_that_it_needs(visit, team, manager, agent, path):
    page = await visit(manager, path, **PHONE)

    async def use(example):
        await button(page, "Examples").click()
        await button(page, f"Use: {example}").click()

    await use("A coding agent")
    await review_and_save(page, 1)
    assert (await in_force(team))["source"] == CODING_AGENT.read_text()

    await team.manage("updateRole", role="approver", name="Help: desk")
    await page.reload()
    await button(page, "Examples").click()
    await expect(page.get_by_text("It needs a role named")).to_have_text([re.compile("“finance”")])
    await assert_accessible(page)
    await button(page, "Use: Refund tiers").click()
    await expect(page.get_by_role("list", name="Problems")).to_contain_text("finance")
    await page.get_by_role("link", name="Roles", exact=True).click()
    await team.role("Finance")
    await page.get_by_role("link", name="Policy", exact=True).click()
    await expect(editor(page)).to_have_accessible_description("No errors or warnings")
    await review_and_save(page, 2)
    assert await agent.outcome(await refund(agent, 2000)) == "APPROVED"
    large = await agent.item(await refund(agent, 900_000), "approvalsRequired targets { name }")
    assert large == {"approvalsRequired": 2, "targets": [{"name": "Finance"}]}

    await use("A freeze")
    await review_and_save(page, 3)
    assert await agent.outcome(await refund(agent, 2000)) == "DENIED"
    assert "name: small refunds" in (await in_force(team))["source"]


async def test_a_call_is_tried_against_the_draft_as_it_changes(visit, team, manager, agent, path):
    page = await visit(manager, path)
    trying = page.get_by_role("region", name="Try a call")
    await trying.get_by_label("Tool").fill(" Refund ")
    await trying.get_by_label("Arguments").fill('{"cents": 20}')
    await button(trying, "Try it").click()
    await expect(trying).to_contain_text("No rule matches")
    await write(page, SMALL_REFUNDS)
    await expect(trying).to_contain_text("Allowed by the rule “small refunds”")

    await trying.get_by_label("Arguments").fill('{"cents": 9000}')
    await button(trying, "Try it").click()
    await expect(trying).to_contain_text(
        re.compile("Sent to a person by the rule “everything else”.*approver")
    )
    await trying.get_by_label("Arguments").fill("{cents: 20}")
    await button(trying, "Try it").click()
    await expect(trying.get_by_role("alert")).to_contain_text("JSON")

    when = "args.id == 9007199254740993 && session == 's1' && metadata.branch == 'main'"
    await write(page, f"rules:\n  - name: exact\n    agent: {agent.name}\n    when: {when}\n    then: deny")
    await trying.get_by_label("Arguments").fill('{"id": 9007199254740993}')
    await trying.get_by_label("Agent").select_option(agent.id)
    await trying.get_by_text("Session and metadata").click()
    await trying.get_by_label("Session").fill("s1")
    await trying.get_by_label("Metadata").fill("main")
    await button(trying, "Try it").click()
    await expect(trying).to_contain_text("the metadata must be JSON")
    await trying.get_by_label("Metadata").fill('{"branch": "main"}')
    await button(trying, "Try it").click()
    await expect(trying).to_contain_text("Denied by the rule “exact”")
    await assert_accessible(page)
    assert await in_force(team) is None
    assert await agent.raised(open=None) == []


async def test_the_replay_puts_what_people_refused_on_top(visit, team, manager, agent, path):
    clerk = await team.person(await team.role("finance"))
    await clerk.answer(await refund(agent, 100, roles=["finance"]), "DENY", text="<b>Fraud</b>")
    await clerk.answer(await refund(agent, 200, roles=["finance"], editable=True), arguments={"cents": 150})
    await clerk.answer(await refund(agent, 7000, roles=["finance"]), "DENY")
    page = await visit(manager, path, **PHONE)
    await write(
        page, SMALL_REFUNDS.replace("rules:", "rules:\n  - { name: no drops, tool: drop, then: deny }")
    )
    await button(page, "Review and save").click()

    dialog = page.get_by_role("dialog")
    refused = dialog.get_by_role("region", name="Refused calls that it would allow")
    await expect(
        refused.get_by_text("It would allow 2 calls that a person denied or edited")
    ).to_be_in_viewport()
    await expect(refused.get_by_role("listitem")).to_contain_text(["Refund 200?", "“<b>Fraud</b>”"])
    await expect(dialog.locator(".figures > div")).to_have_text(["Allowed2", "Sent to a person1", "Denied0"])
    await expect(dialog).to_contain_text("Rules that decided none of them: “no drops”")
    await button(refused, "Call: Refund 200?").click()
    await expect(refused.get_by_role("table", name="What changed")).to_contain_text("cents200150")
    await expect(button(dialog, "Save as version 1")).to_be_in_viewport(ratio=1)
    await assert_accessible(page)
    await confirm(page, "Cancel")
    assert await in_force(team) is None


async def test_a_draft_outlasts_its_tab_discarding_and_a_conflict(visit, team, manager, path):
    await save(team, ASK_ALL.replace("\n", "\r\n"))
    page = await visit(manager, path)
    await expect_text(page, ASK_ALL)
    await expect(button(page, "Review and save")).to_be_disabled()
    await save(team, SMALL_REFUNDS)
    await expect_text(page, SMALL_REFUNDS)

    mine = SMALL_REFUNDS + "    priority: high\n"
    await write(page, mine)
    await page.get_by_role("link", name="Queue").click()
    await page.go_back()
    await expect_text(page, mine)
    first, page = page, await page.context.new_page()
    await page.goto(path)
    await expect_text(page, mine)
    await button(first, "Discard draft").click()
    await expect_text(page, SMALL_REFUNDS)
    await button(first, "Undo").click()
    await first.close()
    await page.reload()
    await expect_text(page, mine)

    await button(page, "Review and save").click()
    await save(team, SMALL_REFUNDS.replace("5000", "3000"))
    await confirm(page, "Save as version 3")
    await expect(page.get_by_role("dialog")).to_contain_text("Another version was saved in the meantime")
    await confirm(page, "Cancel")
    conflict = page.get_by_role("region", name="A newer version")
    await expect(changed(conflict, "added")).to_have_text(["when: args.cents < 3000"])
    await expect_text(page, mine)
    await expect(button(page, "Review and save")).to_be_disabled()
    await assert_accessible(page)
    await button(page, "Add their changes to my draft").click()
    await review_and_save(page, 4)
    assert (await in_force(team))["source"] == mine.replace("5000", "3000")


async def test_a_draft_outlasts_a_hub_that_stops_as_it_is_saved(database, visit):
    async with serving(database) as hub:
        team = await hub.team()
        page = await visit(await team.person("admin"), f"/settings/{team.slug}/policy")
        await write(page, ASK_ALL)
        await button(page, "Review and save").click()
        await expect(button(page, "Save as version 1")).to_be_enabled()
        await hub.stop()
        await button(page, "Save as version 1").click()
        await expect(page.get_by_role("dialog")).to_contain_text("The hub cannot be reached")
        await confirm(page, "Cancel")
        await write(page, SMALL_REFUNDS)
        await expect(editor(page)).to_have_accessible_description("Not checked")

        await hub.start()
        await expect(editor(page)).to_have_accessible_description("No errors or warnings")
        await review_and_save(page, 1)
        assert (await in_force(team))["source"] == SMALL_REFUNDS


async def test_if_storage_is_full_the_browser_asks_before_a_draft_is_lost(visit, manager, path):
    page = await visit(manager, path)
    await page.evaluate(FILL_STORAGE)
    await editor(page).click()
    await write(page, ASK_ALL)
    await page.get_by_role("link", name="Queue").click()
    async with page.expect_event("dialog") as asked:
        await page.close(run_before_unload=True)
    assert (await asked.value).type == "beforeunload"
    await (await asked.value).dismiss()
    await page.go_back()
    await expect_text(page, ASK_ALL)


async def test_a_draft_that_cannot_be_merged_replaces_a_newer_version_only_by_choice(
    visit, team, manager, path
):
    await save(team, SMALL_REFUNDS)
    page = await visit(manager, path)
    await write(page, SMALL_REFUNDS.replace("5000", "8000"))
    await save(team, SMALL_REFUNDS.replace("5000", "3000"))
    await expect(page.get_by_role("alert")).to_contain_text("You changed the same part")
    await expect(button(page, "Add their changes to my draft")).to_have_count(0)
    await button(page, "Keep my draft as it is").click()
    await button(page, "Review and save").click()
    await expect(changed(page.get_by_role("dialog"), "removed")).to_have_text(["when: args.cents < 3000"])
    await confirm(page, "Save as version 3")
    await expect(page.get_by_text("Version 3 is in force")).to_be_visible()
    assert "8000" in (await in_force(team))["source"]


async def test_versions_show_their_differences_and_going_back_keeps_the_draft(visit, team, manager, path):
    for number in range(1, 24):
        await save(team, SMALL_REFUNDS.replace("5000", f"{number}00"))
    page = await visit(manager, path, **PHONE)
    versions = page.get_by_role("region", name="Versions")
    await expect(rows(page, "Versions").first).to_contain_text(re.compile("Version 23.*In force"))
    await expect(button(page, "Changes: Version 14")).to_have_count(0)
    await button(page, "Show older").click()
    await button(page, "Changes: Version 14").click()
    await expect(changed(versions, "removed")).to_have_text(["when: args.cents < 1300"])
    await expect(changed(versions, "added")).to_have_text(["when: args.cents < 1400"])
    await assert_accessible(page)

    await page.goto(f"{path}?version=2")
    await expect(changed(versions, "added")).to_have_text(["when: args.cents < 200"])
    await expect(changed(versions, "added")).to_be_in_viewport()
    await write(page, ASK_ALL)
    await button(page, "Go back to version 1").click()
    await expect(changed(page.get_by_role("dialog"), "removed")).to_have_text(["when: args.cents < 2300"])
    await confirm(page, "Save as version 24")
    await expect(rows(page, "Versions").first).to_contain_text(re.compile("Version 24.*In force"))
    assert (await in_force(team))["source"] == SMALL_REFUNDS.replace("5000", "100")
    await editor(page).scroll_into_view_if_needed()
    await expect_text(page, ASK_ALL)


async def test_limits_fill_up_without_a_reload_and_the_feed_leads_to_them(visit, team, manager, agent, path):
    await save(team, SMALL_REFUNDS.replace("rules:", "rules:\n  - { name: looking, tool: ls, then: allow }"))
    page = await visit(manager, path, locale="en-US")
    limits = rows(page, "Limits")
    await expect(limits).to_contain_text(["each agent0 of 1,000 calls", "0 of 2 calls0 of 9,000 in total"])
    await agent.ask(tool="ls")
    await refund(agent, 1500)
    await expect(limits).to_contain_text([f"{agent.name}1 of 1,000 calls", "1 of 2 calls1,500 of 9,000"])
    for _ in range(2):
        await refund(agent, 1500)
    await expect(limits.last).to_contain_text("Reached")
    await assert_accessible(page)

    await page.get_by_role("link", name="Feed").click()
    await expect(page.locator(".feed-event:has(.lucide-gauge)")).to_contain_text("small refunds")
    await page.get_by_role("link", name="See the limits").click()
    await page.get_by_role("link", name="Audit").click()
    await rows(page, "Audit trail").get_by_role("link", name="See what changed").click()
    await expect(changed(page, "added").first).to_have_text("rules:")


async def test_of_many_limits_the_fullest_are_shown_first(visit, team, manager, agent, path):
    await save(
        team, "rules:\n" + "".join(f"- {{ name: r{n}, tool: t{n}, then: allow }}\n" for n in range(30))
    )
    await agent.ask(tool="t29")
    page = await visit(manager, path)
    limits = rows(page, "Limits")

    await expect(limits).to_have_count(10)
    await expect(limits.first).to_contain_text("r29")
    await button(page, "Show all 30").click()
    await expect(limits).to_have_count(30)


async def test_an_item_names_its_rule_and_only_a_manager_retargets_it(visit, team, agent, approver):
    await save(team, ASK_ALL)
    item = await refund(agent, 9000)
    theirs = await visit(approver, f"/items/{item}")
    await expect(pane(theirs)).to_contain_text("Routed by the rule “everything else” of policy version 1")
    await expect(button(theirs, "Dismiss")).to_be_visible()
    await expect(button(theirs, "Change who is asked")).to_have_count(0)
    await expect(pane(theirs).get_by_role("link")).to_have_count(0)

    page = await visit(await team.person("admin", "approver"), f"/items/{item}")
    await expect(button(page, "Change who is asked")).to_be_visible()
    await page.get_by_role("link", name="policy version 1").click()
    await expect(button(page, "Changes: Version 1")).to_have_attribute("aria-expanded", "true")


async def test_settled_leaves_automatic_answers_out_until_asked(visit, team, agent, approver, manager):
    no_drops = "  - { name: <i>no drops</i>, tool: drop, then: deny, reason: Ask the database team. }\n"
    await save(team, SMALL_REFUNDS.replace(EVERYTHING_ELSE, no_drops + EVERYTHING_ELSE))
    allowed = await refund(agent, 20)
    page = await visit(approver, f"/settled/{allowed}")
    await expect(pane(page)).to_contain_text("Approved by the rule “small refunds” of policy version 1")
    await expect(page.get_by_text("Nobody has settled anything yet")).to_be_visible()
    await approver.answer(await refund(agent, 9000))
    await expect(titles(page)).to_have_text(["Refund 9000?"])

    await page.get_by_label("Show automatic answers").check()
    await expect(titles(page)).to_have_text(["Refund 9000?", "Refund 20?"])
    await agent.ask("Drop it?", tool="drop")
    await expect(row(page, "Drop it?")).to_contain_text(re.compile("Denied.*Automatic"))
    await row(page, "Drop it?").click()
    await expect(pane(page)).to_contain_text(
        re.compile("Denied by the rule “<i>no drops</i>”.*database team")
    )
    await assert_accessible(page)

    audit = await visit(manager, f"/settings/{team.slug}/audit")
    denial = rows(audit, "Audit trail").filter(has_text="item.settled").first
    await expect(denial.locator(".tag")).to_have_text(["Denied", "Automatic"])
    await denial.get_by_role("button").click()
    await expect(audit.locator(".audit-facts")).to_contain_text("Rule<i>no drops</i> (policy version 1)")
