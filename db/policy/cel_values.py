"""A call's JSON as CEL gets it.

Some values are *inexact*: CEL would round or refuse the number, or cut the text at a NUL. One of them must
not fail the conditions that read other values, nor pass those that read it. So it never reaches CEL.
"""

import json
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

_CEL_INTEGERS = range(-(2**63), 2**64)
_PLACEHOLDER = b"inexact"  # No JSON value has its type.


class _InexactNumber:
    pass


def _integer(written: str) -> int | _InexactNumber:
    return int(written) if len(written) <= 20 and int(written) in _CEL_INTEGERS else _InexactNumber()


def _fraction(written: str) -> float | _InexactNumber:
    """Programs print a double in its shortest form, or with 17 digits."""
    number = float(written)
    try:
        exact = Decimal(written) in (Decimal(repr(number)), Decimal(f"{number:.17g}"))
    except ArithmeticError:
        exact = False
    return number if exact else _InexactNumber()


_DECODER = json.JSONDecoder(parse_int=_integer, parse_float=_fraction)
_KINDS = {
    str: "text",
    int: "a whole number",
    float: "a number with a decimal point",
    bool: "true or false",
    list: "a list",
    dict: "an object",
    type(None): "null",
    _InexactNumber: "a number with too many digits",
}


class JsonValue:
    """No JSON at all counts as `{}`, so that `has` works on it."""

    def __init__(self, text: str | None) -> None:
        self._text = text

    @cached_property
    def parsed(self) -> Any:
        return {} if self._text in (None, "null") else _DECODER.decode(self._text or "")

    @cached_property
    def is_exact(self) -> bool:
        return _is_exact(self.parsed)

    @property
    def without_inexact(self) -> object:
        """A list that holds an inexact value goes too, or its other entries would move."""
        return _without_inexact(self.parsed) if self.is_exact or isinstance(self.parsed, dict) else None

    @property
    def with_placeholders(self) -> object:
        return _with_placeholders(self.parsed)

    def describe(self, keys: Sequence[str]) -> str:
        value = self.parsed
        for key in keys:
            if not isinstance(value, dict) or key not in value:
                return "missing"
            value = value[key]
        if isinstance(value, str) and "\0" in value:
            return "text with a NUL character"
        if isinstance(value, list) and not _is_exact(value):
            return "a list with a NUL character, or a number with too many digits"
        return _KINDS[type(value)]


def _is_exact(value: object) -> bool:
    if isinstance(value, str):
        return "\0" not in value
    if isinstance(value, dict):
        return all(map(_is_exact, value)) and all(map(_is_exact, value.values()))
    return all(map(_is_exact, value)) if isinstance(value, list) else not isinstance(value, _InexactNumber)


def _without_inexact(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {
        key: _without_inexact(each)
        for key, each in value.items()
        if _is_exact(key) and (isinstance(each, dict) or _is_exact(each))
    }


def _with_placeholders(value: object) -> object:
    if isinstance(value, dict):
        # A key with a NUL becomes a number, which no other key is.
        numbered = enumerate(value.items())
        return {
            key if _is_exact(key) else number: _with_placeholders(each) for number, (key, each) in numbered
        }
    if isinstance(value, list):
        return list(map(_with_placeholders, value))
    return value if _is_exact(value) else _PLACEHOLDER
