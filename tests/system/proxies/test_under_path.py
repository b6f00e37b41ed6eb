"""A hub at https://HOST/tools/approvals, behind nginx. Nothing is served outside that path."""

import asyncio
import json
import os
import re
import sys
from asyncio.subprocess import PIPE

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from playwright.async_api import expect

from scripts import client_js
from scripts.node import node
from tests.harness import PROTOCOLS, eventually, free_port, serving
from tests.harness.mcp import call
from tests.harness.proxies import nginx
from tests.harness.waiting import TIMEOUT

PATH = "/tools/approvals"
PASSWORD = "a sample password"
LOCATION = {"location / {": f"location {PATH}/ {{"}
STRIPPING = LOCATION | {"proxy_pass http://holdhub;": "proxy_pass http://holdhub/;"}
AGENT_AND_PERSON = """
import { ask, connect } from "holdhub-client";
import { WebSocket } from "ws";

const person = connect({ url: process.env.HUB_URL, token: process.env.PERSON_TOKEN, WebSocket });
const asked = await new Promise((resolve) => {
  let reply;
  const stop = person.queue().subscribe(({ status, data }) => {
    if (status !== "current") return;
    reply ??= ask("Which one?");
    if (!data.items.length) return;
    stop();
    const answer = { itemId: data.items[0].id, decision: "REPLY", text: "The first" };
    resolve(person.answer(answer).then(() => reply));
  });
});
console.log(asked.text);
"""


@pytest.fixture(scope="module")
async def hub(postgres):
    port = free_port()
    public_url = f"https://127.0.0.1:{port}{PATH}"
    async with serving(await postgres.create_database(), HUB_PUBLIC_URL=public_url) as hub:
        hub.public_port = port
        yield hub


@pytest.fixture
async def proxy(request, hub):
    changes = getattr(request, "param", LOCATION)
    async with nginx(hub.port, hub.port, port=hub.public_port, changes=changes) as proxy:
        proxy.origin, proxy.url = proxy.url, proxy.url + PATH
        yield proxy


either_proxy = pytest.mark.parametrize(
    "proxy", [LOCATION, STRIPPING], ids=["kept", "stripped"], indirect=True
)


@pytest.fixture
async def page(browser, proxy):
    """It fails the test if it asks for anything outside the path, or for something that is not there."""
    strays = []

    def check(response):
        if response.status == 404 or not response.url.startswith(proxy.url):
            strays.append(response.url)

    async with await browser.new_context(ignore_https_errors=True) as context:
        context.on("response", check)
        context.on("weberror", lambda error: strays.append(error.error))
        yield await context.new_page()
    assert not strays


@pytest.fixture
async def person(team):
    person = await team.person("admin", "approver")
    await person.call("changePassword", new=PASSWORD)
    return person


async def sign_in(page, person):
    await page.get_by_label(re.compile("e-?mail", re.IGNORECASE)).fill(person.email)
    await page.get_by_label("Password").fill(PASSWORD)
    await page.get_by_role("button", name="Sign in").click()
    await expect(page.get_by_label("Open items")).to_have_text(re.compile(r"\d"))


async def links(page):
    return await page.evaluate("[...document.querySelectorAll('a[href], link[href]')].map((a) => a.href)")


async def run(proxy, *command, stdin="", cwd=None, **settings):
    trusted = {"SSL_CERT_FILE": str(proxy.certificate), "NODE_EXTRA_CA_CERTS": str(proxy.certificate)}
    environment = os.environ | trusted | {"HUB_URL": proxy.url} | settings
    process = await asyncio.create_subprocess_exec(
        *command, env=environment, cwd=cwd, stdin=PIPE, stdout=PIPE
    )
    printed, _ = await asyncio.wait_for(process.communicate(stdin.encode()), TIMEOUT)
    assert process.returncode == 0
    return printed.decode()


@either_proxy
async def test_an_items_link_leads_through_sign_in_to_a_live_inbox(proxy, page, person, agent):
    item = await agent.on(proxy).ask("Refund under a path?", body="**Why**")
    url = (await agent.item(item, "url"))["url"]
    assert url == f"{proxy.url}/items/{item}"

    await page.goto(url)
    await sign_in(page, person)
    [cookie] = await page.context.cookies()
    assert (cookie["name"], cookie["path"], cookie["secure"]) == ("holdhub.tools.approvals", PATH, True)
    await page.get_by_role("button", name="Copy link").click()
    await page.get_by_role("button", name="Add a comment").click()
    await page.keyboard.press("Control+V")
    await expect(page.get_by_role("textbox", name="Your comment")).to_have_value(url)
    await page.get_by_role("button", name="Approve", exact=True).click()
    assert await agent.outcome(item, wait=20) == "APPROVED"
    await agent.ask("One that arrives on the socket")
    await expect(page.get_by_label("Open items")).to_have_text("1")

    for screen in "Settled", "Holds", "Feed", "Settings":
        link = page.get_by_role("link", name=re.compile(f"^{screen}")).first
        await link.click()
        await page.reload()
        await expect(link).to_have_attribute("aria-current", "page")
        await expect(page.get_by_role("main").get_by_role("heading").first).to_be_attached()
        assert [each for each in await links(page) if not each.startswith(proxy.url)] == []

    await page.goto(f"{proxy.url}/account")
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    async def forgotten():  # The socket can tell the page before the reply clears the cookie.
        return await page.context.cookies() == []

    await eventually(forgotten)


async def test_an_invitation_graphiql_and_the_badge_work(proxy, page, team):
    invitation = await team.manage("createInvitation", "url", roles=["approver"])
    await page.goto(invitation["url"])
    await page.get_by_label("Name").fill("Sample Person")
    await page.get_by_label(re.compile("e-?mail", re.IGNORECASE)).fill(f"{team.slug}@example.com")
    await page.get_by_label("Password").fill(PASSWORD)
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Open items")).to_have_text("0")
    assert page.url.startswith(f"{proxy.url}/")

    await page.goto(f"{proxy.url}/healthz")
    await page.add_script_tag(url=f"{proxy.url}/badge.js")
    await page.evaluate("document.body.append(document.createElement('holdhub-badge'))")
    badge = page.locator("holdhub-badge").get_by_role("link")
    await expect(badge).to_contain_text("0")
    await expect(badge).to_have_attribute("href", f"{proxy.url}/")

    async with page.expect_response(lambda response: response.request.method == "POST") as schema:
        await page.goto(f"{proxy.url}/graphql")
    assert (await schema.value).ok


async def test_the_service_worker_and_the_manifest_keep_to_the_path(hub, browser, person):
    """On the server's own port, since Chromium installs no worker from a host with a test certificate."""
    base = f"{hub.url}{PATH}/"
    async with await browser.new_context() as context:
        page = await context.new_page()
        await page.goto(f"{hub.url}/holds?workspace=a")
        await expect(page).to_have_url(f"{base}holds?workspace=a")
        await page.goto(base.removesuffix("/"))
        assert page.url == base

        await sign_in(page, person)
        await page.wait_for_function("() => navigator.serviceWorker.controller")
        assert await page.evaluate("navigator.serviceWorker.ready.then((worker) => worker.scope)") == base
        devtools = await context.new_cdp_session(page)
        manifest = (await devtools.send("Page.getAppManifest"))["manifest"]
        assert (manifest["scope"], manifest["startUrl"]) == (base, base)
        assert {icon["url"].rpartition("/")[0] + "/" for icon in manifest["icons"]} == {base}
        assert (await page.goto(f"{base}feed")).from_service_worker


async def test_the_service_worker_of_another_app_on_the_host_is_left_alone(hub, browser, person):
    base = f"{hub.url}{PATH}/"
    async with await browser.new_context() as context:
        page = await context.new_page()
        await page.goto(f"{hub.url}/healthz")
        await page.evaluate("navigator.serviceWorker.register('/sw.js').then(() => null)")
        await page.wait_for_function("() => navigator.serviceWorker.controller")
        await page.add_init_script("""
            navigator.serviceWorker.ready;  // From now on it is the other app's.
            ServiceWorkerRegistration.prototype.getNotifications = async function () {
                window.scopeUsed = this.scope;
                return [];
            };
        """)
        await page.goto(base)
        await sign_in(page, person)
        assert await (await page.wait_for_function("() => window.scopeUsed")).json_value() == base


@either_proxy
async def test_sockets_mcp_and_the_plain_routes_work(proxy, agent, approver):
    approver, bearer = approver.on(proxy), {"authorization": f"Bearer {agent.token}"}
    async with (
        httpx2.AsyncClient(headers=bearer, verify=proxy.tls, trust_env=False) as http,
        mcp.Client(streamable_http_client(f"{proxy.url}/mcp", http_client=http)) as client,
    ):
        asked = await call(client, "ask_question", title="Which one?")
    assert asked["url"] == f"{proxy.url}/items/{asked['item_id']}"
    assert [item["url"] for item in (await approver.http.get("/v1/action-items")).json()["items"]] == [
        asked["url"]
    ]
    for protocol in PROTOCOLS:
        async with approver.socket(protocol, ssl=proxy.tls, origin=proxy.origin) as socket:
            await socket.start("badgeChanged", "count")
            await socket.until(count=1)


async def test_hold_asks_signs_in_answers_and_exports(proxy, team, person, agent, tmp_path):
    def hold(*arguments, **options):
        command = sys.executable, "-m", "holdhub_client.cli", *arguments
        return run(proxy, *command, HUB_TOKEN=agent.token, XDG_CONFIG_HOME=str(tmp_path), **options)

    asking = asyncio.create_task(hold("ask", "Which one?"))
    await hold("login", person.email, stdin=PASSWORD)
    await hold("reply", *await person.next_items(), "The first")
    assert await asking == "The first\n"
    trail = map(json.loads, (await hold("audit", team.slug)).splitlines())
    assert "item.settled" in {event["kind"] for event in trail}


async def test_client_js_asks_follows_the_queue_and_answers(proxy, approver, agent):
    client_js.build()
    command = node("--input-type=module", "--eval", AGENT_AND_PERSON)
    tokens = {"HUB_TOKEN": agent.token, "PERSON_TOKEN": approver.token}
    assert await run(proxy, *command, cwd=client_js.FOLDER, **tokens) == "The first\n"
