"""Sharing one Postgres among commands: the first one starts it, and the last one stops it."""

import fcntl
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from holdhub.app.embedded import account, address, cluster, locks, server, signals
from holdhub.app.embedded.paths import Layout
from holdhub.db.core.errors import SetupError

logger = logging.getLogger(__name__)

_OWNER = "serve"  # Held by the one `holdhub serve`.
_USERS = "users"  # Shared by all who need Postgres to stay up.
_START_STOP = "door"  # Held to start, stop or restart Postgres. Released versions use this file name.
_WATCH_SECONDS = 0.5
_RETRY_SECONDS = 5


@contextmanager
def running(data_dir: Path) -> Iterator[str]:
    """Own the data directory, and yield the URL of its database."""
    with ExitStack() as stack:
        with _as_setup_error(data_dir):
            layout = _layout(data_dir)
            try:
                stack.enter_context(locks.locked(layout.lock(_OWNER), fcntl.LOCK_EX | fcntl.LOCK_NB))
            except BlockingIOError:
                raise SetupError(
                    f"Another holdhub serve is using {layout.root}. "
                    "Stop it, or set HUB_DATA_DIR to another folder."
                ) from None
        yield stack.enter_context(borrowed(data_dir))


@contextmanager
def borrowed(data_dir: Path) -> Iterator[str]:
    """Yield the URL of the data directory's database, which runs at least until the block ends."""
    with signals.unwinding(), ExitStack() as stack:
        with _as_setup_error(data_dir):
            layout = _layout(data_dir)
            with locks.locked(layout.lock(_START_STOP)):
                account.prepare(layout.home)
                socket_dir = stack.enter_context(address.socket_dir(layout.home))
                stack.callback(_stop_if_unused, layout, socket_dir)
                stack.enter_context(locks.locked(layout.lock(_USERS), fcntl.LOCK_SH))
                cluster.ensure_exists(layout)
                server.ensure_running(layout, socket_dir)
        stack.enter_context(_watched(layout, socket_dir))
        yield address.url(socket_dir)


def exists(data_dir: Path) -> bool:
    with _as_setup_error(data_dir):
        return Layout(data_dir.expanduser()).cluster.exists()


def _layout(data_dir: Path) -> Layout:
    root = Path(os.path.realpath(os.path.expanduser(data_dir)))
    if "\n" in str(root) or "\r" in str(root):  # Postgres writes the path as one line of its pid file.
        raise SetupError(f"The data directory {str(root)!r} has a line break in it. Correct HUB_DATA_DIR.")
    # As root, Postgres's user has to pass through it.
    root.mkdir(mode=0o711 if os.geteuid() == 0 else 0o700, parents=True, exist_ok=True)
    return Layout(root)


def _stop_if_unused(layout: Layout, socket_dir: Path) -> None:
    with _as_setup_error(layout.root), locks.locked(layout.lock(_START_STOP)):
        if locks.is_free(layout.lock(_USERS), fcntl.LOCK_EX):
            server.stop(layout, socket_dir)


@contextmanager
def _watched(layout: Layout, socket_dir: Path) -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(
        target=_watch, args=(layout, socket_dir, stopping), name="postgres-watch", daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _watch(layout: Layout, socket_dir: Path, stopping: threading.Event) -> None:
    while not stopping.wait(_WATCH_SECONDS):
        try:
            with _as_setup_error(layout.root):
                if not cluster.in_use(layout) and not address.accepts_connections(socket_dir):
                    logger.warning("Postgres has stopped; starting it again. See %s.", layout.log)
                    with locks.locked(layout.lock(_START_STOP)):
                        server.ensure_running(layout, socket_dir)
                address.touch_link(socket_dir)
        except SetupError as error:
            logger.error("%s", error)
            stopping.wait(_RETRY_SECONDS)


@contextmanager
def _as_setup_error(data_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(
            f"Cannot use the data directory {data_dir} ({error}). "
            "Run holdhub as its owner, or set HUB_DATA_DIR to a folder that you can write."
        ) from error
