"""Install the real MCP servers and TypeScript clients that the gateway's tests and benchmark run."""

import shutil

from scripts.frontend import with_node
from scripts.steps import ROOT, refresh, run, say

FOLDER = ROOT / "tests/harness/mcp_programs"
_PACKAGES = FOLDER / "node_modules/@modelcontextprotocol"


def node(*arguments: object) -> list[str]:
    return [shutil.which("node", path=with_node()["PATH"]) or "node", *map(str, arguments)]


def server(name: str, *arguments: object) -> list[str]:
    """The command of a server, such as `everything` or `filesystem`."""
    return node(_PACKAGES / f"server-{name}/dist/index.js", *arguments)


def install() -> None:
    def step() -> None:
        say("Installing MCP servers and clients for the tests ...")
        run("npm", "ci", "--loglevel=error", cwd=FOLDER, env=with_node())

    refresh(
        FOLDER / "node_modules/install.stamp", [FOLDER / "package.json", FOLDER / "package-lock.json"], step
    )


if __name__ == "__main__":
    install()
