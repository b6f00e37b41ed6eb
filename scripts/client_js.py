"""Build client-js/ into its dist/. Given arguments, run npm there with them instead."""

import shutil
import sys
from pathlib import Path

from scripts import node
from scripts.steps import ROOT, refresh, say

FOLDER = ROOT / "client-js"
SDKS = FOLDER / "tests/sdks"


def build() -> None:
    def step() -> None:
        say("Building client-js ...")
        node.npm(FOLDER, "run", "--silent", "build")

    refresh(FOLDER / "dist/build.stamp", [*sources(), FOLDER / "package-lock.json"], step)


def install_beside_sdks() -> None:
    """For the adapters' tests. It is a copy, since through a link Node would not find the SDKs."""
    installed = SDKS / "node_modules/holdhub-client"

    def step() -> None:
        shutil.copytree(FOLDER / "dist", installed / "dist", dirs_exist_ok=True)
        shutil.copy(FOLDER / "package.json", installed)

    build()
    node.install_packages(SDKS)
    refresh(installed / "copy.stamp", [FOLDER / "dist/build.stamp", FOLDER / "package.json"], step)


def sources() -> list[Path]:
    return [
        ROOT / "schema.graphql",
        FOLDER / "generate.mjs",
        FOLDER / "tsconfig.json",
        *node.sources(FOLDER / "src"),
    ]


if __name__ == "__main__":
    if "check" in sys.argv:  # The adapters are checked against the SDKs' types.
        node.install_packages(SDKS)
    if sys.argv[1:]:
        node.npm(FOLDER, *sys.argv[1:])
    else:
        build()
