"""Make .venv, with the hub and its client in it, editable, and their pinned dependencies."""

import argparse
import importlib.util
import sys

from scripts.steps import ROOT, refresh, run, say

VENV = ROOT / ".venv"
PYTHON = VENV / "bin/python"
UV = VENV / "bin/uv"
# Relative to ROOT, because uv splits these options at spaces.
PINNED = ("--constraint", "constraints.txt", "--build-constraint", "constraints.txt")


def install(dev: bool) -> None:
    say("Installing Python packages into .venv ...")
    if not UV.exists():
        _create()
    hub, client = (
        (".[dev]", "./client[gateway,langchain,openai-agents,pydantic-ai]") if dev else (".", "./client")
    )
    run(
        UV,
        "pip",
        "install",
        "--quiet",
        "--python",
        PYTHON,
        *PINNED,
        "--reinstall-package=holdhub",
        "--reinstall-package=holdhub-client",
        *("-e", hub, "-e", client),
    )


def _create() -> None:
    if importlib.util.find_spec("ensurepip") is None:
        sys.exit(
            "This Python cannot make a virtual environment. On Debian or Ubuntu: apt install python3-venv"
        )
    run(sys.executable, "-m", "venv", VENV)
    run(
        PYTHON,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "-c",
        "constraints.txt",
        "uv",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/setup", description="Set up this checkout.")
    parser.add_argument("--dev", action="store_true", help="also install the tools that test and check it")
    dev = parser.parse_args().dev
    if PYTHON.is_symlink() and not PYTHON.exists():
        sys.exit(f"The Python that made {VENV} is gone. Delete that folder and try again.")
    stamp = VENV / ("dev.stamp" if dev else "run.stamp")
    refresh(
        stamp,
        [ROOT / "pyproject.toml", ROOT / "client/pyproject.toml", ROOT / "constraints.txt"],
        lambda: install(dev),
    )


if __name__ == "__main__":
    main()
