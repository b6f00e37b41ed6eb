"""Install the real MCP servers and TypeScript clients that the gateway's tests and benchmark run."""

from scripts.node import install_packages, node
from scripts.steps import ROOT

FOLDER = ROOT / "tests/harness/mcp_programs"
_PACKAGES = FOLDER / "node_modules/@modelcontextprotocol"


def server(name: str, *arguments: object) -> list[str]:
    """The command of a server, such as `everything` or `filesystem`."""
    return node(_PACKAGES / f"server-{name}/dist/index.js", *arguments)


def install() -> None:
    install_packages(FOLDER)


if __name__ == "__main__":
    install()
