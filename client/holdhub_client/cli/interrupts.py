"""Signals that end a command only after it has told the hub."""

import signal
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager

# How a terminal, a CI system or a service manager cancels a program.
CANCELLING = {"SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"}


class _Signalled(BaseException):
    pass


@contextmanager
def handled(names: Collection[str], handler: Callable[[signal.Signals], object]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    with ExitStack() as restore:
        for each in signal.Signals:
            if each.name in names and signal.getsignal(each) != signal.SIG_IGN:
                before = signal.signal(each, lambda number, _: handler(signal.Signals(number)))
                restore.callback(signal.signal, each, before)
        yield


@contextmanager
def as_exceptions() -> Iterator[None]:
    """The first signal raises, so that the code inside can clean up. It then has its usual effect."""
    received: list[signal.Signals] = []

    def interrupt(number: signal.Signals) -> None:
        received.append(number)
        if len(received) == 1:  # A further one would cut the clean-up short.
            raise _Signalled

    try:
        with handled(CANCELLING, interrupt):
            yield
    except _Signalled:
        signal.raise_signal(received[0])
        sys.exit(128 + received[0])  # A container's first process outlives a signal that it does not handle.
