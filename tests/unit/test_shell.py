"""What a rule's `commands` match. `test_shell_in_bash.py` compares this with what bash does."""

import pytest

from holdhub.db.policy.shell import CommandLine, Pattern

LOOKING = [Pattern("ls *"), Pattern("git status *")]
REMOVING = [Pattern("rm *"), Pattern("git push * --force *")]


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("ls", ["ls", " ls\n", "'l's"], ["ls -l", "lsof", "LS", "/bin/ls", "./ls"]),
        (
            "  git   status * ",
            ["git status", "git status -s a"],
            ["git", "git -c a=b status", "'git status'"],
        ),
        ("git * main", ["git main", "git push origin main"], ["git push main now"]),
        ("cat *.txt", ["cat a.txt", "cat 'a b.txt'", "cat a/é.txt"], ["cat a.txt b.txt", "cat aXtxt"]),
        ("head -?", ["head -5"], ["head -", "head -50"]),
        ("head -[1-3x]", ["head -2", "head -x"], ["head -4", "head --"]),
        ("ls [!-]*", ["ls a-b"], ["ls -l"]),
        ("echo 'a *' \\?", ["echo 'a *' '?'"], ["echo 'a b' '?'", "echo 'a *' b"]),
        ("scripts/* *", ["scripts/test -q"], ["scripts/../../bin/rm a"]),
        ("cat ../*", ["cat ../a"], ["cat a"]),
        ("*", ["ls", "a b | c"], ["", "a $b"]),
    ],
)
def test_each_word_of_a_pattern_matches_one_word(pattern, matching, others):
    assert [line for line in matching + others if CommandLine(line).all_match([Pattern(pattern)])] == matching


@pytest.mark.parametrize(
    "line",
    [
        *["ls && git status || ls; ls | ls\nls", "ls;", "ls &&\n ls", "ls HEAD~1 --a=b 日本語"],
        *["ls '$(rm a); `rm a`'", 'ls "a;b|c>d*"', 'ls "\\$a"', "ls >/dev/null 2>&1", "ls 2> /dev/null"],
    ],
)
def test_allow_matches_a_plain_line(line):
    assert CommandLine(line).all_match(LOOKING)


@pytest.mark.parametrize(
    "line",
    [
        *["ls; rm a", "ls && rm a", "ls | rm a", "ls\nrm a", "ls & ls", "ls &", "ls &&", "; ls", "", " \n"],
        *[
            "ls $a",
            'ls "$a"',
            "ls $(ls)",
            "ls `ls`",
            "ls <(ls)",
            "ls *",
            "ls a?",
            "ls [a]",
            "ls ~",
            "ls {a,b}",
        ],
        *["ls >a", "ls >>a", "ls <a", "ls 2>a", "ls >&a", "ls >/dev/null/a", "ls >/dev/nullx", "ls 2>&12"],
        *[
            "ls &>/dev/null rm a",
            "ls <<E\nE",
            "ls \\ #;rm x",
            "ls # a",
            "ls 'a",
            "ls \\\n a",
            "ls =ls",
            "ls a=~",
        ],
        *["A=1 ls", "(ls)", "{ ls; }", "! ls", "time ls", "env ls", "bash -c ls", 'ls "!!"'],
        *["ls\r", "ls a\0", "ls \u202ea", "ls\xa0a", "ls \ud800"],
    ],
)
def test_allow_matches_no_other_line(line):
    assert not CommandLine(line).all_match(LOOKING)


@pytest.mark.parametrize(
    "line", ["test -v 'a[$(rm x)]'", "printf -v 'a[$(rm x)]' b", "A=1 ls", "%1", "time ls"]
)
def test_allow_matches_no_builtin_that_does_more_than_it_reads(line):
    assert not CommandLine(line).all_match([Pattern("*")])


@pytest.mark.parametrize(
    "line",
    [
        *[
            "ls; rm a",
            "/bin/rm a",
            "RM a",
            "\\rm a",
            "r''m a",
            "A=1 rm a",
            ">log rm a",
            "git >log push --force",
        ],
        *[
            'ls "$(rm a)"',
            "ls `rm a`",
            "ls <(rm a)",
            "ls <<E\n$(rm a)\nE",
            "if ls; then rm a; fi",
            "(rm a) >log",
        ],
        *["sudo -u b rm a", "env A=1 rm a", "timeout 5 rm a", "ls | xargs rm", "uv run rm a", "ssh b 'rm a'"],
        *["bash -lc 'ls; rm a'", "eval 'rm a'", "trap 'rm a' EXIT", "find . -exec rm {} +", "ls \\ #;rm x"],
        *["git push $flags", 'git push "--$a"', "git push --{force,all}", '"$HOME"/rm a'],
    ],
)
def test_ask_and_deny_find_a_command_anywhere(line):
    assert CommandLine(line).any_match(REMOVING)


@pytest.mark.parametrize(
    "line",
    [
        *[
            "echo rm a",
            "echo 'a; rm a'",
            "ls # rm a",
            "rmdir a",
            "git rm a",
            "command -v rm",
            "bash a.sh",
            "",
        ],
        *["ls *.py $a >log", 'git push "origin/$a"', "cat >a <<'E'\n$(rm a)\nE", "python - <<'E'\nrm(a)\nE"],
        *["(cd a && make) 2>&1 | tee log", "while read a; do ls $a; done <b", "[ -f a ] && ls", "sudo ls rm"],
        "git commit -m \"$(cat <<'E'\nDon't rm (a)\nE\n)\"",
    ],
)
def test_ask_and_deny_pass_over_everyday_lines(line):
    assert not CommandLine(line).any_match(REMOVING)


@pytest.mark.parametrize(
    "command",
    [
        *["ls 'a", "ls $(", "$program a", "ls $a | sh", 'bash -c "$a"', 'eval "$a"', "source <(ls)", "ls\0"],
        *["ls -l2>&1", 'ls >$ "a"', None, 5, {"ls": "a"}, [], ["ls", 5], ["ls", "\0"]],
    ],
)
def test_what_cannot_be_read_matches_every_ask_and_deny_and_no_allow(command):
    assert CommandLine(command).any_match([Pattern("no-such-program")])
    assert not CommandLine(command).all_match([Pattern("*")])


def test_a_list_is_the_words_of_one_command():
    assert CommandLine(["ls", "$(rm a)", ";", "rm", "*"]).all_match(LOOKING)
    assert not CommandLine(["ls", "$(rm a)", ";", "rm", "*"]).any_match(REMOVING)
    assert not CommandLine(["git status"]).all_match(LOOKING)
    assert not CommandLine(["bash", "-c", "ls"]).all_match(LOOKING)
    assert CommandLine(["bash", "-c", "ls; rm a"]).any_match(REMOVING)


@pytest.mark.parametrize(
    ("pattern", "saying"),
    [
        (" ", "cannot be empty"),
        ("ls " + "a" * 500, "at most 500 characters"),
        ("a " * 33, "at most 32 words"),
        ("ls\nrm", "line break"),
        ("if *", "shell syntax"),
        ("A=1 ls", "setting a variable"),
        ("curl * | sh", "one command"),
        ("ls >a", "one command"),
        ("git {push,pull}", "a pattern for each"),
        ("ls $HOME", "nothing is expanded"),
        ("ls 'a", "never closed"),
        ("ls \\", "ends with a backslash"),
        ("ls # all", "comment"),
        ("ls [[:digit:]]", "named class"),
        ("ls [z-a]", "backwards"),
    ],
)
def test_a_pattern_that_would_not_do_what_it_seems_to_is_refused(pattern, saying):
    with pytest.raises(ValueError, match=saying):
        Pattern(pattern)


@pytest.mark.parametrize(
    ("pattern", "line"),
    [("ls " + "*a" * 200 + "*b", "ls " + "a" * 200_000), ("ls " + "* a " * 15 + "b", "ls " + "a " * 5000)],
    ids=["in a word", "between words"],
)
def test_stars_do_not_backtrack(pattern, line):
    """A matcher that tried each place for each star would never finish."""
    for match in (CommandLine.all_match, CommandLine.any_match):
        assert not match(CommandLine(line), [Pattern(pattern)])
        assert match(CommandLine(line + "b"), [Pattern(pattern)])


@pytest.mark.parametrize(("opening", "closing"), [('ls "$(', ')"'), ("( ", " )"), ("if ls; then ", "; fi")])
def test_a_line_is_read_at_any_depth(opening, closing):
    assert CommandLine(opening * 2000 + "rm a" + closing * 2000).any_match(REMOVING)
    assert not CommandLine(opening * 2000 + "ls a" + closing * 2000).any_match(REMOVING)


@pytest.mark.parametrize("wrapper", ["eval ", "env ", "find -exec "])
def test_wrappers_are_followed_only_so_far(wrapper):
    assert not CommandLine(wrapper * 3 + "ls").any_match(REMOVING)
    assert CommandLine(wrapper * 5000 + "ls").any_match(REMOVING)
