"""Install the real GraphQL clients, Relay's compiler and the audit of GraphQL over HTTP, for the tests."""

from scripts.node import install_packages
from scripts.steps import ROOT

FOLDER = ROOT / "tests/harness/graphql_programs"


def install() -> None:
    install_packages(FOLDER)


if __name__ == "__main__":
    install()
