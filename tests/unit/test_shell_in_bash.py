"""Generated lines run in real bash, where the only programs are stand-ins that note their words.

No piece of a line can make a path outside the test's folder, other than /dev/null.
"""

import os
import re
import shlex
import shutil
import subprocess
from random import Random

import pytest

from holdhub.db.policy import shell_plain
from holdhub.db.policy.shell import CommandLine, Pattern

PATTERNS = [Pattern("ls *"), Pattern("git status *"), Pattern("cat *.txt")]
NAMED = ["ls", "ls", "l's'", '"ls"', "git status", "git 'status'", "cat a.txt"]
OTHERS = [
    "rm",
    "git push",
    "cat",
    "r'm'",
    "\\rm",
    '"r"m',
    "r\\\nm",
    "$'rm'",
    "$'\\x72m'",
    "r?",
    "{rm,a}",
    "$RM",
]
WORDS = [
    *[
        "a",
        "-l",
        "--all=x",
        "a.txt",
        "HEAD~1",
        "a:b,c",
        "+%d@",
        "2",
        "é日本",
        "''",
        '""',
        "'a b'",
        "a'b'\"c\"",
    ],
    *["'$(rm a)'", "'`rm`'", "'\\'", "'\"'", '"\'"', '"a;rm"', "'a\nrm'", '"\\$(rm)"', '"\\""', '"\\\\"'],
    *['"a\\|b"', '"*"', "'#'", '"~"', "'{a,b}'", '"\\`rm\\`"', "a==b", "'\t'", "done", "a=b"],
]
EXPANDED = [
    "*",
    "*.txt",
    "[a]*",
    "~",
    "a=~",
    "{a,b}c",
    "{1..2}",
    "$RM",
    '"$RM"',
    '"a${RM}b"',
    "$NONE",
    "a\\ b",
]
JOINS = [" && ", " || ", "; ", " | ", "\n", ";", "&&", "|", " &&\n", "\n\n", " ;\n", " | "]
DISCARDS = [" >/dev/null ", " 2>&1 ", " 2> /dev/null ", " &>/dev/null ", " </dev/null ", " >>/dev/null "]
NOISE = [
    *" \t\n\r\v\f\x01\x7f\xa0\u2028'\"`\\#!$&|;<>(){}[]*?~=^%",
    *[
        "\\ ",
        "\\\n",
        " #",
        "\\ #",
        "$(",
        "${",
        "$((",
        "))",
        "<(",
        "<<",
        "<<<",
        ">&",
        "2>&1",
        "|&",
        ";;",
        "$'",
    ],
    *[
        "rm",
        " rm ",
        ";rm",
        "\nrm ",
        "$(rm)",
        "`rm`",
        ">out",
        " 2>out ",
        "A=1 ",
        "time ",
        "\nE\n",
        "<<E",
        " 0<a.txt ",
    ],
]
# `@` stands for a further line, and `%` for one that is quoted as a word.
SHAPES = [
    *[
        "( @ )",
        "{ @ ; }",
        "! @",
        "@ & @",
        "@ |& @",
        "A=1 @",
        "A=$( @ ) ; @",
        "@ # a\n @",
        "@ >out a",
        ">out @",
    ],
    *[
        "ls $( @ )",
        'ls "a $( @ )"',
        "ls ` @ `",
        'ls "` @ `"',
        "ls <( @ )",
        "ls ${NONE:-$( @ )}",
        "ls ${RM#$( @ )}",
    ],
    *["ls $(( 1$( @ ) ))", "ls <<<$( @ ) a", "export A=$( @ )", '[ -n "$( @ )" ] && @', "[[ a ]] && @"],
    *["if @ ; then @ ; else @ ; fi", "for a in 1 ; do @ ; done", "case a in a) @ ;; esac", "f() { @ ; } ; f"],
    *[
        "ls <<E\n $( @ ) \nE\n @",
        "ls <<E\n$( @ )\nE\n @",
        "ls <<'E' && @ \n @ \nE\n @",
        "ls <<-E a\n\tb\n\tE\n @",
    ],
    *["ls \"$(cat <<'E'\n @ \nE\n)\"", "ls | ls | ls\n @ >out", "ls \\\n a ; @", "time @", "time { @ ; }"],
    *["command @", "env A=1 @", "env -u A @", "ls | xargs -n 1 @", "( exec @ )", "coproc @"],
    *["( @ ) 2>&1 | @", "{ @ ; } >out", "while @ ; do break ; done <a.txt", "ls - <<E\n$( @ )\nE\n @"],
    *["eval %", "bash -c %", "bash -e -o pipefail -c % a", "trap % EXIT", "echo % | bash"],
]


class Shell:
    def __init__(self, folder, program="bash"):
        self.program = shutil.which(program)
        self.work, self.programs, self.log = folder / "work", folder / "programs", folder / "log"
        self.programs.mkdir()
        for name in ("ls", "git", "cat", "rm"):
            stand_in = self.programs / name
            stand_in.write_text(f'#!/bin/sh\nprintf "%s\\0" {name} "$@" END >>"{self.log}"\nexit $STATUS\n')
            stand_in.chmod(0o755)
        for name in ("bash", "env", "xargs"):  # They can start only the stand-ins.
            (self.programs / name).symlink_to(shutil.which(name))

    def run(self, line, status=0):
        """The words of each program that ran, and whether a file was written."""
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir()
        files = {"a.txt": b"a", "rm": b"b"}
        for name, content in files.items():
            (self.work / name).write_bytes(content)
        self.log.write_bytes(b"")
        variables = {
            "PATH": self.programs,
            "HOME": self.work,
            "STATUS": str(status),
            "RM": "rm",
            "FUNCNEST": "2",
        }
        ended, inherited = os.pipe()
        subprocess.run(
            [self.program, "-c", "--", line],
            cwd=self.work,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            pass_fds=[inherited],
            timeout=20,
        )
        os.close(inherited)
        with open(ended, "rb") as pipe:
            pipe.read()  # Wait for what runs in the background.
        ran = self.log.read_bytes().decode(errors="replace").split("\0END\0")[:-1]
        wrote = {file.name: file.read_bytes() for file in self.work.iterdir()} != files
        return {tuple(command.split("\0")) for command in ran}, wrote


def command(random, programs, words):
    pieces = [random.choice(programs)]
    for word in random.choices(words, k=random.randrange(3)):
        pieces += [random.choice("    \t"), word]
    return pieces + random.choices(DISCARDS, k=random.choice([0, 0, 0, 1, 2]))


def with_noise(random, pieces):
    for noise in random.choices(NOISE, k=random.choice([0, 0, 1, 1, 2])):
        pieces.insert(random.randint(0, len(pieces)), noise)
    return "".join(pieces)


def nearly_plain_line(random):
    pieces = []
    for _ in range(random.randint(1, 3)):
        pieces += [*command(random, NAMED * 12 + OTHERS, WORDS * 8 + EXPANDED), random.choice(JOINS)]
    return with_noise(random, pieces[:-1])


def any_pieces(random, depth):
    if not depth or random.random() < 0.2:
        return command(random, NAMED + OTHERS[: random.choice([7, 7, None])], WORDS + EXPANDED)
    pieces = []
    for piece in re.split("([@%])", random.choice([*SHAPES, *(f"@{join}@" for join in JOINS)])):
        inner = any_pieces(random, depth - 1) if piece in ("@", "%") else [piece]
        pieces += [shlex.quote("".join(inner))] if piece == "%" else inner
    return pieces


def check_allowed_lines(shell, seed, count):
    random, allowed = Random(seed), 0
    for _ in range(count):
        line = nearly_plain_line(random)
        if CommandLine(line).all_match(PATTERNS):
            allowed += 1
            # Every command runs in one of the two: when all succeed, or when all fail.
            (ran, wrote), (ran_too, wrote_too) = shell.run(line, status=0), shell.run(line, status=1)
            assert not (wrote or wrote_too), f"{line!r} wrote a file"  # noqa: PT018
            assert ran | ran_too == set(map(tuple, shell_plain.plain_commands(line))), f"{line!r} was misread"
            for words in ran | ran_too:
                is_cat = words[0] == "cat" and len(words) == 2 and words[1].endswith(".txt")
                assert words[0] == "ls" or words[:2] == ("git", "status") or is_cat, f"{line!r} ran {words}"
    return allowed


def check_found_commands(shell, seed, count):
    random, checked = Random(seed), 0
    for _ in range(count):
        line = with_noise(random, any_pieces(random, depth=2))
        read = CommandLine(line)
        if read.any_match([Pattern("no-such-program *")]):
            continue  # It matches every pattern.
        ran, _ = shell.run(line, status=random.randrange(2))
        checked += bool(ran)
        for words in ran:
            text = " ".join(shlex.quote(word) if word.isprintable() else "?*" for word in words)
            assert read.any_match([Pattern(text)]), f"{line!r} ran {words}, which was not found"
    return checked


@pytest.mark.parametrize("seed", [1, 2])
def test_an_allowed_line_runs_only_what_its_patterns_name_and_writes_no_file(tmp_path, seed):
    assert check_allowed_lines(Shell(tmp_path), seed, count=1000) > 250


@pytest.mark.parametrize(
    ("strict", "weak", "failure"),
    [
        ("/dev/null|", "(?:/dev/null|out)|", "wrote a file"),
        ("A-Za-z0-9_", "A-Za-z0-9_*", "was misread"),
        ("A-Za-z0-9_", "A-Za-z0-9_`", "was misread"),
    ],
)
def test_a_weaker_grammar_is_caught(tmp_path, monkeypatch, strict, weak, failure):
    for name in ("_PIECE", "_WORD", "_COMMAND"):
        rule = getattr(shell_plain, name)
        monkeypatch.setattr(shell_plain, name, re.compile(rule.pattern.replace(strict, weak), rule.flags))

    with pytest.raises(AssertionError, match=failure):
        check_allowed_lines(Shell(tmp_path), seed=1, count=1000)


@pytest.mark.parametrize("seed", [1, 2])
def test_ask_and_deny_find_every_command_that_bash_runs(tmp_path, seed):
    assert check_found_commands(Shell(tmp_path), seed, count=1000) > 250
