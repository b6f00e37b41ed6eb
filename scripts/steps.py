"""Set-up steps that run only when their inputs have changed."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: str | Path, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> None:
    """Run a command, or exit. It writes to stderr, since stdout belongs to the command run after set-up."""
    words = [str(word) for word in command]
    if subprocess.run(words, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        sys.exit(f"This failed: {shlex.join(words)}")


def apt_install(package: str) -> bool:
    """Whether it was installed. Only root can, on Debian and its derivatives."""
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        return False
    say(f"Installing {package} with apt ...")
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    for step in (["update"], ["install", "--no-install-recommends", package]):
        done = subprocess.run(["apt-get", "-qq", *step], env=env, stdout=subprocess.DEVNULL)
    return done.returncode == 0


def refresh(stamp: Path, inputs: Iterable[Path], step: Callable[[], None]) -> None:
    """Run `step`, unless `stamp` shows that it has finished with these same inputs.

    Keep the stamp inside what the step makes, so that deleting that repeats the step.
    """
    digest = hashlib.sha256()
    for path in sorted(inputs):
        digest.update(bytes(path) + hashlib.sha256(path.read_bytes()).digest())
    TOOLS.mkdir(exist_ok=True)
    # One lock for each folder that is made. It lives elsewhere, since a step may empty that folder.
    with (TOOLS / f"{stamp.parent.parent.name}-{stamp.parent.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == digest.hexdigest():
            return
        stamp.unlink(missing_ok=True)
        step()
        stamp.write_text(digest.hexdigest())
