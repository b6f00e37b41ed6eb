"""Running clean-up on the signals that would otherwise end Python at once."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def unwinding() -> Iterator[None]:
    """Let SIGTERM and SIGHUP run the block's clean-up, as Ctrl-C does, before they end the process.

    This also covers uvicorn, which raises the signal again once it has shut down.
    A signal that the program already handles or ignores is left alone.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    fatal = [
        number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL
    ]
    received: list[int] = []

    def unwind(number: int, _frame: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:  # A repeat must not cut the clean-up short.
            raise SystemExit(128 + number)

    for number in fatal:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
