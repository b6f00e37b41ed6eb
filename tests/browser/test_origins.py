"""Which pages may use the hub, and what the hub's own pages may do."""

import shutil

import pytest
from playwright.async_api import expect

from scripts import client_js
from tests.browser.sites import site
from tests.harness import ROOT, serving

ANSWER = 'mutation { answer(input: {itemId: "%s", decision: APPROVE}) { id } }'

POST = """([url, query, options]) =>
  fetch(url, {method: "POST", body: JSON.stringify({query}), ...options})
    .then(response => response.text(), () => "blocked")"""

FIRST_REPLY = """url => new Promise(resolve => {
  const socket = new WebSocket(url, "graphql-transport-ws");
  socket.onopen = () => socket.send(JSON.stringify({type: "connection_init"}));
  socket.onmessage = message => resolve(JSON.parse(message.data).type);
  socket.onclose = () => resolve("closed");
})"""


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """examples/front-end, with the link that `npm install` makes."""
    client_js.build()
    folder = tmp_path_factory.mktemp("site") / "example"
    shutil.copytree(ROOT / "examples/front-end", folder, ignore=shutil.ignore_patterns("node_modules"))
    (folder / "node_modules").mkdir()
    (folder / "node_modules/holdhub-client").symlink_to(client_js.FOLDER)
    return folder


@pytest.fixture
def elsewhere(example):
    with site(example) as origin:
        yield origin


async def connect(page, origin, person):
    await page.goto(origin)
    await page.get_by_label("Hub").fill(person.server.url)
    await page.get_by_label("Token").fill(person.token)
    await page.get_by_role("button", name="Connect").click()


async def test_only_a_page_on_an_allowed_origin_can_use_a_token(database, page, example, elsewhere):
    with site(example) as allowed:
        async with serving(database, HUB_ALLOWED_ORIGINS=allowed) as hub:
            team = await hub.team()
            agent, person = await team.agent(), await team.person()
            badge = page.get_by_label("Open items")

            await connect(page, allowed, person)
            await expect(badge).to_have_text("0")
            item = await agent.ask("<b>Refund?</b>", tool="refund", arguments={"order": 10**19 + 1})
            await expect(badge).to_have_text("1")
            await page.get_by_role("button", name="<b>Refund?</b>").click()
            await expect(page.get_by_role("article")).to_contain_text("10000000000000000001")
            await page.set_viewport_size({"width": 280, "height": 640})
            assert await page.locator("pre").evaluate("call => call.scrollWidth <= call.clientWidth")
            await page.get_by_role("button", name="Approve", exact=True).click()
            await expect(badge).to_have_text("0")
            await expect(page.get_by_role("article")).to_contain_text(f"APPROVED by {person.name}")

            await agent.abandon(await agent.ask("Given up"))
            await page.get_by_role("button", name="Given up").click()
            await expect(page.get_by_role("button", name="Deny")).to_be_enabled()
            await expect(page.get_by_role("button", name="Approve", exact=True)).to_be_disabled()

            item = await agent.ask()
            await connect(page, elsewhere, person)
            await expect(page.get_by_role("alert")).to_contain_text("Not connected")
            await expect(badge).to_have_text("–")  # noqa: RUF001
            headers = {"content-type": "application/json", "authorization": f"Bearer {person.token}"}
            sent = [f"{hub.url}/graphql", ANSWER % item, {"headers": headers}]
            assert await page.evaluate(POST, sent) == "blocked"
            assert await agent.outcome(item) is None


async def test_another_origin_cannot_use_the_cookie(hub, visit, agent, approver, elsewhere):
    item = await agent.ask()
    page = await visit(approver)
    url, socket_url = f"{hub.url}/graphql", f"ws://127.0.0.1:{hub.port}/graphql"
    as_json = {"credentials": "include", "headers": {"content-type": "application/json"}}
    assert approver.id in await page.evaluate(POST, [url, "{ viewer { id } }", as_json])
    assert await page.evaluate(FIRST_REPLY, socket_url) == "connection_ack"

    await page.goto(elsewhere)
    assert await page.evaluate(FIRST_REPLY, socket_url) == "closed"
    assert await page.evaluate(POST, [url, ANSWER % item, as_json]) == "blocked"
    # This kind needs no preflight, so it does reach the hub, cookie and all.
    await page.evaluate(POST, [url, ANSWER % item, {"credentials": "include", "mode": "no-cors"}])
    assert await agent.outcome(item) is None


@pytest.mark.parametrize("path", ["/", "/items/1", "/invite", "/settings/main/agents"])
async def test_the_policy_is_strict(hub, path):
    policy = (await hub.client().http.get(path)).headers["content-security-policy"]
    rules = {name: sources for name, *sources in map(str.split, policy.split(";"))}
    for name in ("default-src", "form-action", "frame-ancestors"):
        assert rules[name] == ["'none'"]
    assert rules["script-src"] == rules["connect-src"] == rules["base-uri"] == ["'self'"]
    sources = {source for listed in rules.values() for source in listed if not source.startswith("'nonce-")}
    assert sources == {"'none'", "'self'", "data:"}


async def test_the_inbox_cannot_be_framed(hub, page, elsewhere):
    await page.goto(elsewhere)
    async with page.expect_console_message(lambda said: "frame-ancestors" in said.text):
        await page.set_content(f'<iframe src="{hub.url}"></iframe>')
    assert await page.frames[1].locator("#root").count() == 0


async def test_chromium_accepts_the_manifest_and_its_icons(hub, page):
    await page.goto(hub.url)
    devtools = await page.context.new_cdp_session(page)
    assert (await devtools.send("Page.getAppManifest"))["errors"] == []
    manifest = (await hub.client().http.get("/manifest.webmanifest")).json()
    assert manifest["display"] == "standalone"
    measure = """async src => {
      const image = Object.assign(new Image(), {src});
      await image.decode();
      return `${image.width}x${image.height}`;
    }"""
    sizes = [await page.evaluate(measure, icon["src"]) for icon in manifest["icons"]]
    assert sizes == [icon["sizes"] for icon in manifest["icons"]]
    assert {"192x192", "512x512"} <= set(sizes)
