"""Starting and stopping the server. Any process may do either, whichever one started it."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from holdhub.app.embedded import account, address, binaries, cluster, locks
from holdhub.app.embedded.paths import Layout
from holdhub.db.core.errors import SetupError

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 300
_LOG_BYTES = 10_000_000
# `home`, seen from the cluster. A relative path is never too long and needs no quoting.
_SOCKET_DIR = ".."
_SETTINGS = {
    "listen_addresses": "",
    "unix_socket_directories": _SOCKET_DIR,
    "unix_socket_permissions": "0700",
    "port": address.PORT,
    "max_connections": 200,
    "log_checkpoints": "off",
}
# Lines of postmaster.pid, as Postgres's pidfile.h numbers them.
_PID_LINE, _SOCKET_DIR_LINE, _TCP_LINE, _STATUS_LINE = 1, 5, 6, 8


def ensure_running(layout: Layout, socket_dir: Path) -> None:
    """Return once Postgres takes connections. One that a killed hub left running is used as it is."""

    def is_recovering() -> bool:
        return _pid_file(layout).get(_STATUS_LINE) == "starting" and cluster.in_use(layout)

    log_offset = None
    # A recovery that was cut short would begin again at the next start, and so never end.
    for _ in _poll(layout, "start", go_on=is_recovering):
        if _pid_file(layout).get(_STATUS_LINE) == "ready" and address.accepts_connections(socket_dir):
            return
        if cluster.in_use(layout):
            continue  # It is starting, or the last of its processes are exiting.
        if log_offset is not None:
            reason = cluster.failure_reason(layout.log.read_bytes()[log_offset:])
            raise SetupError(f"Postgres did not start ({reason}). See {layout.log}.")
        log_offset = _spawn(layout)


def stop(layout: Layout, socket_dir: Path) -> None:
    """End open sessions, write a checkpoint, and return once every process has gone."""
    signalled = False
    for _ in _poll(layout, "stop"):
        # Only a server that answers proves that the pid in the file is still its own.
        if (
            not signalled
            and address.accepts_connections(socket_dir)
            and (pid := _pid_file(layout).get(_PID_LINE))
        ):
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGINT)
            signalled = True
        if not cluster.in_use(layout):
            return


def _spawn(layout: Layout) -> int:
    """Launch the server, and return where its output starts in the log."""
    postgres = binaries.find(layout.home, cluster.major_version(layout)) / "postgres"
    settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
    if layout.log.exists() and layout.log.stat().st_size > _LOG_BYTES:
        layout.log.replace(f"{layout.log}.old")
    with (
        locks.locked(layout.lock(cluster.IN_USE)) as lock,
        account.accessible_path(layout.home) as (home, descriptors),
        open(layout.log, "ab", opener=lambda path, flags: os.open(path, flags | os.O_NOFOLLOW, 0o600)) as log,
    ):
        _clear_stale_files(layout)
        offset = log.tell()
        process = subprocess.Popen(
            [postgres, "-D", home / layout.cluster.name, *settings],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock, *descriptors],
            **account.process_options(layout.home),
        )
    threading.Thread(target=process.wait, name="postgres-reaper", daemon=True).start()
    return offset


def _clear_stale_files(layout: Layout) -> None:
    """Postgres treats any process with its old pid as a live server. The lock has shown that none is.

    A server started by hand holds no such lock, so its file is left for Postgres to judge.
    """
    lines = _pid_file(layout)
    single_user = lines.get(_PID_LINE, "").startswith("-")
    listens_elsewhere = lines.get(_TCP_LINE) or lines.get(_SOCKET_DIR_LINE, "") not in ("", _SOCKET_DIR)
    if not single_user and not listens_elsewhere:
        layout.pid_file.unlink(missing_ok=True)
        (layout.home / f"{address.SOCKET}.lock").unlink(missing_ok=True)


def _pid_file(layout: Layout) -> dict[int, str]:
    try:
        lines = layout.pid_file.read_text(errors="replace").split("\n")
    except FileNotFoundError:
        return {}
    return {number: line.strip() for number, line in enumerate(lines, start=1)}


def _poll(layout: Layout, verb: str, go_on: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Until the timeout, which starts again if `go_on` says so."""
    while True:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            yield
            time.sleep(0.02)
        if not go_on():
            raise SetupError(f"Postgres did not {verb} within {_TIMEOUT_SECONDS} seconds. See {layout.log}.")
        logger.warning("Postgres is still recovering, and holdhub waits for it. See %s.", layout.log)
