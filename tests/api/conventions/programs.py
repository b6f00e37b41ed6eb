"""Running the Node programs in `tests/harness/graphql_programs/`."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE

from scripts import graphql_programs
from scripts.node import node


@asynccontextmanager
async def running(script, *arguments, cwd=None):
    graphql_programs.install()
    command = node(graphql_programs.FOLDER / script, *arguments)
    process = await asyncio.create_subprocess_exec(*command, cwd=cwd, stdin=PIPE, stdout=PIPE)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def printed_by(script, *arguments, cwd=None):
    """The JSON that a program prints before it ends."""
    async with running(script, *arguments, cwd=cwd) as process:
        output, _ = await asyncio.wait_for(process.communicate(), 120)
    assert process.returncode == 0
    return json.loads(output)
