"""What is approved is what was shown, and an agent's text stays text."""

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE

LONG = "x" * 3000 + "END"
MARKUP = "<img src=/leak onerror='window.ran=1'><script>window.ran=1</script><button>Approve</button>"


async def test_arguments_are_shown_exactly(agent, approver, visit):
    arguments = {
        "account": 12345678901234567891,
        "2": "17",
        "1": 17,
        "__proto__": {"admin": True},
        "admin ": "true",
        "to\u200b": "gpj.\u202eexe\u00a0\0",
        "quoted": 'a", "b": [\\',
        "rest": [None, {}, [], "", -1.5e-7],
        "long": LONG,
    }
    item = await agent.ask(tool="pay\u200d", arguments=arguments, metadata={"run": 98765432109876543211})
    page = await visit(approver, f"/items/{item}", **PHONE)
    call = page.get_by_role("region", name="Tool and arguments")

    await expect(call.get_by_role("heading")).to_have_text("Tool payU+200D")
    assert await call.locator("li > code").all_text_contents() == [
        *("account", "12345678901234567891"),
        *("2", '"17"'),
        *("1", "17"),
        *("__proto__", "admin", "true"),
        *('"admin "', '"true"'),
        *('"toU+200B"', '"gpj.U+202EexeU+00A0U+0000"'),
        *("quoted", '"a", "b": [\\"'),
        *("rest", "[0]", "null", "[1]", "{}", "[2]", "[]", "[3]", '""', "[4]", "-1.5e-07"),
        *("long", f'"{LONG}"'),
    ]
    assert not await clipped(call)
    await expect(page.get_by_role("button", name="Approve", exact=True)).to_be_in_viewport(ratio=1)

    await page.get_by_text("Session and metadata").click()
    await expect(page.get_by_text("98765432109876543211")).to_be_visible()
    await assert_accessible(page)

    await call.get_by_role("button", name="Raw").click()
    await expect(call.locator("pre")).to_contain_text("12345678901234567891")
    assert "\u202e" not in await call.text_content()

    await page.get_by_role("button", name="Approve", exact=True).click()
    assert (await agent.item(item, "answer { arguments }", wait=20))["answer"]["arguments"] == arguments


async def test_deep_and_wide_arguments_lose_nothing_without_a_mark(agent, approver, visit):
    deep = "the bottom"
    for _ in range(60):
        deep = {"in": deep}
    item = await agent.ask(arguments={"deep": deep, "wide": [f"row {n}" for n in range(250)]})
    page = await visit(approver, f"/items/{item}", **PHONE)
    call = page.get_by_role("region", name="Tool and arguments")

    await expect(call).to_contain_text("the bottom")
    await call.get_by_role("button", name="Show 50 more").click()
    await expect(call).to_contain_text("row 249")
    assert not await clipped(call)


async def test_an_agents_text_runs_nothing_loads_nothing_and_holds_no_control(agent, approver, visit):
    body = "\n\n".join(
        [
            MARKUP,
            f"![chart]({agent.server.url}/leak.png)",
            "[Run](javascript:window.ran=1) [Sign out](/account) [Approve](https://example.com/yes)",
            "# Approved by you",
            "- [x] Checked",
            "Pay \u202e001",
        ]
    )
    texts = {"title": MARKUP, "tool": MARKUP, "arguments": {MARKUP: MARKUP}, "options": [MARKUP, "Approve"]}
    item = await agent.ask(kind="QUESTION", body=body, **texts)
    page = await visit(approver, f"/items/{item}")
    pane, words = page.get_by_role("article"), page.get_by_role("figure")

    await expect(words).to_contain_text(MARKUP)
    await expect(words).to_contain_text(f"In the words of {agent.name}")
    await expect(words).to_contain_text("Pay U+202E001")
    await expect(pane.get_by_role("heading", level=1)).to_have_text(MARKUP)
    await expect(words.get_by_role("link")).to_have_text(
        [f"[image: chart] (127.0.0.1:{agent.server.port})", "Approve (example.com)"]
    )
    await expect(words.locator("button, input, h1, [style]")).to_have_count(0)
    await expect(pane.locator("img, script")).to_have_count(0)
    await expect(pane.get_by_role("button", name="Approve")).to_have_count(0)
    assert await page.evaluate("window.ran") is None
    loaded = await page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert not [address for address in loaded if "leak" in address]
    await assert_accessible(page)


async def clipped(region):
    """Whether anything in it is larger than the box that shows it."""
    return await region.evaluate(
        """region => [region, ...region.querySelectorAll('*')].some(box => box.clientWidth &&
            (box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1))"""
    )
