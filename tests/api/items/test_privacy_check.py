"""Only the role match keeps two colleagues apart, so the tests must notice its loss."""

import asyncio
import os
import shutil
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT
from xml.etree import ElementTree

import holdhub
from tests.harness import ROOT

ROLE_MATCH = "is_this_role = _holder.c.role_id == role_id"
ANY_ROLE = "is_this_role = _holder.c.role_id.is_not(None)"

CONTROL = "test_the_role_itself_sees_and_answers"
GUARDS = [
    "test_an_outsider_cannot_answer[colleague]",
    "test_an_outsider_cannot_tell_the_item_from_none[colleague-settled]",
    "test_an_outsiders_lists_are_empty[colleague]",
    "test_an_outsiders_counts_are_zero[colleague]",
    "test_an_outsider_learns_nothing_over_plain_http[colleague]",
    "test_an_outsider_learns_nothing_over_a_socket[colleague-graphql-transport-ws]",
    "test_a_colleagues_feed_has_no_event_of_the_item",
    "test_a_colleague_is_not_shown_a_notice_to_another_role",
    "test_a_colleague_is_not_nudged",
    "test_managers_and_operators_get_no_wider_view",
]


async def test_the_privacy_tests_fail_without_the_role_match(tmp_path):
    copy = shutil.copytree(Path(holdhub.__file__).parent, tmp_path / "holdhub")
    role_match = copy / "db" / "workspaces" / "role_match.py"
    source = role_match.read_text()
    assert source.count(ROLE_MATCH) == 1
    role_match.write_text(source.replace(ROLE_MATCH, ANY_ROLE))

    report = tmp_path / "report.xml"
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--tb=line", f"--junitxml={report}"),
        *(f"tests/api/items/test_privacy.py::{name}" for name in [CONTROL, *GUARDS]),
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "PYTEST_ADDOPTS": ""},
        stdout=PIPE,
        stderr=STDOUT,
    )
    output = (await process.communicate())[0].decode()

    # A server that merely broke would fail the control, or be reported as an error when it stops.
    results = {
        case.get("name"): [result.tag for result in case]
        for case in ElementTree.parse(report).iter("testcase")
    }
    assert results == {CONTROL: []} | {name: ["failure"] for name in GUARDS}, output
