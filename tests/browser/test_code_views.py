"""A call is shown as what it is: an edit as a diff, and a command, a query or a file as code."""

from textwrap import indent

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button

STEPS = "".join(f"    step({number})\n" for number in range(30))
OLD = f"def check(amount):\n    if amount > 100:\n{STEPS}    return True\n"
NEW = f"def check(amount):\n    if amount >= 1000:\n{STEPS}\treturn Tr\u200bue\n"
BLOCK = "".join(f"  pay({number}, 100)\n" for number in range(320))
PATCH = "*** Begin Patch\n*** Update File: a.sql\n@@\n--- why\n-limit 5\n+limit 50\n*** End Patch"


def listing(page, name):
    return page.get_by_role("list", name=name, exact=True)


def marked(within, kind):
    return within.locator(f".{kind} mark.changed")


async def scripts_of(page):
    return " ".join(await page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)"))


async def test_edits_are_diffs_and_their_libraries_load_only_when_needed(agent, approver, visit):
    await agent.ask("Refund", tool="refund", arguments={"cents": 5, "note": "Plain"})
    edits = [
        {"oldText": "cents < 50", "newText": "cents < 5000"},
        {"old_str": "退款上限是一百元", "new_str": "退款上限是一千元"},
        {"oldString": "same", "newString": "same"},
        {"old_code": BLOCK, "new_code": f"try:\n{indent(BLOCK, '  ').replace('(7, 100)', '(7, 1000)')}"},
    ]
    arguments = {"file_path": "a.py", "old_string": OLD, "replace_all": False, "new_string": NEW}
    await agent.ask("Edit", tool="Edit", arguments={**arguments, "edits": edits, "input": PATCH})
    page = await visit(approver, **PHONE)
    await page.get_by_role("link", name="Refund").click()
    call = page.get_by_role("region", name="Tool and arguments")
    await expect(call).to_contain_text('"Plain"')
    before = await scripts_of(page)
    assert "ItemView" in before
    assert not any(name in before for name in ("Diff", "Coloured", "compare"))

    await button(page, "Item after").click()
    diff = listing(page, "old_string → new_string")
    await expect(marked(diff, "removed")).to_have_text(["100", "····", "True"])
    await expect(marked(diff, "added")).to_have_text(["=", "1000", "→", "TrU+200Bue"])
    await expect(marked(listing(page, "oldText → newText"), "added")).to_have_text(["5000"])
    await expect(marked(listing(page, "old_str → new_str"), "added")).to_have_text(["千"])
    indented = marked(listing(page, "old_code → new_code"), "added")
    await expect(indented.filter(has_not_text="·")).to_have_text(["1000"])
    await expect(listing(page, "input").locator(".removed code")).to_have_text(["-- why", "limit 5"])
    await expect(marked(listing(page, "input"), "added")).to_have_text(["50"])
    for other in ('file_path"a.py"', "replace_allfalse", 'oldString"same"newString"same"', "*** End Patch"):
        await expect(call).to_contain_text(other)
    await assert_accessible(page)

    await expect(diff).not_to_contain_text("step(15)")
    await button(diff, "Show 24 unchanged lines").click()
    await expect(diff).to_contain_text("step(15)")
    await button(call, "Raw").click()
    await expect(call).to_contain_text(r'"old_string":"def check(amount):\n')


async def test_code_has_real_lines_and_is_whole_without_its_colours(agent, approver, visit):
    arguments = {
        "command": "ls \u202e# tidy" + "\n" * 500 + "rm -rf /srv",
        "query": "SELECT id\nFROM refunds",
        "path": "notes.md",
        "content": "<b>One</b>\r\nTwo",
        "edit": {"old_text": "limit 5", "new_text": "limit 6"},
    }
    table = f"|{'A wide column|' * 12}\n|{'-|' * 12}\n|{'1234567.89|' * 12}"
    item = await agent.ask(tool="run", arguments=arguments, body=table)
    page = await visit(approver, f"/items/{item}", **PHONE)

    async def expect_lines():
        for name, lines in {
            "command": ["ls U+202E# tidy", "499 blank lines", "rm -rf /srv"],
            "query": ["SELECT id", "FROM refunds"],
            "content": ["<b>One</b>U+000D", "Two"],
        }.items():
            await expect(listing(page, name).get_by_role("listitem")).to_have_text(lines)

    await expect(listing(page, "query").locator(".hljs-keyword")).to_have_text(["SELECT", "FROM"])
    await expect_lines()
    cell = page.get_by_role("cell").last
    await cell.scroll_into_view_if_needed()
    await expect(cell).to_be_in_viewport(ratio=0.9)
    assert (await cell.bounding_box())["height"] < 40
    await assert_accessible(page)

    await page.route("**/assets/{Coloured,Diff}-*.js", lambda route: route.abort())
    await page.reload()
    await expect_lines()
    await expect(page.locator(".item-call")).to_contain_text('old_text"limit 5"new_text"limit 6"')


async def test_an_approvers_edit_is_a_diff_even_in_a_large_file(agent, approver, visit):
    lines = [f"line {number} of the file" for number in range(20_000)]
    asked = {"cents": 5, "content": "\n".join(lines)}
    item = await agent.ask(tool="write", arguments=asked, editable=True)
    lines[12_000] = "line 12000 of another file"
    await approver.answer(item, arguments={"cents": 6, "content": "\n".join(lines)})

    page = await visit(approver, f"/settled/{item}")

    changes = page.get_by_role("table", name="What changed")
    await expect(marked(changes, "added")).to_have_text(["another"])
    await expect(changes.get_by_role("row", name="cents").get_by_role("cell")).to_have_text(["5", "6"])
    await button(changes, "Show 11997 unchanged lines").click()
    await expect(changes).to_contain_text("line 11000 of the file")
