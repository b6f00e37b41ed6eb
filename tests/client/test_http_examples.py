"""The loop in curl and in JavaScript, as docs/agents/http.md prints it."""

import asyncio
import re
from subprocess import PIPE

import pytest

from scripts import shell_tools
from scripts.frontend import SOURCE
from scripts.node import with_node
from tests.harness import ROOT

# Run as text from the front end's folder, where Node finds graphql-ws.
RUNNERS = {
    "sh": ("agent.sh", ["sh", "-c"]),
    "js": ("agent.mjs", ["node", "--experimental-websocket", "--input-type=module", "--eval"]),
}


@pytest.mark.parametrize("decision", ["APPROVE", "DENY", "stop"])
@pytest.mark.parametrize("language", RUNNERS)
async def test_the_example_runs_only_if_approved(hub, agent, approver, manager, language, decision):
    example, runner = RUNNERS[language]
    code = re.search(f"```{language}\n(.*?)```", (ROOT / "docs/agents/http.md").read_text(), re.S)[1]
    assert code == (ROOT / "examples" / example).read_text()
    environment = {
        "PATH": shell_tools.added_to(with_node()["PATH"]),
        "HUB_URL": hub.url,
        "HUB_TOKEN": agent.token,
    }
    process = await asyncio.create_subprocess_exec(*runner, code, cwd=SOURCE, env=environment, stdout=PIPE)
    try:
        [item] = await approver.next_items()
        await (manager.stop(agent) if decision == "stop" else approver.answer(item, decision))
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()

    approved = decision == "APPROVE"
    assert (b"Refunded" in output) == (process.returncode == 0) == approved
    assert (await approver.item(item, "result { succeeded }") == {"result": {"succeeded": True}}) == approved
