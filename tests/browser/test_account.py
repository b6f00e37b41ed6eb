"""A person's own account."""

from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.dialogs import button, confirm, rows, take_secret
from tests.browser.policies import write
from tests.harness import refused


async def test_a_person_renames_themselves_and_sets_then_changes_a_password(visit, hub, approver):
    page = await visit(approver, "/account")
    await page.get_by_label("Your name").fill(" Zoë Sample ")
    await button(page, "Save name").click()
    await expect(page.get_by_role("link", name="Account: Zoë Sample")).to_be_visible()

    await expect(page.get_by_label("Current password")).to_have_count(0)
    await page.get_by_label("New password").fill("the first long password")
    await button(page, "Set password").click()

    await page.get_by_label("Current password").fill("not what was set")
    await page.get_by_label("New password").fill("the second long password")
    await button(page, "Change password").click()
    refusal = page.get_by_role("main").get_by_role("alert")
    await expect(refusal).to_contain_text("That is not your current password.")
    await assert_accessible(page)

    await page.get_by_label("Current password").fill("the first long password")
    await page.get_by_label("New password").fill("short")
    await button(page, "Change password").click()
    await expect(refusal).to_contain_text("The new password is too short.")

    await page.get_by_label("New password").fill("the second long password")
    await button(page, "Change password").click()
    await expect(page.get_by_text("Password saved.")).to_be_visible()
    await expect(page.get_by_label("New password")).to_be_empty()
    signed_in = await hub.client().call(
        "signIn", "name", email=approver.email, password="the second long password"
    )
    assert signed_in == {"name": "Zoë Sample"}


async def test_a_token_is_shown_once_and_works_until_it_is_revoked(visit, hub, approver):
    page = await visit(approver, "/account", **PHONE)
    await button(page, "Make token").click()
    await page.get_by_label("What it is for").fill("Nightly report")
    await confirm(page, "Make token")
    await expect(button(page, "Copy token")).to_be_visible()
    await assert_accessible(page)
    script = await hub.client(await take_secret(page)).identified()
    assert script.id == approver.id
    listed = rows(page, "Personal tokens").filter(has_text="Nightly report")
    await expect(listed).to_contain_text("expires in")

    await button(page, "Revoke token: Nightly report").click()
    await confirm(page, "Revoke token")
    await expect(listed).to_have_count(0)
    with refused("unauthenticated"):
        await script.badge()


async def test_signing_out_ends_the_session_and_forgets_drafts(visit, team, agent):
    question = await agent.ask(kind="QUESTION")
    page = await visit(await team.person("admin", "approver"), f"/items/{question}")
    [cookie] = await page.context.cookies()
    await page.get_by_role("textbox", name="Reply").fill("Half a reply")
    await page.goto(f"/settings/{team.slug}/policy")
    await write(page, "# Half a policy")
    await page.goto("/account")
    await expect(page.get_by_text("Signing out discards your unsaved policy")).to_be_visible()
    stored = "JSON.stringify([sessionStorage, localStorage]).match(/Half a \\w+/g)"
    assert await page.evaluate(stored) == ["Half a reply", "Half a policy"]
    await button(page, "Sign out").click()
    await expect(button(page, "Sign in")).to_be_visible()
    assert await page.evaluate(stored) is None

    await page.context.add_cookies([cookie])
    await page.reload()
    await expect(button(page, "Sign in")).to_be_visible()
