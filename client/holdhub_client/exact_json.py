"""JSON whose numbers keep every digit, since an approval is for exact values."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any


def loads(text: str) -> Any:
    """A number that a float would round becomes a `Decimal`."""
    return json.loads(text, parse_float=_number)


def dumps(value: object, *, ascii: bool = True) -> str:
    match value:
        case Decimal():
            return str(value)
        case Mapping():
            members = (
                f"{dumps(str(name), ascii=ascii)}: {dumps(inner, ascii=ascii)}"
                for name, inner in value.items()
            )
            return "{" + ", ".join(members) + "}"
        case list() | tuple():
            return "[" + ", ".join(dumps(inner, ascii=ascii) for inner in value) + "]"
    return json.dumps(value, allow_nan=False, ensure_ascii=ascii)


def same(one: object, other: object) -> bool:
    """Compares as the hub does: key order is ignored, 1.0 equals 1, and true does not."""
    return _comparable(one) == _comparable(other)


def changes(old: object, new: object, path: str = "") -> Iterator[str]:
    """Each difference in words, as in "refund.amount changed from 90 to 40"."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for name in {**old, **new}:
            inner = f"{path}.{name}" if path else name
            if name not in new:
                yield f"{inner} was removed"
            elif name not in old:
                yield f"{inner} was added as {dumps(new[name], ascii=False)}"
            else:
                yield from changes(old[name], new[name], inner)
    elif not same(old, new):
        yield f"{path or 'arguments'} changed from {dumps(old, ascii=False)} to {dumps(new, ascii=False)}"


def _number(text: str) -> float | Decimal:
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)


def _comparable(value: object) -> object:
    match value:
        case bool():
            return (value,)
        case float():
            return Decimal(float.__repr__(value))
        case Mapping():
            return {name: _comparable(inner) for name, inner in value.items()}
        case list():
            return [_comparable(inner) for inner in value]
    return value
