"""The Insights tab, and the rules that it drafts."""

import re

import pytest
from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button
from tests.browser.policies import CODING_AGENT, SMALL_REFUNDS, editor, in_force, review_and_save, save, write


@pytest.fixture
def path(team):
    return f"/settings/{team.slug}/insights"


async def approve(agent, approver, tool, times=10):
    for _ in range(times):
        await approver.answer(await agent.ask(tool=tool))


def offers(page):
    return page.get_by_role("button", name="Make this a rule")


def notes(page):
    return page.get_by_role("list", name="About the drafted rule")


async def test_the_figures_the_chart_and_the_table_count_the_same_calls(
    visit, team, agent, approver, manager, path
):
    page = await visit(manager, path, **PHONE)
    await expect(page.get_by_text("No agent asked for an approval in this time.")).to_be_visible()
    await save(team, SMALL_REFUNDS)
    for _ in range(2):
        await agent.ask(tool="refund", arguments={"cents": 20})
    await approver.answer(await agent.ask(tool="refund", arguments={"cents": 9000}), "DENY")
    await approve(agent, approver, "lint")
    await approve(agent, approver, "build", times=9)
    for tool in ("deploy", "mail"):
        await approve(agent, approver, tool)
    await approver.answer(await agent.ask(tool="deploy"), "DENY")
    await approver.answer(
        await agent.ask(tool="mail", arguments={"to": "a"}, editable=True), arguments={"to": "b"}
    )
    await approve(agent, approver, None)

    await page.get_by_label("Period").select_option("7")
    await expect(page.locator(".figures dd")).to_have_text(
        ["54", "96%", re.compile(" s$"), re.compile(" s$")]
    )
    await expect(page.locator(".insights-bars > div")).to_have_count(7)
    heights = await page.locator(".insights-bars > div > div").evaluate_all(
        "parts => parts.map(part => [part.className, part.getBoundingClientRect().height])"
    )
    automatic, person = (
        sum(high for name, high in heights if name == kind) for kind in ("automatic", "person")
    )
    assert person / automatic == pytest.approx(52 / 2, rel=0.05)
    await page.get_by_text("Show as a table").click()
    calls = (
        await page.get_by_role("table", name="Calls a day").locator("td:first-of-type").all_text_contents()
    )
    assert (len(calls), sum(map(int, calls))) == (7, 54)

    refunds = page.get_by_role("table", name="By tool").get_by_role("row", name="refund")
    await expect(refunds.get_by_role("cell")).to_have_text(["3", "33%", "0", "0", "1", re.compile(" s$")])
    await expect(offers(page)).to_have_count(1)
    await expect(offers(page)).to_have_accessible_name("Make this a rule: lint")
    await assert_accessible(page)

    theirs = await visit(approver, path)
    await expect(theirs.get_by_text("Only its managers can see its insights")).to_be_visible()


async def test_a_drafted_rule_matches_only_its_tool_whatever_the_name(
    visit, team, agent, approver, manager, path
):
    look_alikes = {
        "sql.*": "sql.drop",
        "a?[bc]": "axb",
        "x\uff0a": "xyz",
        "\u201cread|write, all\u201d": "read",
        'it\'s "so" # \\ \U0001f600\n    then: deny\u2028\u202e!': "it's",
    }
    for tool in look_alikes:
        await approve(agent, approver, tool)
    page = await visit(manager, path)
    for number in range(len(look_alikes)):
        await page.get_by_role("link", name="Insights").click()
        await offers(page).nth(number).click()
        await expect(notes(page)).to_contain_text("is drafted, and not saved")
    assert await in_force(team) is None
    await review_and_save(page, 1)

    for tool, other in look_alikes.items():
        assert await agent.outcome(await agent.ask(tool=tool)) == "APPROVED", tool
        assert await agent.outcome(await agent.ask(tool=other)) is None, other
    limits = (await team.read("policyLimits { calls perSeconds }"))["policyLimits"]
    assert limits == [{"calls": 20, "perSeconds": 86_400}] * len(look_alikes)


GUARDED = """\
# Ours.
Rules:
-   name: Allow Lint   # taken
    tool: other
    then: deny

-   name: never on main
    tool: [build, "L?NT"]
    When: has(args.main)
    then: deny
    reason: |
        Not there.
        # Really.

{}# The rest.
-   name: everything else
    then: ask
    roles: [approver]
"""
ALLOW = ['name: "allow lint"', 'tool: "lint"', "then: allow", "limit: { per: 1d, calls: 20 }"]
GUARDED_RULE = """\
-   name: "allow lint 2"
    tool: "lint"
    then: allow
    roles: ["approver"]
    limit: { per: 1d, calls: 20 }

"""
BLOCK = "  - " + "\n    ".join(ALLOW) + "\n"
FLOW = "{ " + ", ".join(ALLOW) + " }"


@pytest.mark.parametrize(
    ("before", "after", "saying"),
    [
        (
            GUARDED.format(""),
            GUARDED.format(GUARDED_RULE),
            "from the rule “everything else”.*“never on main”",
        ),
        ("rules: []  # none yet", f"rules:  # none yet\n{BLOCK}", "default role will see"),
        (
            "rules:\n  - name: a\n    tool: b\n    then: deny  # last",
            f"rules:\n  - name: a\n    tool: b\n    then: deny  # last\n{BLOCK}",
            "20 calls a day",
        ),
        (
            '{"rules": [{"name": "rest", "then": "ask"}]}',
            f'{{"rules": [{FLOW}, {{"name": "rest", "then": "ask"}}]}}',
            "from the rule “rest”",
        ),
        (
            "rules:\n  - { name: freeze, then: deny }\n  - { name: rest, then: ask }\n",
            f"rules:\n  - {{ name: freeze, then: deny }}\n{BLOCK}  - {{ name: rest, then: ask }}\n",
            "does nothing yet: the rule “freeze” comes first, and denies",
        ),
        (
            "rules:\n  - { name: two, tool: l*, then: ask, approvals: 2 }\n# The end.\n",
            f"rules:\n  - {{ name: two, tool: l*, then: ask, approvals: 2 }}\n{BLOCK}# The end.\n",
            "does nothing yet: the rule “two” comes first, and wants several approvers",
        ),
    ],
    ids=["guarded", "empty", "at the end", "json", "frozen", "two approvers"],
)
async def test_a_drafted_rule_overrides_nothing_stricter_and_keeps_the_text_around_it(
    visit, team, agent, approver, manager, path, before, after, saying
):
    await approve(agent, approver, "lint")
    await save(team, before)
    page = await visit(manager, path)
    await offers(page).click()
    await expect(notes(page)).to_contain_text(re.compile(saying))
    await expect(editor(page)).to_be_focused()
    assert (await in_force(team))["version"] == 1
    await review_and_save(page, 2)
    assert (await in_force(team))["source"] == after


async def test_a_drafted_rule_allows_the_calls_that_people_approved_and_not_the_others(
    visit, team, agent, approver, manager, path
):
    await save(team, CODING_AGENT.read_text())

    def edit(file):
        return agent.ask(tool="Edit", arguments={"file_path": file}, metadata={"cwd": "/repo"})

    for file in ["/etc/hosts", *["/repo/a.py"] * 9]:
        await approver.answer(await edit(file))
    for _ in range(10):
        await approver.answer(await agent.ask(tool="Bash", arguments={"command": "rm -rf build"}))
    page = await visit(manager, path)
    await button(page, "Make this a rule: Bash").click()
    await expect(page.get_by_role("alert")).to_contain_text(re.compile("none of its.*“destructive commands”"))

    await button(page, "Make this a rule: Edit").click()
    await expect(notes(page)).to_contain_text("from the rule “edits in the working folder”")
    await review_and_save(page, 2)
    assert await agent.outcome(await edit("/repo/b.py")) == "APPROVED"
    for file in ("/etc/hosts", "/repo/.git/config"):
        assert await agent.outcome(await edit(file)) is None


async def test_a_rule_drafted_for_a_shell_must_be_given_its_commands(
    visit, team, agent, approver, manager, path
):
    await save(team, CODING_AGENT.read_text())
    for _ in range(10):
        await approver.answer(await agent.ask(tool="Bash", arguments={"command": "pytest -q"}))
    page = await visit(manager, path)

    await button(page, "Make this a rule: Bash").click()

    await expect(notes(page)).to_contain_text("first list those to allow")
    await expect(page.get_by_text("commands is an empty list").first).to_be_visible()


async def test_no_rule_is_drafted_twice_or_into_a_draft_that_cannot_be_read(
    visit, agent, approver, manager, path
):
    await approve(agent, approver, "lint")
    page = await visit(manager, path)
    await offers(page).click()
    await expect(notes(page)).to_be_visible()
    await assert_accessible(page)
    await page.go_back()
    await offers(page).click()
    await expect(page.get_by_role("alert")).to_contain_text("“allow lint” already allows it")

    await page.go_forward()
    await expect(notes(page)).to_be_visible()
    await write(page, "rules: [half")
    await expect(notes(page)).to_have_count(0)
    await page.go_back()
    await offers(page).click()
    await expect(page.get_by_role("alert")).to_contain_text("Your unsaved policy cannot be read")
    await page.go_forward()
    await expect(editor(page)).to_have_text("rules: [half")
