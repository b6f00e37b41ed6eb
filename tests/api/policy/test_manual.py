"""The policies and conditions in the manual do what it says."""

import json
import re

import pytest

from tests.api.policy.calls import ask, in_workspace, outcome, rules, run, targets
from tests.harness.api import ROOT, refused

PAGE = (ROOT / "docs/api/policy.md").read_text()


def policies(text):
    return re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)


def recipe(heading):
    return policies(PAGE.partition(f"### {heading}\n")[2])[0]


@pytest.fixture(autouse=True)
async def roles(team):
    await team.role("support")
    await team.role("finance")


@pytest.mark.parametrize("source", policies(PAGE) + policies((ROOT / "README.md").read_text()))
async def test_each_policy_has_no_error_or_warning(team, manager, source):
    select = "errors { message } warnings { message }"
    found = await in_workspace(manager, team, "checkPolicy", select, source=source)
    assert found == {"errors": [], "warnings": []}


async def test_refund_tiers(team, agent):
    await team.policy(recipe("Refund tiers"))
    small, medium, large, text = [await run(agent, arguments={"cents": n}) for n in (4999, 5000, 100000, "5")]

    assert small["redeemedAt"]
    assert (targets(medium), targets(large), large["approvalsRequired"]) == (["support"], ["finance"], 2)
    assert outcome(text) == "DENIED"


async def test_a_freeze_stops_a_deploy_that_was_already_approved(team, agent, approver):
    item = await ask(agent, "deploy_web")
    await approver.answer(item["id"])
    await team.policy(recipe("A freeze"))

    with refused("conflict", "until Monday"):
        await agent.redeem(item["id"], tool="deploy_web")


@pytest.mark.parametrize(
    ("row", "matching", "other"),
    [
        ("One of several values", {"region": "eu"}, {"region": "EU"}),
        ("An argument that may be missing", {"force": True}, {}),
        ("Text, in any letter case", {"query": "Drop table a"}, {"query": "select dropped"}),
        ("Every entry of a list", {"to": ["a@example.com"]}, {"to": ["a@example.com", "b@example.org"]}),
        ("A path inside a folder", {"path": "/srv/data/a"}, {"path": "/srv/data/../a"}),
    ],
)
async def test_each_condition(team, agent, row, matching, other):
    condition = re.search(rf"\| {row} \| `(.*?)`", PAGE)[1]
    await team.policy(rules(f"name: it, then: deny, when: {json.dumps(condition)}"))

    assert outcome(await ask(agent, arguments=matching)) == "DENIED"
    assert (await ask(agent, arguments=other))["rule"] is None
