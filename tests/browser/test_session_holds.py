"""Holding a session whose name was not typed exactly."""

import pytest
from playwright.async_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.conftest import DESKTOP, PHONE
from tests.browser.test_holds import button, picker, rows, start_pausing

WARNING = "no item or turn in a session of that name"


async def stop(page, session):
    await page.get_by_role("textbox", name="Session").fill(session)
    await button(page, "Stop now").click()


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
async def test_an_unknown_session_is_warned_of_and_a_respelt_one_is_named(visit, agent, manager, screen):
    for session in ("Chat-7", "chat-8"):
        await agent.ask(session=session)
    page = await visit(manager, "/holds", **screen)

    async def begin():
        dialog = await start_pausing(page)
        await dialog.get_by_role("radio", name="Stop").check()
        await picker(dialog, "Covers").select_option("SESSION")
        await picker(dialog, "Agent").select_option(agent.id)

    await begin()
    await stop(page, "caht-7")
    unknown = page.get_by_role("dialog", name="That session is unknown")
    await expect(unknown.get_by_role("alert")).to_contain_text(WARNING)
    await assert_accessible(page)
    assert await unknown.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert await agent.verdict("caht-7") == "STOPPED"

    await button(unknown, "Take another hold").click()
    await stop(page, "chat-7")
    respelt = page.get_by_role("dialog", name="A similar session was held")
    await expect(respelt).to_contain_text("Stopped session Chat-7 of")
    await expect(respelt).to_contain_text("You typed chat-7")
    assert await agent.verdict("Chat-7") == "STOPPED"
    await button(respelt, "Done").click()

    await begin()
    await stop(page, " chat-8 ")
    await expect(rows(page)).to_have_count(3)
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await expect(rows(page).filter(has_text=WARNING)).to_contain_text(["caht-7"])
    await expect(page.get_by_text(WARNING)).to_have_count(1)
    await assert_accessible(page)
