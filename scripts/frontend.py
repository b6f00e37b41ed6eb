"""Build frontend-example/ into app/static. Given arguments, run npm there with them instead."""

import sys
from pathlib import Path

from scripts import client_js, node
from scripts.steps import ROOT, refresh, say

SOURCE = ROOT / "frontend-example"
BUILD = ROOT / "app/static"


def build() -> None:
    def step() -> None:
        say("Building the front end ...")
        node.npm(SOURCE, "run", "--silent", "build")

    refresh(BUILD / "build.stamp", sources(), step)


def sources() -> list[Path]:
    preset = ROOT / "client/holdhub_client/presets/coding-agent.yaml"
    return [preset, *client_js.sources(), *node.sources(SOURCE)]


if __name__ == "__main__":
    if sys.argv[1:]:
        node.npm(SOURCE, *sys.argv[1:])
    else:
        build()
