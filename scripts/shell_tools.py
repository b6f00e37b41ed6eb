"""Find the curl and the jq that the shell examples need, or get them."""

import os
import shutil

from holdhub.app import conda
from scripts.steps import TOOLS, say


def added_to(path: str) -> str:
    """The same search path, with a folder at its end for each program that it lacks."""
    missing = [name for name in ("curl", "jq") if not shutil.which(name, path=path)]
    return os.pathsep.join([path, *(str(conda.install(name, TOOLS / name)) for name in missing)])


if __name__ == "__main__":
    # Not an exit: the other tests can still run, and those of the shell examples fail by themselves.
    try:
        added_to(os.environ["PATH"])
    except conda.InstallError as error:
        say(f"Could not fetch curl or jq ({error}). Put both on PATH.")
