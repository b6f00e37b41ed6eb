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

from holdhub.app import logs, settings
from holdhub.app.embedded import signals
from holdhub.app.settings import Settings
from holdhub.db.errors import HubError

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 8
_LONGEST_PAUSE = 30


@contextmanager
def supervised(
    name: str, module: str, environ: Mapping[str, str], sockets: Sequence[int] = ()
) -> Iterator[Callable[[], None]]:
    """Run a module for the length of the block, starting it again whenever it dies.

    Gives a function that tells it to leave early, so that several can finish their work side by side.
    """
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("HUB_")}
    leaving, starting = threading.Event(), threading.Lock()

    def start() -> subprocess.Popen[bytes]:
        # In a session of its own, Ctrl-C reaches only the parent, which ends things in order.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            env={**inherited, **environ},
            stdin=subprocess.PIPE,
            pass_fds=sockets,
            start_new_session=True,
        )

    child = start()

    def supervise() -> None:
        nonlocal child
        pause = 0.25
        while True:
            born = time.monotonic()
            child.wait()
            pause = 0.5 if time.monotonic() - born > _LONGEST_PAUSE else min(2 * pause, _LONGEST_PAUSE)
            if leaving.wait(pause):
                return
            logger.warning("The %s ended with status %s, and starts again.", name, child.returncode)
            with starting:
                if not leaving.is_set():
                    child = start()

    def dismiss() -> None:
        with starting:
            if not leaving.is_set():
                leaving.set()
                child.terminate()

    threading.Thread(target=supervise, daemon=True).start()
    # A container ends with the parent, so on SIGTERM too it waits for the child to finish its work.
    with signals.unwinding():
        try:
            yield dismiss
        finally:
            dismiss()
            try:
                child.wait(_PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()


def run(main: Callable[[Settings, str], None]) -> None:
    """For the child: run with the settings and the database's URL. The parent has migrated it."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        logs.configure()
        chosen = settings.load()
        assert chosen.database_url
        main(chosen, chosen.database_url)
    except HubError as error:
        sys.exit(str(error))


def _end_with_parent() -> None:
    """Standard input closes however the parent ends, even by SIGKILL."""
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
