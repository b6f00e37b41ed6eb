"""The examples run as they are printed."""

import asyncio
import os
import sys
from subprocess import PIPE, STDOUT

from tests.harness import ROOT


async def test_the_loop_runs_to_an_approval_and_can_be_run_again(hub):
    operator = await hub.person(operator=True)
    for _ in range(2):
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            ROOT / "examples/loop.py",
            env=os.environ | {"HUB_URL": hub.url, "HUB_TOKEN": operator.token},
            stdout=PIPE,
            stderr=STDOUT,
        )
        output = (await process.communicate())[0].decode()

        assert process.returncode == 0, output
        assert "APPROVED" in output
