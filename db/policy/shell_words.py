"""Commands and their words, as far as they are known before the shell runs them."""

from typing import NamedTuple


class Unknown(NamedTuple):
    """What the shell will expand. Only the start and the end of each resulting word are known."""

    start: str = ""
    end: str = ""
    # Whether it may become any number of words, or none.
    several: bool = False


ANY_WORDS = Unknown(several=True)

Word = str | Unknown


class Command(NamedTuple):
    words: list[Word]
    # Where a program's name may stand. `sudo rm x` is both a `sudo` and an `rm`.
    starts: frozenset[int]


class Unreadable(Exception):
    """There is no telling which commands a line runs."""


# The words that bash or zsh reads as syntax at the start of a command.
RESERVED = frozenset(
    {"!", "[[", "]]", "{", "}", "case", "coproc", "do", "done", "elif", "else", "end", "esac", "fi", "for"}
    | {"foreach", "function", "if", "in", "repeat", "select", "then", "until", "while"}
)


def program_name(word: Word) -> str:
    """`rm` for `/bin/rm` and for `"$HOME"/rm`."""
    if isinstance(word, Unknown) and "/" not in word.end:
        raise Unreadable
    return (word if isinstance(word, str) else word.end).rpartition("/")[2]
