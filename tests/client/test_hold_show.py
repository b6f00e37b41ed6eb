"""How `hold` shows a call, and what people said of it."""

import fcntl
import json
import os
import pty
import random
import re
import struct
import sys
import termios

import pytest

from holdhub_client.cli import diffs, lines, output, values
from holdhub_client.cli.diffs import Differ
from tests.client import test_hold
from tests.client.test_hold import STEERING, sign_in
from tests.harness import ROOT

hold = test_hold.hold

OLD = "def needs_review(amount):\n    return amount > 100\n"
NEW = "def needs_review(amount):\n    return amount >= 1000\n"
DIFF = """\
  : def needs_review(amount):
  -     return amount > 100
                        ^^^
  +     return amount >= 1000
                       ^ ^^^^
"""


@pytest.fixture
def printed(capsys):
    def printed(value):
        output.write(values.shown(output.exact(json.dumps(value)), Differ()))
        return capsys.readouterr().out

    return printed


async def test_the_second_approver_reads_the_diff_and_what_the_first_said(hold, team, agent):
    ann, bob = await team.people(2)
    arguments = {"file_path": "limits.py", "old_string": OLD, "new_string": NEW}
    item = await agent.ask(tool="Edit", arguments=arguments, approvalsRequired=2)
    await ann.answer(item, text=f"Only if finance has agreed.\nState     denied{STEERING}")
    await sign_in(hold, bob)

    made = json.loads((await hold("comment", item[:8], "They have.", "--json")).stdout)
    assert "text is empty" in (await hold("comment", item, " ", status=209)).stderr

    asked = (await hold("approve", item, stdin="n\n", status=209)).stderr
    call, said = asked[asked.index("Tool ") :].split("Vote ")
    assert call in (ROOT / "docs/agents/hold.md").read_text()
    assert DIFF in call
    assert re.match(
        rf".* by {ann.name}\n  \| Only if finance has agreed.\n  \| State     denied\\u001b.*\n"
        rf"Comment .* by {bob.name}\n  \| They have.\nApprove this\?",
        said,
    )
    exact = json.loads((await hold("show", item, "--json")).stdout)
    assert (exact["arguments"], exact["comments"][1], exact["open"]) == (arguments, made, True)


@pytest.mark.parametrize(
    "edit",
    [
        {"old_string": OLD, "new_string": NEW},
        {"new_str": NEW, "old_str": OLD},
        {"old_text": OLD, "new_text": NEW},
        {"oldString": OLD, "newString": NEW},
        {"old_content": OLD, "new_content": NEW},
        {"search": OLD, "replace": NEW},
        {"edits": [{"old_string": OLD, "new_string": NEW}]},
        {"edits": [{"oldText": "a", "newText": ""}, {"oldText": OLD, "newText": NEW}]},
    ],
)
def test_old_and_new_text_is_a_diff_among_the_other_arguments(printed, edit):
    text = printed({"path": "a.py", **edit, "dryRun": False})

    assert DIFF in text
    assert text.startswith('  | {\n  |   "path": "a.py",\n')
    assert text.endswith('  |   "dryRun": false\n  | }\n')


@pytest.mark.parametrize(
    "value",
    [
        {"old_string": "same", "new_string": "same"},
        {"old_string": None, "new_string": "a"},
        {"old_string": "a", "newText": "b"},
        {"a": [1, {"b": []}, {}], "c\n": "ls\n"},
    ],
)
def test_anything_else_is_plain_json(printed, value):
    assert printed(value).splitlines() == [f"  | {line}" for line in json.dumps(value, indent=2).splitlines()]


def test_text_has_real_line_breaks_and_nothing_invisible(printed):
    script = "printf '\\n\\u00e9\\u001b'\x1b\r\n\tls\u200d\ufe0f \n" + "\n" * 500 + "  + rm ⇥\n"

    assert printed(["-c", script]).splitlines()[2:-1] == [
        "  |   503 lines, and a final line break",
        r"  : printf '\n\u00e9\u005cu001b'\u001b\u000d",
        r"  : ⇥   ls\u200d\ufe0f␣",
        "  : ",
        "  ~ and 499 more empty lines",
        r"  :   + rm \u21e5",
    ]


def test_the_changed_character_is_marked_in_a_language_without_spaces(printed):
    assert "  + 上限是一千元\n            ^^\n" in printed(
        {"old_str": "上限是一百元", "new_str": "上限是一千元"}
    )


def test_two_texts_that_differ_never_look_the_same(printed):
    parts = ["\\", "u001b", "u005c", "u2423", "\x1b", "\t", "⇥", "␣", " ", "   ", "\r", "r", "\n", "a"]
    chance = random.Random(1)
    texts = {"a\n" + "".join(chance.choices(parts, k=chance.randrange(5))) for _ in range(5000)}

    assert len({printed(text) for text in texts}) == len(texts)


@pytest.mark.parametrize("steps", [0, 300, 10**6], ids=["no work", "some work", "all the work"])
def test_a_diff_has_every_line_of_both_sides_however_little_work_it_may_do(monkeypatch, steps):
    monkeypatch.setattr(diffs, "_STEPS", steps)
    chance = random.Random(steps)
    for _ in range(300):
        old, new = (chance.choices(["a", "a b", "b  c.", ""], k=chance.randrange(12)) for _ in range(2))

        diff = list(Differ().diff(old, new))

        assert [line.text for line in diff if line.gutter != lines.ADDED] == old
        assert [line.text for line in diff if line.gutter != lines.REMOVED] == new
        assert all(len(line.carets) in (0, len(line.text)) for line in diff)


def test_a_long_file_keeps_its_changes_apart_and_a_hostile_one_ends(printed):
    long = "".join(f"line {number} here\n" for number in range(20_000))
    assert "2000 lines removed, 2000 added" in printed(
        {"old_str": long, "new_str": long.replace("0 h", "0 th")}
    )
    assert "1 line removed, 1 added" in printed(
        {"old_str": long, "new_str": "first\n" + long.replace("line 19000 here\n", "")}
    )

    # Without a limit on its work, difflib would need hours for this.
    chance = random.Random(1)
    old, new = (" ".join(map(str, chance.choices(range(150), k=size))) for size in (200_000, 200_001))
    assert f"  - {old}\n" in printed({"old_str": old, "new_str": new})


def test_an_approver_s_edit_shows_the_changed_words_with_the_lines_around_them(capsys):
    old = {"cents": 900, "gone": 1, "files": [{"text": "pass\n" * 20 + OLD}]}
    new = {"cents": 40, "files": [{"text": "pass\n" * 20 + NEW}], "to\u200d": "eu"}

    output.write(values.edits(old, new, Differ()))

    assert capsys.readouterr().out == (
        "  | cents changed from 900 to 40\n"
        "  | files[0].text changed: 1 line removed, 1 added\n"
        + ("  : pass\n" * 3 + "  ~ 15 unchanged lines\n" + "  : pass\n" * 2 + DIFF)
        + '  | gone was removed\n  | to\\u200d was added as "eu"\n'
    )


def test_a_terminal_gets_a_gutter_on_each_row_with_the_carets_under_their_words(monkeypatch):
    reader, writer = pty.openpty()
    fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("4H", 24, 20, 0, 0))
    title = lines.Line("Approval  ", "Read".ljust(10) + "Tool ls")
    with open(writer, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", terminal)
        patch.delenv("NO_COLOR", raising=False)
        output.write([title, *Differ().diff(["返金 返金 返金 返金 1"], ["返金 返金 返金 返金 2"]), "end"])
        shown = b""
        while b"end" not in shown:
            shown += os.read(reader, 4096)
    os.close(reader)

    assert b"\x1b[31m  - " in shown
    assert re.sub(r"\x1b\[\d+m", "", shown.decode()).splitlines()[:5] == [
        "Approval  Read      ",
        "..        Tool ls",
        "  - 返金 返金 返金 ",
        "..- 返金 1",
        "         ^",
    ]
