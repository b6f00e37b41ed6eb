"""Find the nginx and the PgBouncer that the tests of proxies run, or get them."""

import os
import shutil

from holdhub.app import conda
from scripts.steps import TOOLS, apt_install, say

HOW_TO_GET_PGBOUNCER = (
    "The pooler's tests need PgBouncer, which conda-forge does not have. "
    "Put it on PATH: apt install pgbouncer, or brew install pgbouncer."
)


def nginx() -> str:
    # Not from apt, which would also start a web server on port 80.
    return _find("nginx") or str(conda.install("nginx", TOOLS / "nginx") / "nginx")


def pgbouncer() -> str | None:
    return _find("pgbouncer")


def _find(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


if __name__ == "__main__":
    # Neither is an exit: the other tests can still run, and these fail by themselves.
    try:
        nginx()
    except conda.InstallError as error:
        say(f"Could not fetch nginx ({error}). Put it on PATH.")
    if not (pgbouncer() or apt_install("pgbouncer")):
        say(HOW_TO_GET_PGBOUNCER)
