"""The kinds of value in a policy. Each is read from text, and says what to write instead of a bad one."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import PlainValidator, ValidationInfo, WithJsonSchema

from holdhub.db.core import validation
from holdhub.db.core.errors import Refusal
from holdhub.db.core.validation import LONGEST_SPAN_SECONDS
from holdhub.db.policy import conditions, shell

T = TypeVar("T")

_MOST_ENTRIES = 500
_CEL_CHARACTERS = 10_000
_REASON_CHARACTERS = 2000
_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86_400),
    **dict.fromkeys(["w", "week", "weeks"], 7 * 86_400),
}
_PART_OF_DURATION = r"(\d{1,9}) *([a-z]+) *"
# A leading zero is octal to YAML, and 1.000 is a thousand in half of the world.
_WHOLE_NUMBER = r"0|[1-9]\d{0,29}|[1-9]\d{0,2}(_\d{3}){1,9}"
_CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb")
_TEXT_SCHEMA = {"type": "string"}


def _text(value: object, most: int = validation.LINE_CHARACTERS, *, may_be_empty: bool = False) -> str:
    if not isinstance(value, str):
        raise ValueError("must be one value, but YAML reads a list or an object here. Put it in quotes.")
    if not (may_be_empty or value.strip()):
        raise ValueError("is empty. Give it a value, or leave it out.")
    if len(value) > most:
        raise ValueError(f"has {len(value):,} characters. Shorten it to {most:,}.")
    return value.strip()


def _one_or_more(value: object, read: Callable[[object], T], most: int = _MOST_ENTRIES) -> list[T]:
    if value == []:
        raise ValueError("is an empty list. Add an entry.")
    if isinstance(value, list) and len(value) > most:
        raise ValueError(f"has {len(value):,} entries. Give at most {most}.")
    return list(map(read, value if isinstance(value, list) else [value]))


def _pattern(value: object, *, may_be_empty: bool = False) -> str:
    """One that can never match would silently let calls past a `deny`."""
    if (text := _text(value, may_be_empty=may_be_empty)).startswith(_CURLY_QUOTES):
        raise ValueError(f"has curly quotes in {text}. Use straight ones.")
    return text


def _glob(value: object) -> str:
    glob = _pattern(value, may_be_empty=True)
    if re.search(r"\||, ", re.sub(r"\[.+?\]", "", glob)):
        raise ValueError(f"takes globs, so {glob!r} is one name. For several, write a list like [a, b].")
    return glob


def _command(value: object) -> str:
    text = _pattern(value)
    try:
        shell.Pattern(text)
    except ValueError as error:
        raise ValueError(f"has the pattern {text!r}. {error}") from None
    return text


def _name(value: object) -> str:
    try:
        return validation.name(_text(value, validation.NAME_CHARACTERS), "")
    except Refusal as refusal:
        raise ValueError(str(refusal).strip()) from None


def _role_ids(value: object, info: ValidationInfo) -> list[str]:
    roles = info.context
    assert roles
    return _one_or_more(value, lambda each: roles.role_id(_text(each)), validation.MAX_ROLES_NAMED)


def _duration(value: object) -> int:
    text = _text(value)
    if re.search(r"\d *M\b", text):
        raise ValueError(
            f"is {text}, which could be minutes or months. Write m for minutes, or days like 30d."
        )
    parts = re.findall(_PART_OF_DURATION, text.lower())
    if not re.fullmatch(f"({_PART_OF_DURATION})+", text.lower()) or any(
        unit not in _UNITS for _, unit in parts
    ):
        raise ValueError(f"is {text!r}. Give a whole number and a unit, like 90s, 15m, 1h30m, 1d or 2w.")
    seconds = sum(int(count) * _UNITS[unit] for count, unit in parts)
    if not 1 <= seconds <= LONGEST_SPAN_SECONDS:
        raise ValueError(f"is {text}. Give a time from 1s to {LONGEST_SPAN_SECONDS // 86_400}d.")
    return seconds


def _total(value: object) -> str:
    text = _text(value)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        whole = text.replace(".", "")
        raise ValueError(
            f"is {text}, which can be read in two ways. Write {whole}, or {text}0 for a fraction."
        )
    if not re.fullmatch(rf"({_WHOLE_NUMBER})(\.\d{{1,18}})?", text, re.ASCII) or not Decimal(text):
        raise ValueError(f"is {text!r}. Give a number above 0 in plain digits, like 200000 or 99.50.")
    return str(Decimal(text))


def _is_false(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() == "false"


def _false(value: object) -> bool:
    if not _is_false(value):
        raise ValueError("can only be false. Leave it out to let the agent say.")
    return False


def _standing(value: object) -> list[str] | bool:
    if _is_false(value):
        return False
    if not isinstance(value, list):
        raise ValueError("must be false, or a list of arguments like [command]. With [], any arguments do.")
    return value and sorted(set(_one_or_more(value, _argument_name)))


def _argument_name(value: object) -> str:
    if (name := _pattern(value)).startswith("args."):
        raise ValueError(f"takes the bare names of arguments. Write {name.removeprefix('args.')}.")
    return name


def whole_number(least: int, most: int) -> tuple[PlainValidator, WithJsonSchema]:
    def read(value: object) -> int:
        text = _text(value)
        if not (re.fullmatch(_WHOLE_NUMBER, text, re.ASCII) and least <= int(text) <= most):
            raise ValueError(f"is {text!r}. Give a whole number from {least} to {most}, in plain digits.")
        return int(text)

    return _read_by(read, type="integer", minimum=least, maximum=most)


def one_of(*words: str) -> tuple[PlainValidator, WithJsonSchema]:
    def read(value: object) -> str:
        if (word := _text(value).lower()) not in words:
            raise ValueError(f"is {value!r}. Give one of: {', '.join(words)}.")
        return word

    return _read_by(read, enum=list(words))


def _read_by(read: Callable[..., object], **schema: Any) -> tuple[PlainValidator, WithJsonSchema]:
    return PlainValidator(read), WithJsonSchema(schema)


_TEXTS = [_TEXT_SCHEMA, {"type": "array", "items": _TEXT_SCHEMA, "minItems": 1}]
_TEXT_LIST = {"type": "array", "items": _TEXT_SCHEMA}

Name: TypeAlias = Annotated[str, *_read_by(_name, type="string", maxLength=validation.NAME_CHARACTERS)]
Reason: TypeAlias = Annotated[str, *_read_by(lambda value: _text(value, _REASON_CHARACTERS), type="string")]
Globs: TypeAlias = Annotated[list[str], *_read_by(lambda value: _one_or_more(value, _glob), anyOf=_TEXTS)]
Commands: TypeAlias = Annotated[
    list[str], *_read_by(lambda value: _one_or_more(value, _command), anyOf=_TEXTS)
]
Roles: TypeAlias = Annotated[list[str], *_read_by(_role_ids, anyOf=_TEXTS)]
Duration: TypeAlias = Annotated[int, *_read_by(_duration, type="string", pattern=r"^([0-9]+ *[A-Za-z]+ *)+$")]
Total: TypeAlias = Annotated[str, *_read_by(_total, type="number", exclusiveMinimum=0)]
OnlyFalse: TypeAlias = Annotated[bool, *_read_by(_false, const=False)]
Standing: TypeAlias = Annotated[Any, *_read_by(_standing, anyOf=[{"const": False}, _TEXT_LIST])]
Condition: TypeAlias = Annotated[
    str,
    *_read_by(
        lambda value: conditions.check(_text(value, _CEL_CHARACTERS), conditions.BOOLEAN),
        type=["string", "boolean"],
    ),
]
Sum: TypeAlias = Annotated[
    str,
    *_read_by(
        lambda value: conditions.check(_text(value, _CEL_CHARACTERS), conditions.NUMBER), type="string"
    ),
]
