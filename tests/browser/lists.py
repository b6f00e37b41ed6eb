"""Finding the rows of the queue and of the settled list, and filling them."""

import re

from playwright.async_api import expect


def titles(page):
    return page.locator(".queue-title")


def row(page, title):
    exactly = page.get_by_text(title, exact=True)
    return page.get_by_role("list", name="Items").get_by_role("link").filter(has=exactly)


async def expect_open(page, item):
    await expect(page).to_have_url(re.compile(rf"/{item}(\?|$)"))


async def flood(agent, count, prefix="Flood", **fields):
    """Many items in one call, titled with their numbers."""
    items = [{"title": f"{prefix} {number}", **fields} for number in range(count)]
    turn = await agent.call(
        "parkTurn", "items { id }", input={"session": prefix, "state": "", "items": items}
    )
    return [item["id"] for item in turn["items"]]
