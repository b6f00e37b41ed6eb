"""Commands that run other commands: `sudo rm x`, `bash -c 'rm x'`, `find -exec rm`."""

import re
from collections.abc import Iterator

from holdhub.db.policy.shell_words import ANY_WORDS, Command, Unknown, Unreadable, Word, program_name

# Each runs the command that follows its flags and this many other words.
_WRAPPERS = {
    **dict.fromkeys(("sudo", "doas", "pkexec", "env", "command", "builtin", "exec", "time", "nohup"), 0),
    **dict.fromkeys(("nice", "ionice", "stdbuf", "setsid", "xargs", "watch", "busybox", "strace"), 0),
    **dict.fromkeys(("caffeinate", "unshare", "noglob", "nocorrect", "-", "npx", "uvx"), 0),
    **dict.fromkeys(("timeout", "chroot", "flock", "taskset", "chrt", "ssh"), 1),
}
# Each is a wrapper when the next word is `run` or `exec`.
_RUNNERS = frozenset({"uv", "poetry", "pipenv", "pdm", "bundle", "npm", "pnpm", "yarn", "conda"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "su"})
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


def unwrap(words: list[Word]) -> Iterator[Command | list[Word] | str]:
    """The command itself, and then the words or the line of each further command that it runs."""
    starts = _starts(words)
    # Only the first of each name counts, so that `sudo find sudo find …` is not read over and over.
    programs = {_name(words[start]): start for start in reversed(starts)}
    if "xargs" in programs:
        words = [*_with_placeholders(words), ANY_WORDS]
    yield Command(words, frozenset(starts))
    for program, start in programs.items():
        arguments = words[start + 1 :]
        if program in _SHELLS:
            yield from _shell_lines(arguments)
        elif program == "find":
            yield from _find_actions(arguments)
        elif program == "eval":
            yield " ".join(map(_known, arguments)).removeprefix("-- ")
        elif program in ("trap", "alias"):
            lines = map(_known, arguments)
            yield from (line.partition("=")[2] + " $@" if program == "alias" else line for line in lines)
        elif program in (".", "source") and arguments:
            _check_script(arguments[0])
        elif program in ("ssh", "watch", "flock", "env"):
            # These also take a whole line as one word.
            for later in starts:
                word = words[later]
                if later > start and isinstance(word, str) and re.search(r"[\s;&|]", word):
                    yield word


def _name(word: Word) -> str:
    if isinstance(word, str):
        return program_name(word)
    return program_name(word.end) if "/" in word.end else ""


def _starts(words: list[Word]) -> list[int]:
    """Which flags take a value is not known, so a word after a flag may be its value or the program."""
    starts = []
    operands, after_flag, previous = 0, False, ""
    for position, word in enumerate(words):
        text = word if isinstance(word, str) else word.start
        if position and previous == "command" and text in ("-v", "-V"):
            break
        name = _name(word)
        if position and text.startswith("-"):
            after_flag = text != "--" and "=" not in text
        elif position and re.match(r"\w+=", text) and word != ANY_WORDS:
            after_flag = False
        else:
            starts.append(position)
            if name in _WRAPPERS:
                operands = _WRAPPERS[name]
            elif name in _RUNNERS and words[position + 1 : position + 2] in (["run"], ["exec"]):
                operands = 1
            elif not after_flag and not (isinstance(word, Unknown) and word.several):
                if not operands:
                    break
                operands -= 1
            after_flag = False
        previous = name
    return starts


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


def _with_placeholders(words: list[Word]) -> list[Word]:
    """`find` and `xargs` put a word of their own in the place of `{}`."""
    return [
        Unknown(word.partition("{}")[0], word.rpartition("{}")[2], several=True)
        if isinstance(word, str) and "{}" in word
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
