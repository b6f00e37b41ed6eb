"""Turning a program's values into the JSON that a person is shown, and their edits back into values."""

import ast
import copy
import dataclasses
import json
import math
import re
from collections.abc import Collection, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from ipaddress import IPv4Address, IPv6Address
from pathlib import PurePath
from typing import Any
from uuid import UUID

from holdhub_client.errors import BadArguments
from holdhub_client.exact_json import same

HIDDEN = "(hidden)"
_MAX_DEPTH = 64
# A decimal is sent as text, so that no JSON parser can round it.
_AS_TEXT = (Decimal, Fraction, PurePath, UUID, timedelta, IPv4Address, IPv6Address)


def shown(arguments: Mapping[str, object], hide: Collection[str] = ()) -> dict[str, Any]:
    """Named arguments as JSON. Those in `hide` keep their name and lose their value."""
    return {name: HIDDEN if among(name, hide) else to_json(value, name) for name, value in arguments.items()}


def among(name: str, names: Collection[str]) -> bool:
    """Ignores letter case, dashes and underscores: `api_key` matches `apiKey` and `API-Key`."""
    return _normalized(name) in map(_normalized, [names] if isinstance(names, str) else names)


def _normalized(name: str) -> str:
    return re.sub(r"[-_\s]", "", str(name)).casefold()


def to_json(value: object, path: str, depth: int = 0) -> Any:
    """A value that has no exact form is refused, or a person would approve one thing and run another."""
    if depth > _MAX_DEPTH:
        raise BadArguments(
            f"{path[:80]} is nested over {_MAX_DEPTH} levels deep, or contains itself. Flatten it."
        )
    if hasattr(type(value), "get_secret_value"):  # Pydantic's SecretStr and similar types.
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


def revived(original: Mapping[str, object], edited: object, hide: Collection[str] = ()) -> dict[str, Any]:
    """The values to run once a person has approved `edited` in place of `shown(original, hide)`.

    Untouched and hidden values are the very same objects, and changed ones regain their type.
    """
    if not isinstance(edited, Mapping):
        raise BadArguments("The edited arguments have no names, so they cannot be run.")
    if moved := _hidden_paths(shown(original, hide)) ^ _hidden_paths(edited):
        where = min(".".join(map(str, place)) for place in moved)
        raise BadArguments(f"{where} is hidden, so it cannot be edited.")
    return {
        name: original[name]
        if name in original and among(name, hide)
        else _restored(original.get(name), new, name)
        for name, new in edited.items()
    }


def _hidden_paths(value: object, place: tuple[object, ...] = ()) -> set[tuple[object, ...]]:
    if isinstance(value, Mapping | list):
        members = value.items() if isinstance(value, Mapping) else enumerate(value)
        return {found for key, inner in members for found in _hidden_paths(inner, (*place, key))}
    return {place} if value == HIDDEN else set()


def _restored(old: Any, new: Any, path: str) -> Any:
    if same(to_json(old, path), new):
        return old
    try:
        value = _rebuilt(old, new, path)
        # A set is shown sorted, so its order cannot be compared.
        if len(value) == len(new) if isinstance(value, Set) else same(to_json(value, path), new):
            return value
    except (ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError):
        pass  # The error's text is left out, since it may quote a secret.
    raise BadArguments(f"The edit of {path} cannot be run exactly as a {type(old).__name__}.")


def _rebuilt(old: Any, new: Any, path: str) -> Any:
    """A value of the old one's type, which the caller checks against `new`."""
    kind = type(old)
    match old, new:
        case (None, _) | (_, None):
            return new
        case Enum(), _:
            return next((member for member in kind if same(to_json(member, path), new)), None) or kind(new)
        case int(), float() if kind is int:  # Python accepts an int where a float is declared.
            return int(new) if new.is_integer() else new
        case datetime(), str():
            moment = kind.fromisoformat(new)
            zoned = moment.replace(tzinfo=old.tzinfo)
            return zoned if zoned.isoformat() == new else moment
        case date() | time(), str():
            return kind.fromisoformat(new)
        case timedelta(), str():
            days, hours, minutes, seconds = re.findall(r"(?:(-?\d+) days?, )?(\d+):(\d+):(.+)", new)[0]
            return kind(int(days or 0), float(seconds), hours=int(hours), minutes=int(minutes))
        case bytes() | bytearray(), str():
            return kind(b"" + ast.literal_eval(new))
        case list() | tuple() | Set(), list() if members_of(old) is None:
            return kind(_elements(list(old), new, path))
        case _, Mapping() if (members := members_of(old)) is not None:
            return _with_members(old, members, new, path)
        case _, bool() | int() | float() | str() if members_of(old) is None:
            return kind(new)
    raise TypeError


def _elements(old: list[Any], new: list[Any], path: str) -> list[Any]:
    """An element that only moved is reused. Others take the type of the old one at their index, or last."""
    unused = {index: to_json(inner, path) for index, inner in enumerate(old)}
    values = []
    for index, inner in enumerate(new):
        found = next((at for at in (index, *unused) if at in unused and same(unused[at], inner)), None)
        if found is None:
            values.append(
                _restored(old[min(index, len(old) - 1)] if old else None, inner, f"{path}[{index}]")
            )
        else:
            values.append(old[found])
            del unused[found]
    return values


def _with_members(old: Any, members: Mapping[Any, object], new: Mapping[str, Any], path: str) -> Any:
    keys = {_name(key, path, 0): key for key in members}
    values = {}
    for name, inner in new.items():
        key = keys[name] if name in keys else _new_key(next(iter(members), ""), name, path)
        values[key] = _restored(members.get(key), inner, f"{path}.{name}")
    if isinstance(old, dict):
        emptied = copy.copy(old)  # A defaultdict keeps its factory.
        emptied.clear()
        emptied.update(values)
        return emptied
    if isinstance(old, Mapping):
        return old.__class__(values)  # type: ignore[call-arg]
    changed: dict[Any, object] = {name: value for name, value in values.items() if value is not members[name]}
    if isinstance(old, tuple):
        return old._replace(**changed)  # type: ignore[attr-defined]
    if not hasattr(type(old), "model_fields"):
        return dataclasses.replace(old, **changed)
    valid = old.model_validate(values, by_alias=False, by_name=True)
    return old.model_copy(update={name: getattr(valid, name) for name in changed})


def _new_key(neighbour: object, name: str, path: str) -> object:
    return _restored(neighbour, name if isinstance(to_json(neighbour, path), str) else json.loads(name), path)
