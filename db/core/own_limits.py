"""Limits that a process puts on itself before it works on something untrusted."""

import resource
import signal
from contextlib import suppress


def begin(megabytes: int) -> None:
    """Limits its memory, and lets `end_after` work whatever its parent did with that signal."""
    for limit, most in {resource.RLIMIT_AS: megabytes * 2**20, resource.RLIMIT_CORE: 0}.items():
        with suppress(ValueError, OSError):  # macOS has no limit on address space.
            resource.setrlimit(limit, (most, most))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)


def end_after(processor_seconds: float) -> None:
    """Unlike RLIMIT_CPU this takes fractions. With no handler, its signal ends even native code."""
    signal.setitimer(signal.ITIMER_PROF, processor_seconds)
