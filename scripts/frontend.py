"""Build frontend-example/ into app/static. Given arguments, run npm there with them instead."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.steps import ROOT, TOOLS, refresh, run, say

SOURCE = ROOT / "frontend-example"
BUILD = ROOT / "app/static"
NODE_MAJOR = 24


def build() -> None:
    def step() -> None:
        say("Building the front end ...")
        npm("run", "--silent", "build", "--", "--logLevel=warn")

    refresh(BUILD / "build.stamp", sources(), step)


def sources() -> list[Path]:
    found = [ROOT / "schema.graphql", ROOT / "client/holdhub_client/presets/coding-agent.yaml"]
    for folder, subfolders, names in os.walk(SOURCE):
        subfolders[:] = [name for name in subfolders if name != "node_modules"]
        found += [Path(folder, name) for name in names if not name.startswith((".", "generated."))]
    return found


def npm(*arguments: str) -> None:
    def install() -> None:
        say("Installing the front end's packages ...")
        run("npm", "ci", "--include=dev", "--loglevel=error", cwd=SOURCE, env=with_node())

    manifests = [SOURCE / "package.json", SOURCE / "package-lock.json"]
    refresh(SOURCE / "node_modules/install.stamp", manifests, install)
    run("npm", *arguments, cwd=SOURCE, env=with_node())


def node_fits(version: str) -> bool:
    """Whether what `node --version` printed meets `engines` in package.json."""
    match = re.match(r"v(\d+)\.(\d+)", version)
    number = (int(match[1]), int(match[2])) if match else (0, 0)
    return (20, 19) <= number < (21, 0) or number >= (22, 12)


@functools.cache
def with_node() -> dict[str, str]:
    """An environment whose PATH has a Node that fits."""
    if shutil.which("node") and shutil.which("npm"):
        version = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
        if node_fits(version):
            return dict(os.environ)
    return {**os.environ, "PATH": os.pathsep.join([str(_install_node()), *os.get_exec_path()])}


def _install_node() -> Path:
    # By path, because holdhub is not installed while its wheel is being built.
    spec = importlib.util.spec_from_file_location("conda", ROOT / "app/conda.py")
    assert spec is not None
    assert spec.loader is not None
    conda = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(conda)
    try:
        return Path(conda.install(f"nodejs {NODE_MAJOR}.*", TOOLS / f"node-{NODE_MAJOR}"))
    except conda.InstallError as error:
        sys.exit(f"Could not fetch Node ({error}). Put Node {NODE_MAJOR} and npm on PATH, and try again.")


if __name__ == "__main__":
    if sys.argv[1:]:
        npm(*sys.argv[1:])
    else:
        build()
