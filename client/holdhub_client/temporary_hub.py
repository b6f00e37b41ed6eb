"""The hub on which users' tests run."""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

_START_SECONDS = 300  # A first start may have to install Postgres.
_STOP_SECONDS = 30


@contextmanager
def hub() -> Iterator[tuple[str, str]]:
    """Its address and an operator's token. HUB_URL and HUB_TOKEN are never read."""
    url, token = (os.environ.get(name, "").strip() for name in ("HUB_TEST_URL", "HUB_TEST_TOKEN"))
    if url and token:
        yield url, token
    elif url or token:
        pytest.fail("Set both HUB_TEST_URL and HUB_TEST_TOKEN, or neither.", pytrace=False)
    elif command := shutil.which("holdhub", path=sysconfig.get_path("scripts")) or shutil.which("holdhub"):
        with tempfile.TemporaryDirectory(prefix="holdhub-pytest-") as folder:
            os.chmod(folder, 0o711)  # Under root, Postgres runs as another user.
            with _serving(command, Path(folder)) as started:
                yield started
    else:
        pytest.fail(
            "The holdhub fixture needs a hub. Install the holdhub server, so that `holdhub` is on the PATH, "
            "or set HUB_TEST_URL and HUB_TEST_TOKEN to a scratch hub and an operator's token for it.",
            pytrace=False,
        )


@contextmanager
def _serving(command: str, folder: Path) -> Iterator[tuple[str, str]]:
    # A HUB_DATABASE_URL that was left in would put the tests in the user's real database.
    environ = {name: value for name, value in os.environ.items() if not name.startswith("HUB_")}
    environ["HUB_DATA_DIR"] = str(folder / "data")
    log = folder / "hub.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            [command, "serve", "--no-sender", "--port", "0"],
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        url = _address(server, log)
        issued = subprocess.run(
            [command, "token", "--operator", "tester@example.com"],
            env=environ,
            capture_output=True,
            text=True,
            timeout=_START_SECONDS,
        )
        if issued.returncode:
            pytest.fail(f"The test hub gave no token:\n{issued.stderr}", pytrace=False)
        yield url, issued.stdout.strip()
    finally:
        server.terminate()
        try:
            server.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


def _address(server: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if greeting := re.search(r"is serving at (\S+)\n", log.read_text(errors="replace")):
            return greeting[1]
        time.sleep(0.05)
    pytest.fail(f"The test hub did not start:\n{log.read_text(errors='replace')}", pytrace=False)
