"""File locks. The kernel frees one when its last holder dies, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Hold the lock, and yield its descriptor. A child that is passed this holds the lock too."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, mode)
        yield descriptor
    finally:
        os.close(descriptor)


def is_free(path: Path, mode: int) -> bool:
    """Could the lock be taken in this mode just now?"""
    try:
        with locked(path, mode | fcntl.LOCK_NB):
            return True
    except BlockingIOError:
        return False
