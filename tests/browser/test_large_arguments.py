"""Arguments of up to 2 MB can be read whole and approved.

A page freezes when it lays out an element for each line or entry, so these count elements.
"""

import json

import pytest
from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button, rows
from tests.browser.test_item import pane

LINE = "    total = total + price * 2  # größe 😀\n"
FEW_ELEMENTS = 10_000


def content_of(size):
    return LINE * (size // len(json.dumps(LINE, ensure_ascii=False)[1:-1].encode())) + "the last \u202eline"


def box(page):
    return page.get_by_role("region", name="characters")


async def elements(page):
    return await page.evaluate("document.querySelectorAll('*').length")


@pytest.mark.parametrize(("size", "screen"), [(300_000, PHONE), (2_090_000, {})], ids=["300 KB", "2 MB"])
async def test_a_large_file_is_read_to_its_end_and_approved(agent, approver, visit, size, screen):
    arguments = {"content": content_of(size), "file_path": "/srv/app/prices.py"}
    item = await agent.ask("Write prices.py", tool="Write", arguments=arguments)
    page = await visit(approver, f"/items/{item}", **screen)

    await expect(box(page).locator(".line-end").first).to_be_visible()
    await expect(page.get_by_text("/srv/app/prices.py")).to_be_visible()
    assert await box(page).text_content() == f'"{arguments["content"]}"'
    await expect(page.get_by_text(f"{len(arguments['content']):,} characters")).to_be_visible()
    await box(page).press("End")
    await expect(box(page).get_by_text("U+202E", exact=True)).to_be_in_viewport()
    await box(page).press("Home")
    assert await box(page).evaluate("box => box.scrollTop") == 0  # At once, with no animation to be dropped.
    assert await elements(page) < FEW_ELEMENTS
    await assert_accessible(page)

    await button(page, "Raw").click()
    await expect(box(page).locator("code").first).to_contain_text('{"content":')
    assert json.loads(await box(page).text_content()) == arguments

    replies = []
    page.on("response", lambda reply: reply.url.endswith("/graphql") and replies.append(reply))
    await button(page, "Approve").click()
    await expect(pane(page)).to_contain_text("Approved by you")
    await agent.redeem(item, tool="Write", arguments=arguments)
    await expect(pane(page)).to_contain_text("The agent began to run it")
    # The arguments are read only once. A reply that the page stopped reading has a length, but no body.
    assert 0 < max(int(reply.headers["content-length"]) for reply in replies) < 100_000


@pytest.mark.parametrize(
    "arguments",
    [
        {"content": "x" + "😀" * 100_000},
        {"content": "a\n" * 690_000},
        {"content": "\x7f" * 500_000},
        {"rows": [[[7] * 50] * 50] * 50},
        {"edits": ["a\n" * 2_000] * 100},
    ],
    ids=["one line", "short lines", "hidden characters", "nested entries", "many values"],
)
async def test_other_large_shapes_are_whole_too(agent, approver, visit, arguments):
    page = await visit(approver, f"/items/{await agent.ask(arguments=arguments)}")
    await expect(button(page, "Approve")).to_be_enabled()

    parts = await box(page).locator("code").all_text_contents()
    shown = "".join(parts).replace("U+007F", "\x7f")
    if "content" in arguments:
        assert shown == f'"{arguments["content"]}"'
    else:
        assert json.loads(shown) == arguments
    assert await elements(page) < FEW_ELEMENTS


async def test_the_argument_beside_a_large_one_is_edited(agent, approver, visit):
    arguments = {"content": content_of(400_000), "file_path": "/etc/prices.py"}
    item = await agent.ask(tool="Write", arguments=arguments, editable=True)
    page = await visit(approver, f"/items/{item}")

    await button(page, "Edit").click()
    await expect(page.get_by_role("group", name="content")).to_contain_text("Too long to edit")
    await page.get_by_role("textbox", name="file_path").fill("/srv/prices.py")
    await button(page, "Approve edit").click()
    await expect(pane(page)).to_contain_text("Edited and approved by you")
    await expect(page.get_by_role("region", name="Tool and arguments")).to_contain_text("/srv/prices.py")
    await agent.redeem(item, tool="Write", arguments=arguments | {"file_path": "/srv/prices.py"})


async def test_the_audit_trail_loads_arguments_only_for_an_item_that_is_opened(team, agent, manager, visit):
    for name in "older", "newer":
        await agent.ask(name, arguments={"name": name, "content": content_of(300_000)})
    page = await visit(manager, "/feed")
    async with page.expect_response(
        lambda reply: "query AuditEvents(" in (reply.request.post_data or "")
    ) as read:
        await page.evaluate("path => history.pushState(null, '', path)", f"/settings/{team.slug}/audit")
    assert int((await read.value).headers["content-length"]) < 100_000

    for name in "older", "newer":
        toggle = rows(page, "Audit trail").filter(has_text=name).get_by_role("button", name="Item")
        await toggle.click()
        await expect(page.locator(".audit-facts .json-string")).to_have_text(f'"{name}"')
        await expect(box(page)).to_be_visible()
        await toggle.click()
