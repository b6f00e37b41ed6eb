"""The processes that read policies and match calls.

A short condition can run for minutes on a long argument, in native code that nothing interrupts. So the hub
itself evaluates none: it asks a worker, which ends itself at its limit of processor time or memory.
"""

import asyncio
import mmap
import pickle
import signal
import struct
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from tempfile import TemporaryFile
from typing import Any, Self
from uuid import UUID
from weakref import WeakValueDictionary

from holdhub.db.core.actors import Caller
from holdhub.db.core.errors import Unavailable
from holdhub.db.core.shares import Shares

_NUMBER = struct.Struct("i")
_TIMEOUT_SECONDS = 25  # Generous: processor time is the real limit, and the machine may be busy.
_AT_A_LIMIT = {-signal.SIGPROF, -signal.SIGABRT, -signal.SIGSEGV}

_shares = Shares(total=5, each=2)
# A caller has one request with the workers at a time, so that its slow calls delay only its own.
_caller_locks: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()
_idle: list["Worker"] = []


class LimitReached(Exception):
    def __init__(self, rule_number: int) -> None:
        self.rule_number = rule_number  # The rule that the worker was matching.


class Worker:
    def __init__(self, process: Process, progress: mmap.mmap) -> None:
        self._process, self._progress = process, progress

    @classmethod
    async def start(cls) -> Self:
        with TemporaryFile() as file:
            file.truncate(_NUMBER.size)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "holdhub.db.policy.worker", str(file.fileno())),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                pass_fds=[file.fileno()],
                start_new_session=True,  # Ctrl-C must not end it before the server has finished its requests.
            )
            return cls(process, mmap.mmap(file.fileno(), _NUMBER.size))

    async def run(self, method: str, processor_seconds: float, *arguments: object) -> Any:
        """Call a method of the class in `worker.py`."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        _NUMBER.pack_into(self._progress, 0, 0)
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                requests.write(pickle.dumps((method, processor_seconds, arguments)))
                (size,) = _NUMBER.unpack(await replies.readexactly(_NUMBER.size))
                outcome = pickle.loads(await replies.readexactly(size))
        except (asyncio.IncompleteReadError, ConnectionError):
            if (status := await self._process.wait()) in _AT_A_LIMIT:
                raise LimitReached(*_NUMBER.unpack(self._progress)) from None
            raise Unavailable(f"The process that applies policies ended ({status}). Try again.") from None
        except TimeoutError:
            raise Unavailable("The hub is too busy to apply the policy. Try again.") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    @property
    def is_running(self) -> bool:
        return self._process.returncode is None

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()


@asynccontextmanager
async def borrowed(caller: Caller, workspace_id: UUID) -> AsyncIterator[Worker]:
    """People and agents have a share each, so that agents cannot keep people from answering."""
    async with (
        _caller_locks.setdefault(caller.id, asyncio.Lock()),
        _shares.holding((workspace_id, caller.kind)),
    ):
        _idle[:] = [each for each in _idle if each.is_running]
        worker = _idle.pop() if _idle else await Worker.start()
        try:
            yield worker
        except BaseException:
            await worker.stop()  # Its reply may still come, and must not be taken for the next one.
            raise
        _idle.append(worker)


@asynccontextmanager
async def stopped_afterwards() -> AsyncIterator[None]:
    try:
        yield
    finally:
        while _idle:
            await _idle.pop().stop()
