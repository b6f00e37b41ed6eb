"""GraphiQL, in a real browser, and the way that pages and assets are served."""

import re

import httpx
import pytest
from playwright.async_api import expect
from starlette.applications import Starlette
from starlette.routing import Route

from holdhub.app.http import pages
from tests.harness import unique

HTML = {"accept": "text/html"}


async def open_graphiql(page, hub, token=""):
    await page.goto(f"{hub.url}/graphql")
    await page.get_by_label("Bearer token").fill(token)


async def execute(page, operation):
    """Run one of the editor's several operations, and return the pane of results."""
    # The button gains its menu only once the editor has loaded.
    await page.locator(".graphiql-execute-button[aria-haspopup]").click()
    await page.get_by_role("menuitem", name=operation).click()
    return page.get_by_label("Result Window")


def status(page):
    return page.get_by_role("banner").get_by_role("status")


async def write(page, document):
    await page.locator(".graphiql-query-editor .CodeMirror").click()
    await page.keyboard.press("ControlOrMeta+a")
    await page.keyboard.insert_text(document)


async def test_a_pasted_token_reads_the_queue_and_the_docs_from_the_hub_alone(page, hub, agent, approver):
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    await agent.ask("Refund <b>order</b> 17?")

    await open_graphiql(page, hub, f" bearer {approver.token} ")
    await expect(await execute(page, "Queue")).to_contain_text("Refund <b>order</b> 17?")
    await page.get_by_role("button", name="Show Documentation Explorer").click()
    await page.get_by_role("link", name="Subscription", exact=True).click()
    await expect(page.get_by_role("link", name="itemChanged")).to_be_visible()

    assert faults == []
    assert {url for url in requests if not url.startswith((f"{hub.url}/", "data:"))} == set()
    assert approver.token not in await page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert "badgeCount" not in await page.evaluate("JSON.stringify(localStorage)")


async def test_a_subscription_follows_the_badge(page, hub, agent, approver):
    await open_graphiql(page, hub, approver.token)
    results = await execute(page, "Badge")
    await expect(results).to_contain_text('"count": 0')
    await agent.ask()
    await expect(results).to_contain_text('"count": 1')


async def test_without_a_token_it_uses_the_cookie(page, hub, team, agent):
    code = (await team.manage("createInvitation", "code", roles=["approver"]))["code"]
    await agent.ask()
    await open_graphiql(page, hub)
    results = await execute(page, "Queue")
    await expect(results).to_contain_text("unauthenticated")
    await expect(status(page)).to_contain_text("You are not signed in")

    account = f'email: "{unique("person")}@example.com", name: "Newcomer", password: "{unique("password")}"'
    await write(
        page,
        f'mutation Join {{ acceptInvitation(code: "{code}", {account}) {{ name }} }}\n'
        "subscription Badge { badgeChanged { count } }",
    )
    await page.locator(".graphiql-tab-button", has_text="Join").wait_for()  # The editor has parsed it.
    await expect(await execute(page, "Join")).to_contain_text('"name": "Newcomer"')
    await expect(status(page)).to_have_text("Requests run as Newcomer.")
    await expect(await execute(page, "Badge")).to_contain_text('"count": 1')


async def test_a_missing_or_wrong_credential_is_named_without_a_second_try(page, hub, approver):
    sockets = []
    page.on("websocket", lambda socket: sockets.append(socket))
    await page.context.add_cookies([{"name": "holdhub", "value": "stale", "url": hub.url}])
    await open_graphiql(page, hub)

    for token, message in ("", "You are not signed in"), ("cut short…", "This token is unknown"):
        await page.get_by_label("Bearer token").fill(token)
        await expect(status(page)).to_contain_text(message)
        for operation, said in ("Queue", '"retryable": false'), ("Badge", message):
            results = await execute(page, operation)
            await expect(results).to_contain_text(said)
            await expect(results).to_contain_text("unauthenticated")
    assert len(sockets) == 2

    made = await approver.call("createToken", "id token", label="GraphiQL")
    await page.get_by_label("Bearer token").fill(made["token"])
    await expect(status(page)).to_have_text(f"Requests run as {approver.name}.")
    await expect(await execute(page, "Badge")).to_contain_text('"count": 0')
    await approver.call("revokeToken", id=made["id"])
    for place in (results, status(page)):
        await expect(place).to_contain_text("This token is unknown")
    assert len(sockets) == 3


async def test_the_page_runs_no_inline_script_and_cannot_be_framed(page, hub):
    await open_graphiql(page, hub)
    ran = await page.evaluate(
        """() => {
            const script = document.createElement("script");
            script.text = "window.ran = true";
            document.head.append(script);
            return window.ran ?? false;
        }"""
    )
    assert ran is False

    await page.goto(f"{hub.url}/healthz")
    async with page.expect_event("requestfailed") as blocked:
        await page.set_content(f'<iframe src="{hub.url}/graphql"></iframe>')
    assert (await blocked.value).failure == "net::ERR_BLOCKED_BY_RESPONSE"


async def test_assets_are_compressed_and_kept_but_the_page_is_not_kept(hub):
    http = hub.client().http
    page = await http.get("/graphql", headers=HTML)
    assert page.headers["cache-control"] == "no-store"

    script = await http.get(re.search(r'<script[^>]* src="([^"]+)"', page.text)[1])
    assert script.headers["content-encoding"] == "gzip"
    assert script.num_bytes_downloaded < len(script.content) / 2
    assert "immutable" in script.headers["cache-control"]


@pytest.mark.parametrize("name", ["", "absent.js", "..%2fgraphiql.html", "..%2f..%2fpages.py", "%00"])
async def test_only_assets_are_served_as_assets(hub, name):
    response = await hub.client().http.get(f"/assets/{name}")
    assert response.status_code == 404
    assert "immutable" not in response.headers.get("cache-control", "")


async def test_a_missing_build_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setattr(pages, "BUILD", tmp_path / "absent")
    app = Starlette(routes=[Route("/graphql", pages.graphiql), *pages.routes()])
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as http:
        page = await http.get("/graphql", headers=HTML)
        assert page.status_code == 503
        assert "scripts/setup" in page.text
        assert (await http.get("/assets/graphiql.js")).status_code == 404
