"""All the command's output goes through here, so that untrusted text cannot control the terminal."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import click

_JSON = "hold.json"
_JOINERS = "\u200c\u200d"  # Persian, the Indic scripts and emoji are spelt with them.

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda ctx, _, wanted: ctx.meta.update({_JSON: wanted}),
    help="Print the result or the error as a line of JSON.",
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_JSON))


def result(data: object, lines: Iterable[str] = ()) -> None:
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


def write(lines: Iterable[str], *, err: bool = False) -> None:
    for line in lines:
        click.echo(inert(line), err=err)


def inert(text: str) -> str:
    """One line, in which control, direction-changing and other invisible characters are escaped."""
    return "".join(char if _harmless(char) else _escaped(char) for char in text)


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
    return " ".join(line.strip(" ") for line in indented(value))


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
            text = json.dumps(value, ensure_ascii=not newline)
            # Stricter than prose: a joiner or an unusual space changes an argument's value.
            return "".join(char if char.isprintable() else _escaped(char) for char in text)
    return ends[0] + inner + f",{inner or ' '}".join(parts) + newline + ends[1]


def _harmless(char: str) -> bool:
    return char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs"


def _escaped(char: str) -> str:
    return json.dumps(char)[1:-1]
