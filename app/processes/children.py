"""Processes that `serve` keeps running beside itself."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from holdhub.app import logs
from holdhub.app.embedded import signals
from holdhub.app.settings import Settings
from holdhub.db.core.errors import HubError

logger = logging.getLogger(__name__)

_STOP_TIMEOUT_SECONDS = 8
_MAX_RESTART_DELAY = 30


@contextmanager
def supervised(
    name: str, module: str, environ: Mapping[str, str], sockets: Sequence[int] = ()
) -> Iterator[Callable[[], None]]:
    """Run a module for the length of the block, starting it again whenever it dies.

    Yields a function that asks it to stop without waiting, so that several can shut down at once.
    """
    stopping, starting = threading.Event(), threading.Lock()

    def start() -> subprocess.Popen[bytes]:
        # In a session of its own, Ctrl-C reaches only the parent, which stops its children in order.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            env={**os.environ, **environ},
            stdin=subprocess.PIPE,
            pass_fds=sockets,
            start_new_session=True,
        )

    child = start()

    def supervise() -> None:
        nonlocal child
        delay = 0.25
        while True:
            started_at = time.monotonic()
            child.wait()
            delay = (
                0.5
                if time.monotonic() - started_at > _MAX_RESTART_DELAY
                else min(2 * delay, _MAX_RESTART_DELAY)
            )
            if stopping.wait(delay):
                return
            logger.warning("The %s ended with status %s, and starts again.", name, child.returncode)
            with starting:
                if not stopping.is_set():
                    child = start()

    def stop() -> None:
        with starting:
            if not stopping.is_set():
                stopping.set()
                child.terminate()

    threading.Thread(target=supervise, daemon=True).start()
    # A container ends with the parent, so on SIGTERM too it waits for the child to finish its work.
    with signals.unwinding():
        try:
            yield stop
        finally:
            stop()
            try:
                child.wait(_STOP_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()


def run(main: Callable[[Settings, str], None]) -> None:
    """For the child: run with the settings and the database's URL. The parent has migrated it."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        logs.configure()
        settings = Settings()
        assert settings.database_url
        main(settings, settings.database_url)
    except HubError as error:
        sys.exit(str(error))


def _exit_with_parent() -> None:
    """Standard input closes however the parent ends, even by SIGKILL."""
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
