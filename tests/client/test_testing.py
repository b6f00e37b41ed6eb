"""The pytest plugin, through runs of a user's own test files."""

import asyncio
import os
import sys
import sysconfig
from pathlib import Path
from subprocess import PIPE, STDOUT
from xml.etree import ElementTree

import pytest

from holdhub_client import temporary_hub
from tests.harness import ROOT

USERS_TESTS = """
import asyncio, os, sys
from contextlib import suppress
import pytest

def test_passes_with_nothing_heavy_loaded():
    assert not {"httpx", "click", "holdhub_client.hubs"} & sys.modules.keys()

import holdhub_client as client

def test_passes_with_the_latest_matching_rule(holdhub):
    holdhub.approve("Fine")
    holdhub.deny("Not today", tool="deploy")
    holdhub.deny("Too much", when=lambda item: item.arguments == 900)
    holdhub.dismiss(title="SPAM")
    assert client.approve("Small", tool="refund", arguments=5).text == "Fine"
    with pytest.raises(client.Denied, match="Not today"):
        client.approve("Ship", tool="deploy")
    with pytest.raises(client.Denied, match="Too much"):
        client.approve("Large", tool="refund", arguments=900)
    with pytest.raises(client.Dismissed):
        client.ask("Some spam")
    assert [item.title for item in holdhub.requests] == ["Small", "Ship", "Large", "Some spam"]

def test_passes_async_with_replies_and_roles(holdhub):
    assert holdhub.requests == []
    holdhub.add_roles("finance")
    holdhub.reply("blue")
    async def agent():
        hub = client.AsyncHub()
        return await asyncio.gather(hub.ask("A?", roles=["finance"]), hub.ask("B?", choices=["red", "blue"]))
    free, chosen = asyncio.run(agent())
    assert (free.text, chosen.option) == ("blue", "blue")

def test_passes_with_a_turn_answered_later(holdhub):
    holdhub.leave_open()
    client.Hub().park("s", "state", [client.Request.approval(str(number)) for number in range(5)])
    assert [(item.title, item.answer) for item in holdhub.requests] == [(str(n), None) for n in range(5)]
    holdhub.approve()
    assert client.Hub().claim(wait=20).turn.items[0].answer.outcome == "APPROVED"

def test_passes_refusing_a_misspelt_rule(holdhub):
    with pytest.raises(TypeError, match="tools"):
        holdhub.approve(tools="refund")

def test_fails_unmatched(holdhub):
    holdhub.approve(tool="refund")
    client.approve("Ship?", tool="deploy")

def test_fails_swallowed(holdhub):
    with pytest.raises(client.NotApproved):
        client.ask("Colour?")

def test_fails_never_awaited(holdhub):
    client.Hub().submit(client.Request.approval("Later?"))

def test_fails_asking_for_ever(holdhub):
    while True:
        with suppress(client.NotApproved):
            client.approve("Again?")

def test_fails_broken_rule(holdhub):
    holdhub.approve(when=lambda item: 1 / 0)
    client.approve("Sum?")

def test_passes_with_the_settings_put_back():
    assert os.environ["HUB_TOKEN"] == os.environ["REAL_TOKEN"]
"""


async def run_pytest(folder, file, **environment):
    """What went wrong in each test of a run, by name: "" for one that passed."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HUB_", "PYTEST"))}
    (folder / "pytest.ini").touch()
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "pytest", file, "-c", "pytest.ini", "--junitxml=report.xml"),
        *("-p", "holdhub", "-p", "no:cacheprovider"),  # The other installed plugins take seconds to load.
        cwd=folder,
        env=inherited | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | environment,
        stdout=PIPE,
        stderr=STDOUT,
    )
    try:
        output = (await process.communicate())[0].decode()
    finally:
        if process.returncode is None:
            process.terminate()
    assert process.returncode in (0, 1), output
    return {
        case.get("name"): "".join(f"{fault.tag}: {fault.text}" for fault in case)
        for case in ElementTree.parse(folder / "report.xml").iter("testcase")
    }


async def test_a_users_tests_pass_by_their_rules_and_fail_without_one(hub, agent, approver, tmp_path):
    (tmp_path / "test_mine.py").write_text(USERS_TESTS)

    faults = await run_pytest(
        tmp_path,
        "test_mine.py",
        HUB_TEST_URL=hub.url,
        HUB_TEST_TOKEN=(await hub.person(operator=True)).token,
        HUB_URL=hub.url,
        HUB_TOKEN=agent.token,
        REAL_TOKEN=agent.token,
    )

    expected = {
        "test_fails_unmatched": "No holdhub rule matches the approval 'Ship?' (tool 'deploy')",
        "test_fails_swallowed": "No holdhub rule matches the question 'Colour?'. Call holdhub.reply",
        "test_fails_never_awaited": "No holdhub rule matches the approval 'Later?'",
        "test_fails_asking_for_ever": "No holdhub rule matches the approval 'Again?'",
        "test_fails_broken_rule": "raised ZeroDivisionError",
    }
    assert len(faults) == USERS_TESTS.count("def test_")
    assert {name: fault for name, fault in faults.items() if fault and name not in expected} == {}
    for name, message in expected.items():
        assert faults[name].startswith("failure: ")
        assert message in faults[name]
    assert await approver.queue(open=None) == []


async def test_the_example_runs_on_a_throwaway_hub_and_leaves_the_real_one_alone(
    hub, agent, approver, tmp_path
):
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    faults = await run_pytest(
        tmp_path,
        ROOT / "examples/test_refunds.py",
        TMPDIR=str(scratch),
        HUB_URL=hub.url,
        HUB_TOKEN=agent.token,
        HUB_DATABASE_URL=hub.database,
    )

    assert list(faults.values()) == ["", ""]
    assert list(scratch.iterdir()) == []
    assert await approver.queue(open=None) == []
    async with hub.sql() as sql:
        assert not await sql.fetch("SELECT FROM actors whole WHERE whole::text LIKE '%tester@example.com%'")


@pytest.mark.parametrize(
    ("settings", "server", "message"),
    [
        ({}, None, "Install the holdhub server.* or set HUB_TEST_URL and HUB_TEST_TOKEN"),
        ({"HUB_TEST_TOKEN": "token"}, None, "Set both"),
        ({}, "#!/bin/sh\necho No Postgres fits.; exit 1", "did not start:\nNo Postgres fits"),
    ],
)
def test_having_no_hub_is_explained(monkeypatch, tmp_path, settings, server, message):
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(tmp_path))
    for name, value in {"HUB_TEST_URL": "", "HUB_TEST_TOKEN": "", "PATH": str(tmp_path), **settings}.items():
        monkeypatch.setenv(name, value)
    if server:
        Path(tmp_path, "holdhub").write_text(server)
        Path(tmp_path, "holdhub").chmod(0o755)

    with pytest.raises(pytest.fail.Exception, match=message), temporary_hub.hub():
        pass
