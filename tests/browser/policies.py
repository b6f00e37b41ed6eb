"""Saving a policy, and working its editor."""

from playwright.async_api import expect

from tests.browser.dialogs import button
from tests.harness import ROOT

CODING_AGENT = ROOT / "client/holdhub_client/presets/coding-agent.yaml"
EVERYTHING_ELSE = "  - name: everything else\n    then: ask\n    roles: [approver]\n"
ASK_ALL = f"rules:\n{EVERYTHING_ELSE}"
SMALL_REFUNDS = f"""\
rules:
  - name: small refunds
    tool: refund
    when: args.cents < 5000
    then: allow
    limit: {{ per: 1d, calls: 2, sum: args.cents, total: 9000 }}
{EVERYTHING_ELSE}"""


async def save(team, source):
    await team.manage("setPolicy", "version", source=source)


async def in_force(team):
    return (await team.read("policy { version source }"))["policy"]


def editor(page):
    return page.get_by_role("textbox", name="Policy", exact=True)


async def write(page, source):
    """Replace the editor's text, as pasting does."""
    await editor(page).focus()
    await page.keyboard.press("ControlOrMeta+a")
    await page.keyboard.insert_text(source)


async def expect_text(page, source):
    """For a text that is short enough for the editor to draw all of it."""
    await expect(editor(page).locator(".cm-line")).to_have_text(source.split("\n"))


async def review_and_save(page, version):
    await button(page, "Review and save").click()
    await button(page, f"Save as version {version}").click()
    await expect(page.get_by_text(f"Saved as version {version}.")).to_be_visible()
