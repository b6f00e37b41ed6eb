"""The user that Postgres runs as. It refuses to be root, so under root it runs as another user."""

import os
import pwd
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from holdhub.db.core.errors import SetupError


def prepare(home: Path) -> None:
    """Make `home` the private folder of the user that Postgres will run as."""
    home.mkdir(mode=0o700, exist_ok=True)
    if os.geteuid() == home.stat().st_uid == 0:
        # It is new, or root restored it from a copy. `home` goes last, so that an interruption is resumed.
        user = _unprivileged()
        for path in [*home.rglob("*"), home.resolve()]:
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    home.chmod(0o700)  # Whoever can enter it can connect.


def process_options(home: Path) -> dict[str, Any]:
    """Arguments for `subprocess` that run one of Postgres's programs as the owner of `home`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    options = {
        "cwd": "/",
        "env": environment | {"LC_ALL": "C"},  # Its messages are read in English.
        "start_new_session": True,  # Ctrl-C is for the hub, which needs its database until it has stopped.
    }
    if os.geteuid() != 0:
        return options
    owner = home.stat()
    return options | {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}


@contextmanager
def accessible_path(home: Path) -> Iterator[tuple[Path, list[int]]]:
    """A path by which its owner can reach `home`, and the descriptors that a child needs for that."""
    if _can_enter(home, home, []):
        yield home, []
        return
    # A folder above is closed to it, as /root is. On Linux an open descriptor leads straight to `home`,
    # so nobody's permissions need to be loosened.
    descriptor = os.open(home, os.O_RDONLY)
    try:
        path = Path(f"/proc/self/fd/{descriptor}")
        if not _can_enter(home, path, [descriptor]):
            raise SetupError(
                f"Postgres cannot run as root, and its user cannot reach {home}. "
                "Set HUB_DATA_DIR to a folder whose parents every user may enter."
            )
        yield path, [descriptor]
    finally:
        os.close(descriptor)


def _can_enter(home: Path, path: Path, descriptors: list[int]) -> bool:
    command = ["/bin/sh", "-c", 'test -x "$0"', str(path)]
    return subprocess.run(command, pass_fds=descriptors, **process_options(home)).returncode == 0


def _unprivileged() -> pwd.struct_passwd:
    for name in ("postgres", "_postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise SetupError(
        "Postgres cannot run as root, and there is no user named postgres or nobody. "
        "Create one, or run holdhub as another user."
    )
