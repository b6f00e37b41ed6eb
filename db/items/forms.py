"""Checking JSON Schemas, and answers against them.

A schema is a small program from an agent, and a pattern or deeply nested references can make it run for ever.
So each check is a process of its own, with limits on its time and memory.
"""

import asyncio
import hashlib
import json
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from uuid import UUID
from weakref import WeakValueDictionary

from holdhub.db.core.errors import InvalidInput

_PROGRAM = Path(__file__).with_name("schema_check.py")
_TIMEOUT_SECONDS = 30  # Generous: processor time is the real limit, and the machine may be busy.
_MAX_KNOWN_GOOD = 10_000

# Separate, so that an agent with many schemas cannot keep people from answering.
_for_schemas, _for_answers = asyncio.Semaphore(1), asyncio.Semaphore(2)
# An agent queues one check at a time, so that it cannot delay the other agents either.
_agent_locks: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()
_known_good: set[bytes] = set()


async def check_schema(schema: str, agent_id: UUID) -> None:
    if not schema.startswith("{"):
        raise InvalidInput("schema must be a JSON object. Send the schema itself, not its text.")
    if (digest := hashlib.sha256(schema.encode()).digest()) not in _known_good:
        async with _agent_locks.setdefault(agent_id, asyncio.Lock()), _for_schemas:
            if digest not in _known_good:
                await _check("schema", schema)
        if len(_known_good) >= _MAX_KNOWN_GOOD:
            _known_good.clear()
        _known_good.add(digest)


async def check_answer(field: str, value: str, schema: str) -> None:
    async with _for_answers:
        await _check(field, schema, value)


async def _check(field: str, *documents: str) -> None:
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", _PROGRAM, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            output, _ = await process.communicate(f"[{','.join(documents)}]".encode())
        faults = json.loads(output)
    except (TimeoutError, ValueError):
        raise InvalidInput(
            f"{field} could not be checked within the limits. The schema must be simpler."
        ) from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
    if faults:
        named = [f"{'.'.join(map(str, [field, *path]))}: {message}" for path, message in faults]
        raise InvalidInput(
            f"{'; '.join(named)}. Correct it and send it again.",
            faults=[{"path": path, "message": message} for path, message in faults],
        )
