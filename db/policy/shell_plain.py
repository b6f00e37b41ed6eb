"""The grammar of the lines that `allow` can match. bash and zsh find the same words in them.

    line    = command, then any number of (`&&` | `||` | `|` | `;` | newline) command
    command = one or more words, then any number of redirections to /dev/null and `2>&1`
    word    = characters that mean nothing to a shell, '…', and "…" with nothing to expand

It is written by hand since a general parser reads some lines differently from the shell.
"""

import re

from holdhub.db.policy.shell_words import RESERVED

# `~` is expanded at the start of a word and after `=` or `:`, but not in `HEAD~1`.
_BARE = r"[A-Za-z0-9_@%+=:,./\-\x80-\U0010ffff]++|(?<=\w)~++"
_SINGLE = r"'[^']*+'"
# An interactive shell expands `!` between double quotes too.
_DOUBLE = r'"(?:[^"\\$`!]|\\[^\n!])*+"'
_PIECE = re.compile(f"{_BARE}|{_SINGLE}|{_DOUBLE}")
# zsh expands `=ls` to the program's path.
_WORD = re.compile(f"""(?!(?:''|"")*+=)(?:{_PIECE.pattern})++""")
# They come last, since dash reads `ls &>/dev/null rm x` as two commands.
_REDIRECTION = r"(?:[12&]?>>?|<)[ \t]*+/dev/null|2>&1"
_COMMAND = re.compile(
    rf"""[ \t\n]*+
    (?P<words>{_WORD.pattern}(?:[ \t]++{_WORD.pattern}(?![<>]))*+)
    (?:[ \t]++(?:{_REDIRECTION}))*+
    [ \t]*+(?:(?:&&|\|\|?)(?![ \t\n]*+\Z)|[;\n]|\Z)""",
    re.VERBOSE,
)


def plain_commands(line: str) -> list[list[str]] | None:
    """The words of each command, or None if the line is outside the grammar."""
    if not line.replace("\n", "").replace("\t", "").isprintable():
        return None
    line = line.rstrip(" \t\n")
    commands, position = [], 0
    while position < len(line):
        command = _COMMAND.match(line, position)
        if command is None:
            return None
        words = [_PIECE.sub(_unquote, word) for word in _WORD.findall(command["words"])]
        if not _is_ordinary(words):
            return None
        commands.append(words)
        position = command.end()
    return commands


def _unquote(piece: re.Match[str]) -> str:
    text = piece[0]
    if text[0] == '"':
        return re.sub(r'\\([$`"\\])', r"\1", text[1:-1])
    return text[1:-1] if text[0] == "'" else text


def _is_ordinary(words: list[str]) -> bool:
    """Whether the shell does no more than run the first word with the others."""
    program = words[0]
    if program in RESERVED or program in ("", "-", "time", "nocorrect", "noglob"):
        return False
    if "=" in program or program.startswith("%"):  # An assignment, or a job.
        return False
    # These look like programs, but bash runs the `rm` in `test -v 'a[$(rm x)]'`.
    return program not in ("test", "[", "printf") or not any(word.startswith("-v") for word in words)
