"""`<holdhub-badge>` on a page of another origin."""

import pytest
from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import cookie_of
from tests.browser.sites import site
from tests.harness import serving
from tests.harness.relay import relay

PAGE = """<!doctype html><html lang="en"><title>Tools</title>
<meta http-equiv="Content-Security-Policy" content="style-src 'none'">
<main><h1>Tools</h1>{}</main>"""


@pytest.fixture
async def embedding(database, tmp_path, page):
    """A hub that allows a site, and a function that opens that site's page with some HTML in it."""
    with site(tmp_path) as origin:
        async with serving(database, HUB_ALLOWED_ORIGINS=origin) as hub:

            async def open_with(html):
                (tmp_path / "index.html").write_text(PAGE.format(html))
                await page.goto(origin)
                return page.locator("holdhub-badge")

            yield hub, open_with


async def test_two_lines_show_the_count_and_say_when_it_is_unknown(embedding, page):
    hub, open_with = embedding
    team = await hub.team()
    agent, person = await team.agent(), await team.person()
    async with relay(hub.url) as wire:
        badge = await open_with(
            f'<script src="{wire.url}/badge.js" defer></script>\n<holdhub-badge></holdhub-badge>'
        )
        link = badge.get_by_role("link")
        await expect(link).to_have_text("Sign in")
        await expect(link).to_have_attribute("href", f"{wire.url}/")

        await page.context.add_cookies(
            [{"name": "holdhub", "value": await cookie_of(person), "url": hub.url}]
        )
        await page.evaluate("dispatchEvent(new Event('focus'))")
        await expect(link).to_have_text("0")
        await agent.ask()
        await expect(link).to_have_accessible_name("1 waiting for you in holdhub")
        await expect(link).to_have_css("background-color", "rgb(198, 42, 47)")
        await assert_accessible(page)

        with wire.down():
            await expect(link).to_have_text("Offline")
            await expect(badge).not_to_have_attribute("count", "1")
            await agent.ask()
        await expect(badge).to_have_attribute("count", "2")


async def test_a_token_comes_before_the_cookie_even_if_set_before_the_script_ran(embedding, page):
    hub, open_with = embedding
    team = await hub.team()
    agent, person = await team.agent(), await team.person()
    await agent.ask()
    await page.context.add_cookies(
        [{"name": "holdhub", "value": await cookie_of(hub.operator), "url": hub.url}]
    )

    badge = await open_with(
        f"""<script src="{hub.url}/badge.js" defer></script><holdhub-badge></holdhub-badge>
        <script>document.querySelector("holdhub-badge").token = async () => "{person.token}"</script>"""
    )
    await expect(badge).to_have_attribute("count", "1")
    await badge.evaluate("badge => badge.setAttribute('url', 'http://')")
    await expect(badge.get_by_role("link")).to_have_text("Offline")
    await badge.evaluate("badge => { badge.removeAttribute('url'); badge.token = () => null }")
    await expect(badge).to_have_attribute("status", "signed-out")
