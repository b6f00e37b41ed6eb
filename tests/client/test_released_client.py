"""The client as it was released before there were policies works unchanged under one.

`tests/system/stored/make.py` keeps each release's client.
"""

import json
import sys

import pytest

from tests.client import test_hold
from tests.client.policies import FREEZE
from tests.client.test_hold import ended
from tests.client.test_hook import CALL
from tests.harness import ROOT, eventually

pytestmark = pytest.mark.usefixtures("policy", "released")

hold = test_hold.hold

RELEASED = ROOT / "tests/system/stored/0004/client.zip"
AGENT = """
import sys
import holdhub_client
from holdhub_client.gates import for_the_model

assert ".zip" in holdhub_client.__file__

@holdhub_client.requires_approval(roles=["approver"])
def refund(order, cents):
    print("Refunded.")

try:
    refund(*map(int, sys.argv[1:]))
except holdhub_client.HubError as error:
    print(type(error).__name__, for_the_model(error))
"""


@pytest.fixture
def released(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(RELEASED))


@pytest.fixture
def refund(hold):
    return lambda order, cents: hold.start(str(order), str(cents), program=(sys.executable, "-c", AGENT))


async def test_an_allowed_call_runs(refund, agent):
    assert (await ended(await refund(1, 100))).stdout == "Refunded.\n"
    [item] = await agent.raised(open=False)
    assert await agent.item(item, "answer { automatic } result { succeeded }") == {
        "answer": {"automatic": True},
        "result": {"succeeded": True},
    }


async def test_a_denied_call_gives_the_model_the_reason(refund):
    told = (await ended(await refund(13, 100))).stdout
    assert told.startswith("Denied The tool did not run.")
    assert "That account is closed" in told


async def test_a_routed_call_waits_for_the_rules_people(refund, approver, manager):
    process = await refund(1, 900_000)
    [item] = await manager.next_items()
    assert await approver.queue() == []
    await manager.answer(item)
    assert (await ended(process)).stdout == "Refunded.\n"


async def test_a_policy_change_revokes_an_allowed_call(refund, team, agent, manager):
    pause, process = await manager.pause(agent), await refund(1, 100)
    await eventually(lambda: agent.raised(open=False))
    await team.policy(FREEZE)
    await manager.release(pause)
    told = (await ended(process)).stdout
    assert told.startswith("Revoked The tool did not run.")
    assert "during the audit" in told


async def test_hold_run_and_the_hook_are_allowed_and_denied(hold):
    async def hook(command, status):
        call = CALL | {"tool_use_id": command, "tool_input": {"command": command}}
        return json.loads((await hold("hook", stdin=json.dumps(call), status=status)).stdout)

    assert "policy" not in (await hold("--help")).stdout
    allowed = await hold("run", "echo", "hello")
    assert (allowed.stdout, allowed.stderr) == ("hello\n", "hold: Approved by holdhub.\n")
    assert "Move it to the trash" in (await hold("run", "rm", "nothing", status=201)).stderr
    assert (await hook("echo hi", 0))["hookSpecificOutput"]["permissionDecision"] == "allow"
    assert "to the trash" in (await hook("rm x", 2))["hookSpecificOutput"]["permissionDecisionReason"]
