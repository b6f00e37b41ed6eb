"""Running the programs in examples/."""

import asyncio
import os
import sys
from subprocess import PIPE, STDOUT

from tests.harness.api import ROOT


async def run(example, *arguments, **environment):
    """The output of an example that must succeed."""
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        ROOT / "examples" / example,
        *arguments,
        env=os.environ | environment,
        stdout=PIPE,
        stderr=STDOUT,
    )
    try:
        output = (await process.communicate())[0].decode()
    finally:
        if process.returncode is None:
            process.kill()
    assert process.returncode == 0, output
    return output
