"""Install the hub and its client separately, outside the checkout, and run the whole loop between them."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import Any

import httpx

from scripts.environment import PINNED, UV
from scripts.steps import ROOT, run, say

START_SECONDS = 240  # The first start may download Postgres.
# click, and httpx with what it needs. Anything more would be forced on every agent.
CLIENT_MAY_BRING = {"anyio", "certifi", "click", "h11", "httpcore", "httpx", "idna", "typing-extensions"}


def build_wheel(source: Path, scratch: Path) -> Path:
    """uv builds the wheel from the sdist, so this also proves that the sdist is complete."""
    run(
        UV, "build", "--quiet", "--build-constraint", "constraints.txt", "--out-dir", scratch / "dist", source
    )
    [wheel] = (scratch / "dist").glob("*.whl")
    return wheel


def install(package: str | Path, scratch: Path) -> Path:
    run(UV, "venv", "--quiet", "--python", sys.executable, scratch / "venv")
    run(UV, "pip", "install", "--quiet", "--python", scratch / "venv/bin/python", *PINNED, package)
    return scratch / "venv/bin"


def install_client(scratch: Path) -> Path:
    programs = install(build_wheel(ROOT / "client", scratch), scratch)
    listing = subprocess.check_output([UV, "pip", "list", "-q", "--format=json", "-p", programs / "python"])
    installed = {package["name"] for package in json.loads(listing)}
    if extra := installed - CLIENT_MAY_BRING - {"holdhub-client"}:
        sys.exit(f"The client brought more than it may: {', '.join(sorted(extra))}")
    return programs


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
    files = re.findall(r'(?:src|href)="\.(/[^"]+)"', page.text)
    if not any(file.endswith(".js") for file in files):
        sys.exit(f"The page at {path} names no script.")
    for file in files:
        http.get(file).raise_for_status()


def fetch_front_end(http: httpx.Client) -> None:
    fetch_page(http, "/")
    fetch_page(http, "/graphql")
    for icon in http.get("/manifest.webmanifest").json()["icons"]:
        http.get(icon["src"]).raise_for_status()


def use_client(programs: Path, scratch: Path, env: dict[str, str], http: httpx.Client) -> dict[str, str]:
    """Run `hold` and the refund example as a new agent, and approve as the operator that `env` names.

    Returns the agent's environment.
    """

    def operator(query: str) -> Any:
        headers = {"Authorization": f"Bearer {env['HUB_TOKEN']}"}
        result = http.post("/graphql", json={"query": query}, headers=headers).json()
        return sys.exit(str(result["errors"])) if "errors" in result else result["data"]

    me = operator("{ viewer { id } }")["viewer"]["id"]
    operator(f'mutation {{ grantRole(workspace: "platform", role: "approver", personId: "{me}") {{ id }} }}')
    made = operator('mutation { createAgent(workspace: "platform", name: "sample-client") { token } }')
    as_agent = env | {"HUB_TOKEN": made["createAgent"]["token"]}
    subprocess.run(
        [programs / "hold", "notify", "Installed"], cwd=scratch, env=as_agent, check=True, timeout=60
    )
    command = [programs / "python", shutil.copy(ROOT / "examples/refund.py", scratch)]
    with subprocess.Popen(command, cwd=scratch, env=as_agent, stdout=PIPE, text=True) as agent:
        deadline = time.monotonic() + 60
        while agent.poll() is None and time.monotonic() < deadline:
            for item in operator("{ actionItems { nodes { id } } }")["actionItems"]["nodes"]:
                operator(
                    f'mutation {{ answer(input: {{itemId: "{item["id"]}", decision: APPROVE}}) {{ id }} }}'
                )
            time.sleep(0.1)
        agent.kill()
        if not agent.communicate()[0].startswith("Refunded"):
            sys.exit("The installed client did not run the approved refund.")
    return as_agent


def use_gateway(programs: Path, scratch: Path, as_agent: dict[str, str]) -> None:
    """Add the client's extra, and put the gateway in front of the hub's own MCP server."""
    [wheel] = (scratch / "client/dist").glob("*.whl")
    run(UV, "pip", "install", "--quiet", "--python", programs / "python", *PINNED, f"{wheel}[gateway]")
    server = ["--url", f"{as_agent['HUB_URL']}/mcp", "--header", "Authorization: Bearer ${HUB_TOKEN}"]
    command: list[str | Path] = [programs / "hold", "gateway", "--name", "hub", "--state", scratch, *server]
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    with subprocess.Popen(command, env=as_agent, stdin=PIPE, stdout=PIPE, text=True) as gateway:
        assert gateway.stdin
        assert gateway.stdout
        print(request, file=gateway.stdin, flush=True)
        if "serverInfo" not in gateway.stdout.readline():
            sys.exit("The installed gateway did not pass on the server's reply.")


def save_preset(programs: Path, scratch: Path, env: dict[str, str], http: httpx.Client) -> None:
    """This needs the client's data files, and the hub's and its worker process."""
    hold, file = programs / "hold", scratch / "policy.yaml"
    file.write_bytes(subprocess.check_output([hold, "policy", "preset", "coding-agent"], timeout=60))
    as_person = partial(
        subprocess.run, env=env | {"XDG_CONFIG_HOME": str(scratch)}, text=True, check=True, timeout=60
    )
    as_person([hold, "login", "--with-token"], input=env["HUB_TOKEN"])
    as_person([hold, "policy", "set", "platform", file])
    http.get("/policy.schema.json").raise_for_status()


def exercise(programs: Path, client_programs: Path, scratch: Path) -> None:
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
            as_agent = use_client(client_programs, scratch, env, http)
            save_preset(client_programs, scratch, env, http)
            use_gateway(client_programs, scratch, as_agent)
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="holdhub-") as name:
        scratch = Path(name)
        scratch.chmod(0o755)  # Under root, Postgres runs as another user.
        package = sys.argv[1] if sys.argv[1:] else build_wheel(ROOT, scratch)
        exercise(install(package, scratch), install_client(scratch / "client"), scratch)
    say("The installed hub ran the loop and served the inbox, GraphiQL and the installed client.")


if __name__ == "__main__":
    main()
