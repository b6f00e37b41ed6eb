"""Find a Node that fits, or get one, and run npm in a folder whose packages are installed."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.steps import ROOT, TOOLS, refresh, run, say

NODE_MAJOR = 24


def node(*arguments: object) -> list[str]:
    """A command line."""
    return [shutil.which("node", path=with_node()["PATH"]) or "node", *map(str, arguments)]


def install_packages(folder: Path) -> None:
    def step() -> None:
        say(f"Installing the packages of {folder.relative_to(ROOT)} ...")
        run("npm", "ci", "--include=dev", "--ignore-scripts", "--loglevel=error", cwd=folder, env=with_node())

    manifests = [folder / "package.json", folder / "package-lock.json"]
    refresh(folder / "node_modules/install.stamp", manifests, step)


def npm(folder: Path, *arguments: str) -> None:
    install_packages(folder)
    run("npm", *arguments, cwd=folder, env=with_node())


def sources(folder: Path) -> list[Path]:
    """The files of a package that no build has made."""
    found = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name not in ("node_modules", "dist")]
        found += [Path(parent, name) for name in names if not name.startswith((".", "generated."))]
    return found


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
