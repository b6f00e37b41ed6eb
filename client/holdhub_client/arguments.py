"""Turning a program's values into the JSON that a person is shown."""

import dataclasses
import json
import math
from collections.abc import Collection, Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from ipaddress import IPv4Address, IPv6Address
from pathlib import PurePath
from typing import Any
from uuid import UUID

from holdhub_client.errors import BadArguments

HIDDEN = "(hidden)"
_DEEPEST = 64
# A decimal is sent as text, so that no reader on the way can round it.
_AS_TEXT = (Decimal, Fraction, PurePath, UUID, timedelta, IPv4Address, IPv6Address)


def shown(arguments: Mapping[str, object], hide: Collection[str] = ()) -> dict[str, Any]:
    """Named arguments as JSON. Those in `hide` keep their name and lose their value."""
    hide = [hide] if isinstance(hide, str) else hide
    return {name: HIDDEN if name in hide else to_json(value, name) for name, value in arguments.items()}


def to_json(value: object, path: str, depth: int = 0) -> Any:
    """A value that has no exact form is refused, or a person would approve one thing and run another."""
    if depth > _DEEPEST:
        raise BadArguments(f"{path[:80]} is nested over {_DEEPEST} levels deep, or holds itself. Flatten it.")
    if hasattr(type(value), "get_secret_value"):  # Pydantic's SecretStr and its kin.
        return HIDDEN
    match value:
        case Enum():
            return to_json(value.value, path, depth + 1)
        case float() if not math.isfinite(value):
            raise BadArguments(f"{path} is {value}, which JSON cannot hold. Pass it as text.")
        case None | bool() | int() | float() | str():
            return value
        case date() | time():
            return value.isoformat()
        case bytes() | bytearray():
            return repr(bytes(value))
        case list() | tuple() if not hasattr(value, "_asdict"):
            return [to_json(inner, f"{path}[{index}]", depth + 1) for index, inner in enumerate(value)]
        case Set():  # In an order that is the same in the next process.
            return sorted((to_json(inner, path, depth + 1) for inner in value), key=json.dumps)
    if isinstance(value, _AS_TEXT) or _is_pydantic_url(value):
        return str(value)
    if (members := members_of(value)) is None:
        raise BadArguments(
            f"{path} is a {type(value).__name__}, which has no JSON form. Convert it, or name it in hide=."
        )
    converted = {
        _name(key, path, depth): to_json(inner, f"{path}.{key}", depth + 1) for key, inner in members.items()
    }
    if len(converted) < len(members):
        raise BadArguments(f"{path} has two keys that read the same as text. Make them differ.")
    return converted


def members_of(value: Any) -> Mapping[Any, object] | None:
    """The fields themselves: a model's own serialiser could leave out what the function will get."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return dict(value._asdict())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(iter(value)) if hasattr(type(value), "model_fields") else None


def _name(key: object, path: str, depth: int) -> str:
    name = to_json(key, path, depth + 1)
    return name if isinstance(name, str) else json.dumps(name)


def _is_pydantic_url(value: object) -> bool:
    return type(value).__module__.startswith("pydantic") and hasattr(value, "unicode_string")
