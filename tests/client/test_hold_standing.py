"""`hold` with standing approvals and automatic answers."""

import asyncio
import json
import re

import pytest

from tests.client import test_hold
from tests.client.test_hold import STEERING, sign_in

hold = test_hold.hold

BY_TOOL = """\
rules:
  - { name: commands, tool: Bash, then: ask, roles: [approver], standing: [command, folder] }
  - { name: edits, tool: Edit, then: ask, roles: [approver], standing: [] }
  - { name: everything else, then: ask, roles: [approver], standing: false }
"""
TESTS = {"tool": "Bash", "arguments": {"command": "pytest -q", "description": "Test"}, "session": "s"}
SMALL = {"tool": "refund", "arguments": {"order": 1, "cents": 100}}


@pytest.fixture(autouse=True)
async def signed_in(hold, approver):
    await sign_in(hold, approver)


async def is_approved(agent, **fields):
    return await agent.outcome(await agent.ask(**fields)) == "APPROVED"


async def test_approve_says_what_a_standing_approval_covers_before_and_after(hold, team, agent):
    await team.policy(BY_TOOL)
    item = await agent.ask(**TESTS)
    covers = [
        f"Agent      {team.slug}/{agent.name}\n",
        "Tool       Bash\n",
        "Session    only s\n",
        'Rule       only calls that "commands" matches\n',
        'Arguments  command is "pytest -q" and folder is left out; other arguments may differ\n',
    ]
    declined = await hold("approve", item, "--standing", stdin="n\n", status=209)
    assert all(line in declined.stderr for line in [*covers, "100 more, within 1:00:00"])
    assert not await is_approved(agent, **TESTS)

    done = await hold("approve", item, "--standing", "--for", "10m", "--uses", "1", stdin="y\n")
    assert "1 more, within 0:10:00" in done.stderr
    assert all(line in done.stdout for line in [*covers, "1 more, until"])
    assert not await is_approved(agent, **TESTS | {"session": "other"})
    assert not await is_approved(agent, **TESTS | {"arguments": {"command": "pytest -q", "folder": "/"}})
    assert await is_approved(agent, **TESTS | {"arguments": {"command": "pytest -q"}})
    assert not await is_approved(agent, **TESTS)


async def test_a_call_with_none_of_the_rules_arguments_is_covered_only_whole(hold, team, agent):
    await team.policy(BY_TOOL)
    call = TESTS | {"arguments": {"cmd": "ls"}}
    done = await hold("approve", await agent.ask(**call), "--yes", "--standing")
    for said in (done.stderr, done.stdout):
        assert 'Arguments  exactly { "cmd": "ls" }\n' in said
    assert not await is_approved(agent, **call | {"arguments": {"cmd": "ls", "all": True}})
    assert await is_approved(agent, **call)


async def test_one_for_all_sessions_is_listed_and_revoked(hold, agent, approver):
    call = {"tool": "Bash", "arguments": {"command": f"ls  {STEERING}"}}
    item = await agent.ask(**call)
    done = await hold("approve", item, "--yes", "--standing", "--all-sessions", "--json")
    assert "Session    any\n" in done.stderr
    given = json.loads(done.stdout)["standing"]
    assert (given["session"], given["arguments"]) == (None, call["arguments"])
    later = await agent.ask(**call)

    listed, exact, shown = await asyncio.gather(
        hold("standing", "list"), hold("standing", "list", "--json"), hold("show", later[:8])
    )
    row = rf'{given["id"][:8]} +{approver.name} .* Bash +\(any\) .* 99 +exactly {{ "command": "ls  \\u001b'
    assert re.search(row, listed.stdout)
    assert json.loads(exact.stdout) == [given | {"usesLeft": 99}]
    assert f"approved automatically by a standing approval from {approver.name}" in shown.stdout

    await hold("standing", "revoke", given["id"][:6].upper())
    assert not await is_approved(agent, **call)
    assert "No standing approval" in (await hold("standing", "list")).stderr
    await hold("standing", "revoke", given["id"], status=209)


async def test_a_manager_revokes_anyones_and_a_colleague_cannot(hold, team, agent, manager):
    await team.policy(BY_TOOL)
    edit = {"tool": "Edit", "session": "s"}
    done = await hold("approve", await agent.ask(**edit, arguments={"file": "a"}), "--yes", "--standing")
    assert "Arguments  any\n" in done.stdout
    revoke = re.search(r"hold (standing revoke \w+)", done.stdout)[1].split()

    await sign_in(hold, await team.person())
    await hold(*revoke, status=209)
    assert await is_approved(agent, **edit, arguments={"file": "b"})
    await sign_in(hold, manager)
    await hold(*revoke, "--workspace", team.slug)
    assert not await is_approved(agent, **edit, arguments={"file": "b"})


@pytest.mark.parametrize(
    ("fields", "options", "status", "saying"),
    [
        ({}, ["--standing"], 209, "names no tool"),
        (TESTS | {"approvalsRequired": 2}, ["--standing"], 209, "several people"),
        (SMALL, ["--standing"], 209, "Its rule allows none"),
        (TESTS, ["--standing", "--for", "2d"], 209, "seconds"),
        (TESTS, ["--standing", "--for", "0"], 209, "seconds"),
        (TESTS, ["--uses", "5"], 2, "need --standing"),
        (TESTS | {"editable": True}, ["--standing", "--arguments", "{}"], 2, "edit"),
    ],
)
async def test_nothing_is_approved_if_no_standing_approval_can_be(
    hold, team, agent, fields, options, status, saying
):
    await team.policy(BY_TOOL)
    item = await agent.ask(**fields)
    assert saying in (await hold("approve", item, "--yes", *options, status=status)).stderr
    assert await agent.item(item, "open approvedBy { id }") == {"open": True, "approvedBy": []}


async def test_a_settled_item_gives_no_standing_approval(hold, agent, approver):
    item = await agent.ask(**TESTS)
    await approver.answer(item)
    await hold("approve", item, "--yes", "--standing", status=208)
    assert not await is_approved(agent, **TESTS)


@pytest.mark.usefixtures("policy")
async def test_settled_items_leave_out_automatic_answers_until_asked(hold, agent, approver):
    by_hand = await agent.ask("By hand")
    await approver.answer(by_hand, "DENY")
    await asyncio.gather(*(agent.ask("Small", **SMALL) for _ in range(200)))
    await agent.ask("Open")

    [_, row] = (await hold("inbox", "--settled")).stdout.splitlines()
    assert re.match(rf"{by_hand[:8]} +denied by {approver.name} .* By hand", row)
    assert "everything else (ask, policy version 1)" in (await hold("show", by_hand[:8])).stdout
    both = await hold("inbox", "--settled", "--automatic")
    assert both.stdout.count('approved automatically by the rule "small refunds"') == 50
    assert "--limit" in both.stderr
    everything = await hold("inbox", "--settled", "--automatic", "--limit", "201", "--json")
    assert [item["answer"]["automatic"] for item in json.loads(everything.stdout)] == [True] * 200 + [False]
    assert everything.stderr == ""
    await hold("inbox", "--automatic", status=2)


@pytest.mark.usefixtures("policy")
async def test_an_approval_is_revoked_until_it_is_spent(hold, agent, approver):
    unspent, spent = await agent.ask(**SMALL), await agent.ask(**SMALL)
    await agent.redeem(spent, **SMALL)
    await hold("revoke", unspent[:8], "Wrong order")
    assert await agent.item(unspent, "revokedBy { id } revokeText") == {
        "revokedBy": {"id": approver.id},
        "revokeText": "Wrong order",
    }
    await hold("revoke", spent[:8], status=208)
