"""Running the `holdhub` command in a fork of a process that has only imported it.

Imports are most of a start, and the tests start a hundred servers.
"""

import asyncio
import multiprocessing
import os
import sys

from holdhub.app.cli.main import main

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "holdhub.app.processes.server", "holdhub.app.sender.process"])


def _run(arguments, environment, log):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    main(arguments, prog_name="holdhub")


class ForkedProcess:
    """The command, with its output appended to `log`. It is used like one of asyncio's processes."""

    def __init__(self, arguments, environment, log):
        log.touch()
        self._process = _context.Process(target=_run, args=(list(map(str, arguments)), environment, log))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.01)
        return self.returncode
