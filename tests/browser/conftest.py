"""Tabs on the inbox."""

from contextlib import AsyncExitStack
from uuid import UUID

import pytest

from holdhub.db.identity import credentials

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def service_workers():
    """Blocked unless a test is about it: `page.route` can miss every request once the worker takes over."""
    return "block"


@pytest.fixture
async def visit(browser, service_workers):
    """`await visit(person, path)` opens a browser of its own, signed in as a person, or not for a stranger.

    A script error or a breach of the content security policy fails the test.
    """
    faults = []

    async def visit(caller, path="/", **options):
        context = await stack.enter_async_context(
            await browser.new_context(
                base_url=caller.server.url, service_workers=service_workers, **DESKTOP | options
            )
        )
        if caller.token:
            await context.add_cookies(
                [{"name": "holdhub", "value": await cookie_of(caller), "url": caller.server.url}]
            )
        page = await context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        await page.goto(path)
        return page

    async with AsyncExitStack() as stack:
        yield visit
    assert not faults


async def cookie_of(person):
    """A sign-in without the password's hash, which is slow on purpose."""
    async with person.server.db.transaction() as tx:
        return (await credentials.open_session(tx, UUID(person.id))).cookie
