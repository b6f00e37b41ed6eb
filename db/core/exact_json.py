"""JSON that comes back as it was sent: the same key order, and every number digit for digit."""

import json
import math
import re
from decimal import Decimal
from typing import Any, NoReturn, Self

import orjson

from holdhub.db.core.errors import InvalidInput, TooLarge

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


def integer(written: str) -> int | Number:
    return int(written) if len(written) <= 18 and written != "-0" else Number(written)


def _refuse_constant(written: str) -> NoReturn:
    raise ValueError(f"{written} is not a JSON number")


def _distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Parsers differ on which of two equal keys counts, so a person could approve the other one."""
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return members


_DECODER = json.JSONDecoder(
    object_pairs_hook=_distinct, parse_int=integer, parse_float=Number, parse_constant=_refuse_constant
)


def parse(source: str | bytes, field: str) -> Any:
    try:
        return _DECODER.decode(source if isinstance(source, str) else source.decode("utf-8-sig"))
    except RecursionError:
        raise _too_deep(field) from None
    except ValueError as error:
        raise InvalidInput(f"{field} is not valid JSON in UTF-8: {error}.") from None


def to_text(value: object, field: str) -> str | None:
    """The text to store for a parsed value, once it is known to be within the limits."""
    if value is None:
        return None
    try:
        written = orjson.dumps(value, default=_as_written)
    except orjson.JSONEncodeError as error:
        _check(value, field)
        raise InvalidInput(f"{field} cannot be stored as JSON: {error}.") from None
    if len(written) > MAX_BYTES:
        raise TooLarge(f"{field} is over {MAX_BYTES // 1024} KB. Send less, or a link to the rest.")
    _check(value, field)
    return written.decode()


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
    value = json.loads(text or "null", parse_int=_normal_number, parse_float=_normal_number)
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def _as_written(value: object) -> orjson.Fragment:
    if not isinstance(value, Number):
        raise TypeError
    return orjson.Fragment(value.written)


def _check(value: object, field: str, depth: int = 1) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise _too_deep(field)
        for inner in value.values() if isinstance(value, dict) else value:
            _check(inner, field, depth + 1)
    elif isinstance(value, float) and not _in_range(value):
        raise InvalidInput(f"{field} holds a number that is out of range. Send it as a string.")


def _in_range(number: float) -> bool:
    return bool(_NUMBER.fullmatch(number.written)) if isinstance(number, Number) else math.isfinite(number)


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
