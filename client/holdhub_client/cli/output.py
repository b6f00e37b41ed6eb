"""All the command's output goes through here, so that untrusted text cannot control the terminal."""

import json
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import click

from holdhub_client.cli.lines import ADDED, REMOVED, Line, fitted

_JSON = "hold.json"
_JOINERS = "\u200c\u200d"  # Persian, the Indic scripts and emoji are spelt with them.
# Python calls these printable, but they draw nothing: fillers, variation selectors and the blank in Braille.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_COLOURS = {REMOVED: "red", ADDED: "green"}

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda ctx, _, wanted: ctx.meta.update({_JSON: wanted}),
    help="Print the result or the error as a line of JSON.",
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_JSON))


def result(data: object, lines: Iterable[str | Line] = ()) -> None:
    """To stdout: `data` for programs, or else `lines` for people."""
    if wants_json():
        click.echo(compact(data))
    else:
        write(lines)


def document(text: str) -> None:
    """To stdout: a file or a pipe gets the exact bytes, and a terminal gets inert lines."""
    if sys.stdout.isatty():
        write(split(text.removesuffix("\n")))
    else:
        sys.stdout.buffer.write(text.encode())


def note(message: str) -> None:
    write([f"hold: {message}"], err=True)


def write(lines: Iterable[str | Line], *, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    columns = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else None
    if printed := list(_rows(lines, columns)):
        click.echo("\n".join(printed), err=err)


def _rows(lines: Iterable[str | Line], columns: int | None) -> Iterator[str]:
    """`columns` is None for a file or a pipe."""
    colours = {} if columns is None or os.environ.get("NO_COLOR") else _COLOURS
    for line in lines:
        if isinstance(line, str):
            yield inert(line)
        elif columns or line.carets:
            colour = colours.get(line.gutter)
            for row in fitted(Line(line.gutter, inert(line.text), line.carets), columns):
                yield click.style(row, fg=colour) if colour else row
        else:
            yield line.gutter + inert(line.text)


def inert(text: str) -> str:
    """One line, in which control, direction-changing and other invisible characters are escaped."""
    if text.isprintable():
        return text
    return text.translate({ord(char): _escaped(char) for char in set(text) if not _harmless(char)})


def visible(text: str) -> str:
    """Stricter than `inert`, for a value: a joiner or an unusual space changes what a program gets."""
    if text.isprintable() and not _BLANK.search(text):
        return text
    hidden = (char for char in set(text) if not char.isprintable() or _BLANK.match(char))
    return text.translate({ord(char): _code_of(char) for char in hidden})


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}…"


def split(text: str) -> list[str]:
    """The lines of text that may have several."""
    return text.replace("\r\n", "\n").expandtabs(4).split("\n")


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[inert(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


@dataclass(frozen=True, slots=True)
class _Number:
    digits: str


def exact(text: str | None) -> object:
    """JSON text as a value that is printed with the digits that it came with."""
    return None if text is None else json.loads(text, parse_float=_Number, parse_int=_Number)


def compact(value: object) -> str:
    """JSON on one line, for a program."""
    return _encode(value)


def indented(value: object) -> list[str]:
    """JSON for a person to check."""
    return _encode(value, "\n").split("\n")


def inline(value: object) -> str:
    """The same on one line."""
    if isinstance(value, dict | list):
        return " ".join(line.strip(" ") for line in indented(value))
    return _encode(value, "\n")


def _encode(value: object, newline: str = "") -> str:
    """The standard encoder cannot be given a number's digits. With no `newline`, one line of ASCII."""
    inner = newline and newline + "  "
    match value:
        case _Number(digits):
            return digits
        case dict() if value:
            ends = "{}"
            parts = [f"{_encode(key, inner)}: {_encode(member, inner)}" for key, member in value.items()]
        case list() if value:
            ends = "[]"
            parts = [_encode(member, inner) for member in value]
        case _:
            return visible(json.dumps(value, ensure_ascii=not newline))
    return ends[0] + inner + f",{inner or ' '}".join(parts) + newline + ends[1]


def _harmless(char: str) -> bool:
    return char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"


def _escaped(char: str) -> str:
    return json.dumps(char)[1:-1]


def _code_of(char: str) -> str:
    """Never a short escape such as \\r, which source code is full of."""
    return f"\\u{ord(char):04x}" if char.isascii() else _escaped(char)
