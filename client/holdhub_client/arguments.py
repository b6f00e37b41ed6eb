"""Turning a program's values into the JSON that a person is shown, and their edits back into values."""

import ast
import copy
import dataclasses
import json
import math
import re
from collections import deque
from collections.abc import Collection, Mapping, Set
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from holdhub_client.errors import BadArguments
from holdhub_client.exact_json import same

HIDDEN = "(hidden)"
_MAX_DEPTH = 64
_UNFIT = (ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError)
# A decimal is sent as text, so that no JSON parser can round it.
_AS_TEXT = (
    *(Decimal, Fraction, complex, PurePath, UUID, timedelta, ZoneInfo),
    *(IPv4Address, IPv6Address, IPv4Network, IPv6Network),
)

# A duration is shown in the first form, and an edit may have either.
CLOCK_DURATION = r"(?:(-?\d{1,9}) days?, )?([01]?\d|2[0-3]):([0-5]\d):([0-5]\d(?:\.\d{1,6})?)"
ISO_DURATION = (
    r"(-?)P(?=T?\d)(?:(\d+)W)?(?:(\d+)D)?(?:T(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d{1,6})?)S)?)?"
)


class BadValue(BadArguments):
    """The fault is in an argument's value and not in its type, so a model can correct it."""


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
    if depth >= _MAX_DEPTH and (
        isinstance(value, list | tuple | Set | deque) or members_of(value) is not None
    ):
        raise BadValue(
            f"{path[:80]} is nested over {_MAX_DEPTH} levels deep, or contains itself. Flatten it."
        )
    if hasattr(type(value), "get_secret_value"):  # Pydantic's SecretStr and similar types.
        return HIDDEN
    match value:
        case Enum():
            return to_json(value.value, path, depth + 1)
        case float() if not math.isfinite(value):
            raise BadValue(f"{path} is {value}, which JSON cannot hold. Pass it as text.")
        case None | bool() | int() | float() | str():
            return value
        case date() | time():
            return value.isoformat()
        case bytes() | bytearray():
            return repr(bytes(value))
        case re.Pattern() if value.flags == re.compile(value.pattern).flags:  # Other flags would not show.
            return to_json(value.pattern, path, depth)
        case list() | tuple() | deque() if not hasattr(value, "_asdict"):
            return [to_json(inner, f"{path}[{index}]", depth + 1) for index, inner in enumerate(value)]
        case Set():  # In an order that is the same in the next process.
            return sorted((to_json(inner, path, depth + 1) for inner in value), key=json.dumps)
    if isinstance(value, _AS_TEXT) or _is_pydantic_address(value):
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
    is_model = hasattr(type(value), "model_fields") or hasattr(type(value), "__fields__")  # Pydantic 2 or 1.
    return dict(iter(value)) if is_model else None


def input_names(kind: object) -> dict[str, str]:
    """For each field of a Pydantic class, the name that it has in the input."""
    names = {}
    for name, field in getattr(kind, "__pydantic_fields__", {}).items():
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        names[name] = next((alias for alias in aliases if isinstance(alias, str)), name)
    return names


def is_root_model(kind: type) -> bool:
    """Such a Pydantic model is shown with its one field, `root`, and its input is that field's value."""
    return bool(getattr(kind, "__pydantic_root_model__", False))


def _name(key: object, path: str, depth: int) -> str:
    name = to_json(key, path, depth + 1)
    return name if isinstance(name, str) else json.dumps(name)


def _is_pydantic_address(value: object) -> bool:
    is_pydantic = type(value).__module__.startswith("pydantic")
    return is_pydantic and (hasattr(value, "unicode_string") or type(value).__name__ == "NameEmail")


def revived(
    original: Mapping[str, object], edited: object, hide: Collection[str] = (), *, validated: bool = False
) -> dict[str, Any]:
    """The values to run once a person has approved `edited` in place of `shown(original, hide)`.

    Untouched and hidden values are the very same objects, and changed ones regain their type. If they will
    be `validated`, one that cannot regain it stays JSON, since its parameter may take other types too.
    """
    if not isinstance(edited, Mapping):
        raise BadArguments("The edited arguments have no names, so they cannot be run.")
    if moved := hidden_paths(shown(original, hide)) ^ hidden_paths(edited):
        where = min(".".join(map(str, place)) for place in moved)
        raise BadArguments(f"{where} is hidden, so it cannot be edited.")
    restore = _restored_or_json if validated else _restored
    return {
        name: original[name]
        if name in original and among(name, hide)
        else restore(original.get(name), new, name)
        for name, new in edited.items()
    }


def hidden_paths(value: object, place: tuple[object, ...] = ()) -> set[tuple[object, ...]]:
    if isinstance(value, Mapping | list):
        members = value.items() if isinstance(value, Mapping) else enumerate(value)
        return {found for key, inner in members for found in hidden_paths(inner, (*place, key))}
    return {place} if value == HIDDEN else set()


def means(written: Any, value: Any) -> bool:
    """Whether the JSON is a way to write the value, as "…T10:00:00Z" is for "…T10:00:00+00:00"."""
    plain = to_json(value, "arguments")
    if same(plain, written):
        return True
    if isinstance(plain, dict):
        members = dict(zip(plain, (members_of(value) or {}).values(), strict=True))
        members |= {
            alias: members[name] for name, alias in input_names(type(value)).items() if alias not in plain
        }
        return (
            isinstance(written, Mapping)
            # A model's field may be left to its default.
            and (not isinstance(value, Mapping) or len(written) == len(plain))
            and all(name in members and means(inner, members[name]) for name, inner in written.items())
        )
    if isinstance(plain, list):
        if not isinstance(written, list) or len(written) != len(plain):
            return False
        if isinstance(value, Set):
            return all(any(means(each, inner) for each in written) for inner in value)
        return all(map(means, written, value))
    if not isinstance(plain, str) or isinstance(value, str | Enum) or plain == HIDDEN:
        return False
    try:
        return bool(written is not None and to_json(_rebuilt(value, written, ""), "arguments") == plain)
    except _UNFIT:
        return False


def _restored(old: Any, new: Any, path: str) -> Any:
    if same(to_json(old, path), new):
        return old
    with suppress(*_UNFIT):  # The error's text is left out, since it may quote a secret.
        if means(new, value := _rebuilt(old, new, path)):
            return value
    raise BadArguments(f"The edit of {path} cannot be run exactly as a {type(old).__name__}.")


def _restored_or_json(old: Any, new: Any, path: str) -> Any:
    try:
        return _restored(old, new, path)
    except BadArguments:
        if hidden_paths(new):
            raise
        return new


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
            moment = kind.fromisoformat(new.upper())
            zoned = moment.replace(tzinfo=old.tzinfo)
            return zoned if zoned.utcoffset() == moment.utcoffset() else moment
        case date() | time(), str():
            return kind.fromisoformat(new)
        case timedelta(), str():
            return _duration(new)
        case Decimal(), int() | float() | Decimal():
            return kind(str(new))
        case bytes() | bytearray(), str():
            return kind(b"" + ast.literal_eval(new))
        case list() | tuple() | Set() | deque(), list() if members_of(old) is None:
            return kind(_elements(list(old), new, path))
        case _, Mapping() if (members := members_of(old)) is not None:
            return _with_members(old, members, new, path)
        case (bool() | int() | float(), bool() | int() | float()) | (_, str()) if members_of(old) is None:
            return kind(new)
    raise TypeError


def _duration(text: str) -> timedelta:
    if clock := re.fullmatch(CLOCK_DURATION, text):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        return timedelta(days, seconds, hours=hours, minutes=minutes)
    if not (iso := re.fullmatch(ISO_DURATION, text)):
        raise ValueError(text)
    weeks, days, hours, minutes, seconds = map(float, iso.groups("0")[1:])
    return timedelta(days, seconds, hours=hours, minutes=minutes, weeks=weeks) * (-1 if iso[1] else 1)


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
    values, is_model = {}, hasattr(type(old), "model_fields")
    for name, inner in new.items():
        key = keys[name] if name in keys else _new_key(next(iter(members), ""), name, path)
        values[key] = (_restored_or_json if is_model else _restored)(
            members.get(key), inner, f"{path}.{name}"
        )
    if isinstance(old, dict):
        emptied = copy.copy(old)  # A defaultdict keeps its factory.
        emptied.clear()
        emptied.update(values)
        return emptied
    if isinstance(old, Mapping):
        return old.__class__(values)  # type: ignore[call-arg]
    if values.keys() != members.keys() and not is_model:
        raise KeyError
    changed: dict[Any, object] = {
        name: value for name, value in values.items() if name not in members or value is not members[name]
    }
    if isinstance(old, tuple):
        return old._replace(**changed)  # type: ignore[attr-defined]
    if not is_model:
        return dataclasses.replace(old, **changed)
    given = values["root"] if is_root_model(type(old)) else values
    valid = old.model_validate(given, by_alias=False, by_name=True)
    if values.keys() != members.keys():
        return valid
    return old.model_copy(update={name: getattr(valid, name) for name in changed})


def _new_key(neighbour: object, name: str, path: str) -> object:
    return _restored(neighbour, name if isinstance(to_json(neighbour, path), str) else json.loads(name), path)
