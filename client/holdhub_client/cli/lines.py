"""Lines that start with the command's own mark, and how they are fitted to a terminal."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

QUOTED = "  | "
TEXT = "  : "
REMOVED = "  - "
ADDED = "  + "
LEFT_OUT = "  ~ "

_CONTINUED = ".."
_NARROWEST = 8


class Line(NamedTuple):
    """Untrusted text only ever follows a gutter, so it cannot pass for one of the command's own lines."""

    gutter: str
    text: str
    carets: str = ""  # A caret or a space for each character of the text, to be drawn under it.


def fitted(line: Line, columns: int | None) -> Iterator[str]:
    """A terminal would start the rest of a long line with no gutter, so the line is broken here."""
    gutter, text, carets = line
    blank = " " * len(gutter)
    start = 0
    for end in _breaks(text, max(columns - len(gutter), _NARROWEST)) if columns else [len(text)]:
        yield gutter + text[start:end]
        if "^" in carets[start:end]:
            yield blank + _under(text[start:end], carets[start:end]).rstrip()
        gutter, start = _CONTINUED + (line.gutter if line.gutter[0] == " " else blank)[2:], end


def _breaks(text: str, room: int) -> Iterator[int]:
    if text.isascii():
        yield from range(room, len(text), room)
    else:
        used = 0
        for index, width in enumerate(map(_width, text)):
            if (used := used + width) > room:
                yield index
                used = width
    yield len(text)


def _under(text: str, carets: str) -> str:
    if text.isascii():
        return carets
    cells: list[str] = []
    for width, mark in zip(map(_width, text), carets, strict=True):
        if width == 0 and mark == "^":
            cells[-1:] = mark  # An accent is drawn on the letter before it.
        cells += mark * width
    return "".join(cells)


@cache
def _width(char: str) -> int:
    if char == "\ufe0f":  # It makes the symbol before it a wide emoji.
        return 1
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
