"""How clients reach the socket, wherever the data directory is."""

import os
import re
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

USER = "holdhub"
PORT = 5432  # Only part of the socket's name: nothing listens on TCP.
SOCKET = f".s.PGSQL.{PORT}"


@contextmanager
def socket_dir(home: Path) -> Iterator[Path]:
    """`home`, or a short link to it where clients could not use its own path."""
    if _usable(home):
        yield home
        return
    parent = tempfile.gettempdir()
    if not _usable(Path(parent, "holdhub-12345678", "db")):
        parent = "/tmp"
    # A new private folder each time: another user could make one with a known name first.
    with tempfile.TemporaryDirectory(prefix="holdhub-", dir=parent) as folder:
        link = Path(folder, "db")
        link.symlink_to(home)
        yield link


def touch_link(folder: Path) -> None:
    """Keep the link from being deleted as an old temporary file."""
    if folder.is_symlink():
        os.utime(folder, follow_symlinks=False)


def url(folder: Path) -> str:
    # The port is spelled out so that PGPORT cannot change it.
    return f"postgresql://{USER}@/postgres?host={quote(str(folder))}&port={PORT}"


def accepts_connections(folder: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(5)
        return probe.connect_ex(str(folder / SOCKET)) == 0


def _usable(folder: Path) -> bool:
    # macOS allows a socket's path 103 bytes, and clients give meanings to commas, colons and the like.
    return re.fullmatch(r"[\w ./-]{1,103}", str(folder / SOCKET), re.ASCII) is not None
