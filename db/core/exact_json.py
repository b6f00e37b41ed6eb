"""JSON that comes back as it was sent: the same key order, and every number digit for digit."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from json import scanner
from typing import Any, NoReturn, Self

import orjson

from holdhub.db.core.errors import InvalidInput, Refusal, TooLarge

MAX_BYTES = 256 * 1024
MAX_DEPTH = 64

_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?(?:[eE]([-+]?\d{1,18}))?")


class Number(float):
    """A number that remembers how it was written."""

    __slots__ = ("written",)
    written: str

    def __new__(cls, written: str) -> Self:
        number = super().__new__(cls, written)
        number.written = written
        return number

    def __int__(self) -> int:
        # GraphQL's ID takes a whole float for an integer. This way it gets the digits that were sent.
        return int(Decimal(self.written)) if math.isfinite(self) and abs(self) >= 1 else 0


class _Text(str):
    """JSON text whose canonical form is known."""

    canonical: bytes


@dataclass(frozen=True, slots=True)
class Packed:
    """Stands for a parsed value that is within the limits. It takes far less memory, and no more work."""

    text: _Text
    depth: int


def integer(written: str) -> int | Number:
    return int(written) if len(written) <= 18 and written != "-0" else Number(written)


def _refuse_constant(written: str) -> NoReturn:
    raise ValueError(f"{written} is not a JSON number")


def _distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Parsers differ on which of two equal keys counts, so a person could approve the other one."""
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return members


def _decoder(parse_int: Callable[[str], object], parse_float: Callable[[str], object]) -> json.JSONDecoder:
    return json.JSONDecoder(
        object_pairs_hook=_distinct,
        parse_int=parse_int,
        parse_float=parse_float,
        parse_constant=_refuse_constant,
    )


_DECODER = _decoder(integer, Number)


def parse(source: str | bytes | bytearray, field: str, decoder: json.JSONDecoder = _DECODER) -> Any:
    try:
        return decoder.decode(source if isinstance(source, str) else source.decode("utf-8-sig"))
    except RecursionError:
        raise _too_deep(field) from None
    except ValueError as error:
        raise InvalidInput(f"{field} is not valid JSON in UTF-8: {error}.") from None


def parse_in_thread(source: str | bytes | bytearray, field: str) -> Any:
    """`parse` with the standard library's scanner in Python. The one in C lets no other thread run."""

    def reading(number: Callable[[str], object]) -> Callable[[str], object]:
        @lru_cache(4096)  # Millions of numbers fit only if they are short, and then they repeat.
        def read(written: str) -> object:
            if not written.isascii():  # This scanner takes the digits of other scripts too.
                _refuse_constant(written)
            return number(written)

        return read

    decoder = _decoder(reading(integer), reading(Number))
    decoder.scan_once = scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return parse(source, field, decoder)


def to_text(value: object, field: str) -> str | None:
    """The text to store for a parsed value, once it is known to be within the limits."""
    if value is None:
        return None
    return value.text if isinstance(value, Packed) else _written(value, field)[0]


def packed(value: object) -> object:
    """A `Packed` for the value. One that `to_text` refuses is left as it is, to be refused by its name."""
    try:
        written, depth = _written(value, "")
    except Refusal:
        return value
    text = _Text(written)
    text.canonical = canonical(written)
    return Packed(text, depth)


def _written(value: object, field: str) -> tuple[str, int]:
    depth = _check(value, field)
    try:
        written = orjson.dumps(value, default=_as_written, option=orjson.OPT_PASSTHROUGH_DATACLASS)
    except orjson.JSONEncodeError as error:
        raise InvalidInput(f"{field} cannot be stored as JSON: {error}.") from None
    if len(written) > MAX_BYTES:
        raise _too_long(field)
    return written.decode(), depth


def either(value: object, text: str | None, field: str) -> str | None:
    """The text to store for a value that came parsed, or as JSON text in the field `…Text`."""
    if text is None:
        return to_text(value, field)
    if value is not None:
        raise InvalidInput(f"Give either {field} or {field}Text.")
    if len(text) > 4 * MAX_BYTES:
        raise TooLarge(f"{field}Text is over {MAX_BYTES // 1024} KB. Send less.")
    return to_text(parse(text, f"{field}Text"), field) or "null"


def same(one: str | None, other: str | None) -> bool:
    return canonical(one) == canonical(other)


def canonical(text: str | None) -> bytes:
    """Equal for equal JSON values: key order is free, `1` is `1.0`, and `true` is not `1`."""
    if isinstance(text, _Text):
        return text.canonical
    value = json.loads(text or "null", parse_int=_normal_number, parse_float=_normal_number)
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def _as_written(value: object) -> orjson.Fragment:
    if isinstance(value, Packed):
        return orjson.Fragment(str(value.text))
    if not isinstance(value, Number):
        raise TypeError
    return orjson.Fragment(value.written)


def _check(value: object, field: str) -> int:
    """Returns the depth. It stops once the text is sure to be too long, so its work is bounded."""
    level, depth, deepest, least_bytes = [value], 0, 0, 0
    while level:
        below: list[object] = []
        for each in level:
            if isinstance(each, str):
                least_bytes += len(each)
            elif isinstance(each, dict | list):
                deepest = max(deepest, depth + 1)
                least_bytes += len(each) + 1
                if least_bytes <= MAX_BYTES:
                    below += [*each, *each.values()] if isinstance(each, dict) else each
            elif isinstance(each, Packed):
                deepest = max(deepest, depth + each.depth)
                least_bytes += len(each.text)
            elif isinstance(each, float) and not _in_range(each):
                raise InvalidInput(f"{field} holds a number that is out of range. Send it as a string.")
            else:
                least_bytes += len(each.written) if isinstance(each, Number) else 1
            if least_bytes > MAX_BYTES:
                raise _too_long(field)
        if deepest > MAX_DEPTH:
            raise _too_deep(field)
        level, depth = below, depth + 1
    return deepest


def _in_range(number: float) -> bool:
    return bool(_NUMBER.fullmatch(number.written)) if isinstance(number, Number) else math.isfinite(number)


def _too_long(field: str) -> TooLarge:
    return TooLarge(f"{field} is over {MAX_BYTES // 1024} KB. Send less, or a link to the rest.")


def _too_deep(field: str) -> TooLarge:
    return TooLarge(f"{field} is nested more than {MAX_DEPTH} levels deep. Flatten it.")


def _normal_number(written: str) -> orjson.Fragment:
    parts = _NUMBER.fullmatch(written)
    assert parts, "to_text lets no other number through"
    sign, whole, fraction, exponent = parts.groups("")
    digits = (whole + fraction).lstrip("0")
    significant = digits.rstrip("0")
    power = int(exponent or 0) - len(fraction) + len(digits) - len(significant)
    return orjson.Fragment(f"{sign}{significant}e{power}" if significant else "0")
