"""A pattern of a rule's `commands`, and matching one command against it."""

import re
from collections.abc import Sequence

from holdhub.db.policy.shell_words import RESERVED, Command, Unknown, Word, program_name

# Matching takes the length of the line times, at worst, that of the pattern.
_MAX_CHARACTERS, _MAX_WORDS = 500, 32

_PIECE = re.compile(
    r"""(?P<space>[ \t]+) | '(?P<single>[^']*)' | "(?P<double>(?:[^"\\]|\\.)*)" | \\(?P<escaped>.)
    | \[(?P<set>[!^]?+\]?+[^\]\s]*)\] | (?P<braces>\{[^\s{}]*(?:,|\.\.)[^\s{}]*\}) | (?P<bare>.)""",
    re.VERBOSE,
)
_STAR = ".*"


class _Glob:
    """One word of a pattern, as a regular expression for each character, with `_STAR` between them."""

    def __init__(self, parts: list[str]) -> None:
        runs: list[list[str]] = [[]]
        for part in parts:
            if part == _STAR:
                runs.append([])
            else:
                runs[-1].append(part)
        self._head, self._tail, self._has_star = runs[0], runs[-1], len(runs) > 1
        # Each run in the middle takes its first place and keeps it, so nothing is tried twice.
        middle = "".join(f"(?>.*?{''.join(run)})" for run in runs[1:-1])
        tail = _STAR + "".join(self._tail) if self._has_star else ""
        self._whole = re.compile("".join(self._head) + middle + tail, re.DOTALL)
        self._names_parent = re.escape("..") in "".join(parts)

    def surely_matches(self, word: str) -> bool:
        # `scripts/*` is not meant to allow `scripts/../../bin/rm`.
        return self.may_match(word) and (self._names_parent or "/../" not in f"/{word}/")

    def may_match(self, word: Word) -> bool:
        if isinstance(word, str):
            return self._whole.fullmatch(word) is not None
        if not self._has_star and len(word.start) + len(word.end) > len(self._head):
            return False
        pairs = (
            *zip(self._head, word.start, strict=False),
            *zip(reversed(self._tail), reversed(word.end), strict=False),
        )
        return all(re.fullmatch(part, character, re.DOTALL) for part, character in pairs)

    def may_name(self, program: Word) -> bool:
        if self.may_match(program):
            return True
        name = program_name(program)
        return self.may_match(name) or self.may_match(name.lower())


class Pattern:
    """Words, each a glob for one word of a command. A lone `*` stands for any number of words."""

    def __init__(self, text: str) -> None:
        self.text = text
        # A set of states is an integer: bit n says that n globs have matched.
        self._globs: list[_Glob] = []
        self._before_star = 0
        for parts in _split(text.strip()):
            if parts == [_STAR]:
                self._before_star |= 1 << len(self._globs)
            else:
                self._globs.append(_Glob(parts))
        self._done = 1 << len(self._globs)

    def surely_matches(self, words: Sequence[str]) -> bool:
        states = 1
        for word in words:
            following = states & self._before_star
            for index, glob in enumerate(self._globs):
                if states >> index & 1 and glob.surely_matches(word):
                    following |= 2 << index
            if not (states := following):
                return False
        return states >= self._done

    def may_match(self, command: Command) -> bool:
        states, last_start = 0, max(command.starts)
        for position, word in enumerate(command.words):
            if position in command.starts:
                states |= 1
            elif not states and position > last_start:
                return False
            several = isinstance(word, Unknown) and word.several
            following = states if several else states & self._before_star
            for index, glob in enumerate(self._globs):
                if states >> index & 1 and (glob.may_match(word) if index else glob.may_name(word)):
                    following |= 2 << index
                    if several:
                        states |= 2 << index
            states = following
        return states >= self._done


def _split(text: str) -> list[list[str]]:
    if not text:
        raise ValueError('A command pattern cannot be empty. Write "*" for any command.')
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"A command pattern can have at most {_MAX_CHARACTERS} characters.")
    if not text.replace("\t", " ").isprintable():
        raise ValueError(f"The pattern {text!r} has a line break or an invisible character. Remove it.")
    first = text.split()[0]
    if first in RESERVED:
        raise ValueError(
            f"The pattern `{text}` starts with `{first}`, which is shell syntax. Name a program."
        )
    if re.match(r"\w+=", first):
        raise ValueError(f"The pattern `{text}` starts by setting a variable. Start with the program.")
    words: list[list[str]] = []
    between_words = True
    for piece in _PIECE.finditer(text):
        if piece.lastgroup != "space":
            if between_words:
                words.append([])
            try:
                words[-1] += _parts(piece, between_words)
            except ValueError as problem:
                raise ValueError(f"The pattern `{text}` {problem}") from None
        between_words = piece.lastgroup == "space"
    if len(words) > _MAX_WORDS:
        raise ValueError(f"A command pattern can have at most {_MAX_WORDS} words.")
    return words


def _parts(piece: re.Match[str], starts_word: bool) -> list[str]:
    text = piece[piece.lastgroup or 0]
    match piece.lastgroup, text:
        case "double", _:
            text = re.sub(r'\\([$`"\\])', r"\1", text)
        case "set", _:
            return [_character_set(text)]
        case "braces", _:
            raise ValueError(f"has `{text}`, but braces list no choices here. Write a pattern for each.")
        case "bare", "*":
            return [_STAR]
        case "bare", "?":
            return ["."]
        case "bare", "'" | '"':
            raise ValueError(f"has a {text} that is never closed.")
        case "bare", "\\":
            raise ValueError("ends with a backslash.")
        case "bare", ";" | "&" | "|" | "<" | ">" | "(" | ")":
            raise ValueError(
                f"has `{text}`, but a pattern matches the words of one command, with no operators or "
                "redirections. Write a pattern for each command, or quote the character."
            )
        case "bare", "$" | "`":
            raise ValueError(f"has {text}, but nothing is expanded in a pattern. Use `*`, or quote it.")
        case "bare", "#" if starts_word:
            raise ValueError("has a comment, which is no part of a command. Remove it, or quote the `#`.")
    return [re.escape(character) for character in text]


def _character_set(text: str) -> str:
    if text.startswith("[:"):
        raise ValueError("has a named class of characters. List them, as in `[0-9]`.")
    negated = text.startswith(("!", "^"))
    members = ""
    for low, high in re.findall(r"(.)(?:-(.))?", text[negated:]):
        if high and high < low:
            raise ValueError(f"has the range `{low}-{high}`, which runs backwards.")
        members += f"{re.escape(low)}-{re.escape(high or low)}"
    if not members:
        raise ValueError("has a `[…]` with nothing in it.")
    return f"[{'^' * negated}{members}]"
