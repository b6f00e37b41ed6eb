"""Connecting an agent: its token, the snippets, and test requests."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path
from subprocess import PIPE

from playwright.async_api import expect

from scripts import client_js, shell_tools
from scripts.node import node
from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.harness import pending


async def connected(visit, team, manager, joining=None, **options):
    """The panel, just after it has made an agent."""
    page = await visit(manager, f"/settings/{team.slug}/agents", **options)
    panel = page.get_by_role("region", name="Connect an agent")
    await panel.get_by_label("Agent's name").fill("refund-bot")
    if joining is not None:
        await panel.get_by_label("Give me the role approver").set_checked(joining)
    await panel.get_by_role("button", name="Create agent").click()
    await expect(panel.get_by_text("shown only this once")).to_be_visible()
    return panel


async def output_of(*command):
    path = shell_tools.added_to(f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    process = await asyncio.create_subprocess_exec(*command, env={"PATH": path}, stdout=PIPE, stderr=PIPE)
    try:
        return (await process.communicate())[0].decode()
    finally:
        if process.returncode is None:
            process.kill()


async def output_of_typescript(code, project):
    (project / "agent.mts").write_text(code)
    compiler = client_js.FOLDER / "node_modules/typescript/bin/tsc"
    options = ["--ignoreConfig", "--strict", "--skipLibCheck", "--module", "nodenext"]
    assert await output_of(*node(compiler, *options, project / "agent.mts")) == ""
    return await output_of(*node(project / "agent.mjs"))


async def test_each_snippet_runs_as_shown_and_goes_on_only_if_approved(team, manager, visit, tmp_path):
    """In a new workspace, where nobody holds the default role yet."""
    client_js.build()
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/holdhub-client").symlink_to(client_js.FOLDER)  # As npm installs a folder.
    panel = await connected(visit, team, manager, joining=True)
    in_page = """async () => {
        let output = "";
        const console = {log: (line) => output += line};
        try { %s } catch {}
        return output;
    }"""
    runners = {
        "curl": lambda code: output_of("sh", "-c", code),
        "Python": lambda code: output_of(sys.executable, "-c", code),
        "TypeScript": lambda code: output_of_typescript(code, tmp_path),
        "Command": lambda code: output_of("sh", "-c", code),
        "JavaScript": lambda code: panel.page.evaluate(in_page % code),
    }

    await expect(panel.get_by_label("Copy Python snippet")).to_be_visible()
    for language, run in runners.items():
        await panel.get_by_role("button", name=language, exact=True).click()
        await expect(panel.get_by_label(f"Copy {language} snippet")).to_be_visible()
        code = await panel.locator("pre").last.inner_text()
        for decision in ("APPROVE", "DENY"):
            output = await pending(run(code), until=manager.queue)
            [item] = await manager.queue()
            await manager.answer(item, decision)

            went_on = "Approved. Run the refund here." in await output
            spent = bool((await manager.item(item, "redeemedAt"))["redeemedAt"])
            assert went_on == spent == (decision == "APPROVE"), language


async def test_the_mcp_settings_reach_the_tools(team, manager, visit):
    panel = await connected(visit, team, manager)
    await panel.get_by_role("button", name="MCP", exact=True).click()
    await expect(panel.get_by_label("Copy MCP snippet")).to_be_visible()
    server = json.loads(await panel.locator("pre").last.inner_text())["mcpServers"]["holdhub"]

    response = await panel.page.request.post(
        server["url"],
        headers=server["headers"] | {"Accept": "application/json"},
        data={"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
    )
    assert "request_approval" in [tool["name"] for tool in (await response.json())["result"]["tools"]]


async def test_a_new_token_sends_its_maker_a_request_and_sees_it_through(team, manager, visit):
    panel = await connected(visit, team, manager, joining=False, **PHONE)
    token = await panel.locator("pre").first.inner_text()
    agent = await team.hub.client(token).identified()

    async def sent():
        await panel.get_by_role("button", name="Send a test request").click()
        await expect(panel.get_by_text("The agent is waiting for you")).to_be_visible()
        [item] = await manager.queue()  # The manager does not hold the default role.
        assert await agent.raised() == [item]
        await expect(panel.get_by_role("link", name="Open the request")).to_have_attribute(
            "href", f"items/{item}"
        )
        return item

    await manager.answer(await sent(), "DENY")
    await expect(panel.get_by_text("it ran nothing")).to_be_visible()

    item = await sent()
    await assert_accessible(panel.page)
    pause = await manager.pause(agent)
    await manager.answer(item)
    await manager.release(pause)
    await expect(panel.get_by_text("spent it and reported back")).to_be_visible()
    assert await manager.item(item, "result { succeeded }") == {"result": {"succeeded": True}}

    warning = panel.get_by_text("would wait with nobody to answer it")
    await expect(warning).to_be_visible()
    await panel.get_by_role("button", name="Join approver").click()
    await expect(warning).to_have_count(0)

    await panel.get_by_role("button", name="Done").click()
    await expect(panel.get_by_label("Agent's name")).to_be_visible()
    assert token not in await panel.page.content()


async def test_the_empty_queue_offers_what_each_person_can_do(hub, team, visit):
    person = await hub.person()
    page = await visit(person, **PHONE)
    offer = page.get_by_role("button", name="Send a test request")
    await expect(page.get_by_text("Ask someone who manages one for an invitation")).to_be_visible()
    await assert_accessible(page)

    await team.grant("admin", person)
    for _ in range(2):
        await page.goto("/")
        await offer.click()
        await expect(page).to_have_url(re.compile("/items/"))
        await person.dismiss(*await person.queue())
    assert await team.read("agents { nodes { name } }") == {
        "agents": {"nodes": [{"name": "Inbox test agent"}]}
    }

    agent = await team.agent()
    await page.goto("/")
    nothing = page.get_by_role("heading", name="Nothing is waiting for you")
    await expect(nothing).to_be_visible()
    await expect(offer).to_have_count(0)

    item = await agent.ask()  # Of the default role, which is empty.
    await expect(page.get_by_text("1 waiting item")).to_be_visible()
    await expect(nothing).to_have_count(0)
    await page.get_by_role("link", name="Nobody is in approver").click()
    await expect(page.get_by_role("article", name="Item")).to_contain_text("Nobody is in approver.")
    await person.dismiss(item)
    await expect(page.get_by_text("This item no longer needs you")).to_be_visible()
    await page.get_by_role("link", name="Back to the queue").click()
    await expect(nothing).to_be_visible()
