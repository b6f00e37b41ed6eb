"""Find the Chromium that the browser tests drive, or get one."""

import shutil
import subprocess
import sys

from scripts.steps import apt_install, say

NAMES = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]
SHELL = "chromium-headless-shell"

HOW_TO_GET = (
    "The browser tests need Chromium or Google Chrome. Put one on PATH (on Debian: apt install chromium), "
    "or run: .venv/bin/python -m playwright install --with-deps chromium"
)


def find() -> str | None:
    """The machine's own browser. Without one, Playwright uses the copy that it downloaded."""
    return next(filter(None, map(shutil.which, NAMES)), None)


def find_lightest() -> str | None:
    """The headless shell draws the same pages with about a third less processor time."""
    return shutil.which(SHELL) or find()


def _from_playwright() -> bool:
    command = [sys.executable, "-m", "playwright", "install", "chromium"]
    return subprocess.run(command).returncode == 0


if __name__ == "__main__":
    if not (find() or apt_install("chromium") or _from_playwright()):
        # Not an exit: the other tests can still run, and the browser tests fail by themselves.
        say(HOW_TO_GET)
    if not shutil.which(SHELL):
        apt_install(SHELL)
