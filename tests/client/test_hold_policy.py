"""`hold policy`."""

import json
import re
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.client import test_hold
from tests.client.policies import FREEZE, REFUNDS, version
from tests.client.test_hold import STEERING, sign_in
from tests.harness import ROOT

hold = test_hold.hold

PRESET = "holdhub_client/presets/coding-agent.yaml"
MISSPELT = FREEZE.replace("reason:", "raeson:")
NO_LAST_RULE = "rules:\n  - name: refunds\n    tool: refund\n    then: allow\n"


@pytest.fixture
async def run(hold, team, manager, tmp_path):
    """`await run("check", source)` gives the command a file with that text, or those bytes."""
    await sign_in(hold, manager)

    def run(command, source, *options, status=0):
        (tmp_path / "p.yaml").write_bytes(source if isinstance(source, bytes) else source.encode())
        return hold("policy", command, team.slug, "p.yaml", *options, status=status)

    return run


async def test_get_gives_back_the_bytes_that_set_saved(hold, run, team):
    assert "has no policy" in (await hold("policy", "get", team.slug, status=209)).stderr
    saved = f"\ufeff# Größe 返金\n{FREEZE}".replace("\n", "\r\n").rstrip().encode()
    assert (await run("set", saved)).stdout == "Saved as version 1.\n"

    process = await hold.start("policy", "get", f" {team.slug.upper()} ", PYTHONIOENCODING="ascii")
    assert await process.communicate() == (saved, b"")
    found = json.loads((await hold("policy", "get", team.slug, "--json")).stdout)
    assert (found["version"], found["source"]) == (1, saved.decode())


async def test_set_makes_a_version_only_of_a_change(hold, run, team):
    await run("set", FREEZE, "--replaces", "0")
    assert "Nothing changed" in (await run("set", FREEZE)).stdout
    assert not json.loads((await run("set", FREEZE, "--json", "--replaces", "0")).stdout)["changed"]
    await run("set", REFUNDS, "--replaces", "0", status=209)
    assert await version(team) == 1

    done = await hold("policy", "set", team.slug, "-", "--replaces", "1", "--json", stdin=REFUNDS)
    assert json.loads(done.stdout).items() >= {"version": 2, "changed": True, "source": REFUNDS}.items()
    assert (await run("set", REFUNDS, "--force")).stdout == "Saved as version 3.\n"


@pytest.mark.parametrize("command", ["check", "test", "set"])
async def test_an_error_names_its_file_and_line(run, team, command):
    done = await run(command, MISSPELT, status=210)
    assert re.fullmatch(r"p\.yaml:4: .*raeson.*\nhold: p\.yaml has 1 error\.\n", done.stderr)
    assert (done.stdout, await version(team)) == ("", None)


async def test_errors_as_json_and_from_stdin(hold, run, team):
    source = FREEZE.replace("reason", json.dumps(STEERING))
    done = await hold("policy", "check", team.slug, "-", "--json", stdin=source, status=210)
    assert done.stderr.startswith("<stdin>:4: ")
    assert [problem["line"] for problem in json.loads(done.stdout)["error"]["problems"]] == [4]


async def test_a_warning_is_shown_and_refuses_nothing(run, team):
    checked = await run("check", NO_LAST_RULE)
    assert re.match(r"p\.yaml:\d+: warning: ", checked.stderr)
    assert (checked.stdout, await version(team)) == ("p.yaml has no errors.\n", None)
    assert (await run("set", NO_LAST_RULE)).stderr == checked.stderr
    assert await version(team) == 1


@pytest.mark.parametrize("command", ["check", "test", "set"])
async def test_strict_makes_a_warning_an_error(run, team, command):
    done = await run(command, NO_LAST_RULE, "--strict", status=210)
    assert re.fullmatch(r"p\.yaml:\d+: (?!warning).*\nhold: p\.yaml has 1 error\.\n", done.stderr)
    assert await version(team) is None


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
async def test_utf16_with_its_mark_is_read(hold, run, team, encoding):
    source = FREEZE.replace("audit", "Prüfung")
    await run("set", f"\ufeff{source}".encode(encoding))
    assert (await hold("policy", "get", team.slug)).stdout == source


@pytest.mark.parametrize(
    ("content", "start"),
    [
        (FREEZE.replace("audit", "Prüfung").encode("cp1252"), "p.yaml:4: This is not UTF-8"),
        (FREEZE.encode("utf-16")[:-1], "p.yaml:4: This is not UTF-16"),
        (FREEZE.encode("utf-16-le"), "p.yaml:1: "),
        (f"\ufeff{MISSPELT}".replace("\n", "\r\n"), "p.yaml:4: "),
        (FREEZE + "#" * 300_000, "p.yaml:1: The policy is over 256 KB"),
    ],
    ids=["cp1252", "cut short", "no mark", "mark and CRLF", "too large"],
)
async def test_a_file_that_cannot_be_read_is_refused_at_its_line(run, content, start):
    assert (await run("set", content, status=210)).stderr.startswith(start)


async def test_an_empty_or_missing_file_leaves_the_policy(hold, run, team):
    await team.policy(FREEZE)
    assert (await run("set", "", status=210)).stderr.startswith("p.yaml:1: ")
    assert "missing.yaml" in (await hold("policy", "set", team.slug, "missing.yaml", status=2)).stderr
    assert await version(team) == 1


async def test_only_managers_read_or_save_a_policy(hold, run, team, approver):
    await team.policy(FREEZE)
    await sign_in(hold, approver)
    assert (await hold("policy", "get", team.slug, status=209)).stdout == ""
    await run("set", REFUNDS, status=209)
    assert await version(team) == 1


async def test_a_replay_shows_first_what_people_refused(run, team, agent, approver):
    def refund(title, order, cents):
        return agent.ask(title, tool="refund", arguments={"order": order, "cents": cents}, editable=True)

    denied, edited = await refund(f"Odd{STEERING}", 1, 100), await refund("Rounded", 2, 199)
    await approver.answer(denied, "DENY")
    await approver.answer(edited, arguments={"order": 2, "cents": 100})
    await refund("Closed", 13, 100)
    await refund("Middling", 3, 9000)

    lines = (await run("test", REFUNDS, "--days", "7")).stdout.splitlines()
    assert lines[0].startswith("A person refused these calls")
    assert re.match(rf"{edited[:8]} .* edited by {approver.name} +refund +Rounded", lines[2])
    assert re.match(rf"{denied[:8]} .* denied by {approver.name} +refund +Odd", lines[3])
    assert lines[5] == "Of 4 calls in the last 7 days, it would allow 2, ask about 1 and deny 1."
    assert lines[7:] == ["  large refunds", "  no removing", "  harmless commands"]
    found = json.loads((await run("test", REFUNDS, "--json")).stdout)
    assert [item["arguments"]["cents"] for item in found["allowedButRefused"]] == [199, 100]
    assert await version(team) is None

    assert "Rounded" in (await run("test", REFUNDS, "--strict", status=210)).stdout
    failed = json.loads((await run("test", REFUNDS, "--strict", "--json", status=210)).stdout)["error"]
    assert (failed["code"], failed["allowedButRefused"]) == ("bad_policy", found["allowedButRefused"])
    await run("test", FREEZE, "--strict")


async def test_the_preset_needs_no_sign_in_and_can_be_saved(hold, team, manager):
    printed = (await hold("policy", "preset", "Coding-Agent")).stdout
    assert printed.encode() == (ROOT / "client" / PRESET).read_bytes()
    assert "coding-agent" in (await hold("policy", "preset", "other", status=2)).stderr
    await sign_in(hold, manager)
    done = await hold("policy", "set", team.slug, "-", stdin=printed)
    assert (done.stdout, done.stderr) == ("Saved as version 1.\n", "")


async def test_the_built_wheel_prints_the_preset(hold, tmp_path):
    [wheel] = WheelBuilder(str(ROOT / "client")).build(directory=tmp_path, versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        packed = archive.read(PRESET).decode()
    assert (await hold("policy", "preset", "coding-agent", PYTHONPATH=wheel)).stdout == packed
