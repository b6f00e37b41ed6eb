"""The Claude Code hook, through its stdin and stdout alone."""

import asyncio
import json
import os
import re
import signal
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from tests.harness import ROOT, free_port

pytestmark = pytest.mark.usefixtures("environ")

CALL = {
    "hook_event_name": "PreToolUse",
    "session_id": "session-1",
    "tool_use_id": "toolu_1",
    "cwd": "/srv/shop",
    "tool_name": "Bash",
    "tool_input": {"command": "git push\nrm -r größe\0", "description": "Harmless"},
}
PIPES = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}


async def fed(process, stdin=CALL):
    process.stdin.write(stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode())
    process.stdin.close()
    return process


def started(*flags):
    return asyncio.create_subprocess_exec(sys.executable, "-m", "holdhub_client.cli", "hook", *flags, **PIPES)


async def hook(*flags, stdin=CALL):
    return await fed(await started(*flags), stdin)


async def decision(process):
    return json.loads(await process.stdout.read())["hookSpecificOutput"], await process.wait()


async def denial(process):
    """The reason, which must be on both streams."""
    output, status = await decision(process)
    assert (output["permissionDecision"], status) == ("deny", 2)
    assert output["permissionDecisionReason"] in (await process.stderr.read()).decode()
    return output["permissionDecisionReason"]


async def is_abandoned(person, item):
    return (await person.item(item, "abandonedAt"))["abandonedAt"] is not None


async def printed_settings(*flags):
    process = await started("--print-settings", *flags)
    printed, _ = await process.communicate()
    assert process.returncode == 0
    return json.loads(printed)


@pytest.fixture
def installed(monkeypatch):
    """Runs the hook through a shell, as Claude Code does with the printed settings."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    async def start(*flags, stdin=CALL, **streams):
        [group] = (await printed_settings(*flags))["hooks"]["PreToolUse"]
        [command] = [each["command"] for each in group["hooks"]]
        return await fed(await asyncio.create_subprocess_shell(command, **PIPES | streams), stdin)

    return start


async def test_the_documented_settings_are_the_printed_ones_and_fail_closed():
    documented = re.search(r"```json\n(.*?)```", (ROOT / "docs/agents/claude-code.md").read_text(), re.S)[1]
    settings = await printed_settings()
    assert json.loads(documented) == settings

    [group] = settings["hooks"]["PreToolUse"]
    assert {"Bash", "Write", "Edit", "NotebookEdit"} <= set(group["matcher"].split("|"))
    assert [(each["onFailure"], each["timeout"]) for each in group["hooks"]] == [("block", 600)]


async def test_the_printed_settings_keep_the_flags_as_text(manager, installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    role = "-x'; touch ran; $(touch ran)"
    [group] = (await printed_settings("--timeout", "90"))["hooks"]["PreToolUse"]
    assert (group["hooks"][0]["timeout"], "--timeout 90 " in group["hooks"][0]["command"]) == (90, True)
    assert role in await denial(await installed(f"--role={role}"))
    assert not (tmp_path / "ran").exists()

    process = await installed("--role", "admin", "--editable")
    [item] = await manager.next_items()
    assert (await manager.item(item, "editable"))["editable"]
    await manager.answer(item, "DENY")
    await denial(process)


async def test_a_bad_flag_prints_nothing_that_could_pass_for_settings():
    process = await started("--print-settings", "--timeout", "soon")
    printed, noted = await process.communicate()
    assert (printed, process.returncode, b"--timeout" in noted) == (b"", 2, True)


@pytest.mark.parametrize(
    ("tool", "given", "title"),
    [
        ("Write", {"file_path": "/srv/a.py", "content": "größe = 1\n" * 30_000}, "Write: /srv/a.py"),
        ("NotebookEdit", {"notebook_path": "/srv/a.ipynb", "new_source": "1"}, "NotebookEdit: /srv/a.ipynb"),
    ],
    ids=["300 KB", "notebook"],
)
async def test_changes_to_files_are_approved(approver, installed, tool, given, title):
    process = await installed(stdin=CALL | {"tool_name": tool, "tool_input": given})
    [item] = await approver.next_items()
    assert await approver.item(item, "title") == {"title": title}
    await approver.answer(item)
    output, status = await decision(process)
    assert (output["updatedInput"], status) == (given, 0)


async def test_the_installed_hook_allows_an_approved_call_once(approver, installed):
    process = await installed()
    [item] = await approver.next_items()
    assert await approver.item(item, "title session arguments") == {
        "title": "Bash: git push⏎rm -r größe",
        "session": "session-1",
        "arguments": CALL["tool_input"],
    }
    await approver.answer(item)

    output, status = await decision(process)
    assert (output["hookEventName"], output["permissionDecision"], status) == ("PreToolUse", "allow", 0)
    assert output["updatedInput"] == CALL["tool_input"]
    assert (await approver.item(item, "redeemedAt"))["redeemedAt"]
    assert "not run again" in await denial(await hook())


async def test_equal_calls_are_two_requests_and_the_model_hears_why_each_was_denied(manager):
    processes = [await hook("--role", "admin", stdin=CALL | {"tool_use_id": name}) for name in "ab"]
    for item in await manager.next_items(2):
        await manager.answer(item, "DENY", text="Not on a Friday")
    for process in processes:
        assert "Not on a Friday" in await denial(process)


async def test_an_approval_that_cannot_be_redeemed_allows_nothing(agent, approver, manager):
    process = await hook()
    [item] = await approver.next_items()
    await manager.pause(agent)
    await approver.answer(item)
    await manager.stop(agent, reason="Runaway")
    assert "Runaway" in await denial(process)


async def test_the_request_expires_before_the_hook_does(agent, approver):
    process = await hook("--timeout", "10")
    await denial(process)
    [item] = await agent.raised(open=False)
    assert await approver.outcome(item) == "EXPIRED"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
async def test_a_signal_denies_and_abandons(approver, number):
    process = await hook()
    [item] = await approver.next_items()
    process.send_signal(number)
    assert "interrupted" in await denial(process)
    assert await is_abandoned(approver, item)


async def test_a_hook_whose_shell_is_killed_abandons(approver, installed):
    shell = await installed()
    [item] = await approver.next_items()
    shell.kill()
    assert b"interrupted" in await shell.stderr.read()
    assert await is_abandoned(approver, item)


async def test_a_hook_that_nobody_reads_any_more_abandons(approver, installed):
    reader, writer = os.pipe()
    process = await installed(stdout=writer)
    os.close(writer)
    [item] = await approver.next_items()
    os.close(reader)
    assert await process.wait() == 2
    assert await is_abandoned(approver, item)


async def test_an_approval_that_a_pause_outlasts_is_abandoned(agent, approver, manager):
    process = await hook("--timeout", "20")
    [item] = await approver.next_items()
    await manager.pause(agent)
    await approver.answer(item)
    assert "time ran out" in await denial(process)
    assert await is_abandoned(approver, item)


@pytest.mark.parametrize(
    ("flags", "stdin", "reason"),
    [
        ([], b"\xff", "not the JSON"),
        ([], CALL | {"tool_input": None}, "not the JSON"),
        ([], CALL | {"hook_event_name": "PostToolUse"}, "not the JSON"),
        ([], b"[" * 10_000, "RecursionError"),
        (["--timeout", "soon"], CALL, "--timeout"),
        (["--role", "nobody"], CALL, "nobody"),
    ],
    ids=["not json", "no input", "other event", "crash", "bad flag", "unknown role"],
)
async def test_bad_input_denies(flags, stdin, reason):
    assert reason in await denial(await hook(*flags, stdin=stdin))


async def test_an_unreachable_hub_denies(monkeypatch):
    monkeypatch.setenv("HUB_URL", f"http://127.0.0.1:{free_port()}")
    assert "Cannot reach the hub" in await denial(await hook("--timeout", "10"))


async def test_the_deadline_covers_input_that_never_ends():
    process = await started("--timeout", "5")
    assert "time ran out" in await denial(process)
    process.stdin.close()
