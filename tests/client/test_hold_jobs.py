"""`hold` in a CI job that is cancelled, or run again."""

import asyncio
import json
import signal

import pytest

from tests.client import test_hold
from tests.client.test_hold import ended, line, sign_in
from tests.client.test_hook import is_abandoned

hold = test_hold.hold

ALLOW_ALL = "rules: [{name: all, then: allow}]"
# It counts its runs, and succeeds once there is a file named `mended`.
DEPLOY = ("--", "sh", "-c", "echo >> runs; test -e mended")
AGAIN = ("--key", "k", "--skip-if-succeeded", "--retry-if-failed")


def runs(folder):
    return len((folder / "runs").read_text())


@pytest.mark.parametrize("command", [("run", "true"), ("ask", "Where?")], ids=["run", "ask"])
@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM), (signal.SIGHUP, -signal.SIGHUP)],
)
async def test_a_cancelled_wait_without_a_key_abandons(hold, approver, command, number, status):
    process = await hold.start(*command)
    [item] = await approver.next_items()
    process.send_signal(number)
    assert "Traceback" not in (await ended(process, status)).stderr
    assert await is_abandoned(approver, item)


async def test_a_second_signal_does_not_cut_the_abandoning_short(hold, approver):
    process = await hold.start("run", "true")
    [item] = await approver.next_items()
    process.send_signal(signal.SIGHUP)
    process.send_signal(signal.SIGTERM)
    await ended(process, -signal.SIGHUP)
    assert await is_abandoned(approver, item)


async def test_a_key_or_a_timeout_leaves_the_item_to_be_approved(hold, approver):
    process = await hold.start("run", "--key", "k", "true")
    [item] = await approver.next_items()
    process.terminate()
    await ended(process, -signal.SIGTERM)
    await approver.answer(item)
    await hold("run", "--key", "k", "true")

    timed_out = await hold("run", "--json", "--timeout", "1", "true", status=202)
    assert not await is_abandoned(approver, json.loads(timed_out.stdout)["error"]["itemId"])


async def test_a_cancelled_command_that_ends_cleanly_has_still_failed(hold, team, agent):
    await team.policy(ALLOW_ALL)
    command = ("run", *AGAIN, "sh", "-c", "trap 'exit 0' TERM; echo up; while :; do sleep 0.1; done")
    process = await hold.start(*command)
    assert await line(process.stdout) == "up\n"
    process.terminate()
    await ended(process)
    [item] = await agent.raised(open=False)
    assert (await agent.item(item, "result { succeeded text }"))["result"] == {
        "succeeded": False,
        "text": "It was cancelled by SIGTERM, and exited with status 0.",
    }
    assert "cancelled" in (await hold(*command, status=208)).stderr  # It may have done its work.


async def test_abandoned_items_are_marked_refused_and_cleared(hold, agent, approver):
    await sign_in(hold, approver)
    left, wanted = await agent.ask("Left"), await agent.ask("Wanted")
    await agent.call("abandonActionItem", "id", itemId=left)

    listed, shown, approved, waited = await asyncio.gather(
        hold("inbox"), hold("show", left), hold("approve", left, status=209), hold("wait", left, status=201)
    )
    assert [row.split()[1] for row in listed.stdout.splitlines()[1:]] == ["abandoned", "normal"]
    assert "hold clear-abandoned" in listed.stderr
    assert all("abandoned" in text for text in (shown.stdout, approved.stderr, waited.stderr))
    assert (await hold("clear-abandoned")).stdout == "Dismissed: 1\n"
    assert [await agent.outcome(left), await agent.outcome(wanted)] == ["DISMISSED", None]


@pytest.mark.parametrize(
    ("command", "said", "result"),
    [
        ("true", "succeeded. It exited with status 0.", True),
        ("false", "failed. It exited with status 1.", False),
    ],
)
async def test_a_second_run_says_how_the_first_went(hold, team, agent, command, said, result):
    await team.policy(ALLOW_ALL)
    await hold("run", "--key", "k", command, status=int(not result))
    [item] = await agent.raised(open=False)

    again = await hold("run", "--key", "k", "--json", command, status=208)
    error = json.loads(again.stdout)["error"]
    assert (error["code"], error["itemId"], error["result"]["succeeded"]) == ("already_done", item, result)
    assert said in again.stderr
    await hold("run", "--key", "k", "--skip-if-succeeded", command, status=0 if result else 208)
    await hold("run", "--key", "k", "--retry-if-failed", command, status=208 if result else 1)


async def test_the_recipe_asks_again_after_each_failure_and_never_after_a_success(hold, approver, tmp_path):
    for status in 1, 1, 0:
        if status == 0:
            (tmp_path / "mended").touch()
        process = await hold.start("run", *AGAIN, *DEPLOY)
        await approver.answer(*await approver.next_items())
        await ended(process, status)
    skipped = json.loads((await hold("run", "--json", *AGAIN, *DEPLOY)).stdout)["skipped"]
    assert (skipped["result"]["succeeded"], runs(tmp_path)) == (True, 3)


async def test_jobs_that_retry_at_once_run_the_command_once(hold, team, tmp_path):
    await team.policy(ALLOW_ALL)
    await hold("run", *AGAIN, *DEPLOY, status=1)
    (tmp_path / "mended").touch()
    jobs = [await hold.start("run", *AGAIN, *DEPLOY) for _ in range(4)]
    assert set(await asyncio.gather(*(job.wait() for job in jobs))) <= {0, 208}
    assert runs(tmp_path) == 2


async def test_a_run_that_has_not_reported_is_neither_skipped_nor_retried(hold, team):
    await team.policy(ALLOW_ALL)
    command = ("run", *AGAIN, "sh", "-c", "echo up; exec sleep 600")
    assert await line((await hold.start(*command)).stdout) == "up\n"
    assert "still running, or was killed" in (await hold(*command, status=208)).stderr


async def test_the_flags_for_running_again_need_a_key(hold):
    assert "need --key" in (await hold("run", "--retry-if-failed", "true", status=200)).stderr


@pytest.mark.parametrize(
    ("first", "second", "said", "fields"),
    [
        ("run --timeout 0 --body a true", "run --body b true", "differs in --body.", ["body"]),
        (
            "run --timeout 0 --fact commit=a true",
            "run --fact commit=b --approvals 2 true",
            'in --approvals and what would run (facts.commit changed from "a" to "b").',
            ["approvalsRequired", "arguments"],
        ),
        ("ask --timeout 0 Where?", "ask Where? --choice eu", "differs in --choice.", ["options"]),
        ("notify Done", "notify Failed", "differs in the title.", ["title"]),
    ],
)
async def test_a_reused_key_names_what_differs(hold, first, second, said, fields):
    def keyed(words):
        command, *rest = words.split()
        return command, "--key", "k", "--json", *rest

    await hold(*keyed(first), status=202 if "--timeout" in first else 0)
    refused = await hold(*keyed(second), status=209)
    assert said in refused.stderr
    assert json.loads(refused.stdout)["error"]["fields"] == fields
