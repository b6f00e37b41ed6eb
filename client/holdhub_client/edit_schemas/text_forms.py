"""Rules for values that are shown as text, and that JSON Schema's own formats do not describe."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from holdhub_client.arguments import CLOCK_DURATION, ISO_DURATION

_LEAP_YEAR = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_DAY = r"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_TIME = r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6}0*)?)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)?"

# Python's times may lack an offset, which the formats "date-time" and "time" require.
DATETIME = {"pattern": rf"^(\d{{4}}-{_DAY}|{_LEAP_YEAR}-02-29)[T ]{_TIME}$"}
TIME = {"pattern": f"^{_TIME}$"}
DURATION = {"pattern": f"^({CLOCK_DURATION}|{ISO_DURATION})$"}
DECIMAL = {"pattern": r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?$"}
FRACTION = {"pattern": r"^[+-]?\d+(/0*[1-9]\d*|\.\d+)?$"}
_BYTE = r"""\\[\\'"nrt]|\\x[0-9a-fA-F]{2}"""
BYTES = {"pattern": rf"""^b('([ -&(-\[\]-~]|{_BYTE})*'|"([ !#-\[\]-~]|{_BYTE})*")$"""}


def decimal_within(bounds: Mapping[str, Any]) -> dict[str, Any]:
    """For a decimal as text, to which JSON Schema does not apply the bounds of a number."""
    rules: list[Mapping[str, Any]] = []
    for keyword, side, exclusive in (
        ("minimum", 1, False),
        ("exclusiveMinimum", 1, True),
        ("maximum", -1, False),
        ("exclusiveMaximum", -1, True),
    ):
        if keyword in bounds:
            bound = Decimal(str(bounds[keyword]))
            rules.append(_beyond(bound, side) if exclusive else {"not": _beyond(bound, -side)})
    return {"pattern": r"^[+-]?\d+(\.\d+)?$", "allOf": rules} if rules else dict(DECIMAL)


def _beyond(bound: Decimal, side: int) -> dict[str, Any]:
    """Matches the numbers above the bound if `side` is 1, and those below it if it is -1."""
    whole, _, fraction = f"{bound.copy_abs():f}".partition(".")
    whole, fraction = whole.lstrip("0"), fraction.rstrip("0")
    larger = "|".join(_larger(whole, fraction))
    sign, other_sign = (r"\+?", "-") if side > 0 else ("-", r"\+?")
    if bound * side >= 0:
        return {"pattern": f"^{sign}0*({larger})$"}
    equal = rf"{whole}\.{fraction}0*" if fraction else rf"{whole}(\.0*)?"
    return {"not": {"pattern": f"^{other_sign}0*({larger}|{equal})$"}}


def _larger(whole: str, fraction: str) -> Iterator[str]:
    """Patterns for a number with more digits, or with a higher digit at the first place that differs."""
    yield rf"[1-9]\d{{{len(whole)},}}(\.\d*)?"
    for place, digit in enumerate(whole):
        if digit != "9":
            yield rf"{whole[:place]}[{int(digit) + 1}-9]\d{{{len(whole) - place - 1}}}(\.\d*)?"
    for place, digit in enumerate(fraction):
        if digit != "9":
            yield rf"{whole}\.{fraction[:place]}[{int(digit) + 1}-9]\d*"
    yield rf"{whole}\.{fraction}0*[1-9]\d*"
