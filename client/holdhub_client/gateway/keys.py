"""The idempotency keys of calls whose outcome is not yet delivered. They are files, to outlast a restart.

A key is the name of an empty file: the call's digest, and a random part.
"""

import os
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_SUFFIX = ".holdhub"  # Only such files are ever deleted, whatever else the folder holds.


class Key:
    """A key that this process is using. Until it lets go, an equal call elsewhere gets another."""

    def __init__(self, path: Path, *, new: bool) -> None:
        self.name = path.name
        self._path = path
        self._file = path.open("xb" if new else "rb", buffering=0)
        try:
            if sys.platform != "win32":
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.utime(path)  # This fails too if its last user has just deleted it.
        except OSError:
            self._file.close()
            raise

    def keep(self) -> None:
        """Let go, for the next equal call to find."""
        self._file.close()

    def delete(self) -> None:
        """Let go, so that the next equal call is a new item."""
        if sys.platform == "win32":  # Where an open file cannot be deleted.
            self._file.close()
        self._path.unlink(missing_ok=True)
        self._file.close()


class Keys:
    def __init__(self, folder: Path, lifetime: float) -> None:
        """A key that nobody has used for `lifetime` seconds is deleted."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder
        self._lifetime = lifetime
        self._next_pruning = 0.0
        self.take("check").delete()

    def take(self, digest: str) -> Key:
        """A kept key for this call, or else a new one."""
        self._prune()
        for name in os.listdir(self._folder):
            if name.startswith(f"{digest}."):
                with suppress(BlockingIOError, FileNotFoundError):
                    return Key(self._folder / name, new=False)
        while True:
            with suppress(BlockingIOError, FileNotFoundError):  # Another process took it first.
                return Key(self._folder / f"{digest}.{secrets.token_hex(8)}{_SUFFIX}", new=True)

    def _prune(self) -> None:
        if (now := time.time()) > self._next_pruning:
            self._next_pruning = now + 60
            for path in self._folder.glob(f"*{_SUFFIX}"):
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < now - self._lifetime:
                        path.unlink()
