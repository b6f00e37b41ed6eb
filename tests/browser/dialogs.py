"""Working the lists and dialogs of the settings and the account page."""

from playwright.async_api import expect


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def rows(page, section):
    return page.get_by_role("region", name=section, exact=True).get_by_role("listitem")


async def confirm(page, verb):
    """Press a dialog's button once its warnings are in. It holds back a press that comes before them."""
    dialog = page.get_by_role("dialog")
    await expect(dialog).not_to_contain_text("Checking what this would affect")
    await button(dialog, verb).click()


async def take_secret(page):
    """The token or link in the open dialog, which is nowhere on the page once that is closed."""
    secret = await page.get_by_role("dialog").locator("pre").inner_text()
    await confirm(page, "Done")
    await expect(page.locator("body")).not_to_contain_text(secret)
    return secret
