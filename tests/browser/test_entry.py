"""Getting in: the first run, invitations and signing in."""

import re

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.harness import Server, eventually, unique

PASSWORD = "correct horse battery"


def button(page, name):
    return page.get_by_role("button", name=name)


def heading(page, name):
    return page.get_by_role("heading", name=name)


async def submit(page, email, password=PASSWORD):
    await page.get_by_label("Email").fill(email)
    await page.get_by_label("Password").fill(password)
    await page.keyboard.press("Enter")


async def invitation(team):
    return "/invite#" + (await team.manage("createInvitation", "code", roles=["approver"]))["code"]


async def test_a_newcomer_goes_from_the_printed_link_to_a_first_approval(database, visit):
    async with Server(HUB_DATABASE_URL=database) as server:

        async def printed():
            return re.search(r"http\S+/invite#\S+", server.log)

        page = await visit(server.client())
        await expect(heading(page, "Set up this hub")).to_be_visible()
        await assert_accessible(page)
        await button(page, "I already have an account").click()
        await expect(heading(page, "Sign in")).to_be_visible()

        await page.goto((await eventually(printed))[0])
        await expect(heading(page, "Become the first operator")).to_be_visible()
        await page.get_by_label("Name").fill("Sample Operator")
        await submit(page, "operator@example.com")
        await expect(page.get_by_text("No agent is connected to Main")).to_be_visible()
        await assert_accessible(page)

        await button(page, "Send a test request").click()
        await button(page, re.compile("^Approve$")).click()
        await expect(page.get_by_text("Hello, world!")).to_be_visible()


async def test_a_deep_link_survives_signing_in_and_a_wrong_password(hub, agent, approver, visit):
    await approver.call("changePassword", new=PASSWORD)
    item = await agent.ask("Refund order 17?")
    page = await visit(hub.client(), f"/items/{item}", **PHONE)

    await submit(page, f" {approver.email.upper()} ", "not the password")
    await expect(page.get_by_role("alert")).to_contain_text("password")
    await assert_accessible(page)
    await page.get_by_label("Password").fill(PASSWORD)
    await button(page, "Sign in").click()

    await expect(heading(page, "Refund order 17?")).to_be_visible()
    assert page.url == f"{hub.url}/items/{item}"


async def test_an_invitation_makes_one_account_and_leaves_no_code_behind(hub, team, visit):
    link, email = await invitation(team), f"{unique('zoë')}@example.com"
    page = await visit(hub.client(), link, **PHONE)
    await expect(heading(page, f"Join {team.slug}")).to_be_visible()
    await expect(page.get_by_text(f"{hub.operator.name} invites you as approver.")).to_be_visible()

    await submit(page, email, "short")
    await expect(page.get_by_role("alert")).to_contain_text("too short")
    await assert_accessible(page)
    await submit(page, email)

    await expect(heading(page, "Nothing is waiting for you")).to_be_visible()
    assert await page.evaluate("navigation.entries().map(entry => entry.url)") == [f"{hub.url}/"]
    members = (await team.read("members { nodes { email roles { name } } }"))["members"]["nodes"]
    assert {"email": email, "roles": [{"name": "approver"}]} in members

    for dead in (link, "/invite"):
        await page.goto(dead)
        await expect(heading(page, "This link does not work")).to_be_visible()
    await assert_accessible(page)


async def test_someone_with_an_account_changes_to_it_and_accepts(hub, team, visit):
    other, invited = await hub.people(2)
    await invited.call("changePassword", new=PASSWORD)
    page = await visit(other, await invitation(team))

    await button(page, "Use another account").click()
    await button(page, "I already have an account").click()
    await submit(page, invited.email)
    await expect(page.get_by_text(f"You are signed in as {invited.email}")).to_be_visible()
    await assert_accessible(page)
    await button(page, "Accept invitation").click()

    await expect(page).to_have_url(f"{hub.url}/")
    assert await invited.call("viewer", "workspaces { slug }") == {"workspaces": [{"slug": team.slug}]}
    assert await other.call("viewer", "workspaces { slug }") == {"workspaces": []}
