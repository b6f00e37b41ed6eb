"""The inbox never passes off what it last heard as the present."""

import time

from playwright.async_api import expect

from tests.harness import eventually, serving

NO_COUNT = "–"  # noqa: RUF001

RECORD_BADGES = """badge => {
  window.badges = [];
  new MutationObserver(() => badges.push(badge.textContent))
    .observe(badge, {subtree: true, childList: true, characterData: true});
}"""


def badge(page):
    return page.get_by_role("banner").get_by_label("Open items")


def warning(page):
    return page.get_by_role("alert").filter(has_text="You are offline")


async def assert_offline(page):
    await expect(warning(page)).to_be_visible()
    await expect(badge(page)).to_have_text(NO_COUNT)
    await expect(page).to_have_title("(offline) holdhub")


async def assert_online(page, count):
    await expect(badge(page)).to_have_text(str(count))
    await expect(warning(page)).to_be_hidden()
    await expect(page).to_have_title(f"({count}) holdhub")


class Line:
    """Carries a page's websockets. While it is dead it drops every message, and closes nothing."""

    dead = False

    def carry(self, socket):
        hub = socket.connect_to_server()
        socket.on_message(lambda message: self.dead or hub.send(message))
        hub.on_message(lambda message: self.dead or socket.send(message))


async def on_a_line(visit, person):
    """A page whose clock and connection the test controls."""
    page, line = await visit(person, "/healthz"), Line()
    await page.clock.install()
    await page.route_web_socket("**/graphql", line.carry)
    await page.goto("/")
    return page, line


async def hurried(page, check):
    """Run the page's clock fast until the check passes."""

    async def step():
        await page.clock.run_for(1000)
        return await check()

    await eventually(step, 60)


async def test_it_outlasts_a_long_restart_and_catches_up(database, visit):
    async with serving(database) as hub:
        team = await hub.team()
        agent, person = await team.agent(), await team.person()
        await agent.ask("Asked before")
        page = await visit(person, "/healthz")
        await page.clock.install()
        await page.goto("/")
        await assert_online(page, 1)
        await badge(page).evaluate(RECORD_BADGES)

        tries = []
        page.on("websocket", lambda socket: tries.append(socket))
        await hub.stop()
        await assert_offline(page)

        async def tried_often():
            return len(tries) > 7  # graphql-ws, left to itself, gives up after five.

        await hurried(page, tried_often)
        await assert_offline(page)

        await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 60"))
        await hub.start()
        await agent.ask("Asked meanwhile")
        await page.clock.resume()
        await hurried(page, warning(page).is_hidden)
        await assert_online(page, 2)
        await expect(page.get_by_text("Asked meanwhile")).to_be_visible()
        assert "0" not in await page.evaluate("badges")


async def test_it_notices_a_connection_that_died_silently(visit, agent, approver):
    await agent.ask("Asked before")
    page, line = await on_a_line(visit, approver)
    await assert_online(page, 1)

    line.dead = True
    await agent.ask("Asked meanwhile")
    await hurried(page, warning(page).is_visible)
    await assert_offline(page)

    line.dead = False
    await hurried(page, warning(page).is_hidden)
    await assert_online(page, 2)
    await expect(page.get_by_text("Asked meanwhile")).to_be_visible()


async def test_on_waking_it_distrusts_the_badge_without_waiting_for_a_ping(visit, agent, approver):
    await agent.ask("Asked before")
    page, line = await on_a_line(visit, approver)
    await assert_online(page, 1)

    line.dead = True
    await agent.ask("Asked meanwhile")
    await page.clock.pause_at(time.time() + 3600)  # Each timer fires once, and then time stands still.
    await assert_offline(page)

    line.dead = False
    await page.clock.resume()
    await hurried(page, warning(page).is_hidden)
    await assert_online(page, 2)


async def test_a_revoked_cookie_leads_to_sign_in(hub, visit, agent, approver):
    await agent.ask("Not for strangers")
    page = await visit(approver)
    await assert_online(page, 1)

    [cookie] = await page.context.cookies()
    await hub.client(origin=hub.url, cookie=f"holdhub={cookie['value']}").call("signOut")
    await expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    await expect(page.get_by_text("Not for strangers")).to_be_hidden()
    await expect(page).to_have_title("holdhub")
