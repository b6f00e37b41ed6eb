"""Builds the front end before a wheel, since git holds no build output."""

import subprocess
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class FrontEnd(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install serves the checkout's build, which scripts/setup keeps fresh.
        if version != "editable":
            subprocess.run([sys.executable, "-m", "scripts.frontend"], cwd=self.root, check=True)
