"""Commands that run other commands: `sudo rm x`, `bash -c 'rm x'`, `find -exec rm`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from holdhub.db.policy.shell_words import (
    ANY_WORDS,
    RESERVED,
    Command,
    Unknown,
    Unreadable,
    Word,
    program_name,
)

# Each runs the command that follows its flags and this many other words.
_WRAPPERS = {
    **dict.fromkeys(("sudo", "doas", "pkexec", "env", "command", "builtin", "exec", "time", "nohup"), 0),
    **dict.fromkeys(("nice", "ionice", "stdbuf", "setsid", "xargs", "watch", "busybox", "strace"), 0),
    **dict.fromkeys(("caffeinate", "unshare", "noglob", "nocorrect", "-", "npx", "uvx"), 0),
    **dict.fromkeys(("timeout", "chroot", "flock", "taskset", "chrt", "ssh"), 1),
}
# Each is a wrapper when the next word is `run` or `exec`.
_RUNNERS = frozenset({"uv", "poetry", "pipenv", "pdm", "bundle", "npm", "pnpm", "yarn", "conda"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"})
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_LINE_FLAG = r"(?:-[a-z]*c|--command)$"
_MAX_STARTS = 16


def unwrap(words: list[Word]) -> Iterator[Command | list[Word] | str]:
    """The command itself, and then the words or the line of each further command that it runs."""
    programs = _programs(words)
    if "xargs" in programs.values():
        words = [*_with_placeholders(words, _xargs_placeholder(words)), ANY_WORDS]
        if programs[max(programs)] in _WRAPPERS.keys() - {"xargs"}:
            raise Unreadable  # The input names the program.
    yield Command(words, frozenset(programs))
    for start, program in programs.items():
        arguments = words[start + 1 :]
        if program in _SHELLS:
            yield from _shell_lines(arguments)
        elif program == "find":
            yield from _find_actions(arguments)
        elif program == "eval":
            yield " ".join(map(_known, arguments)).removeprefix("-- ")
        elif program == "trap":
            yield from map(_known, arguments)
        elif program == "alias":
            yield from (_known(word).partition("=")[2] + " $@" for word in arguments)
        elif program in (".", "source") and arguments:
            _check_script(arguments[0])
        elif program in ("ssh", "watch"):  # They join their words into a line.
            yield from (" ".join(map(_known, words[later:])) for later in programs if later > start)
        elif program in ("su", "runuser", "flock", "script", "npx"):
            yield from (_known(line) for flag, line in pairwise(arguments) if _is_flag(flag, _LINE_FLAG))
        elif program == "env" and any(_is_flag(word, "-[iv]*S|--sp") for word in arguments[:3]):
            raise Unreadable  # It splits a word into several, by rules of its own.


def _is_flag(word: Word, flag: str) -> bool:
    return re.match(flag, word if isinstance(word, str) else word.start) is not None


def _programs(words: list[Word]) -> dict[int, str]:
    """Each word that may be a program, by position. A word after a flag may be that, or the flag's value."""
    programs: dict[int, str] = {}
    operands, after_flag = 0, False
    for position, word in enumerate(words):
        text = word if isinstance(word, str) else word.start
        if position and words[position - 1] == "command" and text in ("-v", "-V"):
            break
        if position and text.startswith("-"):
            after_flag = re.fullmatch(r"-[\w-]*[A-Za-z]", text) is not None
        elif position and re.match(r"[^=/]+=", text):
            after_flag = False
        else:
            # In lower case, since `RM` runs `rm` on a Mac.
            name = programs[position] = program_name(word).lower()
            # tree-sitter reads `time { rm x; }` and `coproc rm x` as ordinary commands.
            if (word in RESERVED and not after_flag) or len(programs) > _MAX_STARTS:
                raise Unreadable
            if name in _WRAPPERS:
                operands = _WRAPPERS[name]
            elif name in _RUNNERS and words[position + 1 : position + 2] in (["run"], ["exec"]):
                operands = 1
            elif not after_flag and not (isinstance(word, Unknown) and word.several):
                if not operands:
                    break
                operands -= 1
            after_flag = False
    return programs


def _known(word: Word) -> str:
    if isinstance(word, Unknown):
        raise Unreadable
    return word


def _check_script(word: Word) -> None:
    """A script in a file is a program like any other. One from a pipe is a part of the line."""
    if (word.startswith(("/dev/", "/proc/")) or word == "-") if isinstance(word, str) else not word.end:
        raise Unreadable


def _shell_lines(arguments: list[Word]) -> Iterator[str]:
    has_line = takes_value = False
    for word in arguments:
        if takes_value:
            takes_value = False
        elif isinstance(word, str) and word.startswith(("-", "+")):
            if word in ("--version", "--help"):
                return
            if re.fullmatch(r"-[a-zA-Z]+", word):
                has_line |= "c" in word
                if "s" in word:
                    break
            takes_value = re.fullmatch(r"[-+][a-zA-Z]*[oO]|--rcfile|--init-file", word) is not None
        elif has_line:
            yield _known(word)
            return
        else:
            _check_script(word)
            return
    raise Unreadable  # It runs what comes on its standard input.


def _xargs_placeholder(words: list[Word]) -> str:
    for flag, value in pairwise(words):
        if isinstance(flag, str) and flag.startswith("-I"):
            return flag[2:] or _known(value) or "{}"
    return "{}"


def _with_placeholders(words: list[Word], placeholder: str = "{}") -> list[Word]:
    """`find` and `xargs` put a word of their own in the place of `{}`."""
    return [
        Unknown(word.partition(placeholder)[0], word.rpartition(placeholder)[2], several=True)
        if isinstance(word, str) and placeholder in word
        else word
        for word in words
    ]


def _find_actions(arguments: list[Word]) -> Iterator[list[Word]]:
    action: list[Word] | None = None
    for word in [*arguments, ";"]:
        if action is None:
            action = [] if word in _FIND_ACTIONS else None
        elif word == ";" or (word == "+" and action[-1:] == ["{}"]):
            yield _with_placeholders(action)
            action = None
        else:
            action.append(word)
