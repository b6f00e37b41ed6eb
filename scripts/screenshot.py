"""Start the demo, enter it as a visitor would, and save the README's picture."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, expect, sync_playwright

from scripts import chromium
from scripts.steps import ROOT, say

PICTURE = ROOT / "docs/inbox/inbox.png"


@contextmanager
def demo() -> Iterator[str]:
    """Yield the link that a running demo printed."""
    command = [sys.executable, "-m", "holdhub.app", "serve", "--demo", "--port", "0"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("HUB_")}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as hub:
        try:
            link = next((line.strip() for line in hub.stdout or () if "/invite#" in line), None)
            yield link or sys.exit("The demo did not start.")
        finally:
            hub.terminate()


def pose(page: Page, link: str) -> None:
    page.goto(link)
    page.get_by_label("Name").fill("Sample visitor")
    page.get_by_label("Email").fill("visitor@example.com")
    page.get_by_label("Password").fill(secrets.token_urlsafe())
    page.keyboard.press("Enter")
    page.get_by_text("Deploy checkout 2.41.0").click()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_enabled(timeout=30_000)
    page.get_by_role("cell", name="Tests").wait_for()
    page.mouse.move(0, 0)


def main() -> None:
    with demo() as link, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium.find())
        page = browser.new_page(viewport={"width": 1200, "height": 870}, device_scale_factor=2)
        pose(page, link)
        page.screenshot(path=PICTURE, animations="disabled")
    say(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
