"""Checking JSON Schemas, and answers against them.

A schema is a small program from an agent, and a pattern or deeply nested references can make it run for ever.
So each check is a process of its own, with limits on its time and memory.

Nearly every check is over in milliseconds, so each first runs under tight limits. One that reaches them
starts again under the full limits, at a low priority, and waits only with others like it.
"""

import asyncio
import hashlib
import json
import sys
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, NamedTuple
from uuid import UUID
from weakref import WeakValueDictionary

from holdhub.db.core.actors import Caller
from holdhub.db.core.errors import InvalidInput
from holdhub.db.core.shares import Shares

_PROGRAM = Path(__file__).with_name("schema_check.py")
_TIMEOUT_SECONDS = 15  # Generous: processor time is the real limit, and the machine may be busy.
_MAX_KNOWN_GOOD = 10_000
_MAX_NAMED_FAULTS = 10


class _Limits(NamedTuple):
    processes: Shares
    processor_seconds: float
    megabytes: int
    niceness: int


_QUICK = _Limits(Shares(total=6, each=1), processor_seconds=0.2, megabytes=256, niceness=0)
_FULL = _Limits(Shares(total=2, each=1), processor_seconds=2, megabytes=1024, niceness=10)
# Held from a check's first run to its last, so a workspace whose checks are slow starts few new ones.
_under_way = Shares(total=sys.maxsize, each=2)
# An agent queues one check at a time, so that it cannot delay the other agents of its workspace.
_agent_locks: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()
_known_good: set[bytes] = set()


async def check_schema(schema: str, agent: Caller) -> None:
    if not schema.startswith("{"):
        raise InvalidInput("schema must be a JSON object. Send the schema itself, not its text.")
    if (digest := hashlib.sha256(schema.encode()).digest()) not in _known_good:
        async with _agent_locks.setdefault(agent.id, asyncio.Lock()):
            if digest not in _known_good:
                await _check(agent.share, "schema", schema, None)
        if len(_known_good) >= _MAX_KNOWN_GOOD:
            _known_good.clear()
        _known_good.add(digest)


async def check_answer(workspace_id: UUID, field: str, value: str, schema: str) -> None:
    await _check(workspace_id, field, schema, value)


async def _check(workspace_id: UUID, field: str, schema: str, value: str | None) -> None:
    # Schemas and answers have a share each, so that an agent cannot keep people from answering.
    share = workspace_id, value is None
    documents = [schema] if value is None else [schema, value]
    async with _under_way.holding(share):
        faults = await _run(_QUICK, share, documents)
        if faults is None:
            faults = await _run(_FULL, share, documents)
    if faults is None:
        raise InvalidInput(
            f"{field} could not be checked within the limits. The schema must be simpler.", unchecked=True
        )
    if faults:
        named = [
            f"{'.'.join(map(str, [field, *fault['path']]))}: {fault['message']}"
            for fault in faults[:_MAX_NAMED_FAULTS]
        ]
        raise InvalidInput(f"{'; '.join(named)}. Correct it and send it again.", faults=faults)


async def _run(limits: _Limits, share: Hashable, documents: list[str]) -> list[Any] | None:
    """The faults, or None if the check reached a limit. Cancelling this ends the process."""
    arguments = map(str, (limits.processor_seconds, limits.megabytes, limits.niceness))
    async with limits.processes.holding(share):
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", _PROGRAM, *arguments, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
        )
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                output, _ = await process.communicate(f"[{','.join(documents)}]".encode())
            return list(json.loads(output))
        except (TimeoutError, ValueError):
            return None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()  # Its place is free only when its memory is.
