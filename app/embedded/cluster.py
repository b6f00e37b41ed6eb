"""Postgres's files: making them, and telling whether they are in use."""

import fcntl
import os
import re
import shutil
import subprocess

from holdhub.app.embedded import account, address, binaries, locks
from holdhub.app.embedded.paths import Layout
from holdhub.db.core.errors import SetupError

# Every Postgres process inherits this lock, so it tells whether any is alive. A pid cannot: pids are reused.
IN_USE = "postgres"
# The first that the machine has decides what is a letter, and so whether `É` matches `é`.
_CHARACTER_TYPES = ("C.UTF-8", "en_US.UTF-8", "C")


def in_use(layout: Layout) -> bool:
    return not locks.is_free(layout.lock(IN_USE), fcntl.LOCK_SH)


def major_version(layout: Layout) -> int:
    try:
        return int((layout.cluster / "PG_VERSION").read_text())
    except (FileNotFoundError, ValueError):
        raise SetupError(
            f"{layout.cluster} has no valid PG_VERSION, so it is not a whole database. "
            "Restore it from a backup, or move it away to start empty."
        ) from None


def ensure_exists(layout: Layout) -> None:
    if layout.cluster.is_symlink():  # The socket is made beside the real folder, which may not be private.
        raise SetupError(
            f"{layout.cluster} is a link. Put the folder itself there; "
            "to use another disk, move the whole data directory and set HUB_DATA_DIR."
        )
    if not layout.cluster.exists():
        _create(layout)


def _create(layout: Layout) -> None:
    """Make the cluster under another name and then rename it, so that an interruption leaves none."""
    initdb = binaries.find(layout.home) / "initdb"
    staged = layout.home / "data.partial"
    # Taking the lock waits for an initdb that outlived its hub.
    with (
        locks.locked(layout.lock(IN_USE)) as lock,
        account.accessible_path(layout.home) as (home, descriptors),
    ):
        shutil.rmtree(staged, ignore_errors=True)
        for character_type in _CHARACTER_TYPES:
            result = subprocess.run(
                [
                    initdb,
                    f"--pgdata={home / staged.name}",
                    f"--username={address.USER}",
                    "--auth-local=trust",
                    "--auth-host=reject",
                    "--encoding=UTF8",
                    "--locale=C",  # Sorting by bytes keeps indexes valid when the C library is upgraded.
                    f"--lc-ctype={character_type}",
                ],
                capture_output=True,
                pass_fds=[lock, *descriptors],
                **account.process_options(layout.home),
            )
            if b"invalid locale" not in result.stderr:
                break
    if result.returncode != 0:
        raise SetupError(
            f"Postgres could not create its files in {layout.home} ({failure_reason(result.stderr)}). "
            "Fix that, or set HUB_DATA_DIR to another folder."
        )
    staged.rename(layout.cluster)
    folder = os.open(layout.home, os.O_RDONLY)
    try:
        os.fsync(folder)  # Were the rename lost in a power cut, the next start would delete the data.
    finally:
        os.close(folder)


def failure_reason(output: bytes) -> str:
    """The line of a program's output that best says why it failed."""
    text = output.decode(errors="replace").strip()
    # A bad setting is named in a LOG line. The FATAL line after it says only that there was one.
    match = re.search(r"(?:FATAL|PANIC|error|LOG(?=: .*(?:parameter \"|syntax error))): +(.+)", text)
    return match[1] if match else text.rpartition("\n")[2] or "it gave no reason"
