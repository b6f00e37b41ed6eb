"""Fixtures that drive a real Chromium, which can reach only loopback."""

from contextlib import asynccontextmanager

import pytest
from playwright.async_api import Error, async_playwright, expect

from scripts import chromium

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]

# The default of five seconds is short when other test processes keep every core busy.
expect.set_options(timeout=30_000)


@asynccontextmanager
async def _launched(**options):
    async with async_playwright() as playwright:
        try:
            launched = await playwright.chromium.launch(args=OFFLINE, **options)
        except Error as error:
            pytest.fail(f"{chromium.HOW_TO_GET}\n\n{error}", pytrace=False)
        async with launched:
            yield launched


@pytest.fixture(scope="session")
async def browser():
    async with _launched(executable_path=chromium.find_lightest()) as launched:
        yield launched


@pytest.fixture(scope="module")
async def full_browser():
    """Not the headless shell, which shows no notifications."""
    async with _launched(executable_path=chromium.find(), channel="chromium") as launched:
        yield launched


@pytest.fixture
async def page(browser):
    """A tab with cookies and storage of its own."""
    async with await browser.new_context() as context:
        yield await context.new_page()
