"""Install holdhub outside the checkout, and run the whole loop against it."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from scripts.environment import PINNED, UV
from scripts.steps import ROOT, run, say

START_SECONDS = 240  # The first start may download Postgres.


def build_wheel(scratch: Path) -> Path:
    """uv builds the wheel from the sdist, so this also proves that the sdist is complete."""
    run(UV, "build", "--quiet", "--build-constraint", "constraints.txt", "--out-dir", scratch / "dist")
    [wheel] = (scratch / "dist").glob("*.whl")
    return wheel


def install(package: str | Path, scratch: Path) -> Path:
    run(UV, "venv", "--quiet", "--python", sys.executable, scratch / "venv")
    run(UV, "pip", "install", "--quiet", "--python", scratch / "venv/bin/python", *PINNED, package)
    return scratch / "venv/bin"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until_ready(server: subprocess.Popen[bytes], http: httpx.Client) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            http.get("/readyz").raise_for_status()
            return
        except httpx.HTTPError:
            time.sleep(0.1)
    sys.exit("The installed hub did not become ready.")


def fetch_page(http: httpx.Client, path: str) -> None:
    """The page, and every file that it names."""
    page = http.get(path, headers={"Accept": "text/html"}).raise_for_status()
    files = re.findall(r'(?:src|href)="(/[^"]+)"', page.text)
    if not any(file.endswith(".js") for file in files):
        sys.exit(f"The page at {path} names no script.")
    for file in files:
        http.get(file).raise_for_status()


def fetch_front_end(http: httpx.Client) -> None:
    fetch_page(http, "/")
    fetch_page(http, "/graphql")
    for icon in http.get("/manifest.webmanifest").json()["icons"]:
        http.get(icon["src"]).raise_for_status()


def exercise(programs: Path, scratch: Path) -> None:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    # The caller's own hub settings must not point this run at a real database.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("HUB_", "PYTHON"))}
    env["HUB_DATA_DIR"] = str(scratch / "data")
    holdhub = str(programs / "holdhub")
    with (
        httpx.Client(base_url=url, trust_env=False) as http,
        subprocess.Popen([holdhub, "serve", "--port", str(port)], cwd=scratch, env=env) as server,
    ):
        try:
            wait_until_ready(server, http)
            command = [holdhub, "token", "--operator", "operator@example.com"]
            token = subprocess.check_output(command, cwd=scratch, env=env, text=True, timeout=60).strip()
            loop = shutil.copy(ROOT / "examples/loop.py", scratch)
            env |= {"HUB_URL": url, "HUB_TOKEN": token}
            subprocess.run([programs / "python", loop], cwd=scratch, env=env, check=True, timeout=60)
            fetch_front_end(http)
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="holdhub-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)  # Under root, Postgres runs as another user.
        package = sys.argv[1] if sys.argv[1:] else build_wheel(scratch)
        exercise(install(package, scratch), scratch)
    say("The installed hub ran the loop and served the inbox and GraphiQL.")


if __name__ == "__main__":
    main()
