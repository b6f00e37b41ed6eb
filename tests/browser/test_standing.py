"""Giving a standing approval beside Approve, and revoking it."""

import re

from playwright.async_api import expect

from tests.browser import dialogs
from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.policies import save
from tests.browser.test_item import button, go, pane

RULES = """\
rules:
  - { name: commands, tool: Bash, then: ask, roles: [approver], standing: [command] }
  - { name: edits, tool: Edit, then: ask, roles: [approver], standing: [] }
  - { name: deploys, tool: deploy, then: ask, roles: [approver], standing: false }
"""


def offer(page):
    return pane(page).get_by_role("button", name="Approve for")


def run(agent, command, session="s1", **more):
    return agent.ask(f"Run {command}?", tool="Bash", arguments={"command": command, **more}, session=session)


async def in_force(team):
    return (await team.read("standingApprovals { session usesLeft }"))["standingApprovals"]


async def test_one_click_covers_what_the_button_says_until_it_is_revoked(visit, team, approver):
    await save(team, RULES)
    agent = await team.agent("coder")
    page = await visit(approver, f"/items/{await run(agent, 'pytest -q')}")
    await expect(offer(page)).to_have_text(
        "Approve for 1 hour coder may call Bash with the same command and any other arguments "
        "that match the rule “commands”, in this session, now and up to 100 more times",
        use_inner_text=True,
    )
    await assert_accessible(page)
    await offer(page).dblclick()
    given = pane(page).get_by_role("region", name="Standing approval")
    await expect(given).to_contain_text(re.compile("in the session s1.*100 uses left"))
    assert await in_force(team) == [{"session": "s1", "usesLeft": 100}]

    covered = await run(agent, "pytest -q", description="Again")
    assert await agent.outcome(covered) == "APPROVED"
    assert await agent.outcome(await run(agent, "rm -rf .")) is None
    assert await agent.outcome(await run(agent, "pytest -q", session="s2")) is None
    await expect(given).to_contain_text("99 uses left")
    await assert_accessible(page)

    await go(page, covered)
    await expect(pane(page)).to_contain_text("Approved by your standing approval")
    await pane(page).get_by_role("link", name="See the standing approvals in force").click()
    await expect(dialogs.rows(page, "Your standing approvals").first).to_contain_text("commandpytest -q")
    await dialogs.button(page, "Revoke standing approval: coder, Bash").click()
    await expect(page.get_by_role("dialog")).to_contain_text("commandpytest -q")
    await dialogs.confirm(page, "Revoke standing approval")
    await expect(page.get_by_text("None is in force.")).to_be_visible()
    assert await agent.outcome(await run(agent, "pytest -q")) is None


async def test_other_terms_change_the_button_and_what_it_gives(visit, team, agent, approver):
    await save(team, RULES)
    item = await agent.ask(tool="Edit", arguments={"path": "a.py"})
    page = await visit(approver, f"/items/{item}", **PHONE)
    await button(page, "Change the standing approval\u2019s terms").tap()
    for label, choice in {"For": "8 hours", "Uses": "1", "Sessions": "All"}.items():
        await page.get_by_role("combobox", name=label).select_option(label=choice)
    await expect(offer(page)).to_have_text(
        re.compile(
            "Approve for 8 hours.*any arguments that match the rule “edits”, "
            "in all its sessions, now and once more"
        )
    )
    await assert_accessible(page)
    await offer(page).tap()
    given = pane(page).get_by_role("region", name="Standing approval")
    await expect(given).to_contain_text("1 use left · ends in 8 h")

    assert await agent.outcome(await agent.ask(tool="Edit", arguments={"path": "b.py"})) == "APPROVED"
    await expect(given).to_have_count(0)


async def test_it_is_offered_only_where_it_can_be_given(visit, team, agent, approver):
    await save(team, RULES)
    page = await visit(approver)
    for fields in ({"tool": "deploy"}, {}, {"tool": "refund", "approvalsRequired": 2}):
        await go(page, await agent.ask(f"With {fields}?", **fields))
        await expect(pane(page).get_by_role("heading", level=1)).to_have_text(f"With {fields}?")
        await expect(offer(page)).to_have_count(0)

    item = await agent.ask(tool="refund", arguments={"cents": 20}, editable=True)
    await go(page, item)
    await expect(offer(page)).to_contain_text("with exactly these arguments")
    await button(page, "Edit").click()
    await expect(offer(page)).to_have_count(0)
    await button(page, "Discard edit").click()
    await expect(offer(page)).to_be_enabled()
    await page.keyboard.press("a")
    assert await agent.outcome(item, wait=20) == "APPROVED"
    assert await in_force(team) == []


async def test_long_names_leave_the_terms_and_approve_in_sight(visit, team, approver):
    agent = await team.agent("a" * 100)
    page = await visit(approver, f"/items/{await agent.ask(tool='<b>t</b>' * 60)}", **PHONE)
    for shown in (offer(page), button(page, "Approve")):
        await expect(shown).to_be_in_viewport(ratio=1)
    await expect(offer(page)).to_contain_text("<b>t</b>")
    await assert_accessible(page)


async def test_an_approver_lists_their_own_and_a_manager_everyones(visit, team, agent, manager):
    ada, ben = await team.people(2)
    path = f"/settings/{team.slug}/standing"
    hers, all_of_them = await visit(ada, path, **PHONE), await visit(manager, path)
    await expect(hers.get_by_text("None is in force.")).to_be_visible()
    await ada.answer(await agent.ask(tool="lint", session="s1"), standing={})
    await ben.answer(await agent.ask(tool="build", session="s1"), standing={})
    await expect(dialogs.rows(all_of_them, "Standing approvals")).to_have_count(2)
    await expect(dialogs.rows(hers, "Your standing approvals")).to_have_text(
        [re.compile("lint.*given by you")]
    )
    await assert_accessible(hers)

    covered = await agent.ask(tool="build", session="s1")
    await dialogs.button(all_of_them, f"Revoke standing approval: {agent.name}, lint").click()
    await dialogs.confirm(all_of_them, "Revoke standing approval")
    await expect(hers.get_by_text("None is in force.")).to_be_visible()
    await hers.get_by_role("link", name="Feed").click()
    await expect(hers.locator(".feed-event:has(.lucide-repeat-off)")).to_contain_text("lint")
    await expect(hers.locator(".feed-event:has(.lucide-repeat)").last).to_contain_text(
        re.compile("for lint.*For 100 calls with the same arguments, in the session s1, until")
    )
    await go(hers, covered)
    await expect(pane(hers)).to_contain_text(f"Approved by a standing approval from {ben.name}")
