"""The examples run as they are printed."""

import asyncio
import os
import sys
from subprocess import PIPE, STDOUT

from tests.harness import ROOT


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


async def test_the_loop_redeems_its_approval_and_can_be_run_again(hub):
    operator = await hub.person(operator=True)
    for _ in range(2):
        output = await run("loop.py", HUB_URL=hub.url, HUB_TOKEN=operator.token)

        assert "APPROVED" in output
        latest, *_ = await operator.queue(open=False)
        assert (await operator.item(latest, "redeemedAt"))["redeemedAt"]
